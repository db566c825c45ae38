"""`associate_public_ip_address` reads otherwise than the configuration sets it, so an apply replaces the instance."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from reconciler.advice.actions import Advice
from reconciler.advice.prevention import ignore_changes, lead
from reconciler.checks.absorbed import remembered, standing, undone_by_code
from reconciler.checks.findings import merged
from reconciler.checks.rule import FindingRule
from reconciler.model.actions import Action
from reconciler.model.findings import Finding, Harm
from reconciler.values.eips import primary_interface
from reconciler.values.facts import Facts
from reconciler.values.options import CheckOptions

FLAG = "associate_public_ip_address"
_OPPOSITE = {"true": "false", "false": "true"}


def risk(
    address: str, summary: str, action: Action, step: str, options: CheckOptions, *, future: bool = False, **fields: Any
) -> Finding:
    """For every command. `recorded` is what the configuration may set, and `actual` what the flag reads."""
    prevention = f"{lead(future=future)}, leave {FLAG} out of the configuration, or add {ignore_changes(FLAG)}."
    advice = Advice("review", action, step, prevention)
    return RULE.finding(address, FLAG, summary, advice, options, source=address, **fields)


def risks_from_code(findings: Iterable[Finding]) -> list[Finding]:
    return [each for each in findings if each.kind == "replacement_risk" and each.from_code]


def _find(facts: Facts, _: Sequence[Finding]) -> Iterator[Finding]:
    found = {each.id: each for each in _seen(facts)}
    earlier = {each.id: each for each in (*facts.risks, *filter(_was_open, facts.earlier))}
    were_put_back = {each.resource_id for each in earlier.values() if each.actual == each.recorded}
    for last, _absorbed, put_back in standing(earlier.values(), facts):
        if put_back or last.resource_id in were_put_back:
            fields = {name: getattr(last, name) for name in ("cause", "resource_id")}
            harm: Harm = "none" if put_back else "full"
            found[last.id] = _suspected(last.address, last.recorded, last.actual, facts, harm=harm, **fields)
        else:
            found[last.id] = merged([found.get(last.id, last), last])[0]
    for each in found.values():
        verdict = facts.verdicts.get(each.id)
        planned = verdict.stale if verdict else None
        replaces = undone_by_code(each, facts) if planned is None else planned
        if replaces is not False:
            yield remembered(_confirmed(each, facts, from_code=planned is None) if replaces else each, facts)


def _was_open(last: Finding) -> bool:
    return last.kind == "replacement_risk" and (last.severity != "info" or last.actual == last.recorded)


def _seen(facts: Facts) -> Iterator[Finding]:
    for resource, compared in facts.comparison.resources.items():
        if resource.type != "aws_instance" or resource.deposed or compared.seen is None:
            continue
        recorded, now = resource.flag(FLAG), compared.now(FLAG)
        # A refresh hides the change, but the plan still compares the new value with the configuration.
        if refreshed := recorded == now:
            recorded = (facts.previous or {}).get(resource.id, {}).get(FLAG)
        if not isinstance(recorded, bool) or not isinstance(now, bool) or recorded == now:
            continue
        # The provider rejects the flag on an instance that is launched on an interface made beforehand.
        if resource.blocks("network_interface") or primary_interface(resource) in facts.index.links.managed:
            continue
        cause = facts.comparison.cause(compared, "public_ip", resource.text("public_ip"), compared.text("public_ip"))
        fields = {"harm": "none", "cause": "unknown"} if refreshed else {"cause": cause}
        about = resource.address, str(recorded).lower(), str(now).lower()
        yield _suspected(*about, facts, unsettled=compared.unsettled, resource_id=resource.id, **fields)


def _suspected(address: str, was: str | None, reads: str | None, facts: Facts, **fields: Any) -> Finding:
    summary = (
        f"{FLAG} now reads {reads}, so the next apply replaces {address} "
        f"if the configuration sets it to {_OPPOSITE.get(reads or '')}."
    )
    action, step = Action("plan", facts.options.workdir), 'Before any apply, look for "forces replacement"'
    fields |= {"sure": False, "recorded": was, "actual": reads}
    return risk(address, summary, action, step, facts.options, **fields)


def _confirmed(suspected: Finding, facts: Facts, *, from_code: bool) -> Finding:
    kept = {name: getattr(suspected, name) for name in ("actual", "cause", "unsettled", "resource_id")}
    kept["recorded"] = _OPPOSITE.get(suspected.actual or "", suspected.recorded)
    summary = (
        f"The next apply would replace {suspected.address}: the configuration sets {FLAG} to "
        f"{kept['recorded']}, and it now reads {suspected.actual}."
    )
    action, step = Action("plan", facts.options.workdir), "Apply nothing until the plan stops replacing it"
    return risk(suspected.address, summary, action, step, facts.options, from_code=from_code, **kept)


RULE = FindingRule("public-ip-flag", _find, kind="replacement_risk")
