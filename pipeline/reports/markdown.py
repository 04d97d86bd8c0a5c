"""Small pieces of Markdown, in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

from pipeline.reports.text import printable


def code(text: str) -> str:
    """Users' text. Only in a code span does a forge also leave @names, #numbers, :emoji: and addresses alone."""
    text = printable(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if text.strip() and (text[0] in "` " or text[-1] in "` ") else ""
    return f"{fence}{padding}{text}{padding}{fence}" if text else ""


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells are Markdown already. A bar would end one even inside a code span."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)
