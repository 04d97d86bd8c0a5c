"""Whether the ranks formed one MPI program. A rank that can't reach its launcher runs alone, and seldom says so."""

import re

from pipeline.analysis.judging.evidence import Evidence
from pipeline.profile.findings import Finding

_ADMISSIONS = "singletons will be started", "PMI server not found"
_ANY_MPI = re.compile(r"\blibmpi(ch)?[._]")
_MPICH_KIN = re.compile(r"\blibmpich|\blibmpi\.so\.12")
# Slurm's and Cray's PMI libraries, and Open MPI before version 5, have their own ways to srun.
_OWN_WAY = re.compile(r"\blibpmi\.|\blibopen-rte\.")
_FIX = (
    "Start it with its own MPI's mpirun. Or give srun what it needs: `mpi: {args: --mpi=pmix}` for Open MPI,"
    " --mpi=pmi2 for MPICH, and for Intel MPI also I_MPI_PMI_LIBRARY with the path of Slurm's libpmi2.so."
)


def separate_worlds(run: Evidence) -> Finding | None:
    if len(run.ranks) > 1 and (why := _why_alone(run)):
        return Finding(
            "separate-worlds", f"Each of the {len(run.ranks)} ranks ran as a program of its own: {why}", _FIX
        )
    return None


def _why_alone(run: Evidence) -> str | None:
    if said := next(filter(None, (_admission(run.log(log)) for log in ("stderr", "stdout"))), None):
        return f'MPI said "{said}"'
    profile, ranks = run.reading.profile, [rank.facts.noted for rank in run.ranks.values()]
    # Behind a wrapper or Python, only the samples show the libraries.
    modules = {function.module for function in profile.all_functions()} if profile else set()
    libraries = " ".join([run.facts.noted.get("mpi-libraries", ""), *modules])
    if not _ANY_MPI.search(libraries) or not all("pmi" in noted for noted in ranks):
        return None
    offered = {word for noted in ranks for word in noted["pmi"].split()}
    assert run.settings.mpi
    is_srun = run.settings.mpi.launcher.endswith("srun")
    if "other" in offered or (is_srun and _OWN_WAY.search(libraries)):
        return None
    if "pmix" in offered:
        # An MPICH that speaks PMIx links its library, which the samples may miss.
        is_known = "open-mpi" in offered or _MPICH_KIN.search(run.facts.noted.get("mpi-libraries", ""))
        is_deaf = is_known and _MPICH_KIN.search(libraries) and "libpmi" not in libraries
        return "the launcher speaks PMIx, and the program's MPI does not." if is_deaf else None
    if all("pmi-unused" in noted for noted in ranks):
        return "none of them called its launcher."
    return "srun offered them no way to find each other." if is_srun and not offered else None


def _admission(log: str) -> str | None:
    lines = (line for line in log.splitlines() if any(words in line for words in _ADMISSIONS))
    return next((line.strip()[:200] for line in lines), None)
