"""A copy of a value that its owner in another state has lost."""

from collections.abc import Iterator

from reconciler.advice.changes import change_of, kind_in_words
from reconciler.advice.upstream import published_as
from reconciler.advice.wording import happened
from reconciler.checks.rule import CopyRule
from reconciler.checks.severity import carries_traffic
from reconciler.model.addresses import Address
from reconciler.model.findings import Summary, ValueChange
from reconciler.model.judgements import Judgement, stale
from reconciler.model.lookups import is_lookup
from reconciler.model.summaries import name_of_object
from reconciler.model.values import Ownership, is_ip
from reconciler.resources.allow_lists import is_allow_listed
from reconciler.state.copies import Copy
from reconciler.state.model import may_read
from reconciler.values.facts import Facts
from reconciler.values.hand_offs.links import Outdated


def concerns_others(value: str, facts: Facts) -> bool:
    """Where this state has lost the value itself, that says it all."""
    return all(old.still_exists for old in facts.comparison.old_values.get(value, ()))


def lost(copy: Copy, old: Ownership, route: tuple[str, ...], facts: Facts, *, certain: bool) -> Judgement:
    """A suspicion is worth a warning only if traffic follows a value that may have gone."""
    may_be_gone = not (old.certain or facts.index.owners_of(copy.value))
    return stale(old, certain=certain, harm="traffic" if may_be_gone else "none", route=route)


def summary(copy: Copy, judgement: Judgement, facts: Facts) -> Summary:
    old, token, where = judgement.old, copy.token, ""
    if old.owned.resource_id:
        was, change = f"{old.owner}'s in {old.target} until {happened(old)}", change_of(old, facts)
        where = f"; the old address {change.whereabouts}" * is_ip(token.value)
    else:  # only a hand-off shows it, and that may have turned to another resource while this one stayed as it was
        origin, published = (judgement.route or [old.target])[0], published_as(copy, facts)
        change = ValueChange(f"the {kind_in_words(token.value)} in {published or 'an output'} of {origin}")
        what = published if published and Address.parse(published).mode != "output" else "its output"
        was = f"copied from {origin} before {what} changed"
        if _was_looked_up(copy, facts):
            was = f"looked up in AWS before {what} in {origin} changed"
    has = f" (it has {actual} now)" if (actual := token.respell(old.successor)) else ""
    text = f"{copy.dependent.address} in {facts.target} holds "
    return Summary(text, token.text, f", which was {was}{has}{where}.", change=change)


def _was_looked_up(copy: Copy, facts: Facts) -> bool:
    if not (behind := facts.outdated(copy)):
        return False
    published = facts.index.summaries[behind.route[0]].published
    return any(is_lookup(identity) and name_of_object(identity) == behind.output for identity in published)


def _copies(facts: Facts) -> Iterator[Copy]:
    old, behind = facts.index.old_values, facts.index.hand_offs.behind
    return (copy for value in facts.indexed.copies if value in old or value in behind for copy in facts.copies(value))


def _judge(copy: Copy, facts: Facts) -> Judgement | None:
    value, index = copy.value, facts.index
    if value not in index.old_values or not concerns_others(value, facts):
        return None
    behind, evidence = facts.outdated(copy), sorted(index.old_values[value], key=lambda old: old.rank)
    if not is_ip(value) and index.owners_of(value):
        evidence = [old for old in evidence if old.status == "recorded"]  # it has moved to another state
    if behind:
        evidence = [
            o if o.certain else o._replace(certain=behind.certain, successor=behind.successor) for o in evidence
        ]
    return next(filter(None, (_of_owner(copy, old, behind, facts) for old in evidence)), None)


def _of_owner(copy: Copy, old: Ownership, behind: Outdated | None, facts: Facts) -> Judgement | None:
    route, owners = facts.route(copy, old.target), facts.new_owners(old)
    if old.network is not None and not route and old.network not in facts.networks.around(copy.dependent):
        return None
    if any(_means(copy, owner, old, facts) for owner in owners):
        return None
    handed_on = old.status == "past" and any(owner.target == old.target for owner in owners)
    if old.elastic or handed_on or any(owner.owned.type == "aws_eip" for owner in owners):
        # Whatever means the EIP or the new owner is right. Only an outdated copy shows otherwise.
        if not (route and behind) and old.status == "past":
            return None
        return lost(copy, old, route, facts, certain=bool(route and behind and behind.certain))
    # Anything in the VPC that we do not watch, such as a database, may have been given a private IP since.
    in_traffic = carries_traffic(copy.dependent.addr, copy.attribute, facts.options, allow_listed=is_allow_listed(copy))
    ours = old.network is None or bool(route) or in_traffic
    return lost(copy, old, route, facts, certain=old.certain and ours)


def _means(copy: Copy, owner: Ownership, old: Ownership, facts: Facts) -> bool:
    """Whether the dependent means the host that has the IP now."""
    dependent, index = copy.dependent, facts.index
    if owner.target == facts.target and (owner.owner == dependent.address or may_read(dependent, owner.owner)):
        return True
    found = (index.links.managed[data.id] for data in facts.data_behind(dependent, old.value))
    if any((owner.target, owner.owner) in managers for managers in found):
        return True
    is_published = owner.target != old.target and index.publishes(owner.target, old.value)
    return is_published and bool(facts.route(copy, owner.target))


RULE = CopyRule("old-value-in-other-state", _judge, summary, _copies)
