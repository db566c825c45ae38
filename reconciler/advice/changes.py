"""What happened to an owner's value, in the user's terms: "the NAT gateway's IP", not "an old address"."""

from dataclasses import replace

from reconciler.advice.wording import happened
from reconciler.model.findings import Finding, ValueChange
from reconciler.model.identifiers import kind_of
from reconciler.model.values import Ownership, is_ip
from reconciler.resources import WATCHED
from reconciler.state.copies import values_quoted
from reconciler.values.facts import Facts

# The other types read well enough as they are.
_NOUNS = {
    "aws_lb": "load balancer",
    "aws_alb": "load balancer",
    "aws_elb": "load balancer",
    "aws_lb_listener": "listener",
    "aws_lb_target_group": "target group",
    "aws_db_instance": "database",
    "aws_rds_cluster": "database cluster",
    "aws_elasticache_cluster": "cache",
    "aws_elasticache_replication_group": "cache",
    "aws_cloudfront_distribution": "CloudFront distribution",
    "aws_lambda_function": "Lambda function",
}
_CAPITALS = frozenset("acm api db dns ebs ec2 ecr ecs efs eks iam ip kms msk rds s3 sns sqs ssm vpc vpn".split())  # noqa: SIM905


def kind_in_words(value: str) -> str:
    if is_ip(value):
        return "IPv6 address" if ":" in value else "IP"
    return "ARN" if value.startswith("arn:") else "host name" if kind_of(value) == "host name" else "id"


def quoted_value(finding: Finding) -> str | None:
    """Of its old values, the one that its summary speaks of."""
    recorded = {token.value for token in values_quoted(finding.recorded)}
    return next((old for old, _ in finding.old_to_new if old in recorded), None)


def with_change(finding: Finding, owner: str, facts: Facts) -> Finding:
    """For what is no copy in a state: the owner's own attribute, a live record or a live rule."""
    old = next((o for o in facts.comparison.old_values.get(quoted_value(finding) or "", ()) if o.owner == owner), None)
    return replace(finding, summary=replace(finding.summary, change=change_of(old, facts))) if old else finding


def change_of(old: Ownership, facts: Facts) -> ValueChange:
    type_, kind, it = old.owned.type, kind_in_words(old.value), "it"
    if kind == "IP" and type_ in WATCHED:
        is_private = old.owned.attribute in WATCHED[type_].private_ips
        if not is_private and _is_on_a_nat_gateway(old, facts):
            type_, it = "aws_nat_gateway", "its Elastic IP" if type_ == "aws_eip" else it
        elif type_ == "aws_eip" and not is_private:
            kind = "address"
        else:
            kind = "private IP" if is_private else "public IP"
    because = happened(old, it) if old.cause != "unknown" else ""
    return ValueChange(f"the {_noun(type_)}'s {kind}", old.owner, because, _whereabouts(old, facts))


def _noun(type_: str) -> str:
    if type_ in WATCHED:
        return WATCHED[type_].noun
    words = (word.upper() if word in _CAPITALS else word for word in type_.removeprefix("aws_").split("_"))
    return _NOUNS.get(type_) or " ".join(words) or "resource"


def _is_on_a_nat_gateway(old: Ownership, facts: Facts) -> bool:
    owners = (old, *facts.index.old_values[old.value], *facts.index.ip_owners[old.successor or ""])
    return any(each.owned.type == "aws_nat_gateway" for each in owners)


def _whereabouts(old: Ownership, facts: Facts) -> str:
    """Only the index knows a private IP's network, so this is for an owner that comes from there."""
    if not (old.target and is_ip(old.value)):
        return ""
    if owner := min(facts.new_owners(old), key=lambda each: each.owned.type == "aws_eip", default=None):
        return f"now belongs to {owner.owner} in {owner.target}"
    return "is still our Elastic IP" if old.elastic else "now belongs to no host that we can see"
