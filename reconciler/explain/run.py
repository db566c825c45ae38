"""Find the copies that a question means, and ask the judge about each."""

from collections.abc import Callable, Collection, Iterator, Sequence

from reconciler.checks.findings import id_of
from reconciler.checks.judge import judge, judge_all
from reconciler.checks.rule import CopyRule, ReviewRule, every_copy
from reconciler.checks.rules import rules
from reconciler.explain.facts import not_read, of_copy, of_value
from reconciler.explain.model import CheckedState, ExplainedCopy, ExplainedFinding, ExplainedTarget
from reconciler.explain.quoting import Quoting
from reconciler.model.findings import Finding
from reconciler.model.judgements import Judgement
from reconciler.state.copies import Copy, values_held
from reconciler.util.units import natural
from reconciler.values.facts import Facts

Covers = Callable[[str], bool]  # whether the question means this address


def values_meant(covers: Covers, states: Sequence[Facts]) -> set[str]:
    """What the resources at the address own, or owned."""
    owned = (each for facts in states for group in facts.comparison.owned_values() for each in group)
    by_data = (old.owned for facts in states for old in facts.data.old_values)
    return {each.value for each in (*owned, *by_data) if covers(each.resource)}


def explained(state: CheckedState, covers: Covers, values: Collection[str], quoting: Quoting) -> ExplainedTarget | None:
    """None if the state has nothing to do with the question."""
    facts = state.facts
    findings = {f.id: f for f in state.findings if _concerns(f, covers, values)}
    reported = {copy: id_of(copy, judgement, facts) for copy, judgement in judge_all(facts)}  # these may be blank
    meant = (
        copy
        for copy in (*every_copy(facts), *reported)
        if copy.value in values or covers(copy.dependent.address) or reported.get(copy) in findings
    )
    distinct = {(c.dependent.address, c.attribute or "", c.value): c for c in meant}
    by_id = {finding.id: finding for finding in state.findings}
    in_order = sorted(distinct, key=lambda key: (natural(key[0]), *key[1:]))
    copies = [_copy(distinct[key], by_id, state, quoting) for key in in_order]
    told = {copy.finding.id for copy in copies if copy.finding}
    others = [_finding(finding, state, quoting) for finding in findings.values() if finding.id not in told]
    about = [*_holding_nothing(covers, copies, facts), *_held_by_nothing(values, facts)]
    if not (copies or others or about):
        return None
    return ExplainedTarget(facts.target, list(map(quoting.text, about)), list(not_read(facts)), copies, others)


def _concerns(finding: Finding, covers: Covers, values: Collection[str]) -> bool:
    own = () if finding.is_dependent else (finding.actual, finding.resource_id)
    named = values_held([finding.recorded, *own])
    held = any(value in values for value in (*named, *dict(finding.old_to_new)))
    return held or covers(finding.address) or covers(finding.owner)


def _holding_nothing(covers: Covers, copies: Sequence[ExplainedCopy], facts: Facts) -> Iterator[str]:
    holders = {copy.address for copy in copies}
    for address in filter(covers, (*facts.resources, *(output.address for output in facts.indexed.state.outputs))):
        if address not in holders:
            yield f"{address} holds no copy of an IP, AWS host name, id or ARN."


def _held_by_nothing(values: Collection[str], facts: Facts) -> Iterator[str]:
    own = {each.value for group in (*facts.comparison.owned_values(), facts.data.held) for each in group}
    for value in sorted(value for value in own if value in values and not facts.copies(value)):
        yield f"Nothing here holds a copy of {value}. {' '.join(of_value(value, facts))}"


def _copy(copy: Copy, by_id: dict[str, Finding], state: CheckedState, quoting: Quoting) -> ExplainedCopy:
    facts = state.facts
    _, judgement = judge(copy, facts)
    rule, id_ = rules()[judgement.rule], id_of(copy, judgement, facts)
    assert isinstance(rule, CopyRule | ReviewRule)
    finding = by_id.get(id_) or next((f for f in state.findings if _is_about(f, copy, judgement)), None)
    return ExplainedCopy(
        address=copy.dependent.address,
        attribute=copy.attribute,
        value=copy.token.text if copy.value and not quoting.instead_of(copy.value) else None,
        facts=[quoting.text(fact, copy) for fact in of_copy(copy, id_, facts)],
        rule=rule.name,
        verdict=judgement.verdict,
        certainty=judgement.certainty if judgement.verdict == "stale" else None,
        summary=quoting.text(str(rule.summary(copy, judgement, facts)), copy),
        finding=_finding(finding, state, quoting, copy) if finding else None,
    )


def _is_about(finding: Finding, copy: Copy, judgement: Judgement) -> bool:
    """It speaks for another attribute with this value, or comes from a rule that judges no copies."""
    if finding.address != copy.dependent.address or not finding.is_dependent:
        return False
    if finding.old_to_new:
        return judgement.verdict == "stale" and copy.value in dict(finding.old_to_new)
    return finding.attribute == copy.attribute and values_held(finding.recorded) <= {copy.value}


def _finding(found: Finding, state: CheckedState, quoting: Quoting, copy: Copy | None = None) -> ExplainedFinding:
    about = found.id, found.address, found.attribute, found.rule, found.severity
    told = state.alerting.told(found, state.record) if state.alerting else []
    return ExplainedFinding(*about, quoting.text(str(found.summary), copy), _why_quiet(found, state, told), told)


def _why_quiet(found: Finding, state: CheckedState, told: list[str]) -> str | None:
    if found.id in state.ignored:
        return state.ignored[found.id]
    if found.severity == "info" and not told:
        return "max_severity lowers it to info" if found.uncapped else "by default, info alerts nobody"
    return state.alerting.why_quiet(found, state.record, told) if state.alerting else None
