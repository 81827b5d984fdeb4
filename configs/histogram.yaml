HistogramObserverCalculateQparams:
  - tags: [short, targets]
    params:
      C: 3
      M: 512
      N: 512
      dtype: torch.quint8
      device: cpu
      qscheme: [torch.per_tensor_affine, torch.per_tensor_symmetric]
  # Uniform data ends the search at once; these make it work.
  - tags: [long, targets]
    params:
      C: 3
      M: 512
      N: 512
      dtype: torch.quint8
      device: cpu
      qscheme: torch.per_tensor_affine
      distribution: [normal, relu, heavy_tailed]

HistogramObserver:
  - tags: [short, targets]
    rows:
      - {C: 3, M: 512, N: 512}
    params:
      range: [steady, growing]
  - tags: [long]
    params: {C: 3, M: 512, N: 512, range: [steady, growing], distribution: [uniform, relu]}
  - tags: [long, small]
    rows:
      - {C: 1, M: 8, N: 8}
      - {C: 1, M: 64, N: 64}
    params:
      range: [steady, growing]
  - tags: [long, large]
    params: {C: 48, M: 512, N: 512}
