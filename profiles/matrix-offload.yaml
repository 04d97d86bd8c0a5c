description: How does an offloaded loop scale over the threads of a Xeon Phi card?
extends: machines/phi-host.yaml
target: mic-host-launch:0
analysis: general-exploration
knobs: {enable-vpu-metrics: true}
duration: 1m
files: [offload.c]
build: icc -O2 -g -std=c99 -openmp -o offload offload.c
command: ./offload
environment:
  MIC_OMP_NUM_THREADS: ${{ threads }}
matrix:
  threads: [59, 118, 236]
