"""An IP or a host name that EC2 shows otherwise than the state records it."""

from collections.abc import Iterator, Sequence

from reconciler.advice import actions
from reconciler.advice.prevention import for_cause
from reconciler.checks.drift import differs, drift, if_gone, normal, present, start, unexplained_eip
from reconciler.checks.rule import FindingRule
from reconciler.model.findings import Finding
from reconciler.resources import WATCHED
from reconciler.values.comparison import ResourceComparison
from reconciler.values.facts import Facts


def _find(facts: Facts, found: Sequence[Finding]) -> Iterator[Finding]:
    notable = (each for each in found if each.severity != "info" and not facts.ignores(each))
    in_use = {(each.owner, old) for each in notable for old, _ in each.old_to_new} | set(_used_elsewhere(facts))
    for compared in present(facts):
        watched = WATCHED[compared.resource.type]
        for attribute, basis in (*((name, name) for name in watched.ip_attributes), *watched.host_names):
            if differs(compared, attribute):
                yield _drifted(compared, attribute, basis, in_use, facts)


def _used_elsewhere(facts: Facts) -> Iterator[tuple[str, str]]:
    """This state's old public IPs that another state holds, each with its owner."""
    public = (old for old in facts.summary.old_values if old.network is None and old.certain and not old.elastic)
    return ((old.owner, old.value) for old in public if set(facts.index.targets_holding(old.value)) - {facts.target})


def _drifted(
    compared: ResourceComparison, attribute: str, basis: str, in_use: set[tuple[str, str]], facts: Facts
) -> Finding:
    """`basis` is the attribute with the IP that this one is made from."""
    resource, comparison = compared.resource, facts.comparison
    before, after = normal(resource.attributes.get(basis)), normal(compared.now(basis))
    old, new = min(before - after, default=""), min(after - before, default="")
    cause = comparison.cause(compared, basis, old, new) if before != after else "edited"
    blocker, source = comparison.refresh_blocker(compared, old, new), if_gone(facts.indexed.eip_with(old), facts)
    used = any((resource.address, ip) in in_use for ip in (*(before - after), resource.text(attribute).lower()))
    advice = actions.refresh(facts.options.workdir, for_cause(comparison, cause, resource.address, new, old))
    if unexplained := compared.eips.is_unexplained(old) or compared.eips.is_unexplained(new):
        advice = unexplained_eip(facts, source)
    elif cause == "stopped":
        advice = start(compared)._replace(remedy="refresh")
    elif cause == "removed" and blocker:
        advice = actions.missing(facts.options.workdir)
    old_to_new = tuple((ip, new or None) for ip in sorted(before - after))
    fields = {"source": source, "refresh_blocker": blocker, "old_to_new": old_to_new}
    return drift(
        RULE, compared, attribute, cause, advice, facts, harm="full" if used or unexplained else "none", **fields
    )


RULE = FindingRule("ip-drift", _find, kind="attribute_drift")
