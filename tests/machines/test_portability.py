"""The controller must also serve Windows and macOS. CI adds mypy for win32, which knows the POSIX-only functions."""

import ast
from pathlib import Path

import pipeline

POSIX_ONLY = {"fcntl", "grp", "posix", "pty", "pwd", "resource", "select", "termios", "tty"}


def test_no_module_imports_what_only_posix_has():
    imported = set()
    for file in Path(pipeline.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    assert "subprocess" in imported
    assert not imported & POSIX_ONLY
