"""A copy of an IP that is part of an EC2 host name, and that nothing owns."""

from reconciler.checks import guesses
from reconciler.checks.rule import CopyRule
from reconciler.model.judgements import Judgement
from reconciler.model.values import is_ip, is_ip_aws_name
from reconciler.state.copies import Copy
from reconciler.values.facts import Facts


def _suspects(facts: Facts) -> dict[Copy, Judgement]:
    found: dict[Copy, Judgement] = {}
    for value, copies in facts.indexed.copies.items():
        if value in facts.comparison.owners or value in facts.comparison.old_values:
            continue  # as for most values, and quicker to tell than what follows
        if is_ip_aws_name(value):  # an interface has such names that no state records, so a typed one may well be right
            copies = [copy for copy in copies if facts.host_records.hosts_behind(copy.dependent)]
        elif not (is_ip(value) and any(t.is_hostname and t.text not in facts.indexed.eip_names for _, _, t in copies)):
            continue
        if not guesses.has_owner(value, facts):
            found |= guesses.suspect(copies, facts)
    return found


_REASON = "it belongs to an EC2 host name that nothing here owns"
RULE = CopyRule.of_all("ownerless-host-name", _suspects, guesses.because(_REASON))
