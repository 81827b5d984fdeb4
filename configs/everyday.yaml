.usual: &usual {tags: [short, float], directions: [forward, backward]}
.long: &long {tags: [long], directions: [forward, backward]}
.gpu: &gpu {tags: [cuda], directions: [forward, backward]}
.dtypes: &dtypes {dtype: [torch.float64, torch.bfloat16]}

Add:
  - {<<: *usual, params: {shape: [[64], [512, 512]]}}
  - {<<: *long, params: {shape: [[512, 512]], <<: *dtypes}}
  - {<<: *gpu, params: {shape: [[4096, 4096]], device: cuda}}

MatMul:
  - {<<: *usual, rows: [{M: 1, N: 768, K: 768}, {M: 256, N: 256, K: 256}]}
  - {<<: *long, params: {M: 256, N: 256, K: 256, <<: *dtypes}}
  - {<<: *gpu, params: {M: 2048, N: 2048, K: 2048, device: cuda}}

Conv2d:
  - {<<: *usual, params: {shape: [[1, 64, 28, 28]], out_channels: 64, kernel: [1, 3]}}
  - {<<: *long, params: {shape: [[1, 64, 28, 28]], out_channels: 64, kernel: 3, <<: *dtypes}}
  - {<<: *gpu, params: {shape: [[16, 64, 56, 56]], out_channels: 64, kernel: 3, device: cuda}}

LayerNorm:
  - {<<: *usual, params: {shape: [[1, 768], [128, 768]]}}
  # Few rows: with many, torch's bfloat16 gradients fail the check (docs/benchmarks.md).
  - {<<: *long, params: {shape: [[16, 4096]], <<: *dtypes}}
  - {<<: *gpu, params: {shape: [[8192, 1024]], device: cuda}}

Softmax:
  - {<<: *usual, params: {shape: [[1, 768], [128, 768]]}}
  - {<<: *long, params: {shape: [[128, 768]], <<: *dtypes}}
  - {<<: *gpu, params: {shape: [[8192, 1024]], device: cuda}}
