.types: &types [Q8_0, Q4_0, Q5_0, Q5_1, Q4_K, Q5_K, Q6_K]
.short: &short {tags: [short], params: {shape: [[8, 1024]], type: [Q8_0, Q4_K]}}
.usual: &usual {tags: [long, targets, gguf], params: {shape: [[256, 4096]], type: *types}}

QuantizeGGUF:
  - *short
  - *usual
  - tags: [long, targets, gguf]
    params: {shape: [[256, 4096]], type: [Q4_K, Q5_K, Q6_K], importance: true}
DequantizeGGUF: [*short, *usual]
