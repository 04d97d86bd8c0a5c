"""Marks that run a test at several places. The names are fixtures."""

import pytest


def at(*places):
    return pytest.mark.parametrize("lab", places, indirect=True)


everywhere = at("local", "fabric", "openssh", "busybox")
with_perf = at("local", "unprivileged", "fabric", "openssh")
