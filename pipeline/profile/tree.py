"""Stacks as a tree: from the start down to the callees, or from one function up to its callers."""

from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import NamedTuple

from pipeline.grouping import group_by
from pipeline.profile.model import Function, Stack


class Node(NamedTuple):
    function: Function
    depth: int
    self: float
    """The weight of the stacks that end here."""
    total: float


def call_tree(stacks: Iterable[tuple[Stack, float]], least: float) -> list[Node]:
    """Each node of at least that weight, followed by its children, the heaviest first. Direct recursion is one node."""
    flat = [(tuple(function for function, _ in groupby(stack)), weight) for stack, weight in stacks]
    nodes, pending = [], _children(flat, 0, least)
    while pending:
        node, below = pending.pop()
        nodes.append(node)
        pending += _children(below, node.depth + 1, least)
    return nodes


def caller_tree(stacks: Mapping[Stack, float], function: Function, least: float) -> list[Node]:
    """Only the outermost call in a stack counts, so that the callers add up to the function's total."""
    upward = ((stack[stack.index(function) :: -1], weight) for stack, weight in stacks.items() if function in stack)
    return call_tree(upward, least)


_Weighted = list[tuple[Stack, float]]


def _children(stacks: _Weighted, depth: int, least: float) -> list[tuple[Node, _Weighted]]:
    groups = group_by((one for one in stacks if len(one[0]) > depth), lambda one: one[0][depth])
    children = []
    for function, group in groups.items():
        if (total := sum(weight for _, weight in group)) >= least and total:
            own = sum(weight for stack, weight in group if len(stack) == depth + 1)
            children.append((Node(function, depth, round(own, 9), round(total, 9)), group))
    return sorted(children, key=lambda child: (child[0].total, child[0].function))
