"""The values that a managed resource owns by its state's word alone. This needs no file for each type."""

import re
from collections.abc import Iterator

from reconciler.model.identifiers import is_id, kind_of
from reconciler.model.values import find_ips, is_ip
from reconciler.resources.host_names import may_own_host_name, own_host_names
from reconciler.state.copies import find_values
from reconciler.state.model import Resource
from reconciler.state.values import strings

_OWN_NAMES = ("id", "arn", "qualified_arn")
_OWN_PARTS = {
    "aws_instance": ("primary_network_interface_id",),
    "aws_spot_instance_request": ("spot_instance_id", "primary_network_interface_id"),
    "aws_nat_gateway": ("network_interface_id",),
}
_PUBLIC_IPS = {
    "aws_globalaccelerator_accelerator": ("ip_sets",),
    "aws_lightsail_instance": ("public_ip_address",),
    "aws_lightsail_static_ip": ("ip_address",),
    "aws_vpn_connection": ("tunnel1_address", "tunnel2_address"),
}
# Their id or `arn` is that of what they configure or point at, and nothing in their attributes need show it.
_OWN_NO_ID = re.compile(
    r"""aws_(.*_accepter | cloudwatch_event_target | ebs_default_kms_key | eip_domain_name | lakeformation_resource
    | notifications_channel_association | oam_sink_policy | quicksight_group_membership | rds_cluster_activity_stream
    | secretsmanager_secret_version | securityhub_standards_control | service_discovery_instance
    | shield_application_layer_automatic_response | sns_topic_(data_protection_)?policy | ssm_default_patch_baseline
    | ssm_service_setting | wafv2_web_acl_logging_configuration)""",
    re.VERBOSE,
)
# An attribute that names a resource, with the word for what it names.
_NAMES_ONE = re.compile(r"(?:.*_)?([a-z0-9]+)_(?:id|arn|url|identifier|name)|(bucket)")


def own_values(resource: Resource, subnet_ips: str, *, watched: bool) -> Iterator[tuple[str, str]]:
    """Each value with its attribute, less a watched resource's id and IPs. `subnet_ips` holds its private IPs."""
    attributes, text = resource.attributes, resource.text
    if not (resource.managed and resource.type.startswith("aws")):
        return
    # An interface that was made beforehand outlives its instance.
    if resource.type in _OWN_PARTS and not attributes.get("network_interface"):
        yield from ((text(name), name) for name in _OWN_PARTS[resource.type] if is_id(text(name)))
    if watched:  # its `arn` only repeats its id
        return
    for name in filter(attributes.get, _OWN_NAMES):
        for token in find_values(text(name)):
            if _is_own(token.value, resource, name):
                yield token.value, name
    yield from own_host_names(resource)
    for name in filter(None, (subnet_ips, *_PUBLIC_IPS.get(resource.type, ()))):
        yield from ((token.value, name) for token in find_ips("\n".join(strings(attributes.get(name)))))


def may_own(type_: str, attribute: str, value: str) -> bool:
    """As far as the type tells. The store may remember an owner that was never one."""
    if attribute in _OWN_NAMES and _OWN_NO_ID.fullmatch(type_):
        return False
    return kind_of(value) != "host name" or may_own_host_name(type_, attribute, value)


def _is_own(value: str, resource: Resource, name: str) -> bool:
    if is_ip(value) or not _is_whole(value, resource.text(name)) or not may_own(resource.type, name, value):
        return False
    named_after_it = is_id(value) and resource.text("name").endswith(value)  # as a log group often is after its VPC
    return not (named_after_it or _is_anothers(resource, name))


def _is_whole(value: str, text: str) -> bool:
    """The id of an attachment or a route is often built from the ids of what it joins."""
    bare = text.removeprefix("https://").removesuffix(":*")
    one_arn = bare.startswith("arn:") and "," not in bare and bare.count("arn:") == 1
    return bare == value or (one_arn and is_id(value) and bare.endswith(f"/{value}"))


def _is_anothers(resource: Resource, name: str) -> bool:
    """A queue's policy or an instance's power state takes the id of what it belongs to, and names that too."""
    text, noun = resource.text(name), resource.type.rpartition("_")[2]
    if noun == "policy" and "policy" not in text.lower():
        return True
    # Only a database calls its own id `resource_id`.
    own = (noun, "qualified", "resource" if text.startswith(("db-", "cluster-")) else noun)
    named = (_NAMES_ONE.fullmatch(other) for other, value in resource.attributes.items() if value == text)
    return any((match[1] or match[2]) not in own for match in named if match)
