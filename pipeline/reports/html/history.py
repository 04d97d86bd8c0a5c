"""`history.html`: a chart for each trend, without scripts."""

from pipeline.analysis.history import History, Trend
from pipeline.reports import history as words
from pipeline.reports.html.page import FOLDER, template


def render(history: History, links: dict[str, str]) -> str:
    """`links` has the address of each result's report."""
    styles = (FOLDER / "page.css").read_text(encoding="utf-8")
    page = template().environment.get_template("history.html.jinja")
    return page.render(history=history, links=links, words=words, value_range=_value_range, styles=styles)


def _value_range(trend: Trend) -> tuple[float, float]:
    """It goes by the means, since an interval from two repetitions would flatten all else."""
    means = [point.mean for point in trend.points if point.mean] or [1]
    margin = max((max(means) - min(means)) / 4, max(means) / 20)
    return max(min(means) - margin, 0), max(means) + margin
