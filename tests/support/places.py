"""Marks that say where and when a test runs. The names of places are fixtures."""

import pytest


def at(*places):
    return pytest.mark.parametrize("lab", places, indirect=True)


def variant(*values, **options):
    """Parameters that differ from another's only in what has tests of its own. `pytest -m variant` runs them."""
    return pytest.param(*values, marks=pytest.mark.variant, **options)


everywhere = at("local", "busybox", variant("fabric"), variant("openssh"))
with_perf = at("fabric", variant("local"), variant("unprivileged"), variant("openssh"))

alone = pytest.mark.xdist_group("alone")
"""For figures that other work on the machine would change. py-spy counts a wait for a core as running."""
