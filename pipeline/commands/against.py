"""`--against` and `--fail-above` as overrides, so that the result stores an experiment that can be run again."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pipeline.engine.subject import load_subject
from pipeline.errors import UsageError
from pipeline.experiment import values
from pipeline.experiment.case import WORKING_TREE
from pipeline.experiment.loader import Experiment
from pipeline.git.repository import GitError, Repository
from pipeline.work.session import Request


def with_options(request: Request, against: str | None, fail_above: str | None = None) -> Request:
    overrides = list(request.overrides)
    if fail_above is not None:
        parse_limit(fail_above)
        overrides.append(f"compare.fail-above={fail_above}")
    if against is not None:
        subject = load_subject(request)
        try:
            Repository(subject.folder).commit(against)
        except GitError as error:
            raise UsageError(f"--against: {error.message}.", error.fix) from None
        overrides += revision_overrides(subject.experiment, [against, WORKING_TREE])
    return replace(request, overrides=tuple(overrides))


def parse_limit(text: str) -> object:
    try:
        return values.share(text)
    except values.Invalid as error:
        raise UsageError(f"--fail-above: {error}.", error.fix) from error


def revision_overrides(experiment: Experiment, revisions: Sequence[str]) -> Iterator[str]:
    """Every case is measured at each of the revisions, and compared with itself at the first."""
    keys = experiment.document.entries
    # If the file has an axis of revisions, these take its place.
    own = re.fullmatch(r"\$\{\{\s*([\w-]+)\s*\}\}", str(keys["revision"].value)) if "revision" in keys else None
    axis = own[1] if own else "git-revision" if "revision" in experiment.axes else "revision"
    yield f"matrix.{axis}={json.dumps(revisions, ensure_ascii=False)}"
    yield f"revision=${{{{ {axis} }}}}"
    yield "compare.baseline=null"
    yield f"compare.baseline.{axis}={json.dumps(revisions[0], ensure_ascii=False)}"
    if "repeat" not in keys:
        yield "repeat=auto"
