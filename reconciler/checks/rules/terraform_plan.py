"""A suspicion that one of Terraform's own plans has confirmed or dismissed."""

from reconciler.advice.upstream import upstreams
from reconciler.advice.wording import holds
from reconciler.checks.findings import id_of
from reconciler.checks.rule import ReviewRule, no_copy
from reconciler.model.findings import Summary
from reconciler.model.judgements import RIGHT, Judgement, stale
from reconciler.state.copies import Copy
from reconciler.values.facts import Facts


def _review(copy: Copy, so_far: Judgement | None, facts: Facts) -> Judgement | None:
    if not (so_far and so_far.is_suspicion and facts.verdicts):
        return None
    old, verdict = so_far.old, facts.verdicts.get(id_of(copy, so_far, facts))
    if verdict is None or verdict.stale is None:
        return None
    if not verdict.stale:  # while another state still publishes the old value, the plan has only read that
        return None if upstreams(copy, so_far.route, old.target, old.owner, facts) else RIGHT
    return stale(old._replace(successor=old.successor or verdict.successor), route=so_far.route)


def _summary(copy: Copy, judgement: Judgement, _: Facts) -> Summary:
    actual = judgement.ownership and copy.token.respell(judgement.ownership.successor)
    would = f"change that{f' to {actual}' if actual else ''}" if judgement.ownership else "keep that"
    return holds(copy, f", and Terraform's plan would {would}.")


RULE = ReviewRule("terraform-plan", _review, _summary, no_copy)
