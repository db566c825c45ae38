"""What a plan will leave stale in its own state: from the plan alone, and then with its code."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from reconciler.advice.locations import CodeLocations, Query, locate
from reconciler.checks.findings import merged
from reconciler.checks.severity import capped
from reconciler.code.configuration import Configuration
from reconciler.code.graph import Graph
from reconciler.forecast import advice
from reconciler.forecast.changed_ips import ChangedIps
from reconciler.forecast.dependents import stale_dependents
from reconciler.forecast.hazards import address_orders, flag_risks
from reconciler.forecast.indexed_plan import SHAPE, IndexedPlan
from reconciler.forecast.left_behind import left_behind
from reconciler.model.actions import Action
from reconciler.model.addresses import Address
from reconciler.model.findings import Finding, TargetReport, in_order
from reconciler.plan.read import plan_document
from reconciler.state.copies import values_held
from reconciler.state.shapes import validate
from reconciler.values.options import CheckOptions


def forecast_report(name: str, data: bytes, code: Configuration | None = None) -> TargetReport:
    """`code` shows what the plan's own configuration leaves out. The variables stay the plan's."""
    return report_of(name, IndexedPlan(read_plan(data), code))


def report_of(name: str, plan: IndexedPlan, options: CheckOptions = CheckOptions()) -> TargetReport:
    watched = sum(entry.managed for entry in plan.entries)
    findings = [capped(finding, options.max_severity) for finding in findings_of(plan, options)]
    return TargetReport(name, findings, watched=watched, forecast=True, notes=plan.notes)


def read_plan(data: bytes) -> dict[str, Any]:
    document = plan_document(data)
    validate(document, SHAPE, "plan")
    return document


def findings_of(plan: IndexedPlan, options: CheckOptions) -> list[Finding]:
    """Code adds findings, and may settle a suspicion. It never takes away what the plan alone confirms."""
    found = [*_found(plan, options), *left_behind(plan.parsed, plan.graph, options)]
    if plan.code is None:
        return in_order(found)
    kept = [each for each in _found(plan.without_code(), options) if not _is_settled(each, plan)]
    # A value that is typed in is found in the var files, which the plan's variables do not lead to.
    files = Graph(replace(plan.configuration, variables=plan.code.variables, planned=False))
    return in_order(_located(merged([*found, *kept]), files))


def _found(plan: IndexedPlan, options: CheckOptions) -> list[Finding]:
    changed = ChangedIps(plan)
    stale = stale_dependents(plan, changed, options) if changed.any else []
    return [*stale, *flag_risks(plan, changed.changes, options), *address_orders(plan)]


def _is_settled(finding: Finding, plan: IndexedPlan) -> bool:
    """Whether the code has the last word on what the plan alone found."""
    if finding.certainty == "confirmed" or plan.notes or finding.kind == "address_order":
        return False
    if not finding.is_dependent:
        return True
    address, argument = Address.parse(finding.address), finding.attribute or "value"
    if not (block := plan.graph.block(address)):
        return False
    kinds = {source.kind for source in plan.graph.trace(address, block.expression(argument))}
    # Literals alone cannot make a value that the plan does not know, so a local must differ.
    is_open = any(entry.is_unknown(argument) for entry in plan.at[address])
    return "unknown" not in kinds and not (is_open and kinds == {"literal"})


def _located(findings: list[Finding], graph: Graph) -> Iterator[Finding]:
    known: dict[object, CodeLocations] = {}  # a dependent of many instances of one block is looked up once
    for finding in findings:
        question = finding.address, finding.attribute, finding.recorded, Address.parse(finding.source or "").names
        if question not in known:
            olds = values_held(finding.recorded) if finding.is_dependent else ()
            known[question] = locate(Query(finding.address, finding.attribute, finding.source, olds), graph)
        typed_in = {"action": Action(), "step": advice.TYPED_IN} if known[question].literals else dict[str, Any]()
        yield replace(finding, locations=known[question].locations, **typed_in)
