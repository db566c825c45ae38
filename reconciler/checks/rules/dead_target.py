"""A load balancer's target is an IP of its own VPC that no interface has."""

from collections.abc import Iterator, Sequence

from reconciler.advice import actions
from reconciler.checks.rule import FindingRule
from reconciler.model.findings import Finding
from reconciler.model.values import SENSITIVE, canonical
from reconciler.state.model import Resource
from reconciler.values.facts import Facts
from reconciler.values.ip_targets import GROUPS, IpTarget, attachments_in, ip_target


def _find(facts: Facts, found: Sequence[Finding]) -> Iterator[Finding]:
    # A rule that knows whose IP it was has the better advice.
    confirmed = (each for each in found if each.certainty == "confirmed" and each.severity != "info")
    said = {(each.address, old) for each in confirmed for old, _ in each.old_to_new}
    earlier = {each.address: each for each in facts.earlier if each.rule == RULE.name}
    for attachment in attachments_in(facts.indexed.state):
        text, last = attachment.text("target_id"), earlier.get(attachment.address)
        target = ip_target(attachment, facts.index.links.networks)
        view = facts.data.views.get(target.account_region) if target else None
        if not last and (attachment.address, canonical(text)) in said:
            continue
        if target and view and target.lookup.id in view.asked:
            if target.lookup.id not in view.objects:
                yield _dead(attachment, target, facts)
        elif last and last.recorded in (text, SENSITIVE):  # nothing shows it mended
            yield last


def _groups(facts: Facts) -> dict[str, str]:
    return {r.text("arn") or r.id: r.address for r in facts.resources.values() if r.type in GROUPS and r.managed}


def _dead(attachment: Resource, target: IpTarget, facts: Facts) -> Finding:
    """It has no `old_to_new`, with which `last-seen` would keep it after an interface has got the IP."""
    address, text = attachment.address, attachment.text("target_id")
    advice = actions.review(
        facts.options.workdir,
        "See whether the next apply registers the current IP; if not, correct or remove the target",
        "Take target_id from the resource that has the IP. If AWS moves that IP, as for a cache or a database, "
        "have something outside Terraform keep the targets current.",
    )
    summary = f"{address} sends traffic to {text}, and no network interface in {target.vpc} has that IP."
    group = facts.once(_groups).get(attachment.text("target_group_arn"))
    return RULE.finding(address, "target_id", summary, advice, facts.options, recorded=text, source=group)


RULE = FindingRule("dead-target", _find)
