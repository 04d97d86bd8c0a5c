"""The ways in which Slurm ends a task."""

_CUT_OFF = {
    "time-limit": ("DUE TO TIME LIMIT", "TIMEOUT", "DEADLINE"),
    "node-failure": ("DUE TO NODE FAILURE", "NODE_FAIL", "BOOT_FAIL"),
    "requeued": ("DUE TO JOB REQUEUE",),
    "preempted": ("DUE TO PREEMPTION", "PREEMPTED"),
    "out-of-memory": ("OUT_OF_MEMORY",),
    "cancelled": ("CANCELLED",),
}
"""The words of Slurm's log and the states for each ending. The log says CANCELLED for all, so that comes last."""
FINAL_STATES = "COMPLETED", "FAILED", *(word for words in _CUT_OFF.values() for word in words if " " not in word)


def ending_in(text: str) -> str | None:
    return next((ending for ending, words in _CUT_OFF.items() if any(word in text for word in words)), None)
