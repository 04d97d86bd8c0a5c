"""A history in words, which the terminal and the page share."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePath

from pipeline.analysis.history import History, Point, Step, Trend
from pipeline.experiment.case import WORKING_TREE, label_of
from pipeline.profile.naming import display_names
from pipeline.reports import text

_BARS = "▁▂▃▄▅▆▇█"
_MOST_BARS = 100
_MOST_DIFFERENCES = 8


def as_text(history: History) -> str:
    lines = [f"History of {history.experiment}, over its {history.over}."]
    lines += [f"Unreadable: {result}: {reason}" for result, reason in history.unreadable.items()]
    for trend in history.trends:
        lines += ["", f"{title(trend)}: {outline(trend)}", f"  {_bars(trend)}"]
        for _, headline, details in events(trend):
            lines += [f"  {headline}", *(f"    {detail}" for detail in details)]
        lines += [f"  {remark}" for remark in remarks(trend)]
    return "\n".join(map(text.printable, lines))


def title(trend: Trend) -> str:
    metric = text.METRIC_NAMES.get(trend.metric, trend.metric)
    return ", ".join(filter(None, [label_of(trend.params), metric, trend.profiler and f"profiler {trend.profiler}"]))


def outline(trend: Trend) -> str:
    count = sum(not point.left_out for point in trend.points)
    levels = " → ".join(amount(level.mean, trend) for level in trend.levels)
    none = "too few to show a step" if trend.too_short else "no step beyond the noise"
    steps = f"{len(trend.steps)} step(s)" if trend.steps else none
    return f"{levels}; {count} point(s), {steps}" if count else "no usable point"


def events(trend: Trend) -> Iterator[tuple[Step, str, list[str]]]:
    """The steps, and the latest point if it stands out, each with a headline and its details."""
    for step in filter(None, [*trend.steps, trend.latest]):
        before, after = name_of(trend.points[step.before]), name_of(trend.points[step.after])
        size = f"{step.change:+.1%} ({'worse' if step.worse else 'better'})"
        lone = f"The latest, {after}, stands out: {size} against the level up to {before}. It is no step yet."
        yield step, lone if step is trend.latest else f"Step of {size} between {before} and {after}", [*_details(step)]


def remarks(trend: Trend) -> list[str]:
    groups = defaultdict(list)
    for index, point in enumerate(trend.points):
        if point.left_out or (point.outlier and not (trend.latest and trend.latest.after == index)):
            groups[f"Left out, {point.left_out}" if point.left_out else "Outliers"].append(name_of(point))
    return [f"{reason}: {text.name_some(names)}" for reason, names in groups.items()]


def name_of(point: Point) -> str:
    result, commit = PurePath(point.result).name, (point.commit or "")[:8]
    if point.revision in (None, WORKING_TREE):
        return f"{point.revision} in {result}" if point.revision else f"{result} (at {commit})" if commit else result
    return f"{commit} in {result}" if point.revision.startswith(commit) else f"{point.revision} ({commit}) in {result}"


def tick(point: Point) -> str:
    return text.shorten(point.revision or PurePath(point.result).name, 14)


def amount(value: float, trend: Trend) -> str:
    return text.amount(value, trend.metric_unit)


def _details(step: Step) -> Iterator[str]:
    names = display_names(function.function for function in step.functions)
    for function in step.functions:
        weights = function.self.old, function.self.new
        unit = "" if step.unit in ("seconds", "bytes") else f" {step.unit}"
        old, new = (text.amount(one, step.unit, 4) + unit for one in weights)
        doubt = "" if function.self.significant else " (the largest change, which may be noise)"
        yield f"function {text.shorten(names[function.function])}: {old} → {new}{doubt}"
    for one in step.differences[:_MOST_DIFFERENCES]:
        old, new = ("(none)" if value is None else text.shorten(value) for value in (one.old, one.new))
        yield f"{one.kind} {one.name}: {old} → {new}"
    if more := step.differences[_MOST_DIFFERENCES:]:
        yield f"{len(more)} more difference(s) are in the output of `--json`."
    if not step.differences:
        yield "Nothing that was recorded differs in machine, environment, program, inputs or settings."


def _bars(trend: Trend) -> str:
    """The bars span a fifth of the lowest mean at least, so that a flat series looks flat."""
    means = [point.mean for point in trend.points[-_MOST_BARS:]]
    low, high = (pick(filter(None, means), default=1) for pick in (min, max))
    scale = (len(_BARS) - 1) / max(high - low, low / 5)
    bars = "".join(_BARS[round((mean - low) * scale)] if mean else "x" for mean in means)
    return "..." * (len(trend.points) > _MOST_BARS) + bars
