"""Set what a state records beside what is true now, and work out which addresses are old."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from reconciler.checks.eips import Eips, holder_of
from reconciler.checks.holdings import holdings_of
from reconciler.checks.links import LinkIndex
from reconciler.checks.subject import Subject
from reconciler.checks.types import HOSTS, PUBLIC_ATTRIBUTES, WATCHED
from reconciler.live import Attributes, Place, RegionView
from reconciler.model import Cause, Holding
from reconciler.state.model import Resource
from reconciler.state.places import NEIGHBOURS
from reconciler.state.values import members

_STOPPED = ("stopping", "stopped")
_IN_TRANSITION = ("pending", "stopping", "shutting-down")
_LIST_ATTRIBUTES = ("secondary_private_ips", "ipv6_addresses", "private_ips", "secondary_private_ip_addresses")


@dataclass(slots=True)
class Sighting:
    resource: Resource
    place: Place
    eips: Eips
    # What EC2 shows or, offline, the few attributes that the state contradicts. None: the resource is gone.
    seen: Attributes | None

    def now(self, attribute: str) -> object:
        if self.seen is None:
            return None
        return self.seen[attribute] if attribute in self.seen else self.resource.attributes.get(attribute)

    def addresses_now(self) -> Attributes:
        return {name: self.now(name) for name in WATCHED[self.resource.type].addresses}

    def held_now(self) -> dict[str, str]:
        return dict(WATCHED[self.resource.type].held(self.addresses_now()))

    @property
    def instance_id(self) -> str:
        return self.resource.text("spot_instance_id") or self.resource.id

    @property
    def lost_its_instance(self) -> bool:
        """A persistent spot request outlives an interruption. No instance changes its primary private address."""
        return bool(self.resource.text("spot_instance_id")) and self.now("private_ip") != self.resource.text(
            "private_ip"
        )

    @property
    def unsettled(self) -> Literal["transition", "unseen"] | None:
        if self.seen is None:
            view = self.eips.view
            buried = view and not view.tombstones.isdisjoint((self.resource.id, self.resource.text("spot_instance_id")))
            return None if buried else "unseen"
        return "transition" if self.seen.get("instance_state") in _IN_TRANSITION else None


class Retired(NamedTuple):
    """An address or id that a resource held and no longer does."""

    held: Holding
    successor: str | None
    cause: Cause
    evidence: Literal["present", "past"]  # whether the state still records it
    caution: str | None = None
    unsettled: Literal["transition", "unseen"] | None = None
    certain: bool = True
    lives_on: bool = False  # the resource left the state, yet EC2 or another state has it
    instance_id: str = ""  # for a spot request this is not `held.resource_id`

    @property
    def rank(self) -> tuple[bool, ...]:
        """Lowest for the likeliest root: a lost Elastic IP causes its instance's change, not the other way round."""
        return self.held.type != "aws_eip", self.evidence == "past", self.lives_on


class Survey:
    def __init__(
        self, subject: Subject, past: Sequence[Holding], views: Mapping[Place, RegionView] | None, links: LinkIndex
    ) -> None:
        self.subject, self.past, self.views, self.links = subject, past, views, links
        # What has left every watched state: its id and, for a NAT gateway, its addresses.
        self.dropped = {
            held.value
            for held in past
            if (held.attribute == "id" or held.type == "aws_nat_gateway")
            and held.resource_id not in subject.by_id
            and held.resource_id not in links.managed
        }
        self.sightings = {resource: self._sight(resource, place) for resource, place in subject.places.items()}
        self._past_holders: dict[str, list[Holding]] = {}
        for held in past:
            self._past_holders.setdefault(held.value, []).append(held)
        self._proven = {s.place for s in self.sightings.values() if s.seen}
        self.holders: dict[str, list[Resource]] = {}
        self.held = {resource: sighting.held_now() for resource, sighting in self.sightings.items()}
        for resource, held_now in self.held.items():
            for ip in held_now:
                self.holders.setdefault(ip, []).append(resource)
        self.retired: dict[str, list[Retired]] = {}
        for retired in (*self._retired_in_state(), *self._retired_in_past()):
            known = self.retired.setdefault(retired.held.value, [])
            if all(other.held.resource != retired.held.resource for other in known):
                known.append(retired)

    def rightful_owners(self, ip: str) -> list[Resource]:
        """Those that record the address and still hold it: a value built from one of them is right."""
        return [resource for resource in self.subject.recorders.get(ip, ()) if resource in self.holders.get(ip, ())]

    def is_in_use(self, ip: str) -> bool:
        return ip in self.holders or ip in self.subject.tenants or self.live_eip(ip) is not None

    def live_eip(self, ip: str) -> Attributes | None:
        return next((view.eips[ip] for view in (self.views or {}).values() if ip in view.eips), None)

    def is_certainly_gone(self, sighting: Sighting) -> bool:
        """With nothing in the state to name the account or region, absence may mean we looked in the wrong one."""
        resource, place, view = sighting.resource, sighting.place, sighting.eips.view
        if view and any(resource.text(name) in view.objects for name in NEIGHBOURS):
            return True  # what it was attached to is here, so this is the right place
        named = place.account and place.region and not place.guessed
        return bool(named or sighting.unsettled is None or (place in self._proven and not place.guessed))

    def name(self, resource_id: str) -> str:
        resource = self.subject.by_id.get(resource_id)
        return resource.address if resource else resource_id

    def cause(self, sighting: Sighting, attribute: str, old: str, new: str) -> Cause:
        if sighting.seen is None or sighting.now("instance_state") == "shutting-down" or sighting.lost_its_instance:
            return "removed"
        if sighting.resource.type not in HOSTS or attribute not in PUBLIC_ATTRIBUTES:
            return "edited"
        eips = sighting.eips
        if (old_eip := eips.at(old)) and holder_of(old_eip):
            return "eip_moved"
        if eips.at(new):
            return "eip_moved" if self._was_on_another_host(new, sighting) else "eip_attached"
        if eips.is_known(old) or any(held.type == "aws_eip" for held in self._past_holders.get(old, ())):
            return "eip_detached"
        return "stopped" if sighting.now("instance_state") in _STOPPED else "restarted"

    def caution(self, sighting: Sighting, old: str = "", new: str = "") -> str | None:
        address = sighting.resource.address
        if sighting.seen is None:
            return f"{address} is missing from EC2"
        if sighting.now("instance_state") in (*_STOPPED, "shutting-down"):
            return f"{address} is {sighting.now('instance_state')}"
        if sighting.lost_its_instance and not sighting.now("private_ip"):
            return f"{address} has no instance"
        if sighting.eips.is_unexplained(old) or sighting.eips.is_unexplained(new):
            return f"nothing explains the Elastic IP change on {address}"
        return None

    def _sight(self, resource: Resource, place: Place) -> Sighting:
        view = None if self.views is None else self.views.get(place)
        eips = Eips(self.subject, self.links, view, self.dropped)
        if view is None or WATCHED[resource.type].want(resource) is None:
            return Sighting(resource, place, eips, {} if resource.deposed else eips.implied(resource))
        return Sighting(resource, place, eips, view.objects.get(resource.id))

    def _was_on_another_host(self, ip: str, sighting: Sighting) -> bool:
        resource, eip = sighting.resource, sighting.eips.managed(ip)
        hosts = {other.address for other in self.subject.recorders.get(ip, ()) if other.type in HOSTS}
        hosts.update(held.resource for held in self._past_holders.get(ip, ()) if held.type in HOSTS)
        own_ids = ("", resource.id, resource.text("spot_instance_id"))
        return bool(hosts - {resource.address}) or (eip is not None and eip.text("instance") not in own_ids)

    def _retired_in_state(self) -> Iterator[Retired]:
        for ip, recorders in self.subject.recorders.items():
            for resource in recorders:
                if resource not in self.holders.get(ip, ()):
                    sighting = self.sightings[resource]
                    held = next(h for h in holdings_of(resource, sighting.place, resource.attributes) if h.value == ip)
                    yield self._retire(held, sighting, "present")

    def _retired_in_past(self) -> Iterator[Retired]:
        for held in self.past:
            same = self.subject.by_id.get(held.resource_id)
            heir = same or self.subject.by_address.get(held.resource)
            if heir in self.holders.get(held.value, ()) or (same and held.attribute == "id"):
                continue
            if same:
                yield self._retire(held._replace(resource=same.address), self.sightings[same], "past")
            else:
                successor = _successor(held, self.sightings[heir]) if heir else None
                yield Retired(held, successor, "removed", "past", lives_on=self._lives_on(held))

    def _retire(self, held: Holding, sighting: Sighting, evidence: Literal["present", "past"]) -> Retired:
        new = _successor(held, sighting)
        heir = self.subject.by_address.get(held.resource)
        if sighting.resource.deposed and sighting.seen is None and heir:
            return Retired(held, _successor(held, self.sightings[heir]), "removed", evidence)
        cause = self.cause(sighting, held.attribute, held.value, new or "")
        changed_now = (held.value, new or "") if evidence == "present" else ("", "")
        certain = sighting.seen is not None or self.is_certainly_gone(sighting)
        caution = self.caution(sighting, *changed_now)
        return Retired(held, new, cause, evidence, caution, sighting.unsettled, certain, False, sighting.instance_id)

    def _lives_on(self, held: Holding) -> bool:
        if held.resource_id in self.links.managed:  # its new state speaks for it
            return True
        view = (self.views or {}).get(Place(held.account, held.region))
        # Where EC2 was not asked, a data source that reads it is the last word.
        read = self.subject.data_by_id.get(held.resource_id)
        live = view.objects.get(held.resource_id) if view else read.attributes if read else None
        return live is not None and (held.attribute == "id" or held.value in dict(WATCHED[held.type].held(live)))


def _successor(held: Holding, sighting: Sighting) -> str | None:
    if held.attribute == "id":
        return sighting.resource.id
    now = [ip for ip, attribute in sighting.held_now().items() if attribute == held.attribute]
    if held.attribute in _LIST_ATTRIBUTES:
        # A member of a list has a successor only when exactly one address came and one went.
        watched = WATCHED[sighting.resource.type]
        before = {ip for ip, name in watched.held(sighting.resource.attributes) if name == held.attribute}
        gone = before - sighting.held_now().keys()
        now = [ip for ip in now if ip not in before] if gone == {held.value} else []
    return members(now)[0] if len(now) == 1 else None
