"""The links of every watched state: the attachments and settings that it declares."""

from collections.abc import Mapping

from reconciler.model.findings import OwnedValue
from reconciler.model.summaries import EipLink, Links
from reconciler.model.values import is_ip
from reconciler.resources import LINKS, WATCHED
from reconciler.resources.mirrors import mirror_facts
from reconciler.state.model import Resource, State
from reconciler.state.values import members
from reconciler.util.multimap import MultiMap
from reconciler.values.ip_targets import KINDS, network_facts


def links_in(state: State, state_only: Mapping[Resource, list[OwnedValue]]) -> Links:
    current = [resource for resource in state.resources if resource.managed and not resource.deposed]
    links = [link for resource in current if resource.type in LINKS for link in LINKS[resource.type](resource)]
    managed = {resource.id: resource.address for resource in current if resource.type in WATCHED and resource.id}
    owned = (owned for values in state_only.values() for owned in values)
    facts = {link for link in links if not isinstance(link, EipLink)}
    facts.update(network_facts(state), *map(mirror_facts, current))
    identifiers = {each.value: each.resource for each in owned if each.value not in managed and not is_ip(each.value)}
    return Links([link for link in links if isinstance(link, EipLink)], facts, managed, identifiers)


class LinkIndex:
    def __init__(self) -> None:
        self._declared: dict[str, Links] = {}
        self.facts: MultiMap[tuple[str, str], None] = MultiMap()
        self.managed: MultiMap[str, tuple[str, str]] = MultiMap()  # by watched id: its target and address
        self.identifiers: MultiMap[str, tuple[str, str]] = MultiMap()  # likewise
        self.networks: MultiMap[str, str] = MultiMap()  # by VPC or target group: the facts of it
        self.eip_links: MultiMap[str, EipLink] = MultiMap()  # by each id and IP that a link names

    def put(self, target: str, links: Links) -> None:
        """Replaces the target's earlier links."""
        if self._declared.get(target) == links:
            return
        self._declared[target] = links
        self.facts.put(target, ((fact, None) for fact in links.facts))
        self.networks.put(target, (fact for fact in links.facts if fact[1].startswith(KINDS)))
        self.managed.put(target, ((id_, (target, owner)) for id_, owner in links.managed.items()))
        self.identifiers.put(target, ((value, (target, owner)) for value, owner in links.identifiers.items()))
        keys = ((e, members([e.allocation, e.public_ip, e.instance, e.interface])) for e in links.eips)
        self.eip_links.put(target, ((key, link) for link, named in keys for key in named))

    def drop(self, target: str) -> None:
        self._declared.pop(target, None)
        for index in (self.facts, self.networks, self.managed, self.identifiers, self.eip_links):
            index.drop(target)

    def is_owned(self, identifier: str) -> bool:
        return identifier in self.managed or identifier in self.identifiers

    def of_eip(self, allocation: str, public_ip: str) -> list[EipLink]:
        """An `aws_eip` only mirrors an attachment that another resource makes, so that resource's word wins."""
        links = self._find(allocation, public_ip)
        return [link for link in links if link.type != "aws_eip"] or links

    def attached_to(self, *ids: str) -> list[EipLink]:
        return [link for link in self._find(*ids) if link in self.of_eip(link.allocation, link.public_ip)]

    def _find(self, *keys: str) -> list[EipLink]:
        return list(dict.fromkeys(link for key in keys for link in self.eip_links[key]))
