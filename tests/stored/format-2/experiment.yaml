description: Does the level of optimisation matter?
profiler: perf
files: [../../../split.c]
build: cc -${{ level }} -g -o split split.c
command: sh -c './split 0.1; echo work 7; test "$1" = O2' - ${{ level }}
metrics:
  work: 'work (\d+)'
matrix:
  level: [O2, O0]
repeat: 2
scratch: /tmp/example/scratch
