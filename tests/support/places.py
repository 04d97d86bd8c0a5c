"""Marks that say where a test runs. The names of places are fixtures."""

import os

import pytest


def at(*places):
    return pytest.mark.parametrize("lab", places, indirect=True)


def _with_variants(*places, variants):
    """A variant differs only in the SSH client or the user, which have tests of their own. EVERY_PLACE=1 adds it."""
    return at(*places, *(variants if os.environ.get("EVERY_PLACE") else ()))


everywhere = _with_variants("local", "busybox", variants=["fabric", "openssh"])
with_perf = _with_variants("local", "fabric", variants=["unprivileged", "openssh"])

alone = pytest.mark.xdist_group("alone")
"""For figures that other work on the machine would change. py-spy counts a wait for a core as running."""
