.usual: &usual {shape: [[1, 64, 56, 56]], axis: [null, 1]}
.both: &both [forward, backward]

FakeQuantize:
  - {tags: [short, targets], params: *usual, directions: *both}
  - {tags: [formulas], params: *usual}
  # Groups of 32, as weights have them.
  - tags: [long, targets, formulas]
    params: {shape: [[32768, 32]], axis: 0, symmetric: true, dtype: [torch.float32, torch.bfloat16]}
  # A forward pass and its backward pass in one call, as a training step has them.
  - {tags: [long, targets], params: {<<: *usual, training: true}}
  - {tags: [long], params: {<<: *usual, layout: channels_last}, directions: *both}
  - {tags: [long], params: {<<: *usual, dtype: [torch.bfloat16, torch.float16]}, directions: *both}
  - {tags: [long], params: {shape: [[256, 256, 3, 3]], axis: 0}, directions: *both}
  - tags: [long, small]
    params: {shape: [[1, 4, 4, 4], [1, 16, 16, 16]], axis: [null, 1]}
    directions: *both
  - {tags: [long, large], params: {shape: [[2, 256, 112, 112]], axis: [null, 1]}, directions: *both}
