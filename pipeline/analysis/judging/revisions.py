"""Whether a run executed its own revision's code."""

import posixpath
import re
from collections.abc import Iterator

from pipeline import shell
from pipeline.analysis.judging.evidence import Evidence
from pipeline.experiment.case import WORKING_TREE
from pipeline.profile.findings import Finding
from pipeline.protocol import Answer
from pipeline.store.record import PlannedCase

_INSTALLED = re.compile(r"/(site-packages|dist-packages|node_modules)/")
_USE_THE_COPY = (
    "Each side has its own copy of the repository. Build the program in `build`, and write the paths in `command`, "
    "`build` and `environment` relative to the experiment's folder. List in `keep` what all sides share."
)


def wrong_revision(evidence: Evidence, case: PlannedCase) -> Finding | None:
    noted = Answer.parse(evidence.log("facts"))
    if not (copy := noted.last("copy")):
        return None
    revision = case.settings.revision
    packages = (line.split(" ", 1) for line in noted.all("package"))
    for (name, path), source in zip(packages, noted.all("source"), strict=False):
        if _foreign_origin(path, copy, case) or not _is_in_working_tree(path, case):
            message = f"Python takes {name} from {path}, and not from the copy of {revision}."
            return Finding("wrong-revision", message, _how_to_install(source, copy, case))
    for path in map(posixpath.normpath, _code(evidence, noted)):
        if origin := _foreign_origin(path, copy, case):
            return Finding("wrong-revision", f"The run executed {origin}, which is not {revision}'s.", _USE_THE_COPY)
    return None


def _code(evidence: Evidence, noted: Answer) -> Iterator[str]:
    yield from noted.all("code")
    yield from (line.split(" ", 2)[2] for line in Answer.parse(evidence.log("inputs.sampled")).all("input"))
    # A program that was built in the copy may still have been built from other sources.
    for profile in filter(None, [evidence.reading.profile]):
        yield from sorted({function.file for function in profile.all_functions() if function.file.startswith("/")})


def _foreign_origin(path: str, copy: str, case: PlannedCase) -> str | None:
    """Where the file came from, if that is another side's copy, or the working tree in a run of a commit."""
    checkout = case.checkout
    assert checkout
    if path.startswith(f"{copy}/"):
        # What git does not track is the same on every side, unless the build makes it anew.
        source = None if case.settings.build else checkout.untracked.get(path.removeprefix(f"{copy}/"))
        return f"{checkout.root}/{source}" if source and checkout.commit != WORKING_TREE else None
    if path.startswith(f"{posixpath.dirname(copy)}/"):
        return path
    is_shared = f"{path}/".startswith(tuple(f"{checkout.root}/{name}/" for name in checkout.shared))
    return path if _is_in_working_tree(path, case) and not is_shared and checkout.commit != WORKING_TREE else None


def _is_in_working_tree(path: str, case: PlannedCase) -> bool:
    assert case.checkout
    return path.startswith(f"{case.checkout.root}/") and not _INSTALLED.search(path, len(case.checkout.root))


def _how_to_install(source: str, copy: str, case: PlannedCase) -> str:
    assert case.checkout
    start = posixpath.normpath(posixpath.join(copy, case.checkout.folder, shell.unescape(case.settings.workdir or ".")))
    project = posixpath.dirname(source) if posixpath.basename(source) in ("src", "lib", "python") else source
    return (
        f"Give each side its own: write `environment: {{PYTHONPATH: {posixpath.relpath(source, start)}}}`. "
        "If the package has to be built, write `build: python3 -m pip install --no-deps --target .packages "
        f"{posixpath.relpath(project, start)}/` with `environment: {{PYTHONPATH: .packages}}`."
    )
