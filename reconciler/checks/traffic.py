"""Which IPs the traffic of a state follows."""

from collections.abc import Iterable

from reconciler.checks.severity import carries_traffic
from reconciler.model.values import is_ip
from reconciler.resources.allow_lists import is_allow_listed
from reconciler.resources.mirrors import mirror_fact
from reconciler.state.copies import Copy
from reconciler.state.model import Resource
from reconciler.util.multimap import frozen
from reconciler.values.indexed_state import IndexedState
from reconciler.values.options import CheckOptions


def ips_in_traffic(indexed: IndexedState, options: CheckOptions) -> frozenset[str]:
    """Only those that it does not own, as only other states need to be told."""
    return frozen(ip for ip in indexed.mentions if is_ip(ip) and is_in_traffic(ip, indexed, options))


def is_in_traffic(ip: str, indexed: IndexedState, options: CheckOptions) -> bool:
    return any(_carries_traffic(copy, options) for copy in indexed.copies.get(ip, ()))


def holders_in_traffic(
    values: Iterable[str], indexed: IndexedState, options: CheckOptions
) -> dict[tuple[Resource, str], set[str]]:
    """By resource and attribute, in the order of their addresses: those of the values that it holds."""
    found: dict[tuple[Resource, str], set[str]] = {}
    for copy in (copy for value in values for copy in indexed.copies.get(value, ())):
        resource, attribute = copy.dependent, copy.attribute or ""
        if not (isinstance(resource, Resource) and attribute != "id" and _carries_traffic(copy, options)):
            continue
        if mirror_fact(resource.id, attribute, copy.value) not in indexed.links.facts:
            found.setdefault((resource, attribute), set()).add(copy.value)
    return dict(sorted(found.items(), key=lambda item: (item[0][0].address, item[0][1])))


def _carries_traffic(copy: Copy, options: CheckOptions) -> bool:
    return carries_traffic(copy.dependent.addr, copy.attribute, options, allow_listed=is_allow_listed(copy))
