"""An instance that was stopped, and has since been destroyed. It cannot be started, and its stop was known."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from reconciler.advice import actions
from reconciler.checks.rule import FindingRule
from reconciler.model.findings import Finding, Summary
from reconciler.values.facts import Facts


def _find(facts: Facts, found: Sequence[Finding]) -> Iterator[Finding]:
    stopped = {each.resource_id for each in facts.earlier if each.cause == "stopped" or each.was_stopped} - {None}
    for each in found:
        if each.cause == "stopped" and _has_left(each, facts):  # a stored finding or summary still says so
            yield _not_to_be_started(each, facts)
        elif each.cause == "removed" and each.resource_id in stopped and not any(each.new_values):
            yield replace(each, was_stopped=True)


def _has_left(found: Finding, facts: Facts) -> bool:
    return bool(found.source_target and found.resource_id and found.resource_id not in facts.index.links.managed)


def _not_to_be_started(found: Finding, facts: Facts) -> Finding:
    held = f"{found.address} holds {found.recorded or 'an old value'}"
    summary = Summary(f"{held}, which {found.owner} lost when it was stopped.")
    summary = summary.adding("No watched state has that instance now.")
    advice = actions.missing(facts.options.workdir).fields()
    # Only its own state can show that it was removed.
    cause = "removed" if found.source_target in facts.index.summaries else found.cause
    return replace(found, rule=RULE.name, cause=cause, was_stopped=True, summary=summary, **advice)


RULE = FindingRule("stopped-then-destroyed", _find)
