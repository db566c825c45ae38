"""The values that a state cannot vouch for, and so are worth looking up in its code. Cheap, and parses nothing."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from reconciler.model.addresses import Address
from reconciler.model.identifiers import kind_of
from reconciler.model.values import is_ip
from reconciler.resources import HOSTS, WATCHED
from reconciler.state.copies import Copy
from reconciler.state.model import Dependent, Output
from reconciler.state.values import strings, unwrap
from reconciler.util.multimap import grouped_sets
from reconciler.values.comparison import Comparison

_BLANKS = ("", "/32", "/128")
_WHOLE_VALUES = ("value", "content", "input")  # any other empty string is most likely an argument left out
_GAINED = ("public_ip", "ipv6_addresses")


def has_suspects(comparison: Comparison) -> bool:
    return any(suspect_copies(comparison)) or any(suspect_blanks(comparison))


def suspect_copies(comparison: Comparison) -> Iterator[Copy]:
    yield from _ips(comparison)
    yield from _identifiers(comparison)


def suspect_blanks(comparison: Comparison) -> Iterator[tuple[Dependent, str | None]]:
    """The outputs and arguments that may have been built before a host had its address."""
    hosts = [each for each in comparison.resources.values() if each.resource.type in HOSTS]
    has = [(host.resource, name) for host in hosts for name in _GAINED if host.now(name)]
    blocks = {host.block for host, _ in has}
    # While the state still records the blank, it may be anywhere in a text.
    gained = {host.block for host, name in has if not host.attributes.get(name)}
    ipv6 = any(name == "ipv6_addresses" for _, name in has)
    state = comparison.indexed.state
    for output in state.outputs if blocks else ():
        if gained or is_blank(output.value, lists=ipv6):
            yield output, None
    for resource in state.resources if blocks else ():
        if (
            not blocks.isdisjoint(resource.dependencies)
            and resource.managed
            and not resource.deposed
            and resource.type not in WATCHED
        ):
            anywhere = not gained.isdisjoint(resource.dependencies)
            for name, value in resource.attributes.items():
                plain_list = isinstance(value, list) and value and isinstance(value[0], str)
                if anywhere or ((plain_list or name in _WHOLE_VALUES) and is_blank(unwrap(value), lists=False)):
                    yield resource, name


def is_blank(value: Any, *, lists: bool = True) -> bool:
    """As a whole, or in one of its members."""
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
    return (lists and value in ([], [[]])) or any(text in _BLANKS for text in (*members, *strings(value)))


def _ips(comparison: Comparison) -> Iterator[Copy]:
    indexed = comparison.indexed
    sizes = Counter(resource.block for resource in comparison.resources)
    elastic = {link.public_ip for link in indexed.links.eips}
    elastic.update(r.text("public_ip") for r in comparison.resources if r.type == "aws_eip")
    # A host with no Elastic IP may once have had any of them.
    bare = {r.block for r, ips in comparison.ips_now.items() if r.type in HOSTS and elastic.isdisjoint(ips)}
    for ip, copies in indexed.copies.items():
        if not is_ip(ip) or ip.startswith(("0.", "127.", "169.254.", "255.", "::")):
            continue
        owners = comparison.owners_of(ip)
        for copy in copies:
            dependent = copy.dependent
            if isinstance(dependent, Output):
                suspect = bool(bare) and ip in elastic if owners else bool(sizes)
            elif dependent in owners:
                continue
            elif read := [owner for owner in owners if owner.block in dependent.dependencies]:
                # Dependencies do not say which instance of a block is read, nor whether it is read directly.
                of_several = all(owner.type in HOSTS and sizes[owner.block] > 1 for owner in read)
                suspect = ip in elastic and (of_several or not bare.isdisjoint(dependent.dependencies))
            else:  # an owner that has left the state is still among the dependencies
                types = (Address.parse(block).type for block in dependent.dependencies)
                suspect = bool(sizes and not owners) or any(each in WATCHED for each in types)
            if (suspect or ip in comparison.old_values) and not dependent.is_data:  # every plan reads that again
                yield copy


def _identifiers(comparison: Comparison) -> Iterator[Copy]:
    indexed = comparison.indexed
    unowned = [v for v in indexed.unexplained if not (is_ip(v) or v.startswith("arn:") or comparison.links.is_owned(v))]
    blocks = grouped_sets((kind_of(v), r.block) for v, r in indexed.state_only_owners.items()) if unowned else {}
    for value in sorted(unowned):
        if (alike := blocks.get(kind_of(value))) and value not in indexed.read_as_data:
            for copy in indexed.copies[value]:
                dependent = copy.dependent
                if isinstance(dependent, Output) or (dependent.managed and alike & dependent.dependencies):
                    yield copy
