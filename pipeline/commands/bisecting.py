"""Measures what the search of `bisect` asks for. Each pair of commits is one result, in a series of its own.

A journal names the result of each finished question. The search is deterministic, so the same command asks the same
questions again, and goes on at the first that has no answer.
"""

import json
import threading
from contextlib import ExitStack
from dataclasses import replace

from pipeline.analysis.bisection import Bisection, Broken, Signals, Span, search, signals_of
from pipeline.analysis.comparison.model import CaseChange
from pipeline.commands.against import revision_overrides
from pipeline.commands.comparing import against_baseline
from pipeline.engine.running import run_all
from pipeline.errors import Obstructed, PerfplanError, UsageError
from pipeline.git.lineage import Commit, line_of_commits
from pipeline.plan.plan import load_experiment, make_plan, pick_cases
from pipeline.store.cases import ok
from pipeline.store.record import digest_of
from pipeline.store.result import Result, write_file
from pipeline.store.series import Series, stored_at
from pipeline.work.session import Session
from pipeline.work.snapshots import own_logs
from pipeline.work.status import summarize, view_of

_GLANCE = 5


def bisect(session: Session, good: str, bad: str) -> tuple[list[Commit], Bisection]:
    if stored_at(path := session.request.path):
        raise UsageError(f"{path} is a result.", "Name the experiment file.")
    commits = line_of_commits(path.parent, good, bad)
    bench = _Bench(session, [commit.name for commit in commits])
    try:
        return commits, search(bench, len(commits) - 1, bench.fail_above)
    except Broken as broken:
        option = f"--bad {bad}" if broken.place else f"--good {good}"
        raise PerfplanError(f"{option} can't be measured: {broken}", "Mend that, or name another commit.") from None


class _Bench:
    def __init__(self, session: Session, commits: list[str]) -> None:
        request = session.request
        self.session, self.commits, self.is_first = session, commits, True
        self.experiment = load_experiment(request.path, request.overrides)
        ends, series = load_experiment(request.path, self._overrides(0, -1)), Series(request.path, request.results)
        picked = pick_cases(make_plan(ends, series.root, logs=set(own_logs())).cases, request.only)
        for case in picked:
            session.machine(case.settings)  # All probes share this connection.
        gate, repeat = picked[0].settings.compare, picked[0].settings.repeat
        self.fail_above, (self.axis,) = gate.fail_above, gate.baseline
        self.until_decided = "auto" if isinstance(repeat, int) else repeat.model_dump_json()
        session.resources.enter_context(series.locked())
        self.folder = series.path / "bisect"
        subject = [[case.key, case.settings.compare.model_dump(), repr(case.settings.metrics)] for case in picked]
        # Anywhere else, `keep` could take it for a file of the experiment.
        self.journal = series.marker.with_name(f"bisect-{digest_of(subject)[:16]}.json")
        if request.fresh:
            self.journal.unlink(missing_ok=True)
        self.answers: dict[str, list[str]] = json.loads(self.journal.read_bytes()) if self.journal.exists() else {}

    def compare(self, old: int, new: int, *, thorough: bool) -> Span:
        result = self._measure(old, new, self.until_decided if thorough else str(_GLANCE), self.session.request.only)
        comparison = against_baseline(result, summarize(result))
        assert comparison
        for case in (case for case in comparison.cases if case.refusal):
            if case.refusal in ("failed-attempts", "no-values", "missing-values"):
                raise Broken(new if case.old.repetitions and not case.old.missing else old, case.reason)
            raise PerfplanError(f"The commits of {result} can't be compared: {case.reason}.")
        case = max(comparison.cases, key=lambda one: (Span(old, new, one, {}).size, one.verdict == "inconclusive"))
        # Only the first metric of a case carries the functions.
        first = next(one for one in comparison.cases if one.params == case.params)
        case = replace(case, functions=first.functions)
        return Span(old, new, case, self._signals(result, case, old, new))

    def probe(self, span: Span, place: int, pairs: int) -> Signals:
        only = tuple(f"{axis}={value}" for axis, value in span.case.params.items() if axis != self.axis)
        signals = self._signals(self._measure(span.old, place, str(pairs), only), span.case, span.old, place)
        if "metric" not in signals:
            raise Broken(place, "its runs lack the metric")
        return {name: values[:pairs] for name, values in signals.items()}

    def _signals(self, result: Result, case: CaseChange, old: int, new: int) -> Signals:
        view = view_of(result)
        sides = (case.params | {self.axis: self.commits[place]} for place in (old, new))
        before, after = ([run for run in ok(view.summary.runs) if run.params == side] for side in sides)
        return signals_of(case, before, after, view.profile_of)

    def _overrides(self, old: int, new: int) -> tuple[str, ...]:
        revisions = [self.commits[old], self.commits[new]]
        return *self.session.request.overrides, *revision_overrides(self.experiment, revisions)

    def _measure(self, old: int, new: int, repeat: str, only: tuple[str, ...]) -> Result:
        question = " ".join([self.commits[old], self.commits[new], repeat, *only])
        if question not in self.answers or not Result(self.folder / self.answers[question][0]).exists():
            self.answers[question] = self._run(old, new, repeat, only)
            # If an end fails, the same command is to try it again.
            if {self.commits[0], self.commits[-1]}.isdisjoint(self.answers[question]):
                write_file(self.journal, json.dumps(self.answers).encode())
        path, *failure = self.answers[question]
        if failure:
            raise Broken(self.commits.index(failure[0]), failure[1])
        return Result(self.folder / path)

    def _is_latest_noted(self) -> bool:
        """A probe goes on from the result before it, but a thorough comparison takes runs of its own."""
        latest = Series(self.session.request.path, self.folder).latest()
        return any(latest and latest.path == self.folder / path for path, *_ in self.answers.values())

    def _run(self, old: int, new: int, repeat: str, only: tuple[str, ...]) -> list[str]:
        """The result's path, then the commit that failed, if one did, and why."""
        names, overrides = (self.commits[new], self.commits[old]), (*self._overrides(old, new), f"repeat={repeat}")
        self.session.progress.note(f"\nbisect: commit {new} of {len(self.commits) - 1} against commit {old}")
        request = replace(self.session.request, results=self.folder, only=only, overrides=overrides)
        # The command before may have finished this question's result, and not come to note it.
        keep_finished = self.is_first and (repeat.isdigit() or not self._is_latest_noted())
        request = replace(request, fail_fast=True, fresh=self.is_first and request.fresh, keep_finished=keep_finished)
        self.is_first = False
        with ExitStack() as resources:
            session = replace(self.session, request=request, resources=resources, errors=[], halted=threading.Event())
            result = run_all(session).result
        summary, path = summarize(result), result.path.relative_to(self.folder).as_posix()
        sound = {name for question, answer in self.answers.items() if not answer[1:] for name in question.split()[:2]}
        for error in session.errors:
            named = [name for name in names if name in str(error)]
            # A build may succeed and leave no program. Any other error that names no commit is the machine's.
            if isinstance(error, Obstructed) and sound:
                named = [name for name in names if name not in sound]
            if not named:
                raise error
            return [path, named[-1], str(error)]
        for run in (run for run in summary.runs if run.status in ("failed", "invalid")):
            return [path, run.params[self.axis], run.findings[0].message if run.findings else "a run failed"]
        if summary.status != "ok":
            raise PerfplanError(f"{result} was left unfinished.", "The same command goes on from there.")
        return [path]
