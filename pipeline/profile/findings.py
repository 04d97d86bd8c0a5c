"""What can be wrong with a run, under codes that stay the same."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

Effect = Literal["ok", "invalid", "pending", "failed"]


class Kind(NamedTuple):
    effect: Effect
    meaning: str


KINDS = {
    "program-failed": Kind("failed", "The program ended with a status that `exit-codes` does not accept."),
    "program-crashed": Kind("failed", "A signal ended the program."),
    "unexpected-output": Kind("failed", "The program's output does not match `expect`."),
    "timeout": Kind("failed", "The program, or `init`, `before` or `after`, outlasted `timeout`."),
    "script-failed": Kind("failed", "A line of `init`, `before` or `after` failed, or the run could not be set up."),
    "profiler-failed": Kind("failed", "The profiler could not start, or gave up."),
    "launcher-failed": Kind("failed", "The MPI launcher could not start the ranks."),
    "time-limit": Kind("failed", "Slurm ended the run at `slurm.time`."),
    "out-of-memory": Kind("failed", "Slurm ended the run for the memory that it took."),
    "cancelled": Kind("pending", "Someone cancelled the run's Slurm job."),
    "node-failure": Kind("pending", "The node failed under the run."),
    "preempted": Kind("pending", "Slurm gave the run's node to another job."),
    "requeued": Kind("pending", "Slurm put the run's job back in the queue."),
    "server-not-ready": Kind("failed", "Under `load`, the line `ready` never succeeded."),
    "server-died": Kind("failed", "Under `load`, the server ended before the load did."),
    "load-failed": Kind("failed", "The command of `load` ended with a status other than 0."),
    "missing-region": Kind("invalid", "The region that `region` names never began."),
    "missing-rank": Kind("invalid", "An MPI rank did not start, or left no profile."),
    "separate-worlds": Kind("invalid", "The ranks of an MPI program did not find each other, and each ran alone."),
    "other-processor": Kind("invalid", "The run's nodes have another processor than those of the result's other runs."),
    "profiler-hung": Kind("failed", "The profiler did not stop after `duration`, and was killed."),
    "missing-library": Kind("failed", "The loader did not find a library that the program needs."),
    "implausible-elapsed": Kind("invalid", "The profiler's elapsed time contradicts the job's own clock."),
    "no-samples": Kind("invalid", "The profile holds no sample."),
    "launcher-only": Kind("invalid", "The profile shows a launcher such as ssh, or the command left its work running."),
    "unreadable": Kind("invalid", "The profiler's data is missing or damaged."),
    "truncated": Kind("invalid", "The profile covers only the first part of the run."),
    "lost-samples": Kind("invalid", "The profiler dropped more than 1% of its samples."),
    "wrong-event": Kind("invalid", "The profiler sampled another event than the one asked for."),
    "binary-changed": Kind("invalid", "The program changed between measuring and resolving its symbols."),
    "input-changed": Kind("invalid", "The program or an input changed while the result was being measured."),
    "wrong-revision": Kind("invalid", "A case with a `revision` ran code of the project from outside its own copy."),
    "retried": Kind("ok", "The program failed in an earlier attempt at this run. The gate does not pass it."),
    "same-program": Kind("ok", "Two cases with different `build` lines ran one and the same program."),
    "few-samples": Kind("ok", "The profile has fewer than 30 samples."),
    "unresolved-symbols": Kind("ok", "10% or more of the profile has no function name. The modules are listed."),
    "broken-stacks": Kind("ok", "10% or more of the stacks don't reach the start of their thread."),
    "kernel-time-hidden": Kind(
        "ok", "25% or more of the CPU time was in a kernel that can't be sampled. Past 90%, invalid."
    ),
    "unseen-time": Kind("ok", "20% or more of the program's CPU time is `[not sampled]`. Past 90%, invalid."),
    "unseen-memory": Kind("ok", "A profile of allocations explains less than half of the program's peak memory."),
    "mostly-waiting": Kind("ok", "The program waited for over half of its wall time, which the profile does not show."),
    "inflated-time": Kind("ok", "The samples add up to more than twice the program's CPU time."),
    "noisy": Kind("ok", "Other work filled the machine during the run, or a case's times scatter by over 15%."),
    "profiler-at-fault": Kind("ok", "After a failure, the program did well in a control run without the profiler."),
    "program-at-fault": Kind("ok", "After a failure, the program also failed in a control run without the profiler."),
    "unbalanced-marks": Kind("ok", "A region began and never ended, or ended without having begun."),
    "unread-marks": Kind("ok", "Some of the program's marks could not be followed."),
    "late-marks": Kind("ok", "Marks came faster than they could be timed, so the regions' times are uncertain."),
    "short-region": Kind("ok", "The measured stretches are too short for the profiler to tell their samples apart."),
    "server-killed": Kind("ok", "The server was still running ten seconds after TERM."),
    "profiler-warning": Kind("ok", "The profiler said that part of its data is missing."),
    "missing-metric": Kind("ok", "An entry of `metrics` found no number in the program's output, or in its file."),
    "missing-output": Kind("ok", "The run wrote no file for an entry of `outputs`, or one that could not be kept."),
}


@dataclass(frozen=True)
class Finding:
    code: str
    message: str
    fix: str
    effect: Effect | None = None
    """What it makes of the run. That follows from the code, unless the degree matters."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "effect", self.effect or KINDS[self.code].effect)


def worst_effect(findings: Iterable[Finding]) -> Effect:
    return max((finding.effect or "ok" for finding in findings), key=get_args(Effect).index, default="ok")
