QuantizePerChannel:
  - tags: [short, targets]
    rows:
      - {C: 3, M: 512, N: 512, axis: 0}
      - {batch: 1, C: 64, M: 56, N: 56, axis: 1}
      - {batch: 1, C: 64, M: 56, N: 56, axis: 1, layout: channels_last}
      - {batch: 1, C: 3, M: 224, N: 224, axis: 1, layout: channels_last}
      - {batch: 256, C: 256, M: 3, N: 3, axis: 0}
      - {batch: 256, C: 256, M: 3, N: 3, axis: 1}
      - {M: 64, N: 64, axis: 0}
    params:
      dtype: torch.quint8
  - tags: [long]
    rows:
      - {M: 8, N: 8}
      - {M: 64, N: 64}
      - {M: 1000, N: 1280}
      - {C: 3, M: 512, N: 512}
      - {batch: 32, C: 3, M: 3, N: 3}
      - {batch: 256, C: 256, M: 3, N: 3}
      - {batch: 256, C: 256, M: 3, N: 3, layout: channels_last}
      - {batch: 8, C: 64, M: 56, N: 56}
      - {batch: 8, C: 64, M: 56, N: 56, layout: channels_last}
    params:
      axis: [0, 1]
      dtype: [torch.qint8, torch.qint32]
