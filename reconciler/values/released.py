"""Which of a state's old IPs someone else can be given. Live DNS and live firewall rules are searched for these."""

from reconciler.model.findings import Finding
from reconciler.model.live import AccountRegion
from reconciler.model.values import Ownership, is_ip
from reconciler.values.comparison import Comparison
from reconciler.values.facts import Facts


def is_released(old_value: Ownership, comparison: Comparison) -> bool:
    """As far as its own state and EC2 tell. `old_value` is from that state's summary."""
    owned = old_value.owned
    if old_value.elastic or not old_value.certain:
        return False
    evidence = comparison.old_values.get(owned.value, ())
    likeliest = min(evidence, key=lambda other: other.rank, default=None)
    if likeliest is None or likeliest.owned != owned or any(other.still_exists for other in evidence):
        return False
    # Leaving the state is not leaving EC2, so that has to have been asked.
    in_state = owned.resource_id in comparison.indexed.by_id
    return in_state or AccountRegion(owned.account, owned.region) in (comparison.views or {})


def is_given_up(value: str, facts: Facts) -> bool:
    """A public IP that anyone can be given next. Every state that knows of it must agree."""
    evidence = facts.index.old_values[value] if is_ip(value) else ()
    if any(old.network is not None or old.elastic or facts.new_owners(old) for old in evidence):
        return False
    return any(is_released(old, facts.comparison) if old.target == facts.target else _left_ec2(old) for old in evidence)


def forgotten(seen: Finding, facts: Facts) -> list[str]:
    """Those of an earlier finding's old values that nobody has now, and that no past accounts for any more."""
    return [old for old, _ in seen.old_to_new if old not in facts.comparison.old_values and not facts.has_owner(old)]


def _left_ec2(old: Ownership) -> bool:
    """From another state's summary, which does not say whether EC2 was asked about a resource that has left it."""
    return old.certain and (old.status == "recorded" or old.cause not in ("removed", "unknown"))
