"""Whether an output's change follows from changes that we know of. Pure."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from os.path import commonprefix
from typing import Any, NamedTuple

from reconciler.model.values import find_ips
from reconciler.state.copies import decoded

_ADDRESS_RUN = re.compile(r"\0(?P<mask>/32|/128|)(?:(?P<glue>[\s,;\"']+)\0(?P=mask)(?:(?P=glue)\0(?P=mask))*)?")
_HOST_MASK = re.compile(r"/(32|128)$")
_MOST_STEPS = 200_000


def plain(value: Any) -> Any:
    """Null, "", [] and {} become one thing: a first refresh turns many of them into each other."""
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := plain(item)) is not None} or None
    if isinstance(value, list):
        return [plain(item) for item in value] or None
    return None if value == "" else value


def _text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, sort_keys=True)


class KnownChanges:
    def __init__(self) -> None:
        self._swaps: set[tuple[str, str]] = set()
        self._lost: set[str] = set()
        self._gained: set[str] = set()
        self._by_divergence: dict[tuple[str, str], list[tuple[str, str, int]]] = {}

    def learn(self, before: Any, after: Any) -> None:
        """Take in a change to a resource or a data source, with every change inside it."""
        self._learn(plain(before), plain(after))

    def learn_address(self, old: str, successors: Iterable[str]) -> None:
        self._lost.add(old)
        for new in successors:
            self._learn(old, new or None)
            self._learn(old.replace(".", "-"), new.replace(".", "-") or None)

    def explains(self, before: Any, after: Any) -> bool:
        return self._explains(plain(before), plain(after))

    def _learn(self, before: Any, after: Any) -> None:
        old, new = _text(before), _text(after)
        if old == new or (old, new) in self._swaps:
            return
        self._swaps.add((old, new))
        self._lost.add(old)
        self._gained.add(new)
        shared = len(commonprefix((old, new)))  # noqa: RUF071 (text, not paths)
        self._by_divergence.setdefault((old[shared : shared + 1], new[shared : shared + 1]), []).append(
            (old, new, shared)
        )
        if _both(dict, before, after):
            for key in {*(before or {}), *(after or {})}:
                self._learn((before or {}).get(key), (after or {}).get(key))
        elif _both(list, before, after):
            gone, come = _difference(before or [], after or [])
            for position in range(max(len(gone), len(come))):
                self._learn(*(side[position] if position < len(side) else None for side in (gone, come)))
            for pair in zip(before or [], after or [], strict=False):  # what an index into the list now gives
                self._learn(*pair)
            self._learn(len(before or []), len(after or []))

    def _explains(self, before: Any, after: Any) -> bool:
        old, new = _text(before), _text(after)
        if old == new or (old, new) in self._swaps:
            return True
        if _both(dict, before, after):
            return self._explains_map(before or {}, after or {})
        if _both(list, before, after):
            return self._explains_list(before or [], after or [])
        if not _both(str, before, after):
            return False
        if self._explains_text(old, new) or self._explains_joined_list(old, new):
            return True
        if all(unpacked := (decoded(old, whole=True), decoded(new, whole=True))):
            return self.explains(*unpacked)
        with suppress(ValueError):
            parsed = json.loads(old), json.loads(new)
            return isinstance(parsed[0], dict | list) and self.explains(*parsed)
        return False

    def _explains_map(self, before: dict[str, Any], after: dict[str, Any]) -> bool:
        renamed = [
            [[key, side[key]] for key in side if key not in other] for side, other in ((before, after), (after, before))
        ]
        if all(renamed) and self._explains_list(*renamed):  # a map keyed by address
            return all(self._explains(before[key], after[key]) for key in before.keys() & after.keys())
        return all(self._explains(before.get(key), after.get(key)) for key in {*before, *after})

    def _explains_list(self, before: list[Any], after: list[Any]) -> bool:
        if len(before) == len(after) and all(map(self._explains, before, after)):
            return True
        # A set, or a sorted list: members keep no place.
        gone, come = _difference(before, after)
        if not gone and not come:
            return False
        for member in list(come):
            origin = next((index for index, other in enumerate(gone) if self._explains(other, member)), None)
            if origin is not None:
                del gone[origin]
                come.remove(member)
        if gone and come and _masked(gone) != _masked(come):
            return False
        return all(self._is_among(self._lost, m) for m in gone) and all(self._is_among(self._gained, m) for m in come)

    @staticmethod
    def _is_among(known: set[str], member: Any) -> bool:
        return _HOST_MASK.sub("", _text(member)) in known or _text(member) in known

    def _explains_text(self, before: str, after: str) -> bool:
        """Equal but for known changes. Each occurrence is free to stay: a moved address is still right for its EIP."""
        pending, tried = [(0, 0)], set[tuple[int, int]]()
        while pending and len(tried) < _MOST_STEPS:
            if (start := pending.pop()) in tried:
                continue
            tried.add(start)
            i, j = start
            while i < len(before) and j < len(after) and before[i] == after[j]:
                i, j = i + 1, j + 1
            if i == len(before) and j == len(after):
                return True
            pending += self._swaps_at(before, after, i, j, i - start[0])
        return False

    def _swaps_at(self, before: str, after: str, i: int, j: int, room: int) -> Iterator[tuple[int, int]]:
        here = before[i : i + 1], after[j : j + 1]
        for divergence in {here, ("", here[1]), (here[0], "")}:
            for old, new, shared in self._by_divergence.get(divergence, ()):
                if shared <= room and _stands_at(before, i - shared, old) and _stands_at(after, j - shared, new):
                    yield i - shared + len(old), j - shared + len(new)

    def _explains_joined_list(self, before: str, after: str) -> bool:
        old, new = _split_addresses(before), _split_addresses(after)
        glues = old.glues | new.glues
        if not glues or old.frame != new.frame or glues not in (old.glues, new.glues):
            return False
        return old.addresses != new.addresses and self._explains_list(old.addresses, new.addresses)


def _both(kind: type, before: Any, after: Any) -> bool:
    return all(side is None or isinstance(side, kind) for side in (before, after))


def _masked(members: list[Any]) -> set[bool]:
    return {bool(_HOST_MASK.search(_text(member))) for member in members}


def _difference(before: list[Any], after: list[Any]) -> tuple[list[Any], list[Any]]:
    members = {_text(member): member for member in (*before, *after)}
    old, new = Counter(map(_text, before)), Counter(map(_text, after))
    return [members[text] for text in (old - new).elements()], [members[text] for text in (new - old).elements()]


def _stands_at(text: str, start: int, token: str) -> bool:
    """As a whole token: a count that went from 1 to 2 does not explain "v1" becoming "v2"."""
    edges = ((start - 1, token[:1]), (start + len(token), token[-1:]))
    joined = any(own.isalnum() and at >= 0 and text[at : at + 1].isalnum() for at, own in edges)
    return text.startswith(token, start) and not joined


class _Joined(NamedTuple):
    frame: str  # the text, with each run of addresses reduced to a mark
    glues: set[str]  # what stands between the addresses of a run
    addresses: list[str]


def _split_addresses(text: str) -> _Joined:
    pieces, found, position = [], [], 0
    for token in sorted(find_ips(text), key=lambda token: token.start):
        pieces.append(text[position : token.start])
        found.append(token.text)
        position = token.start + len(token.text)
    marked = "\0".join([*pieces, text[position:]])
    glues = {run["glue"] for run in _ADDRESS_RUN.finditer(marked) if run["glue"]}
    return _Joined(_ADDRESS_RUN.sub(lambda run: f"\0{run['mask']}", marked), glues, found)
