"""The last match of a user's pattern in a log, in bounded time and memory."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

_BLOCK = 1 << 22
_OVERLAP = 1 << 18
# Even in characters of four bytes this is at most half of the overlap, so every place is trusted in some window.
_EDGE = _OVERLAP // 8
_SECONDS = 5
_SECONDS_PER_BLOCK = 1
_IN_RE2 = {r"\Z": r"\z", "{,": "{0,"}
_BRACE = re.compile(r"(\\N\{|\\.)|\{(?!\d*,?\d*\})", re.DOTALL)


class _Window(NamedTuple):
    text: str
    trusted: range
    """Near a cut, a match may be a part of the real one."""


class _Search:
    """`regex` has Python's syntax and meaning, but may backtrack for ever. RE2 takes linear time, but lacks
    look-arounds and back references, and its classes are ASCII. So RE2 takes over where `regex` is slow.
    """

    def __init__(self, pattern: str, group: int) -> None:
        # To `regex` alone, braces such as {e} ask for a fuzzy match.
        self._pattern, self._group = _BRACE.sub(lambda token: token[1] or r"\{", pattern), group
        self._linear: Any = None
        self._deadline = time.monotonic() + _SECONDS

    def last_in(self, window: _Window) -> str | None:
        self._deadline += _SECONDS_PER_BLOCK
        if not self._linear:
            with suppress(TimeoutError):
                # In ASCII both engines agree, so there is no reason to wait.
                return self._backtrack(window, 0.1 if window.text.isascii() else 1)
            self._linear = _compile_linear(self._pattern)
        if self._linear:
            return self._last_of(self._linear.finditer(window.text), window)
        return self._backtrack(window, max(0, self._deadline - time.monotonic()))

    def _backtrack(self, window: _Window, seconds: float) -> str | None:
        import regex

        try:
            return self._last_of(regex.finditer(self._pattern, window.text, regex.MULTILINE, timeout=seconds), window)
        except MemoryError as error:
            raise TimeoutError from error

    def _last_of(self, matches: Iterable[Any], window: _Window) -> str | None:
        found = None
        for match in matches:
            if time.monotonic() > self._deadline:
                raise TimeoutError
            if match.start(self._group) in window.trusted:
                found = match[self._group]
        return found


def last_match(pattern: str, log: Path, *, group: int = 1, skip: int = 0) -> str | None:
    """The text of its group, after the first `skip` bytes. Raises TimeoutError for a pattern that is too slow."""
    found = map(_Search(pattern, group).last_in, _windows_from_end(log, skip))
    return next((text for text in found if text is not None), None)


def _compile_linear(pattern: str) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    translated = re.sub(r"\\.|\{,(?=\d*\})", lambda token: _IN_RE2.get(token[0], token[0]), pattern)
    with suppress(re2.error):
        return re2.compile(f"(?m){translated}", options)
    return None


def _windows_from_end(log: Path, skip: int) -> Iterator[_Window]:
    size = log.stat().st_size
    with log.open("rb") as file:
        for end in range(size, skip, -_BLOCK):
            start, stop = max(skip, end - _BLOCK - _OVERLAP), min(size, end + _OVERLAP)
            file.seek(start)
            text = file.read(stop - start).decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")
            yield _Window(text, range(_EDGE if start > skip else 0, len(text) - (_EDGE if stop < size else 0)))
