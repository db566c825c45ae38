"""Many values to a key."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable
from operator import itemgetter
from typing import Any, Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")
_EMPTY = frozenset[Any]()
_TARGET = itemgetter(0)


def frozen(members: Iterable[V]) -> frozenset[V]:
    """For what is kept of each of thousands of states: even an empty set takes 200 bytes."""
    return frozenset(members) or _EMPTY


def grouped(pairs: Iterable[tuple[K, V]]) -> dict[K, list[V]]:
    found: dict[K, list[V]] = {}
    for key, value in pairs:
        found.setdefault(key, []).append(value)
    return found


def grouped_sets(pairs: Iterable[tuple[K, V]]) -> dict[K, set[V]]:
    return {key: set(values) for key, values in grouped(pairs).items()}


class MultiMap(Generic[K, V]):
    """An index that many targets add to, and whose part from one target can be replaced alone.

    A key's values come in the order of their targets' names, whichever was put first.
    """

    def __init__(self) -> None:
        self._entries: dict[K, list[tuple[str, V]]] = {}
        self._keys: dict[str, list[K]] = {}

    def __contains__(self, key: object) -> bool:
        return key in self._entries

    def __getitem__(self, key: K) -> list[V]:
        return [value for _, value in self._entries.get(key, ())]

    def among(self, keys: Iterable[K]) -> list[K]:
        """Those of the keys that have a value."""
        return list(filter(self._entries.__contains__, keys))

    def put(self, target: str, items: Iterable[tuple[K, V]]) -> None:
        self.drop(target)
        keys = self._keys[target] = []
        for key, value in items:
            keys.append(key)
            if entries := self._entries.get(key):
                insort(entries, (target, value), key=_TARGET)
            else:
                self._entries[key] = [(target, value)]  # most keys keep one, and an append reserves room for four

    def drop(self, target: str) -> None:
        for key in set(self._keys.pop(target, ())):
            entries = self._entries[key]
            del entries[bisect_left(entries, target, key=_TARGET) : bisect_right(entries, target, key=_TARGET)]
            if not entries:
                del self._entries[key]
