description: What holds the processor up in each order of the loops?
extends: matrix-native.yaml
profiler: vtune
analysis: uarch-exploration
knobs: {sampling-interval: 0.5}
matrix:
  threads: [1]
