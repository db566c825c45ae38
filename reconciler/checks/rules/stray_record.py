"""A DNS record that is built from an instance, and points at an IP of nothing that it depends on."""

from reconciler.checks import guesses
from reconciler.checks.rule import CopyRule
from reconciler.model.judgements import Judgement
from reconciler.model.values import is_ip
from reconciler.state.copies import Copy
from reconciler.values.facts import Facts


def _suspects(facts: Facts) -> dict[Copy, Judgement]:
    found, records = dict[Copy, Judgement](), facts.host_records
    for value, copies in facts.indexed.copies.items() if records.hosts else ():
        if not is_ip(value) or value in facts.comparison.old_values:
            continue
        if strays := list(filter(records.is_stray, copies)):
            # If it has an owner, the IP is right for everything but these records.
            for group in ([stray] for stray in strays) if guesses.has_owner(value, facts) else [copies]:
                typed = all(records.serves_every_host(c.dependent, value) for c in group if records.is_stray(c))
                found |= guesses.suspect(group, facts, harmless=typed)
    return found


_REASON = "a record built from an instance points at it, yet it belongs to nothing the record depends on"
RULE = CopyRule.of_all("stray-record", _suspects, guesses.because(_REASON))
