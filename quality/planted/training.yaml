Step:
  - params: {width: [16, 32, 64, 128, 256], kind: [mlp, attention]}
