"""What one state tells the index."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from reconciler.code.graph import Graph
from reconciler.model.findings import OwnedValue
from reconciler.model.identifiers import is_id, stored_form
from reconciler.model.lookups import id_in, is_lookup
from reconciler.model.summaries import Leaves, Published, StateSummary, Version, name_of_object, output_of
from reconciler.model.values import Ownership, is_ip
from reconciler.model.workdir import Workdir
from reconciler.resources import SUBNET_IPS, WATCHED
from reconciler.state.model import Resource
from reconciler.util.multimap import frozen
from reconciler.values.comparison import Comparison
from reconciler.values.hand_offs.kind import Publication
from reconciler.values.hand_offs.kinds import Ends
from reconciler.values.hand_offs.leaves import leaves_of
from reconciler.values.index import Unstored
from reconciler.values.indexed_state import IndexedState
from reconciler.values.nat_ips import new_nat_ips
from reconciler.values.networks import Networks
from reconciler.values.sensitive import Marks

_WRITTEN_TOGETHER = timedelta(minutes=1)  # as when states are copied or pulled, in any order


def summarize(target: str, identity: str, comparison: Comparison, ends: Ends, workdir: Workdir) -> StateSummary:
    indexed, networks = comparison.indexed, Networks(comparison)

    def network_of(owned: OwnedValue, resource: Resource | None) -> str | None:
        return networks.of(resource) if is_private(owned) else None

    def lost(old: Ownership) -> Ownership:
        # A state goes on declaring an EIP that has been released, so it is believed only offline.
        elastic = comparison.links.of_eip("", old.value) if comparison.views is None else comparison.live_eip(old.value)
        network = network_of(old.owned, indexed.state_only_owners.get(old.owned.resource_id))
        return old._replace(target=target, network=network, elastic=is_ip(old.value) and bool(elastic))

    objects = leaves_of(_objects(ends))
    found = leaves_of({name_of_object(p.identity): p.value for p in ends.publications if is_lookup(p.identity)})
    published = {(output_of(leaf), stored_form(value)) for leaf in objects for value in objects[leaf]}
    evidence = (old for group in comparison.old_values.values() for old in group)
    return StateSummary(
        target=target,
        identity=identity,
        lineage=indexed.state.lineage,
        lineage_serial=indexed.state.lineage_serial,
        links=indexed.links,
        owners=tuple(Ownership(owned, target=target, network=network_of(owned, r)) for owned, r in _ips(comparison)),
        old_values=tuple(lost(old) for old in evidence if not old.still_exists and (old.certain or not old.unsettled)),
        mentions=indexed.mentions,
        outputs=indexed.output_values | published if published else indexed.output_values,  # shared, as it can be large
        plain_outputs=indexed.plain_outputs,
        leaves=indexed.leaves | objects | found if objects or found else indexed.leaves,
        published={
            p.identity: Published(p.resource.address, p.version, p.value is not None) for p in ends.publications
        },
        other_identities=ends.other_identities,
        copied=_copied(ends),
        copied_versions={read.identity: read.version for read in ends.reads if any(read.version)},
        records=indexed.dns_addresses,
        new_nat_ips=new_nat_ips(comparison),
        workdir=workdir,
    )


def dated(
    summary: StateSummary, before: StateSummary | None, written_by: datetime, *, rolled_back: bool
) -> StateSummary:
    """`before` is the target's last summary, and `written_by` the latest that the state can have been written."""
    same = before is not None and (before.lineage_serial == summary.lineage_serial or before.copied == summary.copied)
    copied_at = min(before.copied_at, written_by) if before and same and before.copied_at else written_by
    if before and before.new_nat_ips and not summary.new_nat_ips:  # our own history has them by now
        summary = replace(summary, new_nat_ips=before.new_nat_ips & {each.value for each in summary.owners})
    summary = replace(summary, copied_at=copied_at if summary.copied else None, rolled_back=rolled_back)
    return _with_lookup_versions(summary, before, written_by)


def _with_lookup_versions(summary: StateSummary, before: StateSummary | None, written_by: datetime) -> StateSummary:
    """A data source reads AWS, so it is ahead of a managing state that was last written before it read."""
    published, copied = dict(summary.published), dict(summary.copied_versions)
    for identity in filter(is_lookup, summary.published):
        same = before.published.get(identity) if before and before.lineage_serial == summary.lineage_serial else None
        version = same.version if same else _version_at(written_by + _WRITTEN_TOGETHER)
        published[identity] = published[identity]._replace(version=version)
    for identity in (each for each in summary.copied if is_lookup(each) and not id_in(each)):
        kept = before.copied_versions if before and before.copied.get(identity) == summary.copied[identity] else {}
        copied[identity] = kept.get(identity) or _version_at(written_by)
    return replace(summary, published=published, copied_versions=copied)


def _version_at(time: datetime) -> Version:
    return Version(order=f"{int(time.timestamp()):011}")


def is_rolled_back(indexed: IndexedState, before: StateSummary | None) -> bool:
    """Its serial has fallen, or it has an id again that was replaced. That lasts until it is next written."""
    state = indexed.state
    if before is None or not state.lineage or before.lineage != state.lineage:
        return False
    if before.lineage_serial == state.lineage_serial:
        return before.rolled_back
    replaced = (o.value for o in before.old_values if o.status == "past" and o.cause == "removed" and o.successor)
    back = any(is_id(value) and value in indexed.state_only_owners for value in replaced)
    return back or state.serial < int(before.lineage_serial.rpartition("/")[2])


def unstored(comparison: Comparison, marks: Marks, ends: Ends) -> Unstored:
    own = set().union(*comparison.owned_values()) if marks.attributes else set()
    hidden = {each.value for each in own if marks.hides(each)} - {each.value for each in own if not marks.hides(each)}
    return Unstored(comparison.indexed.state.outputs, frozen(marks.values | hidden), frozen(hidden), _objects(ends))


def _copied(ends: Ends) -> dict[str, Leaves]:
    """Two readers of one publisher may each have a part of it."""
    found: dict[str, Leaves] = {}
    for read in ends.reads:
        found[read.identity] = found.get(read.identity, {}) | (read.leaves or leaves_of(read.values))
    return found


def _objects(ends: Ends) -> dict[str, Any]:
    """Less what data sources look up: they read it from AWS, whatever the managing state has."""
    written = (each for each in ends.publications if not is_lookup(each.identity))
    return {name_of_object(each.identity): each.value for each in written if each.value is not None}


def without_ignored(ends: Ends, graph: Graph | None) -> Ends:
    """A value under `ignore_changes` is set outside Terraform, so its state may have any earlier one."""

    def is_ignored(each: Publication) -> bool:
        block = graph.block(each.resource.addr) if graph and each.attribute else None
        return block is not None and block.ignores(each.attribute)

    return ends._replace(publications=[replace(p, value=None) if is_ignored(p) else p for p in ends.publications])


def is_private(owned: OwnedValue) -> bool:
    """Whether it is an IP that another network can repeat."""
    kind = WATCHED.get(owned.type)
    in_subnet = not kind.is_public(owned.attribute, owned.value) if kind else owned.type in SUBNET_IPS
    return in_subnet and is_ip(owned.value)


def _ips(comparison: Comparison) -> Iterator[tuple[OwnedValue, Resource]]:
    for resource, ips in comparison.ips_now.items():
        yield from ((OwnedValue(*each, resource.address, "", resource.type), resource) for each in ips.items())
    for ip, resource in comparison.indexed.unwatched_owners.items():
        yield OwnedValue(ip, "", resource.address, "", resource.type), resource
