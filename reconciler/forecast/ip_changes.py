"""The instances whose public address the apply changes after Terraform has taken note of it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from reconciler.code.sources import Source
from reconciler.code.syntax import nested_blocks
from reconciler.forecast.indexed_plan import IndexedPlan, PlanEntry
from reconciler.forecast.instances import PlannedHosts
from reconciler.model.findings import Cause
from reconciler.model.values import find_ips
from reconciler.resources.eip import ARGUMENTS
from reconciler.resources.instance import INTERFACE_BLOCKS

RESTARTS = ("user_data", "user_data_base64", "instance_type")
_EIP_KEYS = ("id", "allocation_id", "public_ip")


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class IpChange:
    owner: PlanEntry  # an instance; or an Elastic IP, if `attribute` is one that says where that is attached
    attribute: str = "public_ip"
    cause: Cause
    old: str | None  # as the plan shows it: empty for no address, None for one that is not known yet
    new: str | None = None
    sure: bool = True
    association: PlanEntry | None = None  # what attaches or detaches the Elastic IP
    eip: PlanEntry | None = None  # the one that it gains
    lost_eip: PlanEntry | None = None  # the one that it loses
    elastic: bool = False  # `old` is an Elastic IP that lives on, so others may rightly hold it

    @property
    def gains(self) -> bool:
        return self.eip is not None


class _Attachment(NamedTuple):
    assoc: PlanEntry
    eip: PlanEntry  # the association itself, where the Elastic IP is not in this configuration
    address: str  # empty while it is not known
    sure: bool = True


def public(entry: PlanEntry, *, after: bool = True) -> str:
    """Only an address is ever quoted from a plan, whatever the attribute holds."""
    text = entry.will_be("public_ip") if after else entry.was("public_ip")
    return next((token.value for token in find_ips(text)), "")


class IpChangeFinder:
    def __init__(self, plan: IndexedPlan) -> None:
        self._plan, self._order, self.instances = plan, plan.order, PlannedHosts(plan)
        assocs = plan.of_type("aws_eip_association") + plan.of_type("aws_eip")  # the EIP wins in the tables
        self._changing = [assoc for assoc in assocs if _changes_association(assoc)]
        self._eips = {assoc.was(name): assoc for assoc in assocs for name in _EIP_KEYS if assoc.was(name)}
        # With `-refresh=false` an instance can still show the address from before its Elastic IP.
        self._attached = {
            (each.was("instance") or each.was("instance_id"), each.was("private_ip") or each.was("private_ip_address"))
            for each in assocs
        }

    def find(self) -> dict[PlanEntry, IpChange]:
        attachments = dict(self._attachments())
        attached_by = {attachment.address: attachment.assoc for attachment in attachments.values()}
        # An association that sends it to something other than an instance takes it away too.
        detached_by = {self._attachment(assoc).address: assoc for assoc in self._changing if assoc.remains}
        detached_by |= {assoc.was("public_ip"): assoc for assoc in self._changing if assoc.actions != ("create",)}
        found = {}
        for instance in (*self.instances.managed, *self.instances.data_sources):
            now = "" if instance.is_new else instance.was("public_ip")
            attachment = attachments.get(instance)
            if attachment and not (now and attachment.address == now):
                moved = now in self._eips or self.instances.by_ip.get(attachment.address, instance) is not instance
                change = self._ip_change(instance, "eip_moved" if moved else "eip_attached", attachment.assoc)
                found[instance] = replace(
                    change, new=attachment.address or None, sure=attachment.sure, eip=attachment.eip
                )
            elif attachment or (now and self.instances.by_ip[now] is not instance):
                continue
            elif now and now in detached_by and (public(instance) or self._leaves_after(detached_by[now], instance)):
                cause: Cause = "eip_moved" if now in attached_by else "eip_detached"
                found[instance] = self._ip_change(instance, cause, detached_by[now])
            elif not self._has_eip(instance) and (other := _other_cause(instance)):
                found[instance] = IpChange(owner=instance, cause=other, old=public(instance, after=False))
        return found

    def associations(self) -> list[tuple[PlanEntry, PlanEntry]]:
        """What attaches or detaches an Elastic IP, each with that Elastic IP or else with itself."""
        return [
            (assoc, self._attachment(assoc).eip if assoc.remains else self._eips.get(assoc.was("allocation_id"), assoc))
            for assoc in self._changing
        ]

    def _has_eip(self, instance: PlanEntry) -> bool:
        primary = instance.was("id"), instance.was("private_ip")
        return instance.was("public_ip") in self._eips or primary in self._attached

    def _leaves_after(self, assoc: PlanEntry, instance: PlanEntry) -> bool:
        """An address that is planned as unknown is read when the instance is updated, which may be too early."""
        return assoc.actions == ("update",) and self._order.waits_for(assoc.addr.names, instance.addr.names)

    def _ip_change(self, instance: PlanEntry, cause: Cause, assoc: PlanEntry) -> IpChange:
        old = None if instance.is_unknown("public_ip") else public(instance)
        lost = self._eips.get(old or "")
        elastic = lost is not None and not (lost.type == "aws_eip" and "delete" in lost.actions)
        return IpChange(owner=instance, cause=cause, old=old, association=assoc, lost_eip=lost, elastic=elastic)

    def _attachments(self) -> Iterator[tuple[PlanEntry, _Attachment]]:
        """The sure ones come last, to win over a guess about the same instance."""
        unknown: dict[tuple[Source, ...], list[PlanEntry]] = {}
        settled: list[tuple[PlanEntry, _Attachment]] = []
        for assoc in self._changing:
            argument = destination(assoc)
            if argument and assoc.is_unknown(argument):
                unknown.setdefault(self._plan.values_read(assoc, argument), []).append(assoc)
            elif argument and (instance := self.instances.by_id.get(assoc.will_be(argument))):
                settled.append((instance, self._attachment(assoc)))
        for reads, assocs in unknown.items():
            settled += self._pair(reads, assocs)
        for instance, attachment in sorted(settled, key=lambda pair: pair[1].sure):
            assoc = attachment.assoc
            answers = self._on_primary_address(instance, assoc), self._comes_late(instance, assoc)
            if False not in answers:
                yield instance, attachment._replace(sure=attachment.sure and None not in answers)

    def _pair(self, reads: tuple[Source, ...], assocs: list[PlanEntry]) -> Iterator[tuple[PlanEntry, _Attachment]]:
        """Given enough associations, each candidate gets one. Otherwise a condition that the plan omits decides."""
        instances = self.instances.candidates(reads)
        sure = len(instances) <= len(assocs) and not any(read.hidden for read in reads)
        for position, instance in enumerate(instances):
            attachment = self._attachment(assocs[position % len(assocs)])
            # Among several, which gets which is a guess.
            yield instance, attachment._replace(sure=sure, address=attachment.address if len(assocs) == 1 else "")

    def _attachment(self, assoc: PlanEntry) -> _Attachment:
        if assoc.type == "aws_eip":
            return _Attachment(assoc, assoc, public(assoc))
        eip = self._eips.get(assoc.will_be("allocation_id") or assoc.will_be("public_ip"))
        if eip is None:
            reads = (read for name in ("allocation_id", "public_ip") for read in self._plan.values_read(assoc, name))
            found = [self._plan.at[read.address] for read in reads if read.address.type == "aws_eip"]
            eip = found[0][0] if len(found) == 1 and len(found[0]) == 1 else None
        if eip and eip.type == "aws_eip":
            return _Attachment(assoc, eip, public(eip))
        return _Attachment(assoc, assoc, public(assoc) or (public(eip, after=False) if eip else ""))

    def _on_primary_address(self, instance: PlanEntry, assoc: PlanEntry) -> bool | None:
        """An Elastic IP on a secondary address leaves `public_ip` alone. None: the plan does not tell."""
        name = ARGUMENTS[assoc.type].private_ip
        asked, primary = assoc.will_be(name), instance.will_be("private_ip")
        if name not in assoc.block.arguments or not (asked or assoc.is_unknown(name)):
            return True
        if asked and primary:
            return asked == primary
        if asked in instance.members("secondary_private_ips"):
            return False
        attributes = {read.attribute for read in self._plan.values_read(assoc, name)}
        if attributes == {"secondary_private_ips"}:
            return False
        return True if attributes == {"private_ip"} else None

    def _comes_late(self, instance: PlanEntry, assoc: PlanEntry) -> bool | None:
        """An interface can have its Elastic IP before an instance is launched on it. None: they race."""
        on_interface = any(nested_blocks(instance.block.arguments.get(name)) for name in INTERFACE_BLOCKS)
        if not (instance.is_new and on_interface) or destination(assoc) == ARGUMENTS[assoc.type].instance:
            return True
        if self._order.waits_for(assoc.addr.names, instance.addr.names):
            return True
        return False if self._order.waits_for(instance.addr.names, assoc.addr.names) else None


def _changes_association(assoc: PlanEntry) -> bool:
    if assoc.actions == ("update",):
        return any(map(assoc.changes, ARGUMENTS[assoc.type]))
    return assoc.managed and (assoc.is_new or "delete" in assoc.actions)


def destination(assoc: PlanEntry) -> str | None:
    """The argument that says where the Elastic IP goes. The other is computed, and may show where it was."""
    names = ARGUMENTS[assoc.type][:2] if assoc.remains else ()
    given = (n for n in names if n in assoc.block.arguments and (assoc.will_be(n) or assoc.is_unknown(n)))
    # A computed argument that is set to null is unknown too, so a known one is the better sign.
    return min(given, key=lambda n: (not (assoc.is_new or assoc.changes(n)), assoc.is_unknown(n)), default=None)


def _other_cause(instance: PlanEntry) -> Cause | None:
    restarts = instance.actions == ("update",) and any(map(instance.changes, RESTARTS))
    if public(instance) and (restarts or instance.stopped_by):
        return "restarted"
    return "removed" if instance.actions == ("delete",) and public(instance, after=False) else None
