.formats: &formats [int8, int4, uint8, uint4, fp8_e4m3, fp8_e5m2, mxfp8, mxfp4, nvfp4]
.matrix: &matrix [[1024, 1024]]

QuantizeBlocks:
  - &short {tags: [short], params: {shape: [[64, 1024]], format: [uint4, fp8_e4m3, mxfp4]}}
  - &large {tags: [long, large, targets], params: {shape: [[4096, 4096]], format: *formats}}
  - &dtypes {tags: [long], params: {shape: *matrix, format: *formats, dtype: [torch.float32, torch.float16]}}
  - &groups {tags: [long], params: {shape: *matrix, format: [int4, uint4, fp8_e4m3], block: 128}}
  - &rceil {tags: [long], params: {shape: *matrix, format: [mxfp8, mxfp4], scaling: rceil}}
  - &scaled {tags: [long], params: {shape: *matrix, format: nvfp4, tensor_scale: 0.002}}
  - &small {tags: [long, small], params: {shape: [[1, 64], [1, 4096]], format: *formats}}
DequantizeBlocks:
  - *short
  - *large
  - *dtypes
  - *groups
  - *rceil
  - *scaled
  - *small
  # Every variant's allocator reuses the pages of outputs of this size.
  - {tags: [long, targets, medium], params: {shape: *matrix, format: [int8, uint4, fp8_e4m3, nvfp4]}}
