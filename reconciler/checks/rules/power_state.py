"""An instance that has stopped, started or begun to terminate since the state recorded it."""

from collections.abc import Iterator, Sequence

from reconciler.advice import actions
from reconciler.checks.drift import differs, drift, present, start
from reconciler.checks.rule import FindingRule
from reconciler.model.findings import Cause, Finding
from reconciler.values.comparison import ResourceComparison
from reconciler.values.facts import Facts


def _find(facts: Facts, _: Sequence[Finding]) -> Iterator[Finding]:
    instances = (each for each in present(facts) if each.resource.type == "aws_instance")
    return (_changed(each, facts) for each in instances if differs(each, "instance_state"))


def _changed(compared: ResourceComparison, facts: Facts) -> Finding:
    resource, now, workdir = compared.resource, compared.now("instance_state"), facts.options.workdir
    if now == "shutting-down":
        return drift(RULE, compared, "instance_state", "removed", actions.missing(workdir), facts)
    cause: Cause = "stopped" if now in ("stopping", "stopped") else "restarted"
    meant = (resource.id, "stopped") in facts.index.links.facts or resource.text("instance_state") == "stopping"
    advice, harm = actions.refresh(workdir, "To manage whether it runs, add an aws_ec2_instance_state."), "none"
    if cause == "stopped" and not meant:
        advice, harm = start(compared), "full"
    blocker = facts.comparison.refresh_blocker(compared)
    return drift(RULE, compared, "instance_state", cause, advice, facts, harm=harm, refresh_blocker=blocker)


RULE = FindingRule("power-state", _find, kind="attribute_drift")
