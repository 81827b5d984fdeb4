# The short cases take about 10 us a call, and the long ones up to 100 ms.
Affine:
  - params: {dtype: [float32, bfloat16, float16], scale: [1, 1e-4]}
  - tags: [long]
    params: {dtype: [float32, bfloat16], values: [uniform, heavy_tailed]}
  - tags: [long]
    params: {dtype: float32, rows: [4096, 131072]}
Later:
  - params: {rows: 256}
  - tags: [long]
    params: {rows: [65536, 524288]}
Writes:
  - params: {rows: 16}
  - tags: [long]
    params: {rows: [2048, 65536]}
