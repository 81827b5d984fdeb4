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
  - tags: [long, small]
    rows:
      - {batch: 1, C: 4, M: 4, N: 4}
      - {batch: 1, C: 16, M: 16, N: 16}
    params: &both_layouts
      axis: 1
      layout: [contiguous, channels_last]
  - tags: [long, large]
    rows:
      - {batch: 4, C: 256, M: 112, N: 112}
    params: *both_layouts

QuantizePerTensor:
  - tags: [short, targets]
    params: {shape: [[1, 64, 56, 56]], layout: &layouts [contiguous, channels_last]}
  - tags: [long]
    params: {shape: [[1, 64, 56, 56]], dtype: [torch.qint8, torch.qint32]}
  - tags: [long, small]
    params: {shape: &small [[1, 4, 4, 4], [1, 16, 16, 16]], layout: *layouts}
  - tags: [long, large]
    params: {shape: &large [[4, 256, 112, 112]], layout: *layouts}

Dequantize:
  - tags: [short, targets]
    params: {shape: [[1, 64, 56, 56]], axis: [null, 1], layout: *layouts}
  - tags: [long]
    params: {shape: [[1, 64, 56, 56]], axis: [null, 1], dtype: [torch.qint8, torch.qint32]}
  - tags: [long, small]
    params: {shape: *small, axis: [null, 1], layout: *layouts}
  - tags: [long, large]
    params: {shape: *large, axis: [null, 1], layout: *layouts}
