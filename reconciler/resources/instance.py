"""`aws_instance`."""

from dataclasses import replace
from datetime import datetime
from typing import TypedDict

from reconciler.aws.ec2 import Listing, Lookup, RegionReader, needed
from reconciler.model.live import Attributes
from reconciler.model.summaries import Link
from reconciler.resources.base import Tag, WatchedType, tags
from reconciler.resources.network_interface import PrivateIp
from reconciler.state.model import Resource
from reconciler.state.values import members

PUBLIC = ("public_ip", "public_dns")  # what an Elastic IP or a restart changes
INTERFACE_BLOCKS = ("network_interface", "primary_network_interface")


class _Attachment(TypedDict, total=False):
    DeviceIndex: int
    NetworkCardIndex: int


class _Association(TypedDict, total=False):
    PublicIp: str  # not read: only whether there is an association matters


class _Interface(TypedDict, total=False):
    """Only the fields that an instance's attributes need, as each one is parsed for every instance."""

    Association: _Association
    Attachment: _Attachment
    Ipv6Addresses: list[dict[str, str]]
    PrivateIpAddresses: list[PrivateIp]


class Instance(TypedDict, total=False):
    InstanceId: str
    InstanceType: str
    LaunchTime: datetime
    NetworkInterfaces: list[_Interface]
    PrivateDnsName: str
    PrivateIpAddress: str
    PublicDnsName: str
    PublicIpAddress: str
    SecurityGroups: list[dict[str, str]]
    SourceDestCheck: bool
    State: dict[str, str]
    Tags: list[Tag]
    VpcId: str


def _attributes(item: Instance) -> Attributes | None:
    if (state := needed(item["State"], "Name")) == "terminated":
        return None
    attributes: Attributes = {
        "instance_state": state,
        "instance_type": needed(item, "InstanceType"),
        "public_ip": item.get("PublicIpAddress", ""),
        "public_dns": item.get("PublicDnsName", ""),
        "private_ip": item.get("PrivateIpAddress", ""),
        "private_dns": item.get("PrivateDnsName", ""),
        "vpc_security_group_ids": [group["GroupId"] for group in item.get("SecurityGroups", ())],
        "vpc_id": item.get("VpcId", ""),
        "launched_at": item.get("LaunchTime"),  # each start sets it anew
        "tags_all": tags(item.get("Tags")),
    }
    if "SourceDestCheck" in item:
        attributes["source_dest_check"] = item["SourceDestCheck"]
    for interface in item.get("NetworkInterfaces", ()):
        attachment = interface.get("Attachment", {})
        if attachment.get("DeviceIndex") == 0 and not attachment.get("NetworkCardIndex"):
            attributes["associate_public_ip_address"] = "Association" in interface
            attributes["secondary_private_ips"] = [
                ip["PrivateIpAddress"] for ip in interface.get("PrivateIpAddresses", ()) if not ip.get("Primary")
            ]
            attributes["ipv6_addresses"] = [ip["Ipv6Address"] for ip in interface.get("Ipv6Addresses", ())]
    return attributes


def _links(instance: Resource) -> list[Link]:
    named = [block.get("network_interface_id") for block in instance.blocks("network_interface")]
    return [(interface, instance.id) for interface in members([*named, instance.text("primary_network_interface_id")])]


def _read_hosts(reader: RegionReader, lookups: list[Lookup]) -> None:
    """The tags of an instance that no state has tell whether it is autoscaled, and so takes an interface or an EIP."""
    view = reader.view
    hosts = {block["instance"] for id_ in view.asked for block in view.objects.get(id_, {}).get("attachment", ())}
    hosts.update(lookup.id for lookup in lookups)
    reader.read(INSTANCES, hosts - view.asked - view.objects.keys() - {""})


INSTANCES = Listing(
    "DescribeInstances",
    ("Reservations", "Instances"),
    "InstanceId",
    "instance-id",
    _attributes,
    order=1,
    fields=Instance,
)
HOSTS_OF_INTERFACES = Lookup(replace(INSTANCES, read=_read_hosts, order=4), "")  # part of every read
INSTANCE = WatchedType(
    "aws_instance",
    noun="instance",
    listing=INSTANCES,
    public_ips=("public_ip",),
    private_ips=("private_ip", "secondary_private_ips"),
    ipv6=("ipv6_addresses",),
    host_names=(("public_dns", "public_ip"), ("private_dns", "private_ip")),
    ip_aws_names=("public_dns",),
    settings=("instance_type", "vpc_security_group_ids", "source_dest_check"),
    mirrors=("secondary_network_interface",),
    links=_links,
)
