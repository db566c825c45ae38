"""Which instance an id or an expression stands for."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from reconciler.code.sources import Source
from reconciler.code.syntax import nested_blocks
from reconciler.forecast.indexed_plan import IndexedPlan, PlanEntry
from reconciler.resources import HOSTS
from reconciler.resources.instance import INTERFACE_BLOCKS
from reconciler.state.values import blocks, members
from reconciler.util.multimap import grouped

_ID_ATTRIBUTES = ("id", "spot_instance_id", "primary_network_interface_id", "network_interface_id", "instance_id")


class PlannedHosts:
    """An instance that is managed elsewhere is stood in for by its data source."""

    def __init__(self, plan: IndexedPlan) -> None:
        self._plan = plan
        everything = plan.of_type(*HOSTS)
        self.managed = [instance for instance in everything if instance.managed]
        self.data_sources = [instance for instance in everything if not instance.managed and instance.remains]
        self.by_id: dict[str, PlanEntry] = {}  # the id of its primary interface too
        self.by_ip: dict[str, PlanEntry] = {}  # the public one that it has now
        self.by_interface: dict[PlanEntry, PlanEntry] = {}
        for instance in (*self.data_sources, *self.managed):
            self.by_id |= dict.fromkeys(filter(None, map(instance.will_be, _ID_ATTRIBUTES)), instance)
            if address := instance.was("public_ip"):
                self.by_ip[address] = instance
        for instance in self.managed:
            self._note_primary_interface(instance)
        self._new = grouped((i.addr.parent, i) for i in self.managed if i.is_new and (i.address, "id") in plan.relevant)
        self.candidates = cache(self._candidates)

    def read_in(self, entry: PlanEntry, argument: str) -> Sequence[PlanEntry]:
        return self.candidates(self._plan.values_read(entry, argument))

    def _candidates(self, reads: tuple[Source, ...]) -> Sequence[PlanEntry]:
        """The instances that an id which is not known yet may be of. A known id would show, so new ones come first."""
        found = list(dict.fromkeys(self._named(reads)))
        new = [instance for instance in found if instance.is_unknown("id")]
        if new or found:
            return new or found
        return [instance for read in reads if read.hidden for instance in self._new.get(read.address.parent, ())]

    def _named(self, reads: Iterable[Source]) -> Iterator[PlanEntry]:
        for read in reads:
            for entry in self._plan.at[read.address] if read.attribute in (None, *_ID_ATTRIBUTES) else ():
                if entry.type in HOSTS:
                    yield entry if entry.managed else self.by_id.get(entry.will_be("instance_id"), entry)
                elif instance := self.by_interface.get(entry):
                    yield instance

    def _note_primary_interface(self, instance: PlanEntry) -> None:
        for name in INTERFACE_BLOCKS:
            for block in blocks(instance.after.get(name)):
                if not block.get("device_index"):
                    self.by_id |= dict.fromkeys(members(block.get("network_interface_id")), instance)
            for arguments in nested_blocks(instance.block.arguments.get(name)):
                index, interface = arguments.get("device_index"), arguments.get("network_interface_id")
                is_primary = not index or self._plan.constant(instance.addr, index) in (0, "0")
                for read in self._plan.reads_at(instance.addr, interface) if is_primary else ():
                    if read.address.type == "aws_network_interface" and len(found := self._plan.at[read.address]) == 1:
                        self.by_interface[found[0]] = instance
