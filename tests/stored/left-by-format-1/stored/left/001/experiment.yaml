command: sh -c 'echo "work $1"' - ${{ n }}
profiler: none
matrix:
  n: [1, 2]
metrics:
  work: 'work (\d+)'
scratch: /tmp/example/scratch
