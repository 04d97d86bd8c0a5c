description: Why is it not twice as fast on two threads?
files: [particles.c]
build: cc -O2 -g -fopenmp -o particles particles.c -lm
command: ./particles
environment:
  OMP_NUM_THREADS: ${{ threads }}
matrix:
  threads: [1, 2]
