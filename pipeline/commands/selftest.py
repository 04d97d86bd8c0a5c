"""`selftest`: holds an installed profiler to all that perfplan relies on it for.

The report is made to be sent. Like the support bundle, it has numbers and our own words, and copies no log.
"""

import json
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from pipeline import __version__
from pipeline.commands.bundle import safe_obstacle
from pipeline.commands.control import clean
from pipeline.engine.opening import start_next
from pipeline.engine.running import complete
from pipeline.engine.selector import ResultSelector
from pipeline.engine.subject import load_subject
from pipeline.errors import PerfplanError, UsageError
from pipeline.profile.model import Profile
from pipeline.profilers.registry import PROFILERS
from pipeline.profilers.selftest import Seen, Verdict
from pipeline.store.facts import read_log
from pipeline.store.record import Attempt
from pipeline.store.summary import RunSummary
from pipeline.work.session import Request, Session
from pipeline.work.status import view_of

_OUTCOMES = {True: "ok", False: "FAILED", None: "not tried"}
_OF_A_RUN = {"status", "exit_code", "elapsed", "cut", "total"}


def selftest(session: Session, name: str) -> dict[str, Any]:
    """Gives the report, with the path of its file."""
    folder = Path(session.resources.enter_context(TemporaryDirectory(prefix="perfplan-selftest-")))
    request = replace(session.request, path=folder / f"{name}-selftest.yaml")

    def measure(keys: dict[str, Any]) -> Seen:
        request.path.write_text(yaml.safe_dump({"profiler": name, **keys}), encoding="utf-8")
        return _measure(Session(request, _Silent()), name)

    if not (pending := PROFILERS[name].selftest(measure) if name in PROFILERS else None):
        names = [one for one, profiler in PROFILERS.items() if profiler.selftest(measure)]
        raise UsageError(f'"{name}" has no selftest.', f"Write {' or '.join(names)}. `check FILE` tries any profiler.")
    verdicts: list[Verdict] = []
    session.resources.callback(_clean, request)
    for verdict in pending:
        session.progress.note(f"{_OUTCOMES[verdict.holds]:9}  {verdict.claim}")
        if not verdict.holds and (why := verdict.seen.error or _findings(verdict.seen.run)):
            session.progress.note("\n".join(f"{'':11}{line}" for line in why.splitlines()))
        verdicts.append(verdict)
    report = {
        "status": "failed" if any(verdict.holds is False for verdict in verdicts) else "ok",
        "perfplan": __version__,
        "runs": [_describe(list(group)) for _, group in groupby(verdicts, lambda verdict: id(verdict.seen))],
    }
    path = Path(f"{name}-selftest-{datetime.now():%Y%m%d-%H%M%S}.json")
    with path.open("x", encoding="utf-8") as file:
        print(json.dumps(report, indent=2), file=file)
    return report | {"report": str(path)}


def _measure(session: Session, name: str) -> Seen:
    seen = Seen(RunSummary(name="", params={}, repetition=1, machine=""))
    try:
        with session.resources:
            selector = ResultSelector(session, load_subject(session.request), tracks_files=False)
            active = complete(selector, start_next(selector, selector.compare()))
            summary = active.summary()
            seen.run, view = summary.runs[0], view_of(active.result, summary)
            machines = summary.provenance.machines.values() if summary.provenance else ()
            seen.version = next((machine.facts.get(name, "") for machine in machines), "")
            if seen.run.step == "fetch":
                seen.folder = active.result.folder(Attempt.of(seen.run))
                seen.profile, seen.code = view.profile_of(seen.run) or Profile(), view.code_of([seen.run])
    except UsageError:
        raise
    except PerfplanError as error:
        session.errors.append(error)
    seen.error = "\n".join(dict.fromkeys(map(str, session.errors)))
    return seen


def _clean(request: Request) -> None:
    session = Session(request, _Silent())
    with suppress(PerfplanError), session.resources:
        clean(session)


def _findings(run: RunSummary) -> str:
    return "\n".join(f"{finding.message} {finding.fix}" for finding in run.findings)


def _describe(verdicts: list[Verdict]) -> dict[str, Any]:
    seen = verdicts[0].seen
    logs = [read_log(seen.folder, name, 1 << 20) for name in ("profiler.log", "export.log")] if seen.folder else []
    return {
        "claims": {verdict.claim: _OUTCOMES[verdict.holds].lower() for verdict in verdicts},
        **seen.run.model_dump(mode="json", include=_OF_A_RUN),
        "findings": [finding.code for finding in seen.run.findings],
        "messages": safe_obstacle("\n".join([seen.error, *logs])).splitlines(),
        **seen.shared,
    }


class _Silent:
    """The verdicts are the progress."""

    def note(self, *_: object, **__: object) -> None:
        pass

    routine = expect = begin = end = note
