"""Values that are still to be filled in. `init --from` writes them, and no experiment that has one is valid."""

import re

from pipeline import shell
from pipeline.errors import Problem
from pipeline.experiment.tree import Node, Problems

MARK = "<<FILL IN: "
BLANK = re.compile(rf"{MARK}(.*?)>>(?!>)", re.DOTALL)
_VALUE_OF = "the value of "
_UNFILLED = "this is still to be filled in"


def blank(wanted: str) -> str:
    return f"{MARK}{' '.join(wanted.split())}>>"


def unknown(expression: str) -> str:
    """The blank for a piece of shell, such as $N or $(nproc)."""
    return blank(_VALUE_OF + expression)


def as_typed(*words: str) -> str:
    """Words for a message or another blank, each blank as the shell that it stands for."""
    return shell.unescape(BLANK.sub(lambda found: found[1].removeprefix(_VALUE_OF), " ".join(words)))


def report_blanks(node: Node, key: str, problems: Problems) -> bool:
    """Whether there were any."""
    if isinstance(node.value, dict):
        return sum(report_blanks(child, f"{key}.{name}", problems) for name, child in node.value.items()) > 0
    if isinstance(node.value, list):
        return sum(report_blanks(item, key, problems) for item in node.value) > 0
    for wanted in (found := BLANK.findall(node.value)):
        problems.add(node.position(MARK), f"{key}: {_UNFILLED}", f"In place of <<...>>, write {wanted}.")
    return bool(found)


def is_unfilled(problem: Problem) -> bool:
    return problem.message.endswith(_UNFILLED)
