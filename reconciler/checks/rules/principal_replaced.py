"""A role or user was replaced under the same name, and a resource policy in any state names the deleted one."""

from collections.abc import Iterator, Sequence

from reconciler.advice.left_behind import for_policy
from reconciler.checks.rule import FindingRule
from reconciler.model.findings import PRINCIPAL_REPLACED, Finding, digest
from reconciler.model.summaries import Replacement
from reconciler.resources.policies import Policy
from reconciler.values.facts import Facts
from reconciler.values.followers import is_triggered_by


def _find(facts: Facts, _: Sequence[Finding]) -> Iterator[Finding]:
    if not facts.relations.policies:
        return
    # With the owner's state out of sight, only a write to this one can end a finding.
    for each in facts.earlier:
        unseen = each.source_target and each.source_target not in facts.index.summaries
        if each.rule == RULE.name and unseen and each.lineage_serial == facts.summary.lineage_serial:
            yield each
    for target, replaced in ((name, r) for name, group in facts.index.replaced_principals.items() for r in group):
        for policy, principals in facts.once(_digested):
            shown = replaced.old in principals  # as AWS gives the policy once the principal has gone
            if shown or (replaced.arn in principals and _is_older(policy, target, replaced, facts)):
                yield _finding(policy, target, replaced, facts, sure=shown or replaced.at is None)


def _digested(facts: Facts) -> list[tuple[Policy, set[str]]]:
    """Less those that the code does not write, which only reflect a policy."""

    def is_written(policy: Policy) -> bool:
        block = facts.graph and facts.graph.block(policy.resource.addr)
        return not block or policy.attribute in block.arguments

    return [(each, set(map(digest, each.principals))) for each in facts.relations.policies if is_written(each)]


def _is_older(policy: Policy, target: str, replaced: Replacement, facts: Facts) -> bool:
    """A policy that is written again looks just as it did, so any later write to its state counts as that."""
    if not (written := facts.summary.generations):
        return False
    if target == facts.target:
        left = replaced.key in written.just_replaced and policy.resource.address in written.unchanged
        owner = facts.resources.get(replaced.owner)
        return left and not (owner and is_triggered_by(policy.resource, owner, facts.graph))
    if facts.index.summaries[target].is_copy_of(facts.summary):
        return False
    return replaced.at is None or (written.written_at is not None and written.written_at <= replaced.at)


def _finding(policy: Policy, target: str, replaced: Replacement, facts: Facts, *, sure: bool) -> Finding:
    address, across = policy.resource.address, target != facts.target
    owner, names = replaced.owner + f" in {target}" * across, "names" if sure else "may still name"
    summary = f"{owner} was replaced under the same name, and {address} {names} the deleted principal."
    fields = facts.source(replaced.owner, facts.if_other(target))
    fields |= {"lineage_serial": facts.summary.lineage_serial}
    advice = for_policy(facts.options.workdir)
    return RULE.finding(address, policy.attribute, summary, advice, facts.options, sure=sure, harm="limited", **fields)


RULE = FindingRule(PRINCIPAL_REPLACED, _find)
