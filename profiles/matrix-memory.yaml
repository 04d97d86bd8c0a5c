description: Is it memory that holds up the slower order of the loops, and which matrix?
extends: matrix-native.yaml
analysis: memory-access
knobs: {analyze-mem-objects: true}
matrix:
  threads: [1]
