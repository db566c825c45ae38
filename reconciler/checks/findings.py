"""From the judged copies to their findings."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from reconciler.advice.actions import advice_for
from reconciler.advice.locations import Query, locate
from reconciler.advice.prevention import for_copy
from reconciler.advice.upstream import targets_of, upstreams
from reconciler.checks.rule import CopyRule, ReviewRule
from reconciler.checks.rules import rules
from reconciler.checks.severity import severity_of
from reconciler.model.findings import RANK, Finding, Kind, finding_id
from reconciler.model.judgements import Judgement
from reconciler.model.live import ADDRESS_RECORD_TYPES
from reconciler.model.values import Ownership, Token
from reconciler.state.copies import Copy
from reconciler.state.model import Output, Resource
from reconciler.util.multimap import grouped
from reconciler.values.facts import Facts
from reconciler.values.released import is_given_up


def of_old_value(token: Token, old: Ownership, facts: Facts) -> dict[str, Any]:
    """The fields that say which value it is, and whose."""
    return facts.source(old.owner, old.target) | {
        "recorded": token.text or None,
        "actual": token.respell(old.successor),
        "old_to_new": ((token.value, old.successor),),
        "resource_id": old.owned.resource_id or None,
        "cause": old.cause,
        "unsettled": None if old.target and old.unsettled == "unseen" else old.unsettled,
    }


def id_of(copy: Copy, judgement: Judgement, facts: Facts) -> str:
    if (seen := judgement.last_seen or judgement.filed_as) or not (old := judgement.ownership):
        return seen.id if seen else ""
    target = facts.index.first_name(old.target) or old.target
    return finding_id(_kind(copy, old), copy.dependent.address, None, old.owner, target)


def of_copies(judged: Iterable[tuple[Copy, Judgement]], facts: Facts) -> list[Finding]:
    """One for each dependent and owner, however many spellings or values are behind it."""
    groups = grouped((id_of(*each, facts), each) for each in judged)
    return [_of_group(group, facts.in_time()) for group in groups.values()]


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """The worst of those that have one id, with the old values of all."""

    def worst(group: list[Finding]) -> Finding:
        lead = max(group, key=lambda each: (RANK[each.severity], each.certainty == "confirmed"))
        return replace(lead, old_to_new=tuple(dict.fromkeys(pair for each in group for pair in each.old_to_new)))

    return [worst(group) if group[1:] else group[0] for group in grouped((f.id, f) for f in findings).values()]


def _kind(copy: Copy, old: Ownership) -> Kind:
    """Across states an output is a `stale_dependent` too, as the id has always had it."""
    return "stale_output" if isinstance(copy.dependent, Output) and not old.target else "stale_dependent"


def _of_group(group: Sequence[tuple[Copy, Judgement]], facts: Facts) -> Finding:
    weighed = ((severity_of(copy, judgement, facts.options), copy, judgement) for copy, judgement in group)
    level, copy, judgement = max(weighed, key=lambda each: (RANK[each[0]], each[2].certainty == "confirmed"))
    old_to_new = tuple(dict.fromkeys((each.value, _successor(each, its)) for each, its in group if each.value))
    if judgement.last_seen:
        return replace(judgement.last_seen, old_to_new=old_to_new)
    rule, old, dependent = rules()[judgement.rule], judgement.old, copy.dependent
    assert isinstance(rule, CopyRule | ReviewRule)
    olds = [value for value, _ in old_to_new]
    code = locate(Query(dependent.address, copy.attribute, old.owner, olds, bool(old.target)), facts.graph, dependent)
    after = upstreams(copy, judgement.route, old.target, old.owner, facts)
    advice = advice_for(copy, judgement, olds, code, after, facts)
    own = rule.prevention if isinstance(rule, CopyRule) else None
    advice = advice._replace(prevention=own or for_copy(copy, judgement, code, advice.prevention, facts))
    blocker = old.refresh_blocker or (judgement.by_code and judgement.by_code.refresh_blocker)
    fields = of_old_value(copy.token, old, facts)
    fields |= {
        "kind": _kind(copy, old),
        "severity": level,
        "old_to_new": old_to_new,
        "refresh_blocker": None if old.target else blocker,
        "apply_after": targets_of(after),
        "dns_name": _dns_name(dependent, copy.attribute) if isinstance(dependent, Resource) else None,
        "released": not judgement.is_suspicion and any(is_given_up(value, facts) for value in olds),
        "locations": code.locations,
        "from_code": judgement.from_code,
    }
    if first := judgement.filed_as:
        fields |= {name: getattr(first, name) for name in ("kind", "source", "source_target", "source_first_name")}
        fields["dependent_target"] = first.source_target and facts.target
    summary, sure = rule.summary(copy, judgement, facts), not judgement.is_suspicion
    return rule.finding(dependent.address, copy.attribute, summary, advice, facts.options, sure=sure, **fields)


def _successor(copy: Copy, judgement: Judgement) -> str | None:
    return dict(judgement.last_seen.old_to_new).get(copy.value) if judgement.last_seen else judgement.old.successor


def _dns_name(record: Resource, attribute: str | None) -> str | None:
    """The name that leads to the old value, unless it is sensitive."""
    is_record = record.type == "aws_route53_record" and record.managed and not record.sensitive & {"name", "fqdn"}
    if is_record and attribute in ("records", "alias") and record.text("type") in ADDRESS_RECORD_TYPES:
        return (record.text("fqdn") or record.text("name")).rstrip(".") or None
    return None
