"""What has to happen in other states before an apply here can mend anything."""

from collections.abc import Iterator, Sequence

from reconciler.model.actions import Upstream
from reconciler.model.identifiers import kind_of
from reconciler.model.lookups import is_lookup
from reconciler.model.summaries import is_object, name_of_object, output_of
from reconciler.state.copies import Copy
from reconciler.util.multimap import grouped_sets
from reconciler.values.facts import Facts


def upstreams(copy: Copy, route: Sequence[str], origin: str, owner: str, facts: Facts) -> tuple[Upstream, ...]:
    """The states on the route that still publish the old value, where the next one reads it."""
    first = facts.index.still_publishing(route, copy.value, origin, owner)
    hops = zip(route, (*route[1:], facts.target), strict=False)
    return tuple(each for name, reader in hops if name in first for each in _of_hop(copy, name, reader, facts))


def _of_hop(copy: Copy, name: str, reader: str, facts: Facts) -> Iterator[Upstream]:
    index, summary = facts.index, facts.index.summaries[name]
    reads = [read.identity for read in facts.reads_behind(copy.dependent, copy.value)] if reader == facts.target else []
    read = [each for each in reads or index.summaries[reader].copied if index.hand_offs.publisher(each) is summary]
    objects = [each for each in read if is_object(each) and not is_lookup(each)]
    holding, with_old = facts.once(_published, name, kind_of(copy.value)) if objects else ({}, set())
    same = holding.get(copy.value, set())
    behind = (each for each in objects if name_of_object(each) in same or name_of_object(each) in with_old)
    if addresses := sorted(summary.published[each].address for each in behind):
        yield Upstream(name, summary.workdir, tuple(addresses))
    reads_outputs = not read or not all(map(is_object, read))
    if reads_outputs and (not addresses or (same | with_old) - set(map(name_of_object, summary.published))):
        yield Upstream(name, summary.workdir)


def _published(facts: Facts, name: str, kind: str) -> tuple[dict[str, set[str]], set[str]]:
    """Of a state: what publishes each value of this kind, and what publishes an old one."""
    leaves = facts.index.summaries[name].leaves
    holding = grouped_sets((v, output_of(leaf)) for leaf in leaves for v in leaves[leaf] if kind_of(v) == kind)
    return holding, {each for value, names in holding.items() if facts.index.is_old(value) for each in names}


def targets_of(after: Sequence[Upstream]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.target for each in after))


def published_as(copy: Copy, facts: Facts) -> str | None:
    """The address of the output or the object that has moved on."""
    behind = facts.outdated(copy)
    return facts.index.summaries[behind.route[0]].address_of(behind.output) if behind else None
