"""`aws_network_interface`, and the `aws_network_interface_attachment` that EC2 shows as a part of it."""

from collections.abc import Iterator
from dataclasses import replace
from ipaddress import ip_address, ip_network
from typing import Any, TypedDict

from reconciler.aws.ec2 import Listing, Lookup, RegionReader, needed
from reconciler.model.live import Attributes
from reconciler.model.values import canonical
from reconciler.resources.base import Tag, WatchedType, tags

_CUSTOMER_INTERFACES = ("interface", "efa", "efa-only", "trunk", "branch")


class Attachment(TypedDict, total=False):
    AttachmentId: str
    InstanceId: str
    Status: str


class PrivateIp(TypedDict, total=False):
    PrivateIpAddress: str
    Primary: bool


class Interface(TypedDict, total=False):
    Association: dict[str, str]
    Attachment: Attachment
    Groups: list[dict[str, str]]
    InterfaceType: str
    Ipv6Addresses: list[dict[str, str]]
    PrivateDnsName: str
    PrivateIpAddress: str
    PrivateIpAddresses: list[PrivateIp]
    RequesterManaged: bool
    SourceDestCheck: bool
    TagSet: list[Tag]
    VpcId: str


def _attributes(item: Interface) -> Attributes:
    attachment, ipv6 = item.get("Attachment"), [ip["Ipv6Address"] for ip in item.get("Ipv6Addresses", ())]
    efa_only = item.get("InterfaceType") == "efa-only"  # it has no IP at all
    return {
        "private_ip": item.get("PrivateIpAddress", "") if ipv6 or efa_only else needed(item, "PrivateIpAddress"),
        "public_ip": item.get("Association", {}).get("PublicIp", ""),  # only the data source records it
        "private_dns_name": item.get("PrivateDnsName", ""),
        "private_ips": [ip["PrivateIpAddress"] for ip in item.get("PrivateIpAddresses", ())],
        "ipv6_addresses": ipv6,
        "security_groups": [group["GroupId"] for group in item.get("Groups", ())],
        "source_dest_check": item.get("SourceDestCheck"),
        "attachment": [{"instance": attachment.get("InstanceId", "")}] if attachment else [],
        "vpc_id": item.get("VpcId", ""),
        "service_managed": bool(item.get("RequesterManaged"))
        or item.get("InterfaceType", "interface") not in _CUSTOMER_INTERFACES,
        "tags_all": tags(item.get("TagSet")),
    }


def _attachment(item: Interface) -> dict[str, Attributes]:
    attachment = item.get("Attachment", {})
    if attachment.get("Status") == "detached" or not (attachment.get("AttachmentId") or attachment.get("InstanceId")):
        return {}
    return {needed(attachment, "AttachmentId"): {"instance_id": attachment.get("InstanceId", "")}}


def ip_lookup(vpc: str, ip: str) -> Lookup:
    """Whether any interface in the VPC has the IP."""
    return Lookup(IPS_IN_USE, f"{vpc} {ip}")


def _read_ips(reader: RegionReader, lookups: list[Lookup]) -> None:
    """No filter finds an IP in a delegated prefix, as a pod's is. So a VPC is listed before an IP is called free."""
    missing = {lookup.id for lookup in lookups}

    def take(name: str, values: set[str]) -> None:
        for item in (item for page in reader.filtered(IPS_IN_USE, name, values) for item in page):
            found = missing.intersection(_ips_of(item, missing))
            reader.view.objects.update({id_: {} for id_ in found})
            missing.difference_update(found)

    take("addresses.private-ip-address", {id_.partition(" ")[2] for id_ in missing if ":" not in id_})
    take("vpc-id", {id_.partition(" ")[0] for id_ in missing})


def _ips_of(item: Any, wanted: set[str]) -> Iterator[str]:
    """As lookup ids. Of a prefix, only those that are wanted."""
    vpc = needed(item, "VpcId")
    ips = [item.get("PrivateIpAddress"), *(ip["PrivateIpAddress"] for ip in item.get("PrivateIpAddresses", ()))]
    ips += [canonical(ip["Ipv6Address"]) for ip in item.get("Ipv6Addresses", ())]
    ips += [ip for each in item.get("Ipv4Prefixes", ()) for ip in ip_network(each["Ipv4Prefix"])]  # always a /28
    for prefix in (ip_network(each["Ipv6Prefix"]) for each in item.get("Ipv6Prefixes", ())):
        ips += [ip for id_ in wanted if ":" in (ip := id_.partition(" ")[2]) and ip_address(ip) in prefix]
    return (f"{vpc} {ip}" for ip in ips)


INTERFACES = Listing(
    "DescribeNetworkInterfaces",
    ("NetworkInterfaces",),
    "NetworkInterfaceId",
    "network-interface-id",
    _attributes,
    _attachment,
    order=3,
)
IPS_IN_USE: Listing[Interface] = replace(INTERFACES, read=_read_ips)
INTERFACE = WatchedType(
    "aws_network_interface",
    noun="network interface",
    listing=INTERFACES,
    private_ips=("private_ip", "private_ips"),
    ipv6=("ipv6_addresses",),
    host_names=(("private_dns_name", "private_ip"),),
    settings=("security_groups", "source_dest_check"),
    attachment=("attachment",),
    mirrors=("private_ip_list", "ipv6_address_list"),
)
ATTACHMENT = WatchedType(
    "aws_network_interface_attachment",
    noun="interface attachment",
    listing=INTERFACES,
    found_by="network_interface_id",
    parents=("instance_id", "network_interface_id"),
    links=lambda r: [(r.text("network_interface_id"), r.text("instance_id"))],
)
