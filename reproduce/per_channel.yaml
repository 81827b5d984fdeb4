QuantizePerChannel:
  - rows:
      - {M: 256, N: 256, axis: 0}
      - {batch: 1, C: 64, M: 56, N: 56, axis: 1}
      - {batch: 1, C: 64, M: 56, N: 56, axis: 1, layout: channels_last}
