description: How does matrix multiplication scale over the threads of a Xeon Phi card?
extends: machines/phi-host.yaml
target: mic-native:0
analysis: advanced-hotspots
knobs: {collection-detail: stack-sampling}
duration: 30s
files: [matrix.c]
build: icc -mmic -O2 -g -openmp -o matrix matrix.c
command: ./matrix ikj 4096
environment:
  LD_LIBRARY_PATH: /opt/intel/lib/mic:$LD_LIBRARY_PATH
  OMP_NUM_THREADS: ${{ threads }}
matrix:
  threads: [60, 120, 240]
