description: Does it scale?
extends: base.yaml
build: |
  cc ${{ opt.flags }} -o app "$SOURCE" # $(date) `date`
  cat <<END >config
  size=$((${{ n }} + 1))
  END
command: ./app --cells ${{ 1000 * n }} 'two words' "$HOME/in" --token=abcdef123456
environment: &variables
  OMP_NUM_THREADS: ${{ 16 / n }}
  API_TOKEN: s3cr3t-value
knobs: [call-graph=fp, sampling-interval=0.5]
matrix:
  n: [1, 2]
  opt:
    plain: {flags: [-O1, -g]}
    fast: {flags: [-O3]}
exclude:
  - {n: 2, opt: plain}
outputs: [plots/, '*.csv']
metrics:
  solve: 'time: (\S+)'
  p99: {file: out.json, path: latency.p99}
expect: '^sum: ${{ n }}$'
compare: {baseline: {opt: plain}, metric: [solve, peak_memory], fail-above: 5%}
