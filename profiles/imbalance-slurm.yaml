# Run it on a login node, or add `machine`.
extends: imbalance.yaml
slurm:
  time: 5m
matrix:
  ranks: [1, 2, 4]
