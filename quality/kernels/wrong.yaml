Affine:
  - params: {dtype: [float32, bfloat16, float16], scale: [1, 1e-4]}
