"""Set what a state records beside what is true now, and work out which values are old."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Literal

from reconciler.model.findings import Cause, OwnedValue
from reconciler.model.identifiers import kind_of
from reconciler.model.live import AccountRegion, Attributes, Eip, Views
from reconciler.model.summaries import Fact
from reconciler.model.values import Ownership, is_ip, is_ip_aws_name
from reconciler.resources import HOSTS, WATCHED
from reconciler.resources.host_names import lists_every_member
from reconciler.resources.identifiers import may_own
from reconciler.resources.nat_gateway import REGIONAL
from reconciler.state.model import Resource
from reconciler.state.regions import NEIGHBOURS
from reconciler.state.values import members
from reconciler.util.multimap import grouped
from reconciler.values.eips import Eips
from reconciler.values.indexed_state import IndexedState
from reconciler.values.links import LinkIndex
from reconciler.values.owned_values import is_watched_ip, watched_ips

_STOPPED = ("stopping", "stopped")
_IN_TRANSITION = ("pending", "stopping", "shutting-down")
_SECONDARY = ("secondary_private_ips", "private_ips")  # these pass from node to node, as in a failover
_IP_AWS_PARTS = ("public_ip", "ipv6_addresses")  # what an `ip.aws` name is made from


@dataclass(slots=True)
class ResourceComparison:
    resource: Resource
    account_region: AccountRegion
    eips: Eips
    # What EC2 shows or, offline, the few attributes that the state contradicts. None: the resource is gone.
    seen: Attributes | None

    def now(self, attribute: str) -> object:
        if self.seen is None:
            return None
        return self.seen[attribute] if attribute in self.seen else self.resource.attributes.get(attribute)

    def text(self, attribute: str) -> str:
        return str(self.now(attribute) or "")

    def ip_attributes_now(self) -> Attributes:
        return {name: self.now(name) for name in WATCHED[self.resource.type].live_attributes}

    def ips_now(self) -> dict[str, str]:
        return dict(WATCHED[self.resource.type].ips(self.ip_attributes_now()))

    @property
    def recorded(self) -> Iterator[OwnedValue]:
        return watched_ips(self.resource, self.account_region, self.resource.attributes)

    @property
    def instance_id(self) -> str:
        return self.resource.text("spot_instance_id") or self.resource.id

    @property
    def lost_its_instance(self) -> bool:
        """A persistent spot request outlives an interruption. No instance changes its primary private IP."""
        recorded = self.resource.text
        return bool(recorded("spot_instance_id")) and self.now("private_ip") != recorded("private_ip")

    @property
    def unsettled(self) -> Literal["transition", "unseen"] | None:
        if self.seen is None:
            view = self.eips.view
            deleted = view and not view.deleted.isdisjoint((self.resource.id, self.resource.text("spot_instance_id")))
            return None if deleted else "unseen"
        return "transition" if self.seen.get("instance_state") in _IN_TRANSITION else None


class Comparison:
    def __init__(
        self,
        indexed: IndexedState,
        past: Sequence[OwnedValue],
        views: Views | None,
        links: LinkIndex,
        earlier_facts: Container[Fact] = (),
    ) -> None:
        self.earlier_facts = earlier_facts
        self.indexed, self.past, self.views, self.links = indexed, past, views, links
        # What has left every watched state: its id and, for a NAT gateway, its addresses.
        own = (o for o in past if o.type in WATCHED and (o.attribute == "id" or o.type == "aws_nat_gateway"))
        left = (owned for owned in own if owned.resource_id not in indexed.by_id)
        self.dropped = {owned.value for owned in left if owned.resource_id not in links.managed}
        self.resources = {r: self._compare(r, account_region) for r, account_region in indexed.account_regions.items()}
        self._past_owners = grouped((owned.value, owned) for owned in past)
        self._proven = {s.account_region for s in self.resources.values() if s.seen}
        self.ips_now = {resource: compared.ips_now() for resource, compared in self.resources.items()}
        self.owners = grouped((ip, resource) for resource, ips in self.ips_now.items() for ip in ips)
        self.old_values: dict[str, list[Ownership]] = {}
        for old_value in (*self._old_in_state(), *self._gone_with_owner(), *self._old_in_past()):
            known = self.old_values.setdefault(old_value.owned.value, [])
            if all(other.owned.resource != old_value.owned.resource for other in known):
                known.append(old_value)

    def owned_values(self) -> tuple[set[OwnedValue], set[OwnedValue]]:
        """What the state's resources own now, and what they owned earlier."""
        now: set[OwnedValue] = set()
        earlier = {old.owned for evidence in self.old_values.values() for old in evidence}
        for resource, state_only in self.indexed.state_only.items():
            compared = self.resources.get(resource)
            if compared and compared.seen is None:
                earlier.update(state_only, compared.recorded)
                continue
            now.update(state_only)
            if compared:
                now.update(watched_ips(resource, compared.account_region, compared.ip_attributes_now()))
        return now, earlier

    def owners_of(self, ip: str) -> list[Resource]:
        """Those that have it now, watched or not."""
        return [*self.owners.get(ip, ()), *filter(None, [self.indexed.unwatched_owners.get(ip)])]

    def rightful_owners(self, ip: str) -> list[Resource]:
        """Those that record the address and still hold it: a value built from one of them is right."""
        return [each for each in self.indexed.recorded_owners.get(ip, ()) if each in self.owners.get(ip, ())]

    def is_in_use(self, ip: str) -> bool:
        return bool(self.owners_of(ip) or self.live_eip(ip))

    def live_eip(self, ip: str) -> Eip | None:
        return next((view.eips[ip] for view in (self.views or {}).values() if ip in view.eips), None)

    def is_certainly_gone(self, compared: ResourceComparison) -> bool:
        """With nothing in the state to name the account or region, absence may mean we looked in the wrong one."""
        resource, account_region, view = compared.resource, compared.account_region, compared.eips.view
        if view and any(resource.text(name) in view.objects for name in NEIGHBOURS):
            return True  # what it was attached to is here, so this is the right place
        named = account_region.account and account_region.region and not account_region.guessed
        is_proven = account_region in self._proven and not account_region.guessed
        return bool(named or compared.unsettled is None or is_proven)

    def cause(self, compared: ResourceComparison, attribute: str, old: str, new: str) -> Cause:
        if compared.seen is None or compared.now("instance_state") == "shutting-down" or compared.lost_its_instance:
            return "removed"
        if compared.resource.type == "aws_spot_instance_request" and not compared.resource.text("spot_instance_id"):
            return "unknown"  # it was recorded before it had an instance, so nothing restarted and nobody edited it
        if attribute == REGIONAL:
            return "unknown"  # AWS adds and drops these as traffic comes and goes
        if compared.resource.type not in HOSTS or attribute != "public_ip":
            return "edited"
        eips = compared.eips
        if (old_eip := eips.at(old)) and old_eip.attached_to:
            return "eip_moved"
        if eips.at(new):
            return "eip_moved" if self._was_on_another_host(new, compared) else "eip_attached"
        if eips.is_known(old) or any(owned.type == "aws_eip" for owned in self._past_owners.get(old, ())):
            return "eip_detached"
        return "stopped" if compared.now("instance_state") in _STOPPED else "restarted"

    def refresh_blocker(self, compared: ResourceComparison, old: str = "", new: str = "") -> str | None:
        address = compared.resource.address
        if compared.seen is None:
            return f"{address} is missing from EC2"
        if compared.now("instance_state") in (*_STOPPED, "shutting-down"):
            return f"{address} is {compared.now('instance_state')}"
        if compared.lost_its_instance and not compared.now("private_ip"):
            return f"{address} has no instance"
        if compared.eips.is_unexplained(old) or compared.eips.is_unexplained(new):
            return f"nothing explains the Elastic IP change on {address}"
        return None

    def _compare(self, resource: Resource, account_region: AccountRegion) -> ResourceComparison:
        view = None if self.views is None else self.views.get(account_region)
        eips = Eips(self.indexed, self.links, view, self.dropped)
        if view is not None and WATCHED[resource.type].lookup(resource) is not None:
            return ResourceComparison(resource, account_region, eips, view.objects.get(resource.id))
        return ResourceComparison(resource, account_region, eips, {} if resource.deposed else eips.implied(resource))

    def _was_on_another_host(self, ip: str, compared: ResourceComparison) -> bool:
        resource, eip = compared.resource, self.indexed.eip_with(ip)
        hosts = {other.address for other in self.indexed.recorded_owners.get(ip, ()) if other.type in HOSTS}
        hosts.update(owned.resource for owned in self._past_owners.get(ip, ()) if owned.type in HOSTS)
        own_ids = ("", resource.id, resource.text("spot_instance_id"))
        return bool(hosts - {resource.address}) or (eip is not None and eip.text("instance") not in own_ids)

    def _old_in_state(self) -> Iterator[Ownership]:
        for ip, recorded_owners in self.indexed.recorded_owners.items():
            for compared in (self.resources[each] for each in recorded_owners if each not in self.owners.get(ip, ())):
                yield self._old_value(next(o for o in compared.recorded if o.value == ip), compared, "recorded")

    def _gone_with_owner(self) -> Iterator[Ownership]:
        for resource, compared in self.resources.items():
            if compared.seen is None or compared.lost_its_instance:
                values = self.indexed.state_only[resource]
                for owned in values if compared.seen is None else values[1:]:  # a spot request keeps its id
                    if owned.attribute == "id" or not self._is_live(owned.value):
                        yield self._old_value(owned, compared, "recorded")

    def _old_in_past(self) -> Iterator[Ownership]:
        for owned in self.past:
            if old_value := self._old_ip(owned) if is_watched_ip(owned) else self._old_state_only_value(owned):
                yield old_value

    def _old_ip(self, owned: OwnedValue) -> Ownership | None:
        same = self.indexed.by_id.get(owned.resource_id)
        replacement = same or self.indexed.by_address.get(owned.resource)
        if replacement in self.owners.get(owned.value, ()):
            return None
        if same:
            return self._old_value(owned._replace(resource=same.address), self.resources[same], "past")
        return self._left_state(owned, replacement)

    def _old_state_only_value(self, owned: OwnedValue) -> Ownership | None:
        indexed = self.indexed
        if owned.value in indexed.state_only_owners or self.links.is_owned(owned.value):
            return None  # it is back, or has moved to another address or state
        if self._was_never_its_own(owned):
            return None
        same = indexed.state_only_owners.get(owned.resource_id)
        if same and same.type == owned.type:
            # An attribute that is blank may only be unread. One that lists others has lost this member.
            has_others = bool(self._now_in(same, owned.attribute)) and lists_every_member(owned.attribute)
            successor = self._successor(owned, same)
            certain = has_others or successor is not None
            return Ownership(owned._replace(resource=same.address), successor, "unknown", "past", certain=certain)
        replacement = indexed.current.get(owned.resource)
        if not replacement and not indexed.read_as_data.isdisjoint((owned.value, owned.resource_id)):
            return None
        return self._left_state(owned, replacement)

    def _was_never_its_own(self, owned: OwnedValue) -> bool:
        """The store may say otherwise. An attribute that still has the value, as a copy, has not lost it."""
        holders = ((copy.dependent.address, copy.attribute) for copy in self.indexed.copies.get(owned.value, ()))
        still_held = not is_ip(owned.value) and (owned.resource, owned.attribute) in holders
        return still_held or not may_own(owned.type, owned.attribute, owned.value)

    def _left_state(self, owned: OwnedValue, replacement: Resource | None) -> Ownership:
        successor = self._successor(owned, replacement) if replacement else None
        exists = self._still_exists(owned)
        certain = replacement is not None or exists is not None
        old = Ownership(owned, successor, "removed", "past", certain=certain, still_exists=bool(exists))
        return old._replace(replaced=replacement is not None)

    def _old_value(
        self, owned: OwnedValue, compared: ResourceComparison, status: Literal["recorded", "past"]
    ) -> Ownership:
        new = self._successor(owned, compared.resource)
        replacement = self.indexed.by_address.get(owned.resource)
        if compared.resource.deposed and compared.seen is None and replacement:
            return Ownership(owned, self._successor(owned, replacement), "removed", status, replaced=True)
        if is_ip_aws_name(owned.value) and (lost := self._ip_behind_name(compared, status)):
            return self._old_value(lost, compared, status)._replace(owned=owned, successor=new)
        cause = self.cause(compared, owned.attribute, owned.value, new or "")
        changed_now = (owned.value, new or "") if status == "recorded" else ("", "")
        certain = compared.seen is not None or self.is_certainly_gone(compared)
        # With the same IPs only the type of host name has changed, and the old name may still resolve.
        certain = certain and not is_ip_aws_name(owned.value)
        certain = certain and not (owned.attribute in _SECONDARY and self._has_floated(owned.value, compared))
        blocker, instance = self.refresh_blocker(compared, *changed_now), compared.instance_id
        return Ownership(owned, new, cause, status, blocker, compared.unsettled, certain, instance_id=instance)

    def _ip_behind_name(self, host: ResourceComparison, status: Literal["recorded", "past"]) -> OwnedValue | None:
        """The one whose loss ended the host's `ip.aws` name."""
        had = [*host.recorded, *(self._past_by_id.get(host.resource.id, ()) if status == "past" else ())]
        lost = [owned for owned in had if owned.value not in self.ips_now[host.resource]]
        return next((owned for name in _IP_AWS_PARTS for owned in lost if owned.attribute == name), None)

    @cached_property
    def _past_by_id(self) -> dict[str, list[OwnedValue]]:
        return grouped((owned.resource_id, owned) for owned in self.past)

    def _has_floated(self, ip: str, was_on: ResourceComparison) -> bool:
        """What points at an IP that another node has taken over may mean the IP, and not its first node."""
        view, vpc = was_on.eips.view, was_on.now("vpc_id")
        here = (self.resources[owner].ip_attributes_now() for owner in self.owners.get(ip, ()))
        nearby = (seen for seen in view.objects.values() if seen.get("vpc_id") == vpc) if view and vpc else ()
        # A primary IP cannot be moved, only freed and given out again.
        hosts = (host for host in chain(here, nearby) if ip != host.get("private_ip"))
        return any(ip in members(host.get(name)) for host in hosts for name in _SECONDARY)

    def _still_exists(self, owned: OwnedValue) -> bool | None:
        """Of an owner that has left the state. None if there was no one to ask."""
        if self.links.is_owned(owned.resource_id):  # its new state speaks for it
            return True
        view = (self.views or {}).get(AccountRegion(owned.account, owned.region))
        if view and owned.resource_id in view.asked:
            live = view.objects.get(owned.resource_id)
        elif data_source := self.indexed.data_by_id.get(owned.resource_id):
            live = data_source.attributes
        else:
            return None
        return live is not None and (not is_watched_ip(owned) or owned.value in dict(WATCHED[owned.type].ips(live)))

    def _is_live(self, identifier: str) -> bool:
        """As an interface can be after its instance has gone."""
        return identifier in self.links.managed or any(identifier in v.objects for v in (self.views or {}).values())

    def _successor(self, owned: OwnedValue, resource: Resource) -> str | None:
        had = self._past_by_id.get(owned.resource_id, ())
        if is_watched_ip(owned):
            return _next_ip(owned, self.resources[resource], {each.value for each in had})
        now = self._now_in(resource, owned.attribute)
        if self.indexed.state_only_owners.get(owned.resource_id) is resource:
            if isinstance(resource.attributes.get(owned.attribute), list) and any(each.value in now for each in had):
                return None  # a member that stayed does not succeed one that left
        elif len(now) > 1 and kind_of(owned.value) == "host name":  # such as an API's HTTP and WebSocket hosts
            now = [host for host in now if host.partition(".")[2] == owned.value.partition(".")[2]]
        return now[0] if len(now) == 1 and now != [owned.value] else None

    def _now_in(self, resource: Resource, attribute: str) -> list[str]:
        return [each.value for each in self.indexed.state_only[resource] if each.attribute == attribute]


def _next_ip(owned: OwnedValue, compared: ResourceComparison, had: Container[str]) -> str | None:
    """`had` are the values that the old value's owner ever had."""
    if is_ip_aws_name(owned.value):  # the next name may be of another type
        return next((name.lower() for name in members(compared.now(owned.attribute))), None)
    now = [ip for ip, attribute in compared.ips_now().items() if attribute == owned.attribute]
    if compared.resource.id != owned.resource_id:  # a replacement
        now = [ip for ip in now if ip not in had] if isinstance(compared.now(owned.attribute), list) else now
    elif isinstance(compared.now(owned.attribute), list):
        # A member of a list has a successor only when exactly one address came and one went.
        watched = WATCHED[compared.resource.type]
        before = {ip for ip, name in watched.ips(compared.resource.attributes) if name == owned.attribute}
        gone = before - compared.ips_now().keys()
        now = [ip for ip in now if ip not in before] if gone == {owned.value} else []
    return members(now)[0] if len(now) == 1 else None
