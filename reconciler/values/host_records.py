"""Which DNS records are built from the state's hosts, and whether they point at them."""

import re
from collections.abc import Iterator
from functools import cached_property

from reconciler.model.addresses import block_of
from reconciler.resources import HOSTS
from reconciler.resources.traffic import DNS_TYPES
from reconciler.state.copies import Copy
from reconciler.state.model import Dependent, Output, Resource
from reconciler.util.globs import matches_any
from reconciler.util.multimap import grouped, grouped_sets
from reconciler.values.comparison import Comparison

_RECORD_VALUES = ("records", "value", "content", "rrdatas", "addresses", "data", "target", "answer", "answers", "rdata")
_INTERNAL = re.compile(r"10\.|192\.168\.|172\.(1[6-9]|2\d|3[01])\.")


class HostRecords:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        hosts = (each for each in comparison.resources.items() if each[0].type in HOSTS and not each[0].deposed)
        self.hosts = grouped((host.block, compared) for host, compared in hosts)
        self._served: dict[tuple[str, str], bool] = {}

    def is_stray(self, copy: Copy) -> bool:
        record = copy.dependent
        if isinstance(record, Output) or copy.attribute not in _RECORD_VALUES:
            return False
        owners = self.comparison.owners.get(copy.token.value, ())
        if any(owner.block in record.dependencies for owner in owners) or not _is_address_record(record):
            return False
        if not self.hosts_behind(record):
            return False
        in_record = self._addresses_by_block[record.address]
        return all(in_record.isdisjoint(self._addresses_by_block.get(block, ())) for block in record.dependencies)

    def serves_every_host(self, record: Dependent, ip: str) -> bool:
        """Records of one `for_each` share their dependencies. If each host has its own, the rest are constants."""
        key = block, scope = block_of(record.address), _scope(ip)
        if key not in self._served:
            served = self._addresses_by_block[block]
            hosts = (host for block in self.hosts_behind(record) for host in self.hosts[block])
            owned = (self.comparison.ips_now[host.resource] for host in hosts)
            alike = ([own for own in ips if _scope(own) == scope] or ips for ips in owned)
            self._served[key] = not any(map(served.isdisjoint, alike))
        return self._served[key]

    @cached_property
    def _addresses_by_block(self) -> dict[str, set[str]]:
        """Built on first use, as few states have a record to suspect. A record is also keyed by its own address."""
        indexed = self.comparison.indexed
        owned = (each for owners in (self.comparison.owners, indexed.recorded_owners) for each in owners.items())
        pairs = [*((resource.block, ip) for ip, resources in owned for resource in resources), *self._elastic_ips()]
        held = ((each, ip) for ip, copies in indexed.copies.items() for each, _, _ in copies)
        pairs += ((key, ip) for each, ip in held if isinstance(each, Resource) for key in (each.block, each.address))
        return grouped_sets(pairs)

    def _elastic_ips(self) -> Iterator[tuple[str, str]]:
        """By the block that attaches each and by its instance, which records none on a second interface."""
        indexed, views = self.comparison.indexed, (self.comparison.views or {}).values()
        # Only those that this state mentions: the account's would be walked once for every state.
        attached = [(view.eips[ip].instance, ip) for view in views for ip in indexed.copies if ip in view.eips]
        for link in indexed.links.eips:
            yield block_of(link.resource), link.public_ip
            attached.append((link.instance, link.public_ip))
        yield from ((indexed.by_id[host].block, ip) for host, ip in attached if host in indexed.by_id)

    def hosts_behind(self, dependent: Dependent) -> list[str]:
        return sorted(dependent.dependencies & self.hosts.keys())


def _scope(ip: str) -> str:
    return "ipv6" if ":" in ip else "private" if _INTERNAL.match(ip) else "public"


def _is_address_record(resource: Resource) -> bool:
    if not resource.managed or not matches_any(resource.type, DNS_TYPES):
        return False
    kind = resource.text("type") or resource.text("record_type") or resource.text("recordtype")
    return kind.upper() in ("A", "AAAA") or "_a_record" in resource.type or "_aaaa_record" in resource.type
