"""A profiler is one folder and one line of the registry, and shared advice has one place."""

import re
from pathlib import Path

import pipeline

NAMES = re.compile(r"\b(vtune|amplxe|py.?spy|perf|memray|heaptrack)\b", re.IGNORECASE)
# The readers know each tool's dialect of a format, and the help names what users have.
MAY_NAME = "profilers", "formats", "cli"


def test_no_module_of_the_core_names_a_profiler():
    root = Path(pipeline.__file__).parent
    core = [
        file
        for file in root.rglob("*")
        if file.suffix in (".py", ".sh") and file.relative_to(root).parts[0] not in MAY_NAME
    ]
    assert len(core) > 100
    assert [str(file.relative_to(root)) for file in core if NAMES.search(file.read_text())] == []


def test_all_advice_on_kernel_settings_comes_with_the_administrators_line():
    files = Path(pipeline.__file__).parent.rglob("*.py")
    assert [file.name for file in files if re.search(r"`setup: \{+sysctl", file.read_text())] == ["sysctl.py"]
