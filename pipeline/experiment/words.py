"""Turns typed text into words with placeholders, in the form that `pipeline.shell` describes."""

import re
from collections.abc import Callable, Sequence

from pipeline import shell
from pipeline.experiment.matrix import PLACEHOLDER, Choice, Lookup, Matrix
from pipeline.experiment.tree import Node
from pipeline.experiment.values import SHELL_NAME

Parts = list[str | Lookup]
"""One word: finished text, and placeholders."""

FillWords = Callable[[Choice], Sequence[str]]

_DOLLAR = rf"{PLACEHOLDER}|\$\$|\${SHELL_NAME}|\$\{{[^}}\s]*\}}?|\$"
_OPERATOR = r"[|&;<>]+|`|\$\("
_TOKEN = re.compile(rf"\$\(|{_DOLLAR}|{_OPERATOR}|.", re.DOTALL)
_USE_A_SHELL = "Quote it to pass it as text. For a shell, write sh -c '...'"


def plain(text: str, node: Node, matrix: Matrix) -> Parts:
    """Text in which only placeholders are special."""
    pieces = enumerate(re.split(f"({PLACEHOLDER})", text))
    return [matrix.lookup(piece, node) or "" if index % 2 else piece for index, piece in pieces if piece]


def word(text: str, node: Node, matrix: Matrix) -> Parts:
    """Text in which `$` and a leading `~` are special too."""
    pieces = enumerate(re.split(f"({_DOLLAR})", re.sub(r"^~(?=/|\Z)", "${HOME}", text)))
    return [_dollar(piece, node, matrix) if index % 2 else piece for index, piece in pieces if piece]


def _dollar(token: str, node: Node, matrix: Matrix) -> str | Lookup:
    if token.startswith("${{"):
        return matrix.lookup(token, node) or ""
    if token in ("$", "$$"):
        return "$$"
    if variable := re.fullmatch(rf"\$({SHELL_NAME})|\$\{{({SHELL_NAME})\}}", token):
        return f"${{{variable[1] or variable[2]}}}"
    matrix.problems.add(
        node.position(token),
        f"{token} is not a plain variable",
        "Write ${NAME} for a variable, ${{ name }} for an axis, or $$ for a dollar sign. "
        'Give a variable its default in init: export X="${X:-y}".',
    )
    return ""


def split(text: str, node: Node, matrix: Matrix) -> list[Parts]:
    """The words of a command line. Quotes and backslashes group them as in a shell."""
    words: list[Parts] = [[]]
    quote, end = "", 0
    while match := _TOKEN.match(text, end):
        token, end = match[0], match.end()
        following = text[end : end + 1]
        if token == "\\" and following and quote != "'" and (not quote or following in '"\\$`\n'):
            end += 1
            if following != "\n":
                words[-1].append(shell.escape(following))
        elif token in ("'", '"') and quote in ("", token):
            quote = "" if quote else token
            words[-1].append("")
        elif not quote and token in (" ", "\t", "\n", "\r"):
            words.append([])
        elif not quote and token == "\N{NO-BREAK SPACE}":
            fix = "Replace it with a plain space, or quote the word."
            matrix.problems.add(node.position(token), "a no-break space does not separate words", fix)
        elif not quote and re.fullmatch(_OPERATOR, token):
            _report_operator(token, node, matrix)
        elif token == "~" and not words[-1] and following in "/ \t\n":
            words[-1].append("${HOME}")
        else:
            words[-1].append(_dollar(token, node, matrix) if token[0] == "$" and token != "$(" else shell.escape(token))
    if quote:
        message = f"a {quote} is never closed"
        matrix.problems.add(node.position(quote), message, f"Close it, or write \\{quote} for the sign itself.")
    return [parts for parts in words if parts]


def check_no_shell(node: Node, matrix: Matrix, is_command: bool) -> None:
    """Reports what only a shell would understand: an operator as a list item, or `NAME=value` before the program."""
    for item in node.value if isinstance(node.value, list) else ():
        if item.unquoted and re.fullmatch(r"[0-9]?[|&;<>]+[0-9]?", str(item.value)):
            _report_operator(str(item.value), item, matrix)
    if is_command and (setting := re.match(rf"\s*({SHELL_NAME})=", next(node.texts(), ""))):
        fix = f"Move it to environment: {{{setting[1]}: ...}}."
        matrix.problems.add(node.items[0], f"command: {setting[0].strip()} sets a variable only in a shell", fix)


def _report_operator(token: str, node: Node, matrix: Matrix) -> None:
    if "<" in token:
        fix = "Name the input file in stdin: instead."
    elif ">" in token:
        fix = f"The output is kept in the run's log anyway. {_USE_A_SHELL}."
    else:
        fix = f"{_USE_A_SHELL}; unmeasured steps go in before: and after:, and a cd in workdir:."
    matrix.problems.add(node.position(token), f'"{token}" needs a shell, and this line is not run by one', fix)


def filler(parts: Parts, escape: Callable[[str], str], several: bool) -> FillWords:
    """Fills in one word. With `several`, a placeholder that stands alone gives each word of its value."""
    if several and len(parts) == 1 and not isinstance(alone := parts[0], str):
        return lambda choice: [*map(escape, alone(choice))]
    if all(isinstance(part, str) for part in parts):
        constant = ["".join(map(str, parts))]
        return lambda choice: constant
    return lambda choice: [
        "".join([part if isinstance(part, str) else escape(" ".join(part(choice))) for part in parts])
    ]
