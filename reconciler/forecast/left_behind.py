"""What a plan leaves behind though no value changes: a version's follower, a parent's child, a principal's policy."""

from collections.abc import Iterator
from typing import Any

from reconciler.advice.actions import Advice
from reconciler.advice.left_behind import for_child, for_policy, for_version
from reconciler.checks.rules import rules
from reconciler.code.graph import Graph
from reconciler.model.findings import CHILD_LOST, PRINCIPAL_REPLACED, VERSION_BEHIND, Finding, digest
from reconciler.model.summaries import Replacement
from reconciler.plan.model import Plan
from reconciler.resources.children import PARENTS, children_in
from reconciler.resources.names import in_same_scope
from reconciler.resources.policies import PRINCIPAL_TYPES, policies_in
from reconciler.resources.versions import VERSIONED, version_uses
from reconciler.state.model import Resource
from reconciler.values.followers import following
from reconciler.values.generations import versions_of
from reconciler.values.options import CheckOptions

REPLACED = "will be replaced under the same name"


def left_behind(plan: Plan, graph: Graph, options: CheckOptions) -> Iterator[Finding]:
    changes = {change.address: change for change in plan.changes if not change.deposed}
    resources, workdir = plan.refreshed.resources, options.workdir

    def found(rule: str, about: tuple[Resource, str, str, str], outcome: str, advice: Advice, *, sure: bool) -> Finding:
        dependent, attribute, owner, happens = about
        summary = f"{owner} {happens}, and {dependent.address} {'will' if sure else 'may'} {outcome}."
        advice = advice._replace(step=f"After this apply, {advice.step[0].lower()}{advice.step[1:]}")
        more: dict[str, Any] = {"sure": sure, "harm": "limited", "source": owner, "planned_change": happens}
        return rules()[rule].finding(dependent.address, attribute, summary, advice, options, **more)

    for use in version_uses(resources):
        # What the plan takes in and leaves as it is does not follow.
        change = changes.get(use.owner.address)
        if use.dependent.address in changes or not (change and change.after) or VERSIONED[use.owner.type].keeps_working:
            continue
        follows, now = following(use, graph), versions_of(use.owner)
        if any(change.alters(name) and (follows.sure or now.get(name) == use.version) for name in follows.attributes):
            about = use.dependent, use.attribute, use.owner.address, "will get a new version"
            outcome = f"stay on version {use.version}"
            yield found(VERSION_BEHIND, about, outcome, for_version(use, workdir), sure=follows.sure)
    if not (replaced := _replaced(plan)):
        return
    for child in children_in(resources):
        change = changes.get(child.resource.address)
        if child.parent.address in replaced and (not change or change.actions in (("no-op",), ("update",))):
            about = child.resource, child.argument, child.parent.address, REPLACED
            yield found(CHILD_LOST, about, "be deleted with it", for_child(child, workdir), sure=True)
    owners = {each.arn: each.owner for each in replaced_principals(plan)}
    for resource, attribute, principals in policies_in(resources):
        change = changes.get(resource.address)
        acts = bool(change and change.acts)
        # Terraform drops an update whose unknown value turns out to be the old one.
        if change and acts and (change.actions != ("update",) or change.alters(attribute, if_unknown=False)):
            continue
        for owner in sorted(owners[arn] for arn in map(digest, principals) if arn in owners):
            about = resource, attribute, owner, REPLACED
            yield found(PRINCIPAL_REPLACED, about, "name the deleted principal", for_policy(workdir), sure=not acts)


def replaced_principals(plan: Plan) -> tuple[Replacement, ...]:
    return tuple(Replacement(owner, "", digest(arn)) for owner, arn in _replaced(plan).items() if arn)


def _replaced(plan: Plan) -> dict[str, str]:
    """The parents that go and come back, at whichever address. A principal has its ARN, if that comes back too."""
    parents = [change for change in plan.changes if change.managed and change.type in PARENTS]
    created = {
        (c.type, str(c.after.get(PARENTS[c.type].name))): c.after for c in parents if "create" in c.actions and c.after
    }
    found = {}
    for change in parents:
        before = change.before or {}
        name = before.get(PARENTS[change.type].name)
        if "delete" in change.actions and name and (after := created.get((change.type, str(name)))):
            same_arn = change.type in PRINCIPAL_TYPES and in_same_scope(before, after)
            found[change.address] = str(before.get("arn") or "") if same_arn else ""
    return found
