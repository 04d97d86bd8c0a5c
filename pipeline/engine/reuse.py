"""Keeps runs that are already measured: for `--reuse`, for `--assume-unchanged`, and after a harmless edit."""

from collections.abc import Callable, Iterable

from pipeline.analysis.judging.metrics import reread_metrics
from pipeline.engine.selector import ResultSelector
from pipeline.experiment.case import Case
from pipeline.store.checksums import damaged_files
from pipeline.store.record import NOT_MEASURED, Attempt, Run
from pipeline.store.result import Result
from pipeline.store.texts import Texts, is_version
from pipeline.work.status import summarize_runs


def assume_unchanged(selector: ResultSelector, result: Result) -> None:
    """The result goes on from the machines as they are now, with the runs of one that it needlessly replaced."""
    record, overruled = result.record, []
    for name, changes in selector.changes.items():
        machine = record.machines[name]
        overruled += [*changes.all(), *changes.unexplained]
        machine.watch.history = {path: file for path, file in machine.watch.history.items() if path not in overruled}
        if inspection := selector.inspections.get(name):
            machine.inherited = inspection.machine.inherited
            machine.facts |= inspection.machine.facts
            machine.surroundings |= inspection.machine.surroundings
        if changes.files:
            result.save_snapshot(name, changes.files)
    if record.follows and (older := Result(selector.series.path / record.follows)).exists():
        overruled += record.changes
        take_over(selector, result, older, lambda attempt: True)
    record.assumed_unchanged = list(dict.fromkeys([*record.assumed_unchanged, *overruled]))
    record.follows, record.reported = "", record.reported and not overruled


def take_over(selector: ResultSelector, result: Result, older: Result, is_unchanged: Callable[[Attempt], bool]) -> None:
    """Copies the good runs of an older result, where this one has none yet."""
    alike = ((old, new) for old, new in selector.pairs(older) if old.key == new.key)
    same = {old.number: new for old, new in alike if not selector.has_other_profiler(older, old, new)}
    numbers, count = {case.identity: case.number for case in result.record.cases}, 0
    runs = summarize_runs(result, {} if result is not selector.latest else selector.states)
    texts, older_texts = Texts(result), Texts(older)
    for attempt in older.latest_attempts().values():
        case, record = same.get(attempt.run.case), older.attempts[attempt].model_copy(deep=True)
        if not case or case.settings.machine not in selector.inspections or record.summary.status != "ok":
            continue
        run = Run(numbers[case.identity], attempt.run.repetition)
        is_wanted = run in runs and runs[run].status != "ok"
        if is_wanted and is_unchanged(attempt) and not damaged_files(older.folder(attempt)):
            new = Attempt(run, (runs[run].attempt or 0) + 1)
            record.summary.name, record.summary.attempt = run.name, new.number
            record.summary.reused_from = record.summary.reused_from or older.path.name
            if case.settings.metrics != older.case(attempt.run.case).settings.metrics:
                reread_metrics(record.summary, older.folder(attempt), case.settings.metrics)
            result.record.profilers.setdefault(run.case, older.record.profilers[attempt.run.case])
            record.texts = record.texts if case.settings.show_source else {}
            for version in filter(is_version, record.texts.values()):
                texts.add(version, older_texts.rows(version))
            result.take_over(new, record, older.folder(attempt))
            count += 1
    result.save()
    selector.session.progress.note(f"Reusing {count} run(s) of {older}")


def adopt_adjustable(result: Result, cases: Iterable[Case], *, with_repeat: bool = False) -> None:
    """Takes over the keys that change no measurement. Fetched runs get the metrics that the patterns now give."""
    now = {case.identity: case for case in cases}
    for case in result.record.cases:
        if current := now.get(case.identity):
            settings, case.secrets = current.settings, current.secrets
            if settings.metrics != case.settings.metrics:
                for attempt in (attempt for attempt in result.attempts if attempt.run.case == case.number):
                    reread_metrics(result.attempts[attempt].summary, result.folder(attempt), settings.metrics)
                    result.rewrite(attempt)
            if with_repeat and settings.rounds[0] > case.run_count:
                result.record.reported = result.record.finished = False
                result.record.passed = None
            if hides := case.settings.show_source and not settings.show_source:
                result.record.reported = False
            case.repetitions = case.run_count
            keys = {*NOT_MEASURED, "repeat"} if with_repeat else set(NOT_MEASURED)
            if bool(settings.slurm) != bool(case.settings.slurm):
                keys.remove("slurm")
            case.settings = case.settings.model_copy(update={key: getattr(settings, key) for key in keys})
            if hides:
                Texts(result).drop_unwanted()
                result.save()
