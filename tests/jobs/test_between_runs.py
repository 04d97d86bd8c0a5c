"""What the job does between two runs is over before the next program starts."""

from tests.support.needs import need, need_root


def test_a_small_recording_is_resolved_before_the_next_program_starts(lab):
    need("perf")
    need_root("to sample the kernel")
    lab.compile("split.c")
    lab.script("work", 'find "$SCRATCH" -name SHA256SUMS | wc -l >>sealed; exec ./app 0.1')
    keys = {"environment": {"SCRATCH": str(lab.scratch)}, "knobs": {"call-graph": "fp"}}
    lab.experiment(profiler="perf", command="./work", repeat=3, **keys)
    assert lab.do().statuses == ["ok"] * 3
    assert lab.lines("sealed") == ["0", "1", "2"]


def test_what_a_short_run_leaves_behind_is_gone_before_the_next(lab):
    lab.script("work", "! grep -qs State:.S /proc/$(cat left)/status || exit 1; setsid sleep 60 & echo $! >left")
    lab.experiment(command="./work", repeat=2)
    assert lab.do().statuses == ["ok"] * 2
