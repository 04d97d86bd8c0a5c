import pytest

from tests.support.needs import need


@pytest.fixture
def measure(lab):
    """Under perf, with the program `./habits` at hand."""
    need("perf")
    lab.compile("habits.c", "-pthread", output="habits")

    def measure(command=None, status=0, task="run", **keys):
        lab.experiment(**{"profiler": "perf", **({"command": command} if command else {}), **keys})
        return lab.do(task, status=status)

    return measure
