description: Does the level of optimisation matter?
profiler: perf
files: [../../../split.c]
build: cc -${{ level }} -g -o split split.c
command: [sh, -c, 'echo begin solve >$$PERFPLAN_MARKS; ./split 0.1; echo end solve >$$PERFPLAN_MARKS; echo work 7 | tee out.txt; test $$1 = O2', '-', '${{ level }}']
outputs: [out.txt]
metrics:
  work: 'work (\d+)'
matrix:
  level: [O2, O0]
repeat: 2
scratch: /tmp/example/scratch
