description: Why do more ranks not make this program faster?
files: [imbalance.c]
build: mpicc -O2 -g -o imbalance imbalance.c
command: ./imbalance
mpi:
  ranks: ${{ ranks }}
matrix:
  ranks: [1, 2]
repeat: 4
