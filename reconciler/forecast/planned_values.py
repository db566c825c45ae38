"""Which of a state's own values the apply makes old, and which come back the same."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from reconciler.forecast import advice
from reconciler.forecast.indexed_plan import IndexedPlan, PlanEntry
from reconciler.forecast.ip_changes import RESTARTS, IpChange, IpChangeFinder, public
from reconciler.model.findings import Cause, OwnedValue
from reconciler.model.values import Ownership, canonical, is_ip, unknown_successor
from reconciler.resources import SUBNET_IPS, WATCHED
from reconciler.resources.instance import INTERFACE_BLOCKS
from reconciler.resources.names import Name, in_same_scope, name_in
from reconciler.state.copies import values_held
from reconciler.state.model import Resource, State
from reconciler.values.owned_values import recorded_in

_ASKS_FOR_IPS = ("address", "private_ip_list", "ipv6_address_list")  # beside the attributes that record them
_OUTLIVES = ("skip_destroy", "retain_on_delete")
_SHOWS_EIP = ("aws_eip", "aws_eip_association", "aws_nat_gateway")


class Loss(NamedTuple):
    old: Ownership
    planned_change: str  # what the apply does to the owner, to follow its name
    subnet: str = ""


class PlannedValues:
    """`elastic` are the Elastic IPs that the watched states know."""

    def __init__(self, plan: IndexedPlan, elastic: set[str]) -> None:
        # What has vanished is created again, which replaces it as far as its values go.
        vanished = {each.address: each.before for each in plan.parsed.drift if each.actions == ("delete",)}
        made_again = (each for each in plan.objects if each.actions == ("create",) and vanished.get(each.address))
        replaced = {e: replace(e, actions=("delete", "create"), before=vanished[e.address]) for e in made_again}
        changes = [replaced.get(each, each) for each in plan.objects]
        self._elastic = elastic | {canonical(c.before.get("public_ip")) for c in changes if c.type in _SHOWS_EIP}
        self._created: dict[tuple[str, Name], list[dict[str, Any]]] = {}
        self._kept: set[str] = set()
        for change in (each for each in changes if each.managed):
            self._note_what_remains(change)
        self.owners: dict[str, OwnedValue] = {}  # before the apply
        self.losses: dict[str, Loss] = {}
        self.returning: set[str] = set()  # their owner is replaced or updated, and they stay right
        self.destroyed: set[str] = set()  # the id of each resource that is destroyed for good
        self.replaced_copies: set[str] = set()  # what those held besides, such as the id of a volume
        self.sensitive: set[str] = set()
        for change in changes:
            self._note_what_goes(change)
        for ip_change in IpChangeFinder(plan).find().values():
            self._note_ip_change(ip_change)
        if self.replaced_copies:
            self.replaced_copies -= values_held([change.after for change in changes])

    def _note_what_remains(self, change: PlanEntry) -> None:
        after = change.after
        self._kept.update(owned.value for owned in _owned(change, after))
        if _is_forgotten(change):
            self._kept.update(owned.value for owned in _owned(change, change.before))
        if "create" in change.actions:
            for name in (Name(*item) for item in after.items() if isinstance(item[1], str)):
                self._created.setdefault((change.type, name), []).append(after)
            self._kept.update(_ips_asked_for(change))

    def _note_what_goes(self, change: PlanEntry) -> None:
        before, destroyed = change.before, "delete" in change.actions and not _is_forgotten(change)
        if destroyed and change.managed:
            self.replaced_copies.update(values_held(before))
        for owned in _owned(change, before):
            self.owners.setdefault(owned.value, owned)
            if change.is_sensitive(owned.attribute):
                self.sensitive.update(values_held(_both(change, owned.attribute)))
            if not (destroyed or change.actions == ("update",)):
                continue
            loss = self._on_destroy(change, owned) if destroyed else self._on_update(change, owned)
            if loss is None:
                self.returning.add(owned.value)
            else:
                self.losses.setdefault(owned.value, loss)
            if loss and destroyed and owned.value == owned.resource_id:
                self.destroyed.add(owned.value)

    def _on_destroy(self, change: PlanEntry, owned: OwnedValue) -> Loss | None:
        if self._survives(change, owned):
            return None
        replaced = "create" in change.actions
        successor = _successor(change, owned) or (unknown_successor(owned.value) if replaced else None)
        return _loss(change, owned, successor, "removed", f"will be {'replaced' if replaced else 'destroyed'}")

    def _survives(self, change: PlanEntry, owned: OwnedValue) -> bool:
        before, value = change.before, owned.value
        if owned.type == "aws_eip":  # its instance goes on recording the IP, and that keeps nothing
            return value == change.after.get("address")
        if value in self._kept or value in self._elastic:
            return True
        if is_ip(value) or owned.attribute == "primary_network_interface_id":
            given = values_held([change.after.get(name) for name in INTERFACE_BLOCKS])
            return change.was("primary_network_interface_id") in given and owned.attribute != "public_ip"
        name = name_in(value, change.type, before)
        namesakes = self._created.get((change.type, name), ()) if name else ()
        return any(in_same_scope(before, after) for after in namesakes)

    def _on_update(self, change: PlanEntry, owned: OwnedValue) -> Loss | None:
        """Providers plan many values as unknown that an update leaves as they are."""
        value, after = owned.value, change.after
        name = name_in(value, change.type, change.before)
        if name and after.get(name.attribute, name.text) != name.text:
            successor = _successor(change, owned) or unknown_successor(value)
            return _loss(change, owned, successor, "unknown", f"will get a new {name.attribute}")
        if value in self._kept or value in self._elastic:
            return None
        if not change.is_unknown(owned.attribute):
            return _loss(change, owned, _successor(change, owned), "unknown", f"will change its {owned.attribute}")
        if owned.attribute == "public_ip" and (causes := list(filter(change.changes, RESTARTS))):
            planned_change = f"will restart for its new {' and '.join(causes)}"
            return _loss(change, owned, unknown_successor(value), "restarted", planned_change)
        return None

    def _note_ip_change(self, change: IpChange) -> None:
        """These the plan does not show on the instance, whose state may go on recording the old IP."""
        instance = change.owner
        owned = self.owners.get(ip := public(instance, after=False))
        if not (owned and instance.managed and instance.remains) or instance.is_new or ip in self.losses:
            return
        if change.cause == "restarted" and ip in self._elastic:
            return
        owned = next(each for each in _owned(instance, instance.before) if each.value == ip)
        old = Ownership(owned, change.new or unknown_successor(ip), change.cause, "recorded", certain=change.sure)
        self.losses[ip] = Loss(old._replace(elastic=ip in self._elastic), advice.planned_change(change))
        self.returning.discard(ip)


def _is_forgotten(change: PlanEntry) -> bool:
    """Terraform lets go of it, and AWS keeps it."""
    kept = change.type.startswith("aws_default_") or any(change.before.get(flag) for flag in _OUTLIVES)
    kept = kept and "delete" in change.actions and not change.before.get("force_destroy")
    return kept or "forget" in change.actions


def _owned(change: PlanEntry, attributes: dict[str, Any]) -> list[OwnedValue]:
    resource = Resource(address=change.address, type=change.type, managed=True, attributes=attributes)
    return recorded_in(State(format=None, resources=[resource])) if change.managed and attributes else []


def _ips_asked_for(change: PlanEntry) -> Iterator[str]:
    kind = WATCHED.get(change.type)
    names = (*kind.ip_attributes, *_ASKS_FOR_IPS) if kind else (SUBNET_IPS.get(change.type, ""),)
    return filter(is_ip, values_held(list(map(change.after.get, names))))


def _successor(change: PlanEntry, owned: OwnedValue) -> str | None:
    """If the plan knows it."""
    was, now = map(values_held, _both(change, owned.attribute))
    return min(now - was) if len(now - was) == len(was - now) == 1 else None


def _both(change: PlanEntry, attribute: str) -> list[Any]:
    return [change.before.get(attribute), change.after.get(attribute)]


def _loss(change: PlanEntry, owned: OwnedValue, successor: str | None, cause: Cause, planned_change: str) -> Loss:
    return Loss(Ownership(owned, successor, cause, "past"), planned_change, change.was("subnet_id"))
