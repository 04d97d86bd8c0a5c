description: Which speeds up matrix multiplication in C more, further threads or a better order of the loops?
files: [matrix.c]
build: cc -O2 -g -fopenmp -o matrix matrix.c
command: ./matrix ${{ order }} 896
environment:
  OMP_NUM_THREADS: ${{ threads }}
matrix:
  order: [ijk, ikj]
  threads: [1, 2, 4]
repeat: 4
compare:
  baseline: {order: ijk}
metrics:
  gflops: 'gflops: (\S+)'
