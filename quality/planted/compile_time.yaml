Layers:
  - params: {layers: {from: 40, to: 59}, grows: false}
  - params: {layers: [60, 64, 68, 72, 76, 80], grows: true}
