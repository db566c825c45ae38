"""The IP changes, arranged so that a dependent finds those that concern it."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from reconciler.code.sources import Source
from reconciler.forecast.eip_changes import eip_changes
from reconciler.forecast.indexed_plan import IndexedPlan, PlanEntry
from reconciler.forecast.ip_changes import IpChange, IpChangeFinder, public
from reconciler.model.addresses import Address, AddressIndex
from reconciler.resources import HOSTS
from reconciler.resources.instance import PUBLIC
from reconciler.util.multimap import grouped

# A thousand dependents of a splat over a thousand instances must not make a million findings.
MOST_OWNERS = 20


class IpSource(NamedTuple):
    """Where the old address can be read: the instance, or a data source that looks at it too early."""

    entry: PlanEntry
    change: IpChange
    sure: bool = True


class ChangedIps:
    def __init__(self, plan: IndexedPlan) -> None:
        finder = IpChangeFinder(plan)
        instances, changes, of_eips = finder.instances, finder.find(), eip_changes(finder)
        self._instances, self._order, self.changes, self.any = instances, plan.order, changes, bool(changes or of_eips)
        owners = [IpSource(instance, change) for instance, change in changes.items() if instance.managed]
        owners += [owner for data in instances.data_sources for owner in self._early(data)]
        self._at = AddressIndex((owner.entry.addr, owner) for owner in owners)
        self.addrs = grouped((owner.change, owner.entry.addr) for owner in owners)
        self._under: dict[Address, list[IpChange]] = {}
        self.by_ip = {change.old: change for change in changes.values() if change.old}
        self.eips = AddressIndex((change.owner.addr, change) for change in of_eips)
        self.eips_by_ip = {change.old: change for change in of_eips if change.attribute == "private_ip" and change.old}
        self.private_ips = {entry.will_be("private_ip") for entry in plan.of_type(*HOSTS, "aws_network_interface")}
        for entry, change, _ in owners:
            if change.old is None and any((entry.address, name) in plan.relevant for name in PUBLIC):
                scope = entry.addr
                while scope.names:
                    scope = scope.parent
                    self._under.setdefault(scope, []).append(change)

    def behind(self, read: Source) -> Sequence[IpSource]:
        return self._at[read.address][:MOST_OWNERS] if read.attribute in (None, *PUBLIC) else ()

    def in_scope(self, scope: Address) -> Sequence[IpChange]:
        """Those that a local here may hide: the plan says that something reads their address, but not what."""
        return self._under.get(scope, [])[:MOST_OWNERS]

    def _early(self, data: PlanEntry) -> Iterator[IpSource]:
        known = self._instances.by_id.get(data.will_be("id") or data.will_be("instance_id"))
        found = [known] if known else self._instances.read_in(data, "instance_id")
        for instance in islice(found or [data], MOST_OWNERS):
            if not (change := self.changes.get(instance)):
                continue
            if data.actions != ("read",):
                if public(data) == change.old or change.old is None:
                    yield IpSource(data, change)
            elif not self._order.may_wait_for(data.addr.names, (change.association or instance).addr.names):
                yield IpSource(data, change, sure=False)  # it races with the change
