"""Turns the document into checked cases. Each key is validated once for each value that it takes."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from operator import itemgetter
from typing import Any

from pydantic import ValidationError

from pipeline import shell
from pipeline.experiment.blanks import report_blanks
from pipeline.experiment.case import Case, Objection, Settings
from pipeline.experiment.conflicts import conflicts
from pipeline.experiment.keys import EXPERIMENT_KEYS, FIELD_NAMES, Kind, advice, likely
from pipeline.experiment.matrix import Choice, Matrix
from pipeline.experiment.template import Fill, Templates
from pipeline.experiment.tree import Node
from pipeline.experiment.values import MAX_RUNS, Invalid

Check = Callable[[Settings], Iterable[Objection]]

_INVALID: Any = object()
_NEEDED_BY_CHECK = {"profiler", "analysis", "knobs", "target"}
_EXPECTED = {
    "int_parsing": "a whole number",
    "int_parsing_size": "a smaller number",
    "float_parsing": "a number",
    "bool_parsing": "true or false",
    "greater_than": "more than {gt:g}",
    "greater_than_equal": "{ge:g} or more",
    "less_than_equal": "{le:g} or less",
    "string_too_short": "a value, or remove the key",
    "too_short": "a value, or remove the key",
    "literal_error": "{expected}",
    "enum": "{expected}",
}


class Expansion:
    def __init__(self, document: Node, matrix: Matrix) -> None:
        assert isinstance(document.value, dict)
        own = {key: node for key, node in document.value.items() if key not in EXPERIMENT_KEYS}
        self.root = replace(document, value=own)
        self.matrix, self.problems = matrix, matrix.problems
        self.templates = Templates(matrix)
        self.scratch = Settings.model_construct()
        self.fills: dict[str, Fill | None] = {}
        self.flawed: set[str] = set()
        for key, (node, kind) in self.templates.known(self.root, Kind(Settings), "", EXPERIMENT_KEYS).items():
            reported = self.problems.reported
            has_blanks = report_blanks(node, key, self.problems)
            self.fills[key] = None if has_blanks else self.templates.compile(node, kind, key)
            if self.problems.reported > reported:
                self.flawed.add(key)
        if "attach" not in self.root.entries:
            self._report_missing(self.root, "command")
        matrix.report_unused(self.root)
        self.choices = matrix.choices(document.entries.get("exclude"))

    def cases(self, check: Check | None) -> list[Case]:
        """The cases are meaningful only if no problem was reported."""
        columns: dict[str, list[Any]] = {key: self._column(key) for key in ("repeat", "warmup") if key in self.fills}
        self._limit_runs(columns)
        columns |= {key: self._column(key) for key in self.fills if key not in columns}
        varying = {FIELD_NAMES[key]: column for key, column in columns.items() if len(column) > 1}
        fixed = {FIELD_NAMES[key]: column[0] for key, column in columns.items() if len(column) == 1}
        always_invalid = {name for name, value in fixed.items() if value is _INVALID}
        always_valid = {name: value for name, value in fixed.items() if value is not _INVALID}
        base = Settings.model_construct().model_copy(update=always_valid)
        axes = [(name, axis.own.axis, axis.own.texts) for name, axis in self.matrix.axes.items()]
        cases = []
        seen: set[tuple[Objection, object]] = set()
        pickers: dict[tuple[str, ...], Callable[[Choice], object]] = {}
        for row, choice in enumerate(self.choices):
            valid = {name: column[row] for name, column in varying.items() if column[row] is not _INVALID}
            settings = base.model_copy(update=valid).with_metric_files()
            invalid = always_invalid | (varying.keys() - valid.keys())
            objections = [*conflicts(settings)] if "duration" not in invalid else []
            if check and _NEEDED_BY_CHECK.isdisjoint(invalid):
                objections += check(settings)
            for objection in objections:
                if objection.key not in pickers:
                    pickers[objection.key] = self._picker(self.templates.find(self.root, objection.key, choice)[0])
                if (occurrence := (objection, pickers[objection.key](choice))) not in seen:
                    seen.add(occurrence)
                    self._add(objection.key, objection.message, objection.fix, objection.at_key, choice)
            cases.append(Case(params={name: texts[choice[axis]] for name, axis, texts in axes}, settings=settings))
        self._check_builds(cases)
        self._check_outputs(cases)
        self._check_baseline(base.compare.baseline)
        return cases

    def _picker(self, node: Node) -> Callable[[Choice], object]:
        """Gives the part of a choice that `node` depends on."""
        axes = [self.matrix.axes[name].own.axis for name in self.matrix.named_in(node)]
        return itemgetter(*axes) if axes else lambda choice: None

    def _column(self, key: str) -> list[Any]:
        """The key's value in each case, or just one if no axis changes it."""
        pick = self._picker(self.root.entries[key])
        picks = [*map(pick, self.choices)]
        examples = dict(zip(picks, self.choices, strict=True))
        values = {part: self._value(key, choice) for part, choice in examples.items()}
        return [values[part] for part in picks] if len(values) > 1 else [*values.values()]

    def _value(self, key: str, choice: Choice) -> Any:
        if not (fill := self.fills[key]):
            return _INVALID
        reported, name = self.problems.reported, FIELD_NAMES[key]
        try:
            Settings.__pydantic_validator__.validate_assignment(self.scratch, name, fill(choice))
        except ValidationError as error:
            self._report(key, error, choice)
            return _INVALID
        return _INVALID if key in self.flawed or self.problems.reported > reported else getattr(self.scratch, name)

    def _report(self, key: str, failure: ValidationError, choice: Choice) -> None:
        for error in failure.errors():
            location = (key, *error["loc"][1:])
            node, _ = self.templates.find(self.root, location, choice)
            context = error.get("ctx", {})
            if error["type"] == "missing":
                self._report_missing(node, str(location[-1]))
                continue
            if error["type"] == "too_short" and error["input"]:
                continue  # Its items were wrong, and are reported.
            if isinstance(invalid := context.get("error"), Invalid):
                message, fix = invalid.message, invalid.fix
            elif expected := _EXPECTED.get(error["type"]):
                typed = error["input"] or ""
                message, fix = f'"{typed}" is not allowed here', f"Write {expected.format(**context)}."
            else:
                message, fix = error["msg"].removeprefix("Value error, "), ""
            self._add(location, message, fix, location[-1] == "[key]", choice)

    def _report_missing(self, node: Node, key: str) -> None:
        typed = node.value if isinstance(node.value, dict) else {}
        misspelt = any(name not in FIELD_NAMES and likely(name, [key]) for name in typed if name != key)
        if key not in node.entries and not misspelt:
            self.problems.add(typed.get(key) or node.key or node, f"{key} is missing", f"Add {key}: with a value.")

    def _add(self, location: tuple[str | int, ...], message: str, fix: str, at_key: bool, choice: Choice) -> None:
        node, keys = self.templates.find(self.root, location, choice)
        wanted = [step for step in location if isinstance(step, str) and step != "[key]"]
        if at_key or keys != wanted:
            at, where = node.key or node, ""
        else:
            at, where = node, self.matrix.describe(node, choice)
        name = ".".join(wanted[:-1] if at_key else wanted)
        self.problems.add(at, f"{name}: {message}{where}" if name else message, fix)

    def _limit_runs(self, columns: dict[str, list[Any]]) -> None:
        runs = 0 if "repeat" in columns else len(self.choices)
        for key, column in columns.items():
            runs += (
                sum(getattr(count, "max", count) for count in column if count is not _INVALID)
                * len(self.choices)
                // len(column)
            )
            if runs > MAX_RUNS:
                message = f"{key}: the experiment has more than {MAX_RUNS:,} runs"
                self.problems.stop(self.root.entries[key], message, "Repeat less, or use fewer cases.")

    def _check_baseline(self, baseline: dict[str, str]) -> None:
        axes, first = self.matrix.axes, self.choices[0] if self.choices else ()
        for axis, value in baseline.items():
            key = "compare", "baseline", axis
            if axis not in axes:
                self._add(key, f'there is no axis "{axis}"', advice(axis, axes), True, first)
            elif value not in axes[axis].own.texts:
                self._add(key, f'the axis has no value "{value}"', advice(value, axes[axis].own.texts), False, first)

    def _check_outputs(self, cases: list[Case]) -> None:
        """Runs that go at once would take each other's files for their own."""
        seen = set()
        for settings in (case.settings for case in cases if case.settings.slurm and case.settings.slurm.parallel > 1):
            for output in (word for word in settings.outputs if "SLURM_" not in " ".join(shell.variables(word))):
                place = settings.machine, settings.files, settings.revision, settings.build, settings.workdir, output
                if place in seen or settings.rounds[-1] > 1:
                    message = f"runs that go at once would all write {shell.unescape(output)}"
                    fix = "Remove it, or put $SLURM_JOB_ID into the file's name."
                    self._add(("slurm", "parallel"), message, fix, True, self.choices[0])
                    return
                seen.add(place)

    def _check_builds(self, cases: list[Case]) -> None:
        builds: dict[tuple[str, str | None], str] = {}
        for case in cases if "files" not in self.flawed else ():
            settings = case.settings
            in_place = settings.build and not settings.files and "revision" not in self.fills
            if in_place and builds.setdefault((settings.machine, settings.workdir), settings.build) != settings.build:
                self.problems.add(
                    self.root.entries["build"].key or self.root,
                    "build: cases build differently in one folder, and would overwrite one another",
                    "List the sources in files, so that each build gets a work folder of its own.",
                )
                return
