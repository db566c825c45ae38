"""Only evidence ends a finding. While its dependent holds the value and nothing shows that right, it stands."""

from collections.abc import Iterator
from dataclasses import replace

from reconciler.advice.upstream import targets_of, upstreams
from reconciler.advice.wording import cause_of
from reconciler.checks.findings import id_of
from reconciler.checks.rule import ReviewRule
from reconciler.checks.rules import old_value_in_other_state as other_state
from reconciler.model.findings import Finding, Summary
from reconciler.model.judgements import Judgement
from reconciler.model.lookups import is_lookup
from reconciler.model.values import Token
from reconciler.resources import WATCHED
from reconciler.state.copies import Copy
from reconciler.values.facts import Facts
from reconciler.values.past_values import lost_by
from reconciler.values.suspect_values import suspect_blanks

_OF_THE_CODE = ("code-reads-owner", "terraform-plan")


def _review(copy: Copy, so_far: Judgement | None, facts: Facts) -> Judgement | None:
    key = copy.dependent.address, copy.value
    if not (seen := facts.last_seen.get(key) or facts.once(_moved_on).get(key)):
        return None
    confirmed, unread = seen.certainty == "confirmed", _unread(copy, seen, facts)
    if so_far and so_far.verdict == "unknown":
        return _standing(copy, seen, facts)
    if so_far and so_far.verdict == "right":
        # The code and a plan take back only their own word: they would keep a typed-in value, however old.
        if so_far.rule not in _OF_THE_CODE or not confirmed or seen.from_code or seen.rule == "terraform-plan":
            return None
    elif so_far and so_far.certainty == "confirmed":
        # Other evidence may name another owner, and the incident must not end for that.
        moved = confirmed and seen.severity != "info" and id_of(copy, so_far, facts) != seen.id
        return so_far._replace(filed_as=seen) if moved else None
    if (seen.from_code and unread) or (unread and not confirmed and not so_far):
        return _standing(copy, seen, facts)
    return _standing(copy, seen, facts) if confirmed and copy.value and not _is_right_again(copy, seen, facts) else None


def _moved_on(facts: Facts) -> dict[tuple[str, str], Finding]:
    """As `facts.last_seen`, for a dependent that has gone from one old value of its owner to another."""
    found, unchanged = {}, {each.id for each in facts.last_seen.values()}
    for seen in facts.earlier:
        if seen.source_target and seen.is_dependent and seen.certainty == "confirmed" and seen.id not in unchanged:
            lost = facts.once(_lost, seen.source_target, seen.owner)
            copies = (copy for value in lost for copy in facts.copies_in(seen.address, value))
            for copy in (each for each in copies if each.attribute == seen.attribute):
                new = lost[copy.value]
                found[seen.address, copy.value] = replace(
                    seen,
                    rule=other_state.RULE.name,  # it rests on the history now, whatever showed the first value
                    from_code=False,
                    recorded=copy.token.text,
                    actual=copy.token.respell(new),
                    old_to_new=((copy.value, new),),
                )
    return found


def _lost(facts: Facts, target: str, owner: str) -> dict[str, str | None]:
    return lost_by(owner, facts.index.histories.get(target, ()))


def _unread(copy: Copy, seen: Finding, facts: Facts) -> str | None:
    """What the finding rested on, if that cannot be read now."""
    if seen.from_code and (not facts.graph or facts.graph.configuration.errors):
        return "its code cannot be read"
    if facts.data.is_unread(seen.owner, copy.value):
        return f"what {seen.owner} found cannot be read"
    if seen.source_target and seen.source_target not in facts.index.summaries:
        return f"{seen.source_target} is no longer watched"
    return None


def _rests_on_a_state(value: str, facts: Facts) -> bool:
    """Offline, a state that records the IP proves nothing: it also did while EC2 showed another."""
    return facts.comparison.views is None and any(each.owned.type in WATCHED for each in facts.index.ip_owners[value])


def _is_right_again(copy: Copy, seen: Finding, facts: Facts) -> bool:
    """Whether the value is its owner's again, or has an owner that the dependent may mean."""
    value, index, comparison = copy.value, facts.index, facts.comparison
    near = (None, *facts.networks.around(copy.dependent))
    if _rests_on_a_state(value, facts):
        return False
    ends = seen.source_target, facts.target
    owners = [each for each in index.vouched_owners(value) if each.network in near or each.target in ends]
    if any((each.target, each.owner) == (seen.source_target or facts.target, seen.owner) for each in owners):
        return True
    if seen.source_target and any(r.feeds(copy.dependent) and not is_lookup(r.identity) for r in facts.reads):
        reads = (r for r in facts.reads_behind(copy.dependent, value) if facts.proves(r))
        again = [name for read in reads if index.publishes(name := facts.publishers[read], value)]
        # A value that no resource owns is right again when the output that dropped it has it back.
        return bool(again and owners) or (seen.source_target in again and seen.rule == "outdated-copy")
    lives_on = any(old.still_exists for old in comparison.old_values.get(value, ()))
    elastic = comparison.live_eip(value) or any(old.elastic for old in index.old_values[value])
    return bool(owners or lives_on or elastic) or any(owned.value == value for owned in facts.data.held)


def _standing(copy: Copy, seen: Finding, facts: Facts) -> Judgement:
    """As it was, less the advice that has become wrong: a successor that is old by now, and upstream steps."""
    index, origin = facts.index, seen.source_target or ""
    old_to_new = tuple((old, new and index.current_successor(new)) for old, new in seen.old_to_new)
    actual = seen.actual if old_to_new == seen.old_to_new else copy.token.respell(dict(old_to_new).get(copy.value))
    route = facts.route(copy, origin) or tuple(name for name in seen.apply_after if name in index.summaries)
    first = upstreams(copy, route, origin, seen.owner, facts)
    ready = seen.action.ready if origin in index.summaries and not first else ""
    action = replace(seen.action, after=first if seen.action.is_terraform else (), ready=ready)
    seen = replace(seen, old_to_new=old_to_new, actual=actual, apply_after=targets_of(first), action=action)
    judgement = Judgement("unknown", seen.certainty, last_seen=seen)
    return judgement._replace(last_seen=replace(seen, summary=_summary(copy, judgement, facts)))


def _summary(copy: Copy, judgement: Judgement, facts: Facts) -> Summary:
    seen = judgement.last_seen
    assert seen
    here, there = (f" in {name}" if name else "" for name in (seen.dependent_target, seen.source_target))
    unseen = "EC2 was not read" if _rests_on_a_state(copy.value, facts) else "what showed that cannot be seen now"
    why = _unread(copy, seen, facts) or unseen
    because = f" ({cause_of(seen.cause)})" if seen.cause != "unknown" else ""
    was = "was seen to be" if seen.certainty == "confirmed" else "may be"
    text = f"{seen.address}{here} still holds {copy.token.text or 'no address'}, which {was} an old value of "
    summary = Summary(f"{text}{seen.owner}{there}{because}.").adding(f"Nothing shows it mended, and {why}.")
    return summary.adding(f"The last known new value is {seen.actual}." if seen.actual else "")


def _copies(facts: Facts) -> Iterator[Copy]:
    yield from (copy for key in (*facts.last_seen, *facts.once(_moved_on)) for copy in facts.copies_in(*key))
    for dependent, name in suspect_blanks(facts.comparison) if any(not value for _, value in facts.last_seen) else ():
        if (seen := facts.last_seen.get((dependent.address, ""))) and seen.attribute == name:
            yield Copy(dependent, name, Token("", ""))


RULE = ReviewRule("last-seen", _review, _summary, _copies)
