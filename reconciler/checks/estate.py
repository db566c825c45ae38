"""What each state tells the others, and all of that indexed. Shards exchange shares through the store."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from reconciler.checks.links import Links
from reconciler.checks.networks import Networks
from reconciler.checks.survey import Retired, Survey
from reconciler.checks.types import PUBLIC_ATTRIBUTES
from reconciler.live import RecordKey
from reconciler.state.backends import Backend
from reconciler.state.model import Output, Resource, State
from reconciler.state.values import unwrap

_GLOBAL_ATTRIBUTES = (*PUBLIC_ATTRIBUTES, "ipv6_addresses")


def is_public(attribute: str, ip: str) -> bool:
    """By the attribute that held it, not by its range: only a private address can repeat between networks."""
    return attribute in _GLOBAL_ATTRIBUTES and not ip.startswith(("fc", "fd"))


class Owner(NamedTuple):
    ip: str
    resource: str
    type: str
    network: str | None  # None for a public address; "" when its VPC is not known


class Lapse(NamedTuple):
    """An address confirmed old."""

    retired: Retired
    network: str | None
    elastic: bool  # it is still an Elastic IP of the account, and so right for whatever means that EIP


@dataclass(frozen=True, slots=True, kw_only=True)
class Share:
    """Addresses, ids and names only."""

    target: str
    identity: str
    lineage: str
    stamp: str
    links: Links
    owners: tuple[Owner, ...] = ()
    lapses: tuple[Lapse, ...] = ()
    mentions: frozenset[str] = frozenset()  # addresses that it uses and does not own
    outputs: frozenset[tuple[str, str]] = frozenset()  # (name, address)
    reads: frozenset[str] = frozenset()  # the identities of the states whose outputs it copies
    records: frozenset[tuple[RecordKey, str]] = frozenset()  # its Route 53 records, with each address

    def is_copy_of(self, other: "Share") -> bool:
        if self.identity == other.identity:
            return True
        if self.lineage and other.lineage:
            return self.stamp == other.stamp
        return self.links.managed == other.links.managed  # `show -json` prints no lineage


def remote_states(state: State, folder: Path) -> Iterator[tuple[Resource, str]]:
    """Each copy of another state's outputs, with that state's identity."""
    for resource in state.resources:
        if resource.type == "terraform_remote_state":
            settings = unwrap(resource.attributes.get("config"))
            backend = Backend(
                resource.text("backend"),
                settings if isinstance(settings, dict) else {},
                resource.text("workspace") or "default",
            )
            yield resource, backend.location(folder)


def share_of(target: str, identity: str, survey: Survey, reads: Iterable[str]) -> Share:
    subject, networks = survey.subject, Networks(survey)
    owners = (
        Owner(ip, resource.address, resource.type, None if is_public(attribute, ip) else networks.of(resource))
        for resource, held in survey.held.items()
        for ip, attribute in held.items()
    )
    tenants = (Owner(ip, tenant.address, tenant.type, networks.of(tenant)) for ip, tenant in subject.tenants.items())

    def lapse(retired: Retired) -> Lapse:
        held = retired.held
        network = None if is_public(held.attribute, held.value) else networks.of(subject.by_id.get(held.resource_id))
        # A state goes on declaring an EIP that has been released, so it is believed only offline.
        elastic = survey.links.of_eip("", held.value) if survey.views is None else survey.live_eip(held.value)
        return Lapse(retired, network, bool(elastic))

    evidence = (retired for group in survey.retired.values() for retired in group)
    return Share(
        target=target,
        identity=identity,
        lineage=subject.state.lineage,
        stamp=subject.state.stamp,
        links=subject.links,
        owners=(*owners, *tenants),
        lapses=tuple(lapse(r) for r in evidence if r.certain and not r.lives_on and r.held.attribute != "id"),
        mentions=frozenset(subject.references.keys() - subject.recorders.keys()),
        outputs=frozenset(
            (reference.holder.name, ip)
            for ip, references in subject.references.items()
            for reference in references
            if isinstance(reference.holder, Output)
        ),
        reads=frozenset(reads),
        records=subject.dns_addresses,
    )


class Estate:
    def __init__(self, shares: Iterable[Share] = ()) -> None:
        self.shares = {share.target: share for share in sorted(shares, key=lambda share: share.target)}
        self.by_identity = {share.identity: share for share in self.shares.values()}
        self.owners: dict[str, list[tuple[Share, Owner]]] = {}
        self.lapses: dict[str, list[tuple[Share, Lapse]]] = {}
        self.managers: dict[str, list[Share]] = {}
        self._published: dict[str, set[str]] = {}
        for share in self.shares.values():
            for owner in share.owners:
                self.owners.setdefault(owner.ip, []).append((share, owner))
            for lapse in share.lapses:
                self.lapses.setdefault(lapse.retired.held.value, []).append((share, lapse))
            for resource_id in share.links.managed:
                self.managers.setdefault(resource_id, []).append(share)
        self.users: dict[str, list[str]] = {}  # of old addresses only
        for share in self.shares.values():
            for ip in share.mentions:
                if ip in self.lapses:
                    self.users.setdefault(ip, []).append(share.target)

    def publishes(self, share: Share, ip: str) -> bool:
        """Whether one of the state's outputs holds the address."""
        if share.target not in self._published:
            self._published[share.target] = {held for _, held in share.outputs}
        return ip in self._published[share.target]

    def declares(self, key: RecordKey, ip: str) -> bool:
        """Whether some state manages the record, and has it pointing at the address."""
        return (key, ip) in self._records

    def manager_of(self, key: RecordKey) -> str | None:
        return self._record_managers.get(key)

    @cached_property
    def _record_managers(self) -> dict[RecordKey, str]:
        return {key: share.target for share in self.shares.values() for key, _ in share.records}

    @cached_property
    def _records(self) -> set[tuple[RecordKey, str]]:
        return {record for share in self.shares.values() for record in share.records}

    def route(self, start: Share, end: Share) -> list[Share] | None:
        """The states through whose outputs a value of `end` reaches `start`, from `end` on."""
        routes, seen = [[start]], {start.target}
        for route in routes:
            if route[0] is end:
                return route
            upstream = (self.by_identity.get(identity) for identity in sorted(route[0].reads))
            for share in upstream:
                if share and share.target not in seen:
                    seen.add(share.target)
                    routes.append([share, *route])
        return None
