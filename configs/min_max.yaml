MinMaxObserver:
  - tags: [short, targets]
    params: {shape: [[1, 64, 56, 56]], layout: &layouts [contiguous, channels_last]}
  - tags: [long, small]
    params: {shape: &small [[1, 4, 4, 4], [1, 16, 16, 16]], layout: *layouts}
  - tags: [long, large]
    params: {shape: &large [[4, 256, 112, 112]], layout: *layouts}

PerChannelMinMaxObserver:
  - tags: [short, targets]
    rows:
      - {shape: [3, 512, 512], axis: 0}
      - {shape: [1, 64, 56, 56], axis: 1, layout: channels_last}
  - tags: [long]
    params: {shape: [[256, 256, 3, 3], [1024, 3, 3, 3], [1, 3, 224, 224]], axis: [0, 1], layout: *layouts}
  - tags: [long, small]
    params: {shape: *small, axis: 1, layout: *layouts}
  - tags: [long, large]
    params: {shape: *large, axis: 1, layout: *layouts}
