"""An attribute that only reflects a child resource, as a security group's `ingress` does its rules."""

from typing import Literal

from reconciler.checks.rule import ReviewRule, no_copy
from reconciler.model.judgements import RIGHT, Judgement
from reconciler.model.values import Ownership
from reconciler.resources import HOSTS
from reconciler.resources.mirrors import DEVICES, device_arguments, has_right_twin, mirror_fact, reflects_children
from reconciler.state.copies import Copy, holds_any
from reconciler.state.model import Resource, may_read
from reconciler.values.comparison import Comparison
from reconciler.values.facts import Facts


def mirrors(copy: Copy, old: Ownership, comparison: Comparison) -> Literal["yes", "perhaps", "no"]:
    dependent, attribute, token = copy
    if not (isinstance(dependent, Resource) and attribute):
        return "no"
    if has_right_twin(dependent, attribute, token.value):
        return "yes"
    if attribute in DEVICES and dependent.type in HOSTS:
        may_be_set = attribute == "root_block_device" or may_read(dependent, old.owner)
        return "no" if may_be_set and holds_any(device_arguments(dependent, attribute), [token.value]) else "yes"
    if not reflects_children(dependent):
        return "no"
    parent = dependent.text("primary_network_interface_id" if attribute == "vpc_security_group_ids" else "id")
    facts = comparison.links.facts
    if any(mirror_fact(parent, attribute, value) in facts for value in (token.value, old.successor) if value):
        return "yes"
    if may_read(dependent, old.owner):
        return "no"
    if mirror_fact(parent, attribute, token.value) in comparison.earlier_facts:
        return "yes"  # the last apply destroyed the child
    return "perhaps" if mirror_fact(parent, attribute) in facts else "no"


def _review(copy: Copy, so_far: Judgement | None, facts: Facts) -> Judgement | None:
    if not (so_far and so_far.ownership) or (answer := mirrors(copy, so_far.ownership, facts.comparison)) == "no":
        return None
    if answer == "yes":
        return RIGHT
    harm = "traffic" if so_far.ownership.target else so_far.harm
    return None if so_far.route else so_far._replace(certainty="suspected", harm=harm)


def _summary(copy: Copy, *_: object) -> str:
    holder = f"The {copy.attribute} of {copy.dependent.address}"
    return f"{holder} only reflects another resource, and no apply depends on it."


RULE = ReviewRule("mirror", _review, _summary, no_copy)
