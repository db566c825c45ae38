"""One page of a long list. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")
PAGE_SIZE = 50


@dataclass(frozen=True)
class Page(Generic[T]):
    items: Sequence[T]
    number: int
    last: int
    total: int


def page_of(items: Sequence[T], asked: str) -> Page[T]:
    """A number out of range gives the nearest page: lists shrink while a tab stays open."""
    last = max(1, -(-len(items) // PAGE_SIZE))
    number = min(max(int(asked[:9]), 1), last) if asked.isdecimal() else 1
    return Page(items[(number - 1) * PAGE_SIZE : number * PAGE_SIZE], number, last, len(items))
