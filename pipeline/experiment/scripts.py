"""Placeholders in shell lines.

A value that is not plainly harmless goes into a variable above the script, and the placeholder becomes a reference
to it. The quoting around a placeholder only decides how that reference is spelt, so a misjudged one runs nothing.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from hashlib import sha256

from pipeline import shell
from pipeline.experiment.matrix import PLACEHOLDER, Choice, Lookup
from pipeline.experiment.secrets import Found
from pipeline.experiment.values import Invalid

_ASKS = "?is not set"
_HARMLESS = re.compile(r"[\w./+=:@%-]+", re.ASCII)
_KEYWORDS = "case coproc do done elif else esac fi for function if in select then time until while"
_SYNTAX = re.compile(rf"\w+\+?=.*|{_KEYWORDS.replace(' ', '|')}")
_DELIMITER = r"""(?:'[^'\n]*'|"[^"\n]*"|\\.|[^\s;&|<>()'"\\])+"""
_WORD_START = r"(?<![^\s;&|(`])"


@dataclass(frozen=True)
class _Context:
    """A kind of quoting: how a variable is spelt in it, what it opens, and what closes it."""

    spelling: str
    opens: str
    closer: str = "(?!)"


_ESCAPE = r"\\.|\$\$"
_EXPANSIONS = rf"{_ESCAPE}|\$\(\(|\$\(|\$\{{|`"
_CODE = (
    rf"""{_EXPANSIONS}|\$'|['"\n]|\(\(|\(|<<<|<<-?[ \t]*{_DELIMITER}"""
    rf"|{_WORD_START}(?:#[^\n]*|case(?=\s[^\n]*\sin\s))"
)
_TOP = _Context('"${%s}"', _CODE)
_DOCUMENT = _Context("${%s}", _EXPANSIONS)
_ARITHMETIC = _Context("", rf"{_EXPANSIONS}|\(", r"\)\)")
_ARITHMETIC_GROUP = _Context("", _ARITHMETIC.opens, r"\)")
_QUOTED_BRACES = _Context('"${%s}"', rf'{_EXPANSIONS}|"', r"\}")
_OPENED_BY = {
    "'": _Context("'\"${%s}\"'", "(?!)", "'"),
    "$'": _Context("'\"${%s}\"$'", r"\\.", "'"),
    '"': _Context("${%s}", _EXPANSIONS, '"'),
    "`": _Context('"${%s}"', _CODE, "`"),
    "$(": _Context('"${%s}"', _CODE, r"\)"),
    "(": _Context('"${%s}"', _CODE, r"\)"),
    "case": _Context('"${%s}"', _CODE, rf"{_WORD_START}esac\b"),
    "${": _Context('"${%s}"', rf"""{_EXPANSIONS}|['"]""", r"\}"),
    "$((": _ARITHMETIC,
    "((": _ARITHMETIC,
}


@dataclass(frozen=True)
class _Slot:
    placeholder: str
    spelling: str
    alone: bool
    """It is a whole word of a command, so a list may become several."""
    inert: bool
    """Its neighbours give harmless text no meaning, as `$X` before it or `>` after it would."""


def filler(text: str, lookup: Callable[[str], Lookup | None]) -> Callable[[Choice], str]:
    """Fills in a script. The result raises `Invalid` for a value that cannot stand in its place."""
    pieces = _scan(text, _TOP) if "${{" in text else [text]
    references = {piece: lookup(piece.placeholder) for piece in pieces if isinstance(piece, _Slot)}

    def fill(choice: Choice) -> str:
        variables: dict[str, str] = {}
        script = ""
        for piece in pieces:
            if isinstance(piece, str):
                script += piece
            elif reference := references[piece]:
                words = reference(choice) if piece.alone else [" ".join(reference(choice))]
                script += " ".join(_spell(word, piece, variables) for word in words)
        return "".join(f"{name}={shell.quote(value)}\n" for name, value in variables.items()) + script

    return fill


def with_variables(text: str, secrets: Sequence[Found], name_for: Callable[[str, str], str]) -> str:
    """The script with a variable in place of each secret. `name_for` gets the name that would suit, and the value."""
    marks = {f"${{{{ secret {number} }}}}": found for number, found in enumerate(secrets)}
    marked = text
    for mark, found in reversed(marks.items()):
        marked = marked[: found.start] + mark + marked[found.end :]

    def spell(piece: str | _Slot) -> str:
        if isinstance(piece, str):
            # A comment is one piece.
            return re.sub(r"\$\{\{ secret \d+ \}\}", "***", piece)
        if not (found := marks.get(piece.placeholder)):
            return piece.placeholder
        typed = text[found.start : found.end]
        value = _literal(typed, piece.spelling)
        return typed if value is None else piece.spelling % (name_for(found.name, value) + _ASKS)

    return "".join(map(spell, _scan(marked, _TOP))) if marks else text


def asked_variables(script: str) -> list[str]:
    """The variables that stand for secrets. If one is not set, the shell ends and names it."""
    return re.findall(rf"\$\{{(\w+){re.escape(_ASKS)}\}}", script)


def _literal(typed: str, spelling: str) -> str | None:
    """What the shell makes of this text in that kind of quoting, unless it is code."""
    if not spelling or "${{" in typed:
        return None
    if spelling == _OPENED_BY["'"].spelling:
        return re.sub(r"""'\\''|'"'"'""", "'", typed)
    if spelling == _OPENED_BY["$'"].spelling:
        return typed.encode("latin-1", "backslashreplace").decode("unicode_escape", "replace")
    is_quoted = spelling == _DOCUMENT.spelling
    if re.search(r"\$[\w{(]|`" if is_quoted else r"""\$[\w{(]|[\s`'";&|<>()]""", re.sub(r"\\.", "", typed)):
        return None
    return re.sub(r'\\([$`"\\])' if is_quoted else r"\\(.)", r"\1", typed)


def _spell(word: str, slot: _Slot, variables: dict[str, str]) -> str:
    if not slot.spelling:
        # Bash evaluates even a variable's text in arithmetic.
        if not re.fullmatch(r"-?[0-9]+", word):
            raise Invalid(f'"{word}" stands in shell arithmetic, and is not a whole number', "Use numbers there.")
        return word
    if slot.inert and _HARMLESS.fullmatch(word) and not _SYNTAX.fullmatch(word):
        return word
    # Named after its value, so that scripts which share a shell never clash.
    name = f"pp_axis_{sha256(word.encode()).hexdigest()[:12]}"
    variables[name] = word
    return slot.spelling % name


def _scan(text: str, outermost: _Context) -> list[str | _Slot]:
    pieces: list[str | _Slot] = []
    stack = [outermost]
    documents: list[int] = []
    end = 0
    while True:
        context = stack[-1]
        pattern = re.compile(f"(?P<slot>{PLACEHOLDER})|(?P<closer>{context.closer})|{context.opens}", re.DOTALL)
        if not (match := pattern.search(text, end)):
            return [*pieces, text[end:]]
        token = match[0]
        pieces += [text[end : match.start()], _slot(match, stack) if match["slot"] else token]
        end = match.end()
        if match["closer"]:
            stack.pop()
        elif token == "(" and not context.spelling:
            stack.append(_ARITHMETIC_GROUP)
        elif token == "${" and context in (_OPENED_BY['"'], _DOCUMENT, _QUOTED_BRACES):
            stack.append(_QUOTED_BRACES)
        elif token in _OPENED_BY:
            stack.append(_OPENED_BY[token])
        elif token.startswith("<<") and token != "<<<":
            documents.append(len(pieces) - 1)
        elif token == "\n":
            while documents:
                end = _scan_document(text, end, pieces, documents.pop(0))


def _slot(match: re.Match[str], stack: list[_Context]) -> _Slot:
    context = stack[-1]
    before = match.string[max(match.start() - 200, 0) : match.start()]
    after = match.string[match.end() : match.end() + 1]
    gaps = " \t\n;&|" + ("`" if context is _OPENED_BY["`"] else "")
    alone = context.opens == _CODE and before[-1:] in f"{gaps}(" and after in f"{gaps})<>"
    glued = re.search(r"[$~]\w*\Z|[\\&]\Z", before) or after in ("<", ">", "=")
    inert = not glued and stack[0] is _TOP and context.closer != r"\}"
    return _Slot(match[0], context.spelling, alone, inert)


def _scan_document(text: str, start: int, pieces: list[str | _Slot], opener: int) -> int:
    """Adds the here-document that `pieces[opener]` announced, and returns where it ends."""
    operator, word = re.findall(r"(<<-?)[ \t]*(.*)", str(pieces[opener]), re.DOTALL)[0]
    delimiter = re.sub(r"""\\(.)|'([^']*)'|"([^"]*)\"""", lambda quoted: quoted[quoted.lastindex or 0], word)
    tabs = r"\t*" if operator == "<<-" else ""
    last = re.compile(rf"^{tabs}{re.escape(delimiter)}$|\Z", re.MULTILINE).search(text, start)
    assert last
    body, closer = text[start : last.start()], last[0]
    if "${{" not in body:
        pieces.append(body + closer)
        return last.end()
    if delimiter != word:
        # Nothing expands under a quoted delimiter, so switch to an unquoted one and escape the rest.
        closer = f"END_{sha256(body.encode()).hexdigest()[:12]}"
        pieces[opener] = operator + closer
        body = re.sub(r"[\\`]|\$(?!\{\{)", r"\\\g<0>", body)
    pieces += [*_scan(body, _DOCUMENT), closer]
    return last.end()
