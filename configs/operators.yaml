.layouts: &layouts [contiguous, channels_last]
.usual: &usual {shape: [[1, 64, 56, 56]], layout: *layouts}
.signed: &signed {shape: [[1, 64, 56, 56]], dtype: torch.qint8}
.small: &small {shape: [[1, 4, 4, 4], [1, 16, 16, 16]], layout: *layouts}
.large: &large {shape: [[8, 256, 112, 112]], layout: *layouts} # in and out, 51 MB

QRelu6: &plain
  - {tags: [short, targets], params: *usual}
  - {tags: [long], params: *signed}
  - {tags: [long, small], params: *small}
  - {tags: [long, large], params: *large}
QSigmoid: *plain
QHardswish: *plain

QAdd: &binary
  - {tags: [short, targets], params: {<<: *usual, broadcast: [false, true]}}
  - {tags: [long], params: {<<: *signed, broadcast: [false, true]}}
  - {tags: [long, small], params: {<<: *small, broadcast: [false, true]}}
  - {tags: [long, large], params: {<<: *large, broadcast: [false, true]}}
QMul: *binary

# 1 copies and 3 requantizes.
QAddScalar:
  - {tags: [short, targets], params: {<<: *usual, c: [1, 3]}}
  - {tags: [long], params: {<<: *signed, c: [1, 3]}}
  - {tags: [long, small], params: {<<: *small, c: [1, 3]}}
  - {tags: [long, large], params: {<<: *large, c: [1, 3]}}

# 0.5 copies and -0.5 mirrors.
QMulScalar:
  - {tags: [short, targets], params: {<<: *usual, c: [0.5, -0.5]}}
  - {tags: [long], params: {<<: *signed, c: [0.5, -0.5]}}
  - {tags: [long, small], params: {<<: *small, c: [0.5, -0.5]}}
  - {tags: [long, large], params: {<<: *large, c: [0.5, -0.5]}}

QAdaptiveAvgPool2d:
  - {tags: [short, targets], params: {<<: *usual, output_size: [1, 7, 28, 5]}}
  - {tags: [long], params: {<<: *signed, output_size: [1, 7, 30]}}
  - {tags: [long], params: {shape: [[1, 1280, 7, 7]], layout: *layouts, output_size: 1}}
  - {tags: [long, small], params: {<<: *small, output_size: [1, 2, 3]}}
  - tags: [long, large]
    params: {shape: [[16, 256, 112, 112]], layout: *layouts, output_size: [1, 5]}
