"""What the code says about a dependent: whether it follows its owner's version, or is replaced with its parent."""

from collections.abc import Iterator
from typing import NamedTuple

from reconciler.code.graph import Graph
from reconciler.code.sources import Source
from reconciler.resources.children import PARENTS, Child
from reconciler.resources.versions import UPDATED_IN_PLACE, VERSIONED, VersionUse, number
from reconciler.state.model import Resource
from reconciler.values.facts import Facts
from reconciler.values.generations import versions_of


class Following(NamedTuple):
    attributes: tuple[str, ...]  # the owner's, that it may follow; none if it is pinned or ignored
    sure: bool = False


def following(use: VersionUse, graph: Graph | None) -> Following:
    address, every = use.dependent.addr, tuple(VERSIONED[use.owner.type].attributes)
    if not graph or graph.configuration.may_be_overridden or not (block := graph.block(address)):
        return Following(every)
    sources = graph.trace(address, block.arguments.get(use.attribute), use.path[1:])
    typed = (number(each.literal.value) for each in sources if each.literal and each.form == "whole")
    if block.ignores(use.attribute) or use.version in typed:
        return Following(())
    reads = [s for s in sources if _is_of(s, use.owner) and s.attribute in every and s.form != "derived"]
    if reads:
        names = tuple(dict.fromkeys(str(each.attribute) for each in reads))
        return Following(names, len(names) == 1 and all(each.sure for each in reads))
    # A plan's own configuration leaves out locals and dynamic blocks.
    return Following(every if not block.span.file or any(each.kind == "unknown" for each in sources) else ())


def followers_of(owner: str, facts: Facts) -> tuple[str, ...]:
    """What has to be applied with a resource, or it stays on the version that the repair makes old."""
    return tuple(sorted(facts.once(_followers).get(owner, ())))


def _followers(facts: Facts) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for use in facts.relations.uses:
        if use.dependent.type in UPDATED_IN_PLACE and any(_moves_with(use, following(use, facts.graph))):
            found.setdefault(use.owner.address, set()).add(use.dependent.address)
    return found


def _moves_with(use: VersionUse, follows: Following) -> Iterator[bool]:
    for name in follows.attributes:
        switch = VERSIONED[use.owner.type].attributes[name]
        if not switch or use.owner.flag(switch):
            yield follows.sure or versions_of(use.owner).get(name) == use.version


def is_triggered_by(dependent: Resource, parent: Resource, graph: Graph | None) -> bool:
    """Whether its `lifecycle` reads the parent, as `replace_triggered_by` does."""
    address = dependent.addr
    if not graph or not (block := graph.block(address)):
        return False
    return any(_is_of(source, parent) for each in block.conditions for source in graph.trace(address, each))


def is_replaced_with_parent(child: Child, graph: Graph | None) -> bool | None:
    """A state cannot show it: the child comes back just as it was. None if the code does not tell either.

    Only the parent's name is known while it is planned. Whatever else names it is not, and so replaces the child.
    """
    resource, argument, parent = child
    name, address = PARENTS[parent.type].name, resource.addr
    if is_triggered_by(resource, parent, graph):
        return True
    sources = graph.sources(address, argument) if graph else []
    if sources and all(each.kind != "unknown" for each in sources):
        sources = [*sources, *(graph.sources(address, "qualifier") if graph else ())]
        return any(_is_of(each, parent) and each.attribute != name for each in sources)
    by_name = resource.text(argument) == parent.text(name) and not resource.text("qualifier").isdigit()
    return parent.block in resource.dependencies and (None if by_name else True)


def _is_of(source: Source, resource: Resource) -> bool:
    return source.kind == "resource" and source.address.contains(resource.addr)
