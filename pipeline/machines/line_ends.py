"""Scripts as git checks them out on Windows, which Linux can't run."""

from typing import IO

_FIRST_LINE = 4096


def unix_script(name: str, contents: IO[bytes]) -> bytes | None:
    """The script with LF, if this is one with CRLF. Any other file may be data, and must keep its bytes."""
    first = contents.readline(_FIRST_LINE)
    if first.endswith(b"\r\n") and (first.startswith(b"#!") or name.endswith((".sh", ".bash"))):
        text = first + contents.read()
        # An installer may have an archive behind its lines.
        if b"\0" not in text:
            return text.replace(b"\r\n", b"\n")
    return None
