"""A parent was replaced under the same name, so AWS deleted its children and Terraform saw no change in them."""

from collections.abc import Iterator, Sequence

from reconciler.advice.left_behind import for_child
from reconciler.checks.rule import FindingRule
from reconciler.model.findings import CHILD_LOST, Finding
from reconciler.resources.children import Child
from reconciler.values.facts import Facts
from reconciler.values.followers import is_replaced_with_parent
from reconciler.values.generations import parent_key


def _find(facts: Facts, _: Sequence[Finding]) -> Iterator[Finding]:
    written = facts.summary.generations
    if not (written and written.just_replaced):
        return
    # The prevention, once written, does not bring back a child that was lost before.
    lost = {f.address for f in facts.earlier if f.rule == CHILD_LOST and f.certainty == "confirmed"}
    for child in facts.relations.children:
        address, parent = child.resource.address, child.parent.address
        if address not in written.unchanged or parent_key(child.parent) not in written.just_replaced:
            continue
        replaced = address not in lost and is_replaced_with_parent(child, facts.graph)
        if replaced or _is_shown_by_parent(child):
            continue
        unless = ", unless the same apply created that again" * (replaced is None)
        summary = f"{parent} was replaced under the same name, and AWS deleted {address} with it{unless}."
        about = address, child.argument, summary, for_child(child, facts.options.workdir)
        yield RULE.finding(*about, facts.options, sure=not unless, harm="limited", source=parent)


def _is_shown_by_parent(child: Child) -> bool:
    """A role records the policies that it had when it was last read."""
    inline = (each.get("name") for each in child.parent.blocks("inline_policy"))
    attached = child.parent.attributes.get("managed_policy_arns") or ()
    name = child.resource.text("policy_arn") or child.resource.text("name")
    return bool(name) and name in (*inline, *attached)


RULE = FindingRule(CHILD_LOST, _find)
