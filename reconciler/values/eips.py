"""Where each Elastic IP is, and whether anything explains that."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass

from reconciler.model.live import Attributes, Eip, RegionView
from reconciler.model.summaries import EipLink
from reconciler.model.values import Token, is_ip_aws_name
from reconciler.resources import HOSTS
from reconciler.state.model import Resource
from reconciler.values.indexed_state import IndexedState
from reconciler.values.links import LinkIndex

_GROUP_TAG = "aws:autoscaling:groupName"
_IPV6_GROUPS = 5  # in an `ip.aws` name


def primary_interface(host: Resource) -> str:
    return host.text("primary_network_interface_id") or host.text("network_interface_id")


def is_autoscaled(taken: Resource | None, hosts: Iterable[str], indexed: IndexedState, view: RegionView | None) -> bool:
    """Whether an interface or an EIP is on a group's instance, or something that launches instances reads it."""
    if view and any(_GROUP_TAG in (view.objects.get(host, {}).get("tags_all") or ()) for host in hosts):
        return True
    return taken is not None and taken.block in indexed.read_by_launchers


@dataclass(frozen=True, slots=True)
class Eips:
    """As EC2 sees them or, with no view, as the states declare them."""

    indexed: IndexedState
    links: LinkIndex
    view: RegionView | None
    dropped: Container[str]

    def at(self, ip: str) -> Eip | None:
        if self.view:
            return self.view.eips.get(ip)
        if not ip:
            return None
        if links := self.links.of_eip("", ip):
            return Eip(**_as_declared(links[0]))
        return Eip() if self.indexed.eip_with(ip) else None

    def is_known(self, ip: str) -> bool:
        """Whether the address is or was an Elastic IP, though it may have been released."""
        return bool(ip and (self.at(ip) or self.indexed.eip_with(ip) or self.links.of_eip("", ip)))

    def is_explained(self, eip: Eip) -> bool:
        """Whether a state, an AWS service or an autoscaling group accounts for the place that EC2 shows the EIP in."""
        links = self.links.of_eip(eip.id, eip.public_ip)
        if self._is_from_pool(eip, links):
            return True
        if not eip.attached_to:
            return all(map(self._has_ended, links))
        for link in links:
            if link.interface == eip.network_interface or (link.instance and link.instance == eip.instance):
                return True
        unplaced = any(not link.instance and not link.interface for link in links)  # a load balancer's
        return eip.service_managed or (unplaced and not eip.instance)

    def is_unexplained(self, ip: str) -> bool:
        if self.view is None:
            return False
        eip = self.at(ip)
        return not self.is_explained(eip) if eip else self.is_known(ip)

    def implied(self, resource: Resource) -> Attributes:
        """The attributes that the states' own links contradict. This needs no AWS access."""
        if resource.type == "aws_eip":
            links = self.links.of_eip(resource.id, resource.text("public_ip"))
            return {name: value for name, value in _as_declared(links[0]).items() if value} if links else {}
        return self._implied_for_host(resource) if resource.type in HOSTS else {}

    def _is_from_pool(self, eip: Eip, links: list[EipLink]) -> bool:
        """It passes between a group's instances, each of which takes it as it boots, and no state puts it elsewhere."""
        if any(link.type != "aws_eip" or not link.instance for link in links) or (eip.attached_to and not eip.instance):
            return False
        places = [eip.instance, *(id_ for link in links for id_ in (link.instance, link.interface))]
        if any(id_ in self.links.managed for id_ in places):
            return False
        return is_autoscaled(self.indexed.by_id.get(eip.id), [eip.instance], self.indexed, self.view)

    def _has_ended(self, link: EipLink) -> bool:
        """An `aws_eip` goes on recording an association or a NAT gateway that the same apply destroyed."""
        gone = link.association in self.dropped or (not link.instance and link.public_ip in self.dropped)
        return link.type == "aws_eip" and gone

    def _implied_for_host(self, host: Resource) -> Attributes:
        recorded = host.text("public_ip")
        attached = list(self._on_primary_address(host))
        if not attached:
            elsewhere = recorded and (eip := self.at(recorded)) and eip.attached_to
            moved = elsewhere and elsewhere not in (host.id, host.text("spot_instance_id"), primary_interface(host))
            return {"public_ip": None, "public_dns": None} if moved else {}
        if recorded in attached:
            return {}
        implied: Attributes = {"public_ip": attached[0], "associate_public_ip_address": True}
        if is_ip_aws_name(name := host.text("public_dns")):
            if recorded and name.partition(".")[0].count("-") >= _IPV6_GROUPS:  # it has an IPv4 part too
                implied["public_dns"] = None
        elif name:
            implied["public_dns"] = Token(recorded, name).respell(attached[0])
        return implied

    def _on_primary_address(self, host: Resource) -> Iterator[str]:
        """An EIP on a second interface or a secondary address does not become the instance's `public_ip`."""
        interface, private_ip = primary_interface(host), host.text("private_ip")
        for link in self.links.attached_to(host.text("spot_instance_id") or host.id, interface):
            same_interface = not (link.interface and interface) or link.interface == interface
            same_address = not (link.private_ip and private_ip) or link.private_ip == private_ip
            owner = self.indexed.by_id.get(link.allocation)
            if same_interface and same_address and (ip := link.public_ip or (owner and owner.text("public_ip"))):
                yield ip


def _as_declared(link: EipLink) -> Attributes:
    ends = {"instance": link.instance, "network_interface": link.interface}
    return ends | {"association_id": link.association, "private_ip": link.private_ip}
