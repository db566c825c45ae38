"""All the checks, on one state."""

from collections.abc import Callable
from typing import NamedTuple

from reconciler.checks.across import AcrossStates
from reconciler.checks.attributes import AttributeCheck
from reconciler.checks.hazards import address_orders, replacement_risks
from reconciler.checks.missing import missing_resources
from reconciler.checks.options import CheckOptions
from reconciler.checks.references import merge, stale_references
from reconciler.checks.survey import Survey
from reconciler.checks.suspicions import Suspicions
from reconciler.checks.verdicts import standing_risks, with_verdicts
from reconciler.model import Finding, in_order


class Checked(NamedTuple):
    findings: list[Finding]
    ignored: list[Finding]


def check(
    survey: Survey, options: CheckOptions, across: AcrossStates, dns: Callable[[list[Finding]], list[Finding]] | None
) -> Checked:
    """`dns` revises the stale references by what Route 53 serves."""
    foreign = list(across.stale_dependents())
    explained = {(finding.address, old) for finding in foreign for old, _ in finding.swaps}
    suspicions = Suspicions(survey, options, across)
    unexplained = (f for f in suspicions if explained.isdisjoint((f.address, old) for old, _ in f.swaps))
    suspected = merge([*stale_references(survey, options), *foreign, *unexplained])
    references = list(with_verdicts(suspected, survey, options))
    if dns:
        references = merge(dns(references))
    notable = (finding for finding in references if finding.severity != "info" and not options.ignores(finding))
    in_use = {(finding.root, old) for finding in notable for old, _ in finding.swaps} | set(across.used_elsewhere())
    risks = merge([*replacement_risks(survey, options), *standing_risks(survey, options)])
    others = [
        *AttributeCheck(survey, options, in_use),
        *missing_resources(survey, options),
        *with_verdicts(risks, survey, options),
        *address_orders(survey, options),
        *across.shared_resources(),
    ]
    checked = Checked([], [])
    for finding in in_order([*references, *merge(others)]):
        (checked.ignored if options.ignores(finding) else checked.findings).append(finding)
    return checked
