"""Groups and sums by key. The keys keep the order in which they first appear."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TypeVar

_Key = TypeVar("_Key")
_Item = TypeVar("_Item")


def group_by(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups: dict[_Key, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def add_up(weights: Iterable[tuple[_Key, float]]) -> defaultdict[_Key, float]:
    sums: defaultdict[_Key, float] = defaultdict(float)
    for key, weight in weights:
        sums[key] += weight
    return sums
