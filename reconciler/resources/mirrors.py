"""Computed attributes that only reflect other resources. They lag until a refresh, and no apply depends on them."""

import re
from collections.abc import Iterator

from reconciler.model.findings import digest
from reconciler.model.identifiers import kind_of, stored_form
from reconciler.model.summaries import Fact
from reconciler.state.copies import values_held
from reconciler.state.model import Resource

# These blocks of an instance reflect what is attached to it, except where the code sets one of these arguments.
DEVICES = {
    "root_block_device": ("kms_key_id",),
    "ebs_block_device": ("kms_key_id", "snapshot_id"),
    "primary_network_interface": ("network_interface_id",),
}
_ALWAYS = {
    "aws_nat_gateway": frozenset(["association_id"]),
    "aws_lb_target_group": frozenset(["load_balancer_arns"]),
    "aws_alb_target_group": frozenset(["load_balancer_arns"]),
    "aws_vpc": frozenset(("main_route_table_id", "default_route_table_id", "dhcp_options_id")),
}
# A resource of this type names its parent in the first attribute, and the parent reflects it in the second.
_CHILDREN = {
    "aws_autoscaling_attachment": ("autoscaling_group_name", "target_group_arns traffic_source"),
    "aws_autoscaling_traffic_source_attachment": ("autoscaling_group_name", "target_group_arns traffic_source"),
    "aws_ec2_managed_prefix_list_entry": ("prefix_list_id", "entry"),
    "aws_elb_attachment": ("elb", "instances"),
    "aws_iam_role_policy": ("role", "inline_policy"),
    "aws_iam_role_policy_attachment": ("role", "managed_policy_arns"),
    "aws_internet_gateway_attachment": ("internet_gateway_id", "vpc_id"),
    "aws_kms_key_policy": ("key_id", "policy"),
    "aws_network_acl_association": ("network_acl_id", "subnet_ids"),
    "aws_network_acl_rule": ("network_acl_id", "ingress egress"),
    "aws_network_interface_sg_attachment": ("network_interface_id", "security_groups vpc_security_group_ids"),
    "aws_route": ("route_table_id", "route"),
    "aws_route53_zone_association": ("zone_id", "vpc"),
    "aws_s3_bucket_policy": ("bucket", "policy"),
    "aws_s3_bucket_replication_configuration": ("bucket", "replication_configuration"),
    "aws_s3_bucket_server_side_encryption_configuration": ("bucket", "server_side_encryption_configuration"),
    "aws_secretsmanager_secret_policy": ("secret_arn", "policy"),
    "aws_security_group_rule": ("security_group_id", "ingress egress"),
    "aws_sns_topic_policy": ("arn", "policy"),
    "aws_sqs_queue_policy": ("queue_url", "policy"),
    "aws_sqs_queue_redrive_allow_policy": ("queue_url", "redrive_allow_policy"),
    "aws_sqs_queue_redrive_policy": ("queue_url", "redrive_policy"),
    "aws_vpc_endpoint_policy": ("vpc_endpoint_id", "policy"),
    "aws_vpc_endpoint_route_table_association": ("vpc_endpoint_id", "route_table_ids"),
    "aws_vpc_endpoint_security_group_association": ("vpc_endpoint_id", "security_group_ids"),
    "aws_vpc_endpoint_subnet_association": ("vpc_endpoint_id", "subnet_ids"),
    "aws_vpc_security_group_egress_rule": ("security_group_id", "egress"),
    "aws_vpc_security_group_ingress_rule": ("security_group_id", "ingress"),
    "aws_vpn_gateway_attachment": ("vpn_gateway_id", "vpc_id"),
    "aws_vpn_gateway_route_propagation": ("route_table_id", "propagating_vgws"),
}
# Only these reflect a child. A policy has its parent's id too, and so may an unrelated resource of the same name.
_PARENTS = re.compile(
    r"""aws_((default_)?(network_acl | route_table | security_group) | autoscaling_group | ec2_managed_prefix_list | elb
    | iam_role | instance | internet_gateway | kms_(replica_)?(external_)?key | network_interface | route53_zone
    | s3_bucket | secretsmanager_secret | sns_topic | spot_instance_request | sqs_queue | vpc_endpoint
    | vpn_gateway)""",
    re.VERBOSE,
)
# Two spellings of one setting. The code sets either, and the provider computes the other.
_TWINS = {
    "aws_alb": ("subnets", "subnet_mapping"),
    "aws_autoscaling_group": ("target_group_arns", "traffic_source"),
    "aws_db_instance": ("master_user_secret_kms_key_id", "master_user_secret"),
    "aws_lb": ("subnets", "subnet_mapping"),
    "aws_rds_cluster": ("master_user_secret_kms_key_id", "master_user_secret"),
    "aws_vpc_endpoint": ("subnet_ids", "subnet_configuration"),
}


def reflects_children(resource: Resource) -> bool:
    return _PARENTS.fullmatch(resource.type) is not None


def has_right_twin(resource: Resource, attribute: str, old: str) -> bool:
    """Its twin has dropped the old value and has others of that kind, so the last apply has set it right."""
    pair = _TWINS.get(resource.type, ())
    if attribute not in pair:
        return False
    held = values_held([resource.attributes.get(name) for name in pair if name != attribute])
    return old not in held and kind_of(old) in map(kind_of, held)


def always_mirrors(resource: Resource) -> frozenset[str]:
    if resource.type == "aws_route" and resource.text("network_interface_id"):
        return frozenset(["instance_id"])  # whichever instance had the interface
    if resource.type in ("aws_instance", "aws_spot_instance_request"):
        return frozenset(name for name in DEVICES if not device_arguments(resource, name))
    return _ALWAYS.get(resource.type, frozenset())


def device_arguments(instance: Resource, name: str) -> list[str]:
    return [value for block in instance.blocks(name) for key in DEVICES[name] if (value := block.get(key))]


def mirror_fact(parent_id: str, attribute: str, value: str = "") -> Fact:
    """That some child of the parent holds the value or, with none, that it has a child. A parent's id may be a name."""
    return digest(parent_id, attribute), stored_form(value)


def mirror_facts(child: Resource) -> Iterator[Fact]:
    if child.type not in _CHILDREN or not child.managed:
        return
    parent, reflected = _CHILDREN[child.type]
    direction = child.text("type") or {True: "egress", False: "ingress", None: ""}[child.flag("egress")]
    values = {"", *values_held(list(child.attributes.values()))}
    for attribute in [direction] if direction in reflected.split() else reflected.split():
        yield from (mirror_fact(child.text(parent), attribute, value) for value in values)
