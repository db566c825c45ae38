"""A resource that the state has and EC2 does not."""

from collections.abc import Iterator, Sequence
from typing import Any

from reconciler.advice import actions
from reconciler.checks.drift import if_gone, unexplained_eip
from reconciler.checks.rule import FindingRule
from reconciler.model.findings import Finding
from reconciler.model.live import Eip
from reconciler.resources import WATCHED
from reconciler.state.model import Resource
from reconciler.values.comparison import ResourceComparison
from reconciler.values.facts import Facts


def _find(facts: Facts, _: Sequence[Finding]) -> Iterator[Finding]:
    return (_missing(compared, facts) for compared in facts.comparison.resources.values() if compared.seen is None)


def _missing(compared: ResourceComparison, facts: Facts) -> Finding:
    resource, comparison, watched = compared.resource, facts.comparison, WATCHED[compared.resource.type]
    parents = (facts.indexed.by_id.get(resource.text(name)) for name in watched.parents)
    owner = next((parent for parent in parents if if_gone(parent, facts)), None) or resource
    named, advice = f"{resource.id} of {resource.address}", actions.missing(facts.options.workdir)
    summary = f"The {watched.noun} {named} no longer exists in EC2."
    fields: dict[str, Any] = {"recorded": resource.id, "source": owner.address, "resource_id": owner.id}
    fields |= {"cause": "removed", "unsettled": comparison.resources[owner].unsettled}
    fields["refresh_blocker"] = comparison.refresh_blocker(compared)
    if resource.deposed:
        summary, advice = f"The deposed object {named} is already gone.", actions.run("The next apply forgets it")
        fields["harm"] = "none"
    elif not comparison.is_certainly_gone(compared):
        doubt = "the state does not name its account and region, so these may be the wrong ones"
        summary, fields["sure"] = f"The {watched.noun} {named} was not found, but {doubt}.", False
    elif resource.type == "aws_eip_association" and owner is resource and (eip := _eip_of(compared)):
        ending, more = _whereabouts(resource, eip, facts)
        summary, advice, fields = f"The association {named} is gone{ending}.", unexplained_eip(facts), fields | more
    return RULE.finding(resource.address, None, summary, advice, facts.options, **fields)


def _eip_of(association: ResourceComparison) -> Eip | None:
    resource, view = association.resource, association.eips.view
    allocated = view.objects.get(resource.text("allocation_id")) if view else None
    return Eip(**allocated) if allocated else association.eips.at(resource.text("public_ip"))


def _whereabouts(association: Resource, eip: Eip, facts: Facts) -> tuple[str, dict[str, str]]:
    if not (host := eip.attached_to):
        return f", and {eip.ip} is attached to nothing", {"cause": "eip_detached"}
    name = f"{known.address} ({host})" if (known := facts.indexed.by_id.get(host)) else host
    if host in (association.text("instance_id"), association.text("network_interface_id")):
        return f", though {eip.ip} is back on {name}", {"actual": host, "cause": "edited", "harm": "limited"}
    return f": {name} holds {eip.ip} now", {"actual": host, "cause": "eip_moved"}


RULE = FindingRule("missing-resource", _find, kind="missing_resource")
