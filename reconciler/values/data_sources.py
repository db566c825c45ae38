"""Outputs and resources that were built from a data source whose object has since changed or gone."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from reconciler.aws.ec2 import Lookup
from reconciler.model.addresses import block_of
from reconciler.model.findings import Cause, OwnedValue
from reconciler.model.live import AccountRegion, Attributes, RegionView, Views
from reconciler.model.records import HistoryEntry
from reconciler.model.values import Ownership, canonical
from reconciler.resources import WATCHED
from reconciler.resources.nat_gateway import REGIONAL
from reconciler.state.copies import Copy
from reconciler.state.model import Resource, may_read
from reconciler.state.values import members
from reconciler.util.multimap import grouped, grouped_sets
from reconciler.values.comparison import Comparison
from reconciler.values.data_values import DataOwner
from reconciler.values.indexed_state import IndexedState


def data_lookups(
    indexed: IndexedState, owners: Iterable[DataOwner], past: Iterable[OwnedValue]
) -> Iterator[tuple[AccountRegion, Lookup]]:
    """An object of which only the id is recorded, or only the past knows, is asked for if something holds a copy."""
    for owner in owners:
        if owner.type.values or any(_readers(indexed, id_, owner.resource.address) for id_ in owner.ids):
            yield from ((owner.account_region, Lookup(owner.type.kind.listing, id_)) for id_ in owner.ids)
    for owned in past:
        if owned.resource_id and owned.type in WATCHED and _readers(indexed, owned.value, owned.resource):
            yield AccountRegion(owned.account, owned.region), Lookup(WATCHED[owned.type].listing, owned.resource_id)


class DataSources:
    """What a state's data sources record and once recorded, beside EC2. Offline there are no views."""

    def __init__(
        self, comparison: Comparison, owners: list[DataOwner], past: Iterable[OwnedValue], views: Views
    ) -> None:
        self.comparison, self.indexed, self.views = comparison, comparison.indexed, views
        self.held: set[OwnedValue] = set()  # as EC2 shows
        self.unread: set[OwnedValue] = set()
        self.old_values: list[Ownership] = []
        self._recorded: dict[tuple[str, str, str], set[str]] = {}  # by address, type and attribute
        for owner in owners:
            self._compare(owner)
        # By value: the data sources from which it is still rightly read.
        self.blocks = grouped_sets((owned.value, block_of(owned.resource)) for owned in (*self.held, *self.unread))
        self.shown = grouped((owned.resource, owned.value) for owned in self.held)
        known = {(old.owned.resource, old.owned.value) for old in self.old_values}
        self._unknown = {(owned.resource, owned.value) for owned in self.unread}
        for owned in dict.fromkeys(past):
            right = block_of(owned.resource) in self.blocks.get(owned.value, ())
            is_new = not right and (owned.resource, owned.value) not in known
            if is_new and _readers(self.indexed, owned.value, owned.resource):
                view = views.get(AccountRegion(owned.account, owned.region))
                if comparison.views is None or not owned.resource_id or (view and owned.resource_id in view.asked):
                    self.old_values.append(self._old_in_past(owned, view))
                else:
                    self._unknown.add((owned.resource, owned.value))

    def owned_values(self, history: Sequence[HistoryEntry]) -> tuple[set[OwnedValue], set[OwnedValue]]:
        """Now and earlier. A read that failed does not bring back what the history shows as released."""
        entries = history if self.unread else ()
        released = {e.owned for e in entries if e.released_at} - {e.owned for e in entries if not e.released_at}
        return self.held | (self.unread - released), {old.owned for old in self.old_values if not old.still_exists}

    def owners_of(self, value: str) -> list[OwnedValue]:
        """The data sources that record the value, or did."""
        return [each for each in (*self.held, *self.unread, *(o.owned for o in self.old_values)) if each.value == value]

    def is_unread(self, source: str, value: str) -> bool:
        """Whether EC2 could not say what has become of a value that the data source gave."""
        return (source, value) in self._unknown

    def is_in_use(self, value: str) -> bool:
        return self.comparison.is_in_use(value) or any(value in view.eips for view in self.views.values())

    def rightful_blocks(self, value: str) -> set[str]:
        """Those from which the value is still rightly read."""
        owners = filter(None, [*self.comparison.owners_of(value), self.indexed.by_id.get(value)])
        return self.blocks.get(value, set()) | {owner.block for owner in owners}

    @cached_property
    def by_value(self) -> dict[str, list[Ownership]]:
        """The old values, the likeliest owner of each first."""
        likeliest_first = sorted(self.old_values, key=lambda old: old.rank)
        return grouped((old.value, old._replace(seen_by="data source")) for old in likeliest_first)

    def _compare(self, owner: DataOwner) -> None:
        recorded, view = list(owner.recorded()), self.views.get(owner.account_region)
        for owned in recorded:
            self._recorded.setdefault((owned.resource, owned.type, owned.attribute), set()).add(owned.value)
        if view is None or not view.asked.issuperset(owner.ids):
            self.unread.update(recorded)
            return
        objects = {id_: live for id_ in owner.ids if (live := _live(view, id_))}
        held = {owned for id_, live in objects.items() for owned in owner.shown(id_, live)}
        self.held |= held
        values = {owned.value for owned in held}
        account, region, guessed = owner.account_region
        for owned in (owned for owned in recorded if owned.value not in values):
            if live := objects.get(owned.resource_id):
                self.old_values.append(_changed(owned, live, view))
            elif len(objects) == len(set(owner.ids)):  # one of them changed, and the lists do not tell which
                self.old_values.append(Ownership(owned, None, "unknown", "recorded"))
            else:
                certain = bool(account and region and not guessed)
                cause: Cause = "removed" if owned.resource_id or not objects else "unknown"
                self.old_values.append(Ownership(owned, None, cause, "recorded", certain=certain))

    def _old_in_past(self, owned: OwnedValue, view: RegionView | None) -> Ownership:
        """The data source has been read again since, or has left the state."""
        now = self._recorded.get((owned.resource, owned.type, owned.attribute), set())
        if view and (live := _live(view, owned.resource_id)):
            if owned.attribute == "id" or owned.value in map(canonical, members(live.get(owned.attribute))):
                return Ownership(owned, None, "unknown", "past", certain=False, still_exists=True)
            return _changed(owned, live, view)._replace(status="past")
        gone = view is not None and owned.resource_id in view.asked
        # The one value that it has now took this one's place, unless resources were already built from that too.
        new = min(now) if len(now) == 1 and min(now) in self.blocks else None
        if any(isinstance(each.dependent, Resource) for each in _readers(self.indexed, new or "", owned.resource)):
            new = None
        certain = bool(now) or (gone and bool(owned.account and owned.region))
        return Ownership(owned, new, "removed" if gone else "unknown", "past", certain=certain)


def _readers(indexed: IndexedState, value: str, source: str) -> list[Copy]:
    return [copy for copy in indexed.copies.get(value, ()) if may_read(copy.dependent, source)]


def _live(view: RegionView, id_: str) -> Attributes | None:
    live = view.objects.get(id_)
    return None if live is None or live.get("instance_state") == "shutting-down" else live


def _changed(owned: OwnedValue, live: Attributes, view: RegionView) -> Ownership:
    now, state = live.get(owned.attribute), live.get("instance_state")
    new = now if isinstance(now, str) and now else None  # a member of a list has no one successor
    cause: Cause = "unknown" if owned.attribute == REGIONAL else "edited"
    if state and owned.attribute in ("public_ip", "public_dns"):
        if old_eip := view.eips.get(owned.value):
            cause = "eip_moved" if old_eip.attached_to else "eip_detached"
        elif live.get("public_ip") in view.eips:
            cause = "eip_attached"
        else:
            cause = "stopped" if state.startswith("stop") else "restarted"
    blocker = f"{owned.resource_id}, which {owned.resource} read, is {state}" if cause == "stopped" else None
    old = Ownership(owned, new, cause, "recorded", blocker, instance_id=owned.resource_id)
    return old._replace(unsettled="transition") if state in ("pending", "stopping") else old
