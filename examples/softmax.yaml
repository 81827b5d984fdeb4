Softmax:
  - tags: [short]
    rows:
      - {M: 64, N: 64}
      - {M: 1, N: 50000}
    params:
      dtype: [torch.float32, float64]
  - tags: [long]
    params:
      M: [1, 256]
      N: {from: 16, to: 4096, times: 4}
    exclude:
      - {M: 1, N: 16}
    threshold: 8%
