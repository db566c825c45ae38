"""What the index says of a value's owners, and what would take the value away."""

from collections.abc import Mapping
from functools import cache

from reconciler.impact.model import LostOn
from reconciler.impact.state import SearchedState
from reconciler.model.addresses import Address
from reconciler.model.identifiers import is_id
from reconciler.model.values import Ownership, is_ip
from reconciler.resources import HOSTS
from reconciler.resources.eip import is_eip_lookup
from reconciler.resources.names import name_in
from reconciler.state.copies import holds_any
from reconciler.state.model import Resource
from reconciler.util.units import natural
from reconciler.values.eips import primary_interface
from reconciler.values.index import Index

_REAL_OWNERS = {"aws_nat_gateway": ("aws_eip",)} | dict.fromkeys(HOSTS, ("aws_eip", "aws_network_interface"))


class Owners:
    def __init__(self, states: Mapping[str, SearchedState], index: Index) -> None:
        self._states, self._index, self.of_value = states, index, cache(self._of_value)

    def at(self, state: SearchedState, resource: Resource) -> list[Ownership]:
        """One for each value that it has, and then each that it had."""
        owners = (each for value in state.values_of(resource) for each in self.of_value(value) if not each.is_old)
        lost = (old for old in state.lost.get(resource.address, ()) if old in self.of_value(old.value))
        return [each for each in (*owners, *lost) if (each.target, each.owner) == (state.name, resource.address)]

    def resource(self, owner: Ownership) -> Resource | None:
        return self._states[owner.target].facts.resources.get(owner.owner)

    def host(self, owner: Ownership) -> str:
        """Tells apart the owners of a private IP. An instance and its primary interface are one."""
        resource = None if owner.is_old else self.resource(owner)
        return (primary_interface(resource) or resource.id) if resource else named(owner)

    def real_owner(self, owner: Ownership) -> Ownership | None:
        """The Elastic IP or the interface that the value really belongs to, and stays with."""
        types = _REAL_OWNERS.get(owner.owned.type, ())
        real = (each for each in self.of_value(owner.value) if each.owned.type in types and not each.is_old)
        return next((each for each in real if owner.network is None or self.host(each) == self.host(owner)), None)

    def lost_on(self, owner: Ownership) -> tuple[LostOn, str]:
        """With the reason, where that is not plain."""
        resource, value, type_ = self.resource(owner), owner.value, owner.owned.type
        if owner.is_old or resource is None:
            return "already", "reconciler check has the repair"
        if real_owner := self.real_owner(owner):
            return "never", f"it belongs to {named(real_owner)}"
        if type_ != "aws_eip" and owner.owned.attribute == "public_ip" and self._is_elastic(value):
            return "never", "it is an Elastic IP"
        if type_ in HOSTS and owner.owned.attribute == "public_ip":
            return "restart", "no watched state has it as an Elastic IP"
        if type_ == "aws_lightsail_instance" and is_ip(value) and not resource.flag("is_static_ip"):
            return "restart", "it is no static IP"
        graph = self._states[owner.target].graph if owner.network is not None else None
        sources = graph.sources(Address.parse(owner.owner), owner.owned.attribute) if graph else []
        if any(holds_any(source.literal.value, [value]) for source in sources if source.literal):
            return "never", "its code asks for this IP"
        # A role's ARN or a database's host name comes back with the name, unless the provider made that up.
        name = None if is_ip(value) or is_id(value) else name_in(value, type_, resource.attributes)
        if name is None or resource.text(f"{name.attribute}_prefix"):
            return "replacement", ""
        # IAM stores a principal by its unique id, which is new each time.
        principal = type_ in ("aws_iam_role", "aws_iam_user")
        return "rename", "a policy that names it as a principal has to be applied again" * principal

    def _is_elastic(self, ip: str) -> bool:
        """It may be an Elastic IP that no watched state manages."""
        dependents = (copy.dependent for state in self._states.values() for copy in state.copies(ip))
        return bool(self._index.links.of_eip("", ip)) or any(map(is_eip_lookup, dependents))

    def _of_value(self, value: str) -> list[Ownership]:
        """Those that have it, with the attribute, and those that had it."""
        now = []
        for each in self._index.owners_of(value):
            resource = self.resource(each) if each.target in self._states else None
            if resource and (attribute := self._states[each.target].values_of(resource).get(value)):
                now.append(each._replace(owned=each.owned._replace(attribute=attribute, type=resource.type)))
        now = sorted(set(now), key=lambda each: (each.target, natural(each.owner)))
        # One that has passed to another resource is that one's, once the first no longer records it.
        networks, lost = {each.network for each in now}, self._index.old_values[value]
        return [*now, *(old for old in lost if old.status == "recorded" or old.network not in networks)]


def named(owner: Ownership) -> str:
    return f"{owner.owner} in {owner.target}"
