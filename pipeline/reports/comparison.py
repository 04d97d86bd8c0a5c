"""A comparison as terminal text, Markdown and JSON. The first two say the same."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from pipeline.analysis.comparison.model import CaseChange, Comparison, Difference, FunctionChange, Shift
from pipeline.profile.model import NOT_SAMPLED
from pipeline.profile.naming import display_names
from pipeline.reports import markdown, text
from pipeline.reports.sentences import names_of

_MOST_FUNCTIONS = 8
_MOST_UNSURE = 3
_MOST_DETAILED_CASES = 8
_MOST_DIFFERENCES = 30


@dataclass(frozen=True)
class _Style:
    quote: Callable[[str], str]
    """For users' text."""
    strong: Callable[[str], str]
    table: Callable[[Sequence[str], Iterable[Sequence[str]]], str]
    most_cases: int | None = None


_TERMINAL = _Style(text.printable, str, text.table)
# A pull request's comment holds 65,536 characters.
_MARKDOWN = _Style(lambda name: markdown.code(text.shorten(name, 120)), "**{}**".format, markdown.table, 100)


def as_text(comparison: Comparison) -> str:
    return "\n\n".join(_paragraphs(comparison, _TERMINAL))


def as_markdown(comparison: Comparison) -> str:
    return "\n\n".join(_paragraphs(comparison, _MARKDOWN))


def as_answer(comparison: Comparison) -> str:
    """One line: the worst change, or that none was found."""
    verdicts = {case.verdict for case in comparison.cases}
    if lead := next(_lead(comparison, _TERMINAL), None):
        return lead
    if "inconclusive" in verdicts:
        return "No change is proven, and these runs can't rule one out."
    return "Nothing is slower or faster." if verdicts == {"unchanged"} else ""


def as_short_text(comparison: Comparison) -> str:
    """What follows `as_answer` at the end of a run: the cases, and a line for each of the causes."""
    cases = comparison.cases if len(comparison.cases) <= _MOST_DETAILED_CASES else _worst_first(comparison.cases)
    lines = [_headline(comparison, _TERMINAL)]
    lines += [_case_table(comparison, cases[:_MOST_DETAILED_CASES], _TERMINAL)] if cases else []
    if untold := len(cases[_MOST_DETAILED_CASES:]):
        lines.append(f"{untold} more case(s) are in the report.")
    notes = [line for case in _worst_first(cases) if (line := _changed_functions(case))][:_MOST_UNSURE]
    if differences := dict.fromkeys(one.name for case in cases for one in case.differences):
        notes.append(f"What differed: {text.name_some(list(differences), 6)}.")
    notes += comparison.caveats
    if gate := comparison.gate:
        notes.append(f"Gate {'passed' if gate.status == 'passed' else 'failed'}. {gate.message}")
    return "\n".join([*lines, *[""] * bool(notes), *map(text.printable, notes)])


def _changed_functions(case: CaseChange) -> str:
    names = names_of(one.function for one in case.functions)
    changes = [
        f"{names[one.function]} {_amount(one.self.change, case, '+')}" + f" ({one.presence})" * (one.presence != "both")
        for one in case.functions
        if one.self.significant and one.self.change
    ]
    where = f" of {case.label}" if case.params else ""
    unit = case.weight if case.unit == "seconds" else case.unit
    return f"Functions{where}, in {unit}: {text.name_some(changes, _MOST_UNSURE)}." if changes else ""


def as_brief_text(comparison: Comparison) -> str:
    """A line for each case that has changed. Empty if no case has a verdict."""
    if not any(case.verdict for case in comparison.cases):
        return ""
    lines = [_headline(comparison, _TERMINAL)]
    changed = [case for case in _worst_first(comparison.cases) if case.has_changed]
    for case in changed[:_MOST_DETAILED_CASES]:
        leaders = (function for function in case.suspects[:1] if function.self.significant)
        names = names_of(function.function for function in case.functions)
        cause = "".join(f", most of all in {names[function.function]}" for function in leaders)
        how = _by(case) + _in_metric(case, comparison, _TERMINAL)
        change = f"{case.verdict}{how}, {_percent(case.change)} ({_interval(case)}){cause}"
        lines.append(text.printable(f"    {case.label}: {change}" if case.params else f"    {change}"))
    if changed:
        lines.append("Drift between two results can look like a change. `compare OLD NEW` tells more.")
    return "\n".join(lines)


def _paragraphs(comparison: Comparison, style: _Style) -> Iterator[str]:
    yield from _lead(comparison, style)
    yield _headline(comparison, style)
    cases = comparison.cases
    if style.most_cases and len(cases) > style.most_cases:
        cases = _worst_first(cases)[: style.most_cases]
        yield f"These are the first {len(cases)} of {len(comparison.cases)} cases, the worst first."
    if cases:
        yield _case_table(comparison, cases, style)
    detailed = [case for case in _worst_first(cases) if _shown_functions(case)]
    for case in detailed[:_MOST_DETAILED_CASES]:
        yield from _function_paragraphs(case, style)
    if untold := len(detailed[_MOST_DETAILED_CASES:]):
        yield f"The functions of {untold} more case(s) are in the output of `--json`."
    yield from _difference_paragraphs(comparison.cases, style)
    yield from comparison.caveats
    if gate := comparison.gate:
        yield f"{style.strong('Gate passed.' if gate.status == 'passed' else 'Gate failed.')} {gate.message}"


def _lead(comparison: Comparison, style: _Style) -> Iterator[str]:
    """The worst case and its cause, for a reader who gets no further than the first line."""
    for case in (case for case in _worst_first(comparison.cases)[:1] if case.has_changed):
        cause = next((one for one in case.suspects if one.self.significant and (one.explains or 0) > 0), None)
        name = names_of(one.function for one in case.functions)[cause.function] if cause else ""
        where = f"{style.quote(case.label)} is" if case.params else "It is"
        verdict = f"{where} {case.verdict}: {_percent(case.change)}{_by(case)}{_in_metric(case, comparison, style)}"
        yield style.strong(verdict + (f", most of all in {style.quote(name)}." if name else "."))


def _by(case: CaseChange) -> str:
    if case.is_memory and case.has_changed:
        return " in peak memory"
    return {"cpu-time": " by its CPU time", "profile": " by its profile"}.get(case.evidence or "", "")


def _name_metric(metric: str | None, style: _Style) -> str:
    return text.METRIC_NAMES.get(metric) or style.quote(metric or "")


def _in_metric(case: CaseChange, comparison: Comparison, style: _Style) -> str:
    has_several = any(other.metric != case.metric for other in comparison.cases)
    return f" in {_name_metric(case.metric, style)}" if has_several and not _by(case) else ""


def _headline(comparison: Comparison, style: _Style) -> str:
    metrics = dict.fromkeys([comparison.metric, *(case.metric for case in comparison.cases)])
    what = " and ".join(_name_metric(metric, style) for metric in metrics)
    what = f"{len(metrics)} metrics" if len(metrics) > 3 else what
    direction = " (higher is better)" if comparison.higher_is_better else ""
    old = f"{'the baseline ' if comparison.kind == 'baseline' else ''}{style.quote(comparison.old)}"
    counts = Counter(case.verdict or "without a verdict" for case in _worst_first(comparison.cases))
    tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.items()) or "no case"
    return f"Compared the {what}{direction} of {style.quote(comparison.new)} with {old}: {style.strong(tally)}."


def _case_table(comparison: Comparison, cases: list[CaseChange], style: _Style) -> str:
    def mean(value: float | None, unit: str | None) -> str:
        return "" if value is None else text.amount(value, unit)

    has_several = any(case.metric != comparison.metric for case in cases)

    rows = [
        [
            style.quote(case.label),
            _name_metric(case.metric, style) if has_several else "",
            f"{case.old.repetitions}, {case.new.repetitions}",
            mean(case.old.mean, case.metric_unit),
            mean(case.new.mean, case.metric_unit),
            _percent(case.change) if case.verdict or case.refusal == "one-repetition" else "",
            _interval(case),
            _verdict(case, style),
        ]
        for case in cases
    ]
    header = ["case", "metric", "runs", "old", "new", "change", f"{comparison.confidence:.0%} interval", "verdict"]
    return _filled_table(header, rows, style)


def _verdict(case: CaseChange, style: _Style) -> str:
    if case.regression:
        return style.strong(f"{case.verdict}{_by(case)}: a regression")
    if case.repetitions_needed:
        return f"inconclusive: about {case.repetitions_needed} repetitions would decide"
    return f"{case.verdict}{_by(case)}" if case.verdict else f"no verdict: {case.reason}"


def _shown_functions(case: CaseChange) -> list[FunctionChange]:
    """If none is significant, the largest changes are still the place to look."""
    if significant := [function for function in case.functions if function.significant]:
        return significant[:_MOST_FUNCTIONS]
    worth_a_look = case.has_changed or case.refusal == "one-repetition"
    return [function for function in case.functions[:_MOST_UNSURE] if worth_a_look and function.self.change]


def _amount(value: float, case: CaseChange, sign: str = "") -> str:
    sign = "-" if value < 0 else sign
    return sign + text.amount(abs(value), case.unit, 4)


def _function_paragraphs(case: CaseChange, style: _Style) -> Iterator[str]:
    def amount(value: float, sign: str = "") -> str:
        return _amount(value, case, sign)

    def change(shift: Shift) -> str:
        return "" if not shift.change else ("{}" if shift.significant else "({})").format(amount(shift.change, "+"))

    shown = _shown_functions(case)
    names = display_names((function.function for function in case.functions), shows_module=True)
    rows = [
        [
            style.quote(text.shorten(function.name) + names[function.function].removeprefix(function.name)),
            style.quote(text.shorten(function.module)),
            amount(function.self.old),
            amount(function.self.new),
            change(function.self),
            change(function.total),
            f"{function.explains:.0%}" if function.self.significant and function.explains is not None else "",
            "" if function.presence == "both" else function.presence,
        ]
        for function in shown
    ]
    where = f" of {style.quote(case.label)}" if case.params else ""
    unit = f", in {case.weight if case.unit in ('seconds', 'bytes') else style.quote(case.unit or '')}"
    significant = sum(function.significant for function in case.functions)
    tested = any(function.total.p_value is not None for function in shown)
    count = f"{significant} of {len(case.functions)} changed beyond noise" if tested else "these runs allow no test"
    legend = " A change in brackets may be noise." if any("(" in row[4] + row[5] for row in rows) else ""
    if any(function.function == NOT_SAMPLED for function in shown):
        legend += f" {style.quote(NOT_SAMPLED.name)} is CPU time that no sample saw."
    yield f"Functions{where}{unit}: {count}.{legend}"
    header = ["function", "module", "old self", "new self", "self change", "total change", "explains", "note"]
    yield _filled_table(header, rows, style)


def _difference_paragraphs(cases: list[CaseChange], style: _Style) -> Iterator[str]:
    having: dict[Difference, list[CaseChange]] = defaultdict(list)
    for case in cases:
        for difference in case.differences:
            having[difference].append(case)
    paired = sum(case.refusal != "unmatched" for case in cases)

    def where(some: list[CaseChange]) -> str:
        return "" if len(some) == paired else f"{len(some)} cases" if some[1:] else style.quote(some[0].label)

    rows = [
        [one.kind, style.quote(one.name), *_values(one, style), where(some)]
        for one, some in list(having.items())[:_MOST_DIFFERENCES]
    ]
    if rows:
        more = f" (the first {len(rows)} of {len(having)}; `--json` has all)" if len(having) > len(rows) else ""
        yield f"What differed{more}:"
        yield _filled_table(["kind", "name", "old", "new", "only in"], rows, style)
    elif paired:
        yield "Nothing that was recorded differs in machine, environment, program, inputs or settings."


def _values(difference: Difference, style: _Style, width: int = 60) -> list[str]:
    """Long values, such as a PATH, are shown from shortly before the place where they part."""
    values = difference.old, difference.new
    old, new = (value or "" for value in values)
    alike = next((place for place, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), None)
    start = (min(len(old), len(new)) if alike is None else alike) - 15 if max(len(old), len(new)) > width else 0

    def excerpt(value: str) -> str:
        return style.quote(text.shorten(f"...{value[start:]}" if start > 3 else value, width)) or "(empty)"

    return ["(none)" if value is None else excerpt(value) for value in values]


def _filled_table(header: list[str], rows: list[list[str]], style: _Style) -> str:
    columns = (column for column in zip(header, *rows, strict=True) if any(column[1:]))
    kept, *filled = zip(*columns, strict=True)
    return style.table(kept, filled)


def _worst_first(cases: list[CaseChange]) -> list[CaseChange]:
    order = ["slower", "larger", "faster", "smaller", "inconclusive", None, "unchanged"]
    return sorted(cases, key=lambda case: (not case.regression, order.index(case.verdict), -abs(case.change or 0)))


def _interval(case: CaseChange) -> str:
    return f"{_percent(case.low)} to {_percent(case.high)}" if case.verdict else ""


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:+.1%}" if share < 100 else f"{share + 1:.3g}x"
