"""One file a kind of hand-off. Every file in this package is found, so a new kind is a new file."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import NamedTuple

from reconciler.util.multimap import frozen
from reconciler.values.hand_offs.kind import HandOffKind, Publication, Read, TargetState


class Ends(NamedTuple):
    """One state's side of all its hand-offs."""

    reads: list[Read]
    publications: list[Publication]
    other_identities: frozenset[str]


@cache
def kinds() -> list[HandOffKind]:
    modules = (import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__))
    return [each for module in modules for each in vars(module).values() if isinstance(each, HandOffKind)]


def ends_of(target: TargetState) -> Ends:
    return Ends(
        [read for kind in kinds() for read in kind.reads(target)],
        [publication for kind in kinds() for publication in kind.publications(target)],
        frozen(identity for kind in kinds() for identity in kind.other_identities(target)),
    )


def sensitive_attributes() -> dict[str, tuple[str, ...]]:
    return {type_: names for kind in kinds() for type_, names in kind.sensitive.items()}
