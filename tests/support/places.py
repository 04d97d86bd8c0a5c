"""Marks that say where a test runs. The names of places are fixtures."""

import pytest


def at(*places):
    return pytest.mark.parametrize("lab", places, indirect=True)


everywhere = at("local", "fabric", "openssh", "busybox")
with_perf = at("local", "unprivileged", "fabric", "openssh")

alone = pytest.mark.xdist_group("alone")
"""For figures that other work on the machine would change. py-spy counts a wait for a core as running."""
