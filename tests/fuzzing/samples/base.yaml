machine: me@bench1:2222
profiler: perf
files: [base.yaml]
workdir: ~/run
timeout: 1h30m
data-limit: 1.5GB
repeat: {min: 3, max: 9}
exit-codes: [0, 3]
mpi: {ranks: 4, profile: [0, 2-3], args: --bind-to core}
slurm: {time: '1:30:00', options: [--mem=4G]}
setup:
  sysctl: {kernel.perf_event_paranoid: 1}
