"""A state, indexed once for as long as it stays the same."""

from collections.abc import Container, Iterable, Iterator
from functools import cached_property

from reconciler.aws.ec2 import Lookup
from reconciler.model.findings import OwnedValue
from reconciler.model.identifiers import find_identifiers, kind_of, stored_form
from reconciler.model.live import ADDRESS_RECORD_TYPES, AccountRegion, RecordKey, dns_name, zone_id
from reconciler.model.summaries import Leaves
from reconciler.model.values import is_ip, is_ip_aws_name
from reconciler.resources import WATCHED
from reconciler.resources.mirrors import always_mirrors
from reconciler.state.copies import Copy, add_copies, find_values
from reconciler.state.model import Output, Resource, State, may_read
from reconciler.state.regions import locate
from reconciler.state.values import members
from reconciler.util.multimap import frozen, grouped
from reconciler.values.hand_offs.leaves import read_output
from reconciler.values.links import links_in
from reconciler.values.owned_values import state_only_values, watched_in

_NOBODYS = ("0.", "127.0.0.1", "169.254.", "255.", "::")
_LAUNCHERS = ("aws_autoscaling_group", "aws_launch_template", "aws_launch_configuration")
_WATCHED_KINDS = ("ipv4", "ipv6", "i", "eipalloc", "eipassoc", "eni", "eni-attach", "nat", "sir")


class IndexedState:
    def __init__(self, state: State) -> None:
        self.state = state
        self.account_regions = locate(state, watched_in(state))
        self.by_id = {resource.id: resource for resource in self.account_regions}
        self.by_address = {resource.address: resource for resource in self.account_regions if not resource.deposed}
        self.state_only = state_only_values(state, self.account_regions)
        self.state_only_owners = {owned.value: owner for owner, values in self.state_only.items() for owned in values}
        self.links = links_in(state, self.state_only)
        self.copies: dict[str, list[Copy]] = {}
        self.leaves: Leaves = {}
        for output in state.outputs:
            leaves, tokens = read_output(output.name, output.value)
            self.leaves |= leaves
            for token in tokens:
                self.copies.setdefault(token.value, []).append(Copy(output, None, token))
        add_copies(state, self._own_attributes, self.copies)
        ips = ((resource, dict(WATCHED[resource.type].ips(resource.attributes))) for resource in self.account_regions)
        self.recorded_owners = grouped((ip, resource) for resource, its in ips for ip in its)

    @cached_property
    def mentions(self) -> frozenset[str]:
        others = (v for v in self.copies if v not in self.recorded_owners and v not in self.state_only_owners)
        return frozen(map(stored_form, others))

    @cached_property
    def output_values(self) -> frozenset[tuple[str, str]]:
        stored = ((stored_form(value), copies) for value, copies in self.copies.items())
        return frozenset((d.name, value) for value, copies in stored for d, _, _ in copies if isinstance(d, Output))

    @cached_property
    def plain_outputs(self) -> frozenset[str]:
        return frozenset(output.name for output in self.state.outputs if not output.sensitive)

    @cached_property
    def dns_records(self) -> dict[RecordKey, Resource]:
        records = (r for r in self.state.resources if r.type == "aws_route53_record" and r.managed and not r.deposed)
        return {_record_key(record): record for record in records if record.text("type") in ADDRESS_RECORD_TYPES}

    @cached_property
    def dns_addresses(self) -> frozenset[tuple[RecordKey, str]]:
        return frozenset(
            (key, token.value)
            for key, record in self.dns_records.items()
            for value in members(record.attributes.get("records"))
            for token in find_values(value)
            if is_ip(token.value) or is_ip_aws_name(token.value)
        )

    @cached_property
    def unwatched_owners(self) -> dict[str, Resource]:
        """The unwatched resource that has each IP."""
        return {value: resource for value, resource in self.state_only_owners.items() if is_ip(value)}

    @cached_property
    def current(self) -> dict[str, Resource]:
        """Those that own a value that EC2 is not asked for, by address."""
        return {resource.address: resource for resource in self.state_only if not resource.deposed}

    @cached_property
    def read_as_data(self) -> set[str]:
        """The identifiers by which its data sources found their objects."""
        names = (r.text(name) for r in self.state.resources if not r.managed for name in ("id", "arn", "dns_name"))
        return {token.value for text in names for token in find_identifiers(text)}

    @cached_property
    def data_by_id(self) -> dict[str, Resource]:
        return {r.id: r for r in self.state.resources if not r.managed and r.type in WATCHED}

    @cached_property
    def read_by_launchers(self) -> set[str]:
        return {block for r in self.state.resources if r.managed and r.type in _LAUNCHERS for block in r.dependencies}

    @cached_property
    def eip_names(self) -> set[str]:
        """An EIP's `private_dns` names whatever it is or was last attached to, which need not be watched."""
        return {resource.text("private_dns") for resource in self.account_regions if resource.type == "aws_eip"}

    @cached_property
    def unexplained(self) -> set[str]:
        """The values in use that only the past could account for."""
        others = (value for value in self.copies if value not in self.state_only_owners and may_be_owned(value))
        return {value for value in others if not all(self._has_evident_owner(value, c) for c in self.copies[value])}

    def eip_with(self, ip: str | None) -> Resource | None:
        return next((each for each in self.recorded_owners.get(ip or "", ()) if each.type == "aws_eip"), None)

    def may_have_owned(self, values: Iterable[str]) -> set[str]:
        """Its past is not searched for an AMI or a subnet, unless it manages such things."""
        kinds = {*_WATCHED_KINDS, *map(kind_of, self.state_only_owners)}
        return {v for v in values if (kind_of(v) in kinds or is_ip_aws_name(v)) and v not in self.state_only_owners}

    def lookups(self, past: Iterable[OwnedValue], *, thorough: bool = False) -> Iterator[tuple[AccountRegion, Lookup]]:
        """`thorough` asks after all that has left the state, and not only after what it still holds a copy of."""
        for resource, account_region in self.account_regions.items():
            if lookup := WATCHED[resource.type].lookup(resource):
                yield account_region, lookup
        # A resource that left this state may still run, with its IPs.
        # An account that the state has left may be closed to us, so it is not asked.
        account_regions = set(self.account_regions.values())
        accounts = {account_region.account for account_region in account_regions}
        for owned in past:
            account_region, kind = AccountRegion(owned.account, owned.region), WATCHED.get(owned.type)
            near = owned.region and (not accounts or owned.account in accounts)
            matters = thorough or owned.value in self.copies or not account_regions
            wanted = account_region in account_regions or (near and matters)
            if kind and wanted and kind.found_by == "id" and owned.resource_id not in self.by_id:
                yield account_region, Lookup(kind.listing, owned.resource_id)

    def _own_attributes(self, resource: Resource) -> Container[str]:
        if not resource.managed:
            return ()
        own = always_mirrors(resource)
        if resource.type in WATCHED:
            own |= WATCHED[resource.type].own
        # Private IPs stand in blocks that also name subnets and Elastic IPs.
        return own.union(owned.attribute for owned in self.state_only.get(resource, ()) if not is_ip(owned.value))

    def _has_evident_owner(self, ip: str, copy: Copy) -> bool:
        return any(may_read(copy.dependent, owner.address) for owner in self.recorded_owners.get(ip, ()))


def may_be_owned(value: str) -> bool:
    return not value.startswith(_NOBODYS)


def _record_key(record: Resource) -> RecordKey:
    name = dns_name(record.text("fqdn") or record.text("name"))
    return RecordKey(zone_id(record.text("zone_id")), name, record.text("type"), record.text("set_identifier"))
