"""All the checks, on one state."""

from collections.abc import Container

from reconciler.checks.attributes import AttributeCheck
from reconciler.checks.hazards import address_orders, replacement_risks
from reconciler.checks.missing import missing_resources
from reconciler.checks.options import CheckOptions
from reconciler.checks.references import merge, stale_references
from reconciler.checks.survey import Survey
from reconciler.checks.suspicions import Suspicions
from reconciler.model import Finding, in_order


def check(survey: Survey, options: CheckOptions, owned_elsewhere: Container[str] = ()) -> list[Finding]:
    references = merge([*stale_references(survey, options), *Suspicions(survey, options, owned_elsewhere)])
    in_use = {(f.root, old) for f in references if f.severity != "info" for old, _ in f.swaps}
    others = [
        *AttributeCheck(survey, options, in_use),
        *missing_resources(survey, options),
        *replacement_risks(survey, options),
        *address_orders(survey, options),
    ]
    return in_order([*references, *merge(others)])
