"""Messages of MPI launchers. They count only when a run has failed."""

from pipeline.profilers.messages.message import Message

MESSAGES = (
    Message(
        "has detected an attempt to run as root",
        "Open MPI refuses to run as root.",
        "Measure as an ordinary user, or add `mpi: {{args: --allow-run-as-root}}`.",
        code="launcher-failed",
    ),
    Message(
        "There are not enough slots available in the system",
        "Open MPI has fewer cores than ranks.",
        "Lower `mpi.ranks`, or add `mpi: {{args: --oversubscribe}}`.",
        code="launcher-failed",
    ),
    Message(
        "srun: error: Unable to (allocate resources|create step[^:]*): (.*)",
        "Slurm gave srun no resources: {1}.",
        "Check `mpi.ranks` and `mpi.args` against `slurm`.",
        code="launcher-failed",
    ),
    Message(
        "srun: error: Node failure on ([^ ]+)",
        "The node {0} failed under the run.",
        "The same command measures it again.",
        code="node-failure",
    ),
    Message(
        'appears to have been direct launched using "srun"',
        "This Open MPI can't be started by this srun.",
        "Write `mpi: {{launcher: mpirun}}`, or choose a plug-in as in `mpi: {{args: --mpi=pmix}}`.",
        code="launcher-failed",
    ),
)
