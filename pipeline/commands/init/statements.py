"""Splits a piece of a shell script into statements, without running any of it.

Words come in the form that `pipeline.shell` describes. What only a running shell could expand becomes a blank.
"""

from dataclasses import dataclass, field

import regex

from pipeline import shell
from pipeline.errors import UsageError
from pipeline.experiment.blanks import BLANK, blank, unknown

_PARTS = rf"""(?(DEFINE)
    (?P<round>\((?:[^()]++|(?&round))*+\))
    (?P<curly>\{{(?:[^{{}}]++|(?&curly))*+\}})
    (?P<computed>\$(?&round)|\$(?&curly)|`[^`]*`|\$[-@*\#?$!<^0-9])
    (?P<marked>(?-x:{BLANK.pattern}))
    (?P<placeholder><[A-Za-z][\w./-]*(?:\ [A-Za-z][\w./-]*)*>(?![\w&>])|\{{\{{?[A-Za-z][\w-]*\}}\}}?)
    (?P<unquoted>[<>](?&round)|\$'(?:\\.|[^'\\])*'|\{{[^\s{{}}'"]*(?:,|\.\.)[^\s{{}}'"]*\}})
    (?P<single>'[^']*')
    (?P<double>"(?:\\.|(?&marked)|(?&computed)|[^"\\])*+")
)"""
_WORD = r"""(?:(?&marked)|(?&placeholder)|(?&unquoted)|(?&computed)|(?&single)|(?&double)|\\.|[^\s|&;<>()'"\\])++"""
_FLAGS = regex.VERBOSE | regex.DOTALL
_TOKEN = regex.compile(
    rf"""{_PARTS} (?:[^\S\n]|\\[ \t]|\\\Z)+ | (?P<comment>\#[^\n]*)
    | (?!(?&marked)|(?&placeholder)|(?&unquoted))(?P<redirect>[0-9&]?(?:<<[<-]?|<|>[>|]?)&?)[ \t]*(?P<file>{_WORD})
    | (?P<end>&&|\|[|&]?|[;&\n()]) | (?P<word>{_WORD}) | (?P<stray>.)""",
    _FLAGS,
)
_IN_QUOTES = r"""(?P<kept>(?&marked)) | \$(?P<name>[A-Za-z_]\w*) | \$\{(?P<name>[A-Za-z_]\w*)\}
    | (?P<unknown>(?&computed)) | \\(?P<literal>[$`"\\]) | (?P<literal>\$)"""
_QUOTED_PIECE = regex.compile(_PARTS + _IN_QUOTES, _FLAGS)
_PIECE = regex.compile(
    rf"""{_PARTS} (?P<unknown>(?&unquoted)) | (?P<wanted>(?&placeholder)) | '(?P<literal>[^']*)' | \\(?P<literal>.)
    | (?P<text>(?&double)) | {_IN_QUOTES} | (?P<pattern>[*?])""",
    _FLAGS,
)


@dataclass
class Statement:
    words: list[str] = field(default_factory=list)
    redirects: list[tuple[str, str]] = field(default_factory=list)
    """Each operator, with its file."""
    typed: list[str] = field(default_factory=list)
    end: str = ""
    """The operator behind it, such as | or &&."""

    def __str__(self) -> str:
        return " ".join(self.typed)


def split_statements(script: str) -> list[Statement]:
    """A comment is a statement without words."""
    statements = [Statement()]
    for token in _TOKEN.finditer(regex.sub(r"\\[ \t\r]*\n", "", script)):
        current = statements[-1]
        if stray := token["stray"]:
            raise UsageError(f"--from: a {stray} {'names no file' if stray in '<>' else 'is never closed'}.")
        if token["end"]:
            current.end = token["end"]
            statements.append(Statement())
        elif token["comment"]:
            statements.append(Statement(typed=[token[0]]))
        elif token["redirect"]:
            current.redirects.append((token["redirect"], _word(token["file"])))
            current.typed.append(token[0])
        elif token["word"]:
            current.words.append(_word(token[0]))
            current.typed.append(token[0])
    return [statement for statement in statements if statement.typed]


def _word(typed: str) -> str:
    # A pattern in an option matches no file, so the shell passes it on.
    if not typed.startswith("-") and any(piece["pattern"] for piece in _PIECE.finditer(typed)):
        return blank(f"the files that match {typed}")
    # Web pages and slides turn an option's hyphen into a dash.
    return _PIECE.sub(_piece, regex.sub(r"^\p{Dash}(?=[a-z])", "-", typed))


def _piece(piece: regex.Match[str]) -> str:
    found = piece.groupdict()
    if text := found.get("text"):
        return _QUOTED_PIECE.sub(_piece, text[1:-1])
    if found["unknown"] or found.get("wanted"):
        return unknown(piece[0])
    if found.get("pattern"):
        return piece[0]
    return found["kept"] or (f"${{{found['name']}}}" if found["name"] else shell.escape(found["literal"]))
