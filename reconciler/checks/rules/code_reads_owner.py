"""What the code settles. A checkout may not be what was applied, so it touches nothing that is confirmed."""

from reconciler.advice.wording import holds
from reconciler.checks.findings import id_of
from reconciler.checks.rule import ReviewRule
from reconciler.checks.severity import severity_of
from reconciler.model.addresses import block_of
from reconciler.model.findings import RANK, Cause, OwnedValue, Summary
from reconciler.model.identifiers import is_id
from reconciler.model.judgements import RIGHT, Judgement, stale
from reconciler.model.values import Ownership
from reconciler.state.copies import Copy
from reconciler.values.code_values import Answer
from reconciler.values.facts import Facts


def _review(copy: Copy, so_far: Judgement | None, facts: Facts) -> Judgement | None:
    if not facts.code or not (so_far.is_suspicion if so_far else copy in facts.code.suspects):
        return None
    answers = _answers(copy, facts) if so_far else list(filter(None, [facts.code.of_copy(copy)]))
    if answer := next((each for each in answers if each.owner), None):
        found = _stale(copy, answer, facts)
        if so_far:
            return None if copy.dependent.addr.mode == "data" else _strengthened(copy, so_far, found, facts)
        # A plan can dismiss it. One that agrees has only read the same checkout.
        verdict = facts.verdicts.get(id_of(copy, found, facts))
        is_dismissed = found.is_suspicion and verdict and verdict.stale is False
        return RIGHT._replace(rule="terraform-plan") if is_dismissed else found
    value = copy.value
    is_old = value in facts.comparison.old_values or value in facts.index.old_values or value in facts.data.by_value
    accepted = ("right",) if is_old else ("right", "typed")
    return RIGHT if answers and all(each.verdict in accepted for each in answers) else None


def _answers(copy: Copy, facts: Facts) -> list[Answer]:
    """For each argument of the dependent that holds the value, this one first."""
    assert facts.code
    return list(filter(None, map(facts.code.of_copy, (copy, *facts.copies_in(copy.dependent.address, copy.value)))))


def _stale(copy: Copy, answer: Answer, facts: Facts) -> Judgement:
    assert answer.owner
    old = _old_value(copy.value, answer, facts)
    # An id may come from an edit that was never applied: it seems so if the past lacks it, or it has no successor.
    known = any(each.owner == old.owner for each in facts.comparison.old_values.get(copy.value, ()))
    had_it = known or not is_id(copy.value) or (facts.previous is None and answer.successor is not None)
    judgement = stale(old, certain=answer.owner.was_read_by(copy.dependent) and had_it)
    return judgement._replace(from_code=True, by_code=old, owner_has_none=not answer.owner.values)


def _old_value(value: str, answer: Answer, facts: Facts) -> Ownership:
    owner, new, comparison = answer.owner, answer.successor, facts.comparison
    assert owner
    for old in comparison.old_values.get(value, ()):
        if old.owner == owner.address and not old.still_exists:
            return old._replace(successor=new)
    resource = owner.resource if owner.resource and owner.resource.address == owner.address else None
    owned = OwnedValue(value, owner.attribute, owner.address, "", resource.type if resource else "")
    if not (compared := comparison.resources.get(resource) if resource else None):
        gone = None if owner.resource else f"{owner.address} is not in the state"
        return Ownership(owned, new, "removed" if gone else "unknown", "past", gone)
    if not value and owner.attribute.endswith(("_dns", "_dns_name")):
        new = str(compared.now(owner.attribute))
    owned = owned._replace(resource_id=compared.resource.id, region=compared.account_region.region)
    seen = comparison.cause(compared, "public_ip", "", "")  # with no past, only what EC2 shows now is known
    cause: Cause = seen if not owner.values and seen in ("stopped", "removed") else "unknown"
    blocker = comparison.refresh_blocker(compared)
    return Ownership(owned, new, cause, "past", blocker, compared.unsettled, instance_id=compared.instance_id)


def _strengthened(copy: Copy, suspicion: Judgement, found: Judgement, facts: Facts) -> Judgement:
    """It keeps its owner, and so its id. What the state alone makes a warning does not come to rest on the code."""
    old, by_code = suspicion.old, found.old
    raised = RANK[severity_of(copy, found, facts.options)] > RANK[severity_of(copy, suspicion, facts.options)]
    from_code = raised or found.certainty == "confirmed"
    explained = old.target or (old.cause != "unknown" and block_of(old.owner) == block_of(by_code.owner))
    return found._replace(
        ownership=old._replace(successor=by_code.successor),
        route=suspicion.route,
        from_code=from_code,
        by_code=by_code if from_code and not explained else None,
    )


def _summary(copy: Copy, judgement: Judgement, facts: Facts) -> Summary:
    owner = next((answer.owner for answer in _answers(copy, facts) if answer.owner), None)
    if not (owner and judgement.ownership):
        return holds(copy, ", as its code says that it should.")
    actual = copy.token.respell(judgement.ownership.successor)
    has = f"is now {actual}" if actual else "has another value now" if owner.values else "has no value now"
    reason = f", but its code reads {owner.attribute} of {owner.address}, which {has}."
    return holds(copy, reason, doubt=judgement.is_suspicion)


RULE = ReviewRule("code-reads-owner", _review, _summary, lambda facts: facts.code.suspects if facts.code else ())
