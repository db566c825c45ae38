"""Terraform addresses: the one grammar, and the one type that is parsed from it."""

import json
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from types import EllipsisType
from typing import Generic, Literal, NamedTuple, TypeVar

from reconciler.util.units import printable

PathStep = str | int
Key = PathStep | EllipsisType | None  # None: no count or for_each; `...`: any key
Mode = Literal["managed", "data", "ephemeral", "output", "var", "local", "module"]
T = TypeVar("T")
_Shape = tuple[bool, ...]  # which keys are left open

_KEY = re.compile(r'\[(\d{1,20})\]|\["((?:[^"\\]|\\.)*)"\]')
_STEP = re.compile(rf"{_KEY.pattern}|([^.\[\]]+)")
_PART = re.compile(rf"(?:module\.([^.\[]+)|((?:data\.)?[^.\[]+\.[^.\[]+))(?:{_KEY.pattern})?")
_ESCAPE = re.compile(r"\\(?:u([0-9a-f]{4})|U(00(?:0[0-9a-f]|10)[0-9a-f]{4})|.)|\$\$\{|%%\{")
_ESCAPED = {r"\n": "\n", r"\r": "\r", r"\t": "\t", r"\b": "\b", r"\f": "\f"}
_MODES: dict[str, Mode] = {"data": "data", "ephemeral": "ephemeral", "output": "output", "var": "var", "local": "local"}


class Address(NamedTuple):
    """The module calls on the way to a block, then the block, each with its key. A key may be left open."""

    names: tuple[str, ...] = ()
    keys: tuple[Key, ...] = ()

    @staticmethod
    @lru_cache(maxsize=1 << 14)
    def parse(text: str) -> "Address":
        address = Address()
        for part in _PART.finditer(text):
            address = address.child(part[1] or part[2], int(part[3]) if part[3] else part[4] and _unescape(part[4]))
        return address

    def __str__(self) -> str:
        """As a state spells it. A key that is left open is left out."""
        parts = zip(self.names, map(_spell_key, self.keys), strict=True)
        return ".".join(f"{'module.' * ('.' not in name)}{name}{key}" for name, key in parts)

    @property
    def parent(self) -> "Address":
        return Address(self.names[:-1], self.keys[:-1])

    @property
    def local(self) -> "Address":
        """As its own module spells it."""
        return Address(self.names[-1:], self.keys[-1:])

    @property
    def mode(self) -> Mode:
        return mode_of(self.names[-1] if self.names else "")

    @property
    def type(self) -> str:
        return type_of(self.names[-1] if self.names else "")

    @property
    def name(self) -> str:
        return name_of(self.names[-1])

    def child(self, name: str, key: Key = None) -> "Address":
        return Address((*self.names, name), (*self.keys, key))

    def contains(self, other: "Address") -> bool:
        """A module stands for all that is in it, and a name without a key for all its instances."""
        starts = other.names[: len(self.names)] == self.names
        return starts and all(key in (None, ..., its) for key, its in zip(self.keys, other.keys, strict=False))

    def up_to_each_key(self) -> Iterable[tuple["Address", str]]:
        """Each module or block on the way that has a `for_each` key, less that key, and the key."""
        keyed = ((depth, key) for depth, key in enumerate(self.keys) if isinstance(key, str))
        return ((Address(self.names[: depth + 1], (*self.keys[:depth], None)), key) for depth, key in keyed)


# These three take a block's name within its module, such as `data.aws_eip.web`, which is how code is indexed.
def mode_of(block: str) -> Mode:
    head, dot, _ = block.partition(".")
    return _MODES.get(head, "managed") if dot else "module"


def type_of(block: str) -> str:
    return block.split(".")[1 if mode_of(block) in ("data", "ephemeral") else 0]


def name_of(block: str) -> str:
    return block.rpartition(".")[2]


def block_of(address: str) -> str:
    """The address without `count` and `for_each` keys, which is how a state spells dependencies."""
    return _KEY.sub("", address) if "[" in address else address


def spell(module: str, mode: str, type_: str, name: str, key: int | str | None) -> str:
    """Finding ids and incident keys are made from this spelling. A command needs `for_terraform` of it."""
    return ".".join(filter(None, (module, "data" if mode == "data" else "", type_, name))) + _spell_key(key)


def as_in_state(address: str) -> str:
    """An address from a plan. A state holds its modules' keys escaped, and only the last key bare."""
    return _KEY.sub(lambda m: _spell_key(_unescape(m[2])) if m[2] and m.end() == len(address) else m[0], address)


def for_terraform(address: str) -> str:
    """As Terraform spells it. HCL lacks two of JSON's escapes."""
    return printable(re.sub(r"\\.", lambda escape: {r"\b": "\b", r"\f": "\f"}.get(escape[0], escape[0]), address))


def steps_of(reference: str) -> tuple[PathStep, ...]:
    return tuple(int(step[1]) if step[1] else _unescape(step[2] or step[3] or "") for step in _STEP.finditer(reference))


def quote(key: str) -> str:
    return json.dumps(key, ensure_ascii=False).replace("${", "$${").replace("%{", "%%{")


def _spell_key(key: Key) -> str:
    return "" if key is None or key is ... else f"[{key if isinstance(key, int) else quote(key)}]"


def _unescape(key: str) -> str:
    """Of a key as Terraform or `quote` escapes it."""
    return _ESCAPE.sub(lambda m: chr(int(m[1] or m[2], 16)) if m[1] or m[2] else _ESCAPED.get(m[0], m[0][1:]), key)


class AddressPatterns:
    """Tells whether any of many addresses covers another, without trying each."""

    def __init__(self, patterns: Iterable[Address]) -> None:
        self._patterns = set(patterns)
        self._shapes: dict[tuple[str, ...], set[_Shape]] = {}
        for pattern in self._patterns:
            self._shapes.setdefault(pattern.names, set()).add(_shape(pattern))

    def __contains__(self, addr: Address) -> bool:
        return any(_opened(addr, shape) in self._patterns for shape in self._shapes.get(addr.names, ()))


class AddressIndex(Generic[T]):
    """Finds what an address covers without a search, so that many dependents of many instances stay cheap."""

    def __init__(self, entries: Iterable[tuple[Address, T]]) -> None:
        self._blocks: dict[tuple[str, ...], list[tuple[Address, T]]] = {}
        self._tables: dict[tuple[tuple[str, ...], _Shape], dict[Address, list[T]]] = {}
        for addr, value in entries:
            self._blocks.setdefault(addr.names, []).append((addr, value))

    def __getitem__(self, pattern: Address) -> Sequence[T]:
        shape = _shape(pattern)
        table = self._tables.get((pattern.names, shape))
        if table is None:
            table = self._tables[pattern.names, shape] = {}
            for addr, value in self._blocks.get(pattern.names, ()):
                table.setdefault(_opened(addr, shape), []).append(value)
        return table.get(pattern, ())


def _shape(pattern: Address) -> _Shape:
    return tuple(key is ... for key in pattern.keys)


def _opened(addr: Address, shape: _Shape) -> Address:
    return Address(addr.names, tuple(... if is_open else key for key, is_open in zip(addr.keys, shape, strict=True)))
