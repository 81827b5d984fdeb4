DivisiblePooling:
  - params:
      shape: [[1, 64, 56, 56]]
      output_size: [7, 28]
      layout: [contiguous, channels_last]
