"""What the rules share that suspect a value although nothing shows who owned it."""

from collections.abc import Sequence

from reconciler.checks.rule import Wording
from reconciler.model.findings import Harm
from reconciler.model.judgements import Judgement, stale
from reconciler.model.values import guess
from reconciler.state.copies import Copy
from reconciler.state.model import Dependent, Resource
from reconciler.util.globs import matches_any
from reconciler.values.facts import Facts


def because(reason: str) -> Wording:
    return lambda copy, *_: f"{copy.dependent.address} holds {copy.token.text}, which may be stale: {reason}."


def has_owner(value: str, facts: Facts) -> bool:
    return facts.has_owner(value) or value in facts.data.blocks


def suspect(copies: Sequence[Copy], facts: Facts, *, harmless: bool = False) -> dict[Copy, Judgement]:
    """Copies of one value. Its owner is guessed from the one block of hosts that they are built from."""
    records = facts.host_records
    has_origin = any(_could_be_origin(copy.dependent, facts) for copy in copies)
    blocks = {block for copy in copies for block in records.hosts_behind(copy.dependent)}
    hosts = records.hosts[min(blocks)] if len(blocks) == 1 else []
    owner = hosts[0].resource.address if len(hosts) == 1 else min(blocks) if hosts else ""

    def harm(dependent: Dependent) -> Harm:
        likely = not has_origin or records.hosts_behind(dependent)
        return "full" if likely and not harmless else "none"

    doubted = (copy for copy in copies if not _could_be_origin(copy.dependent, facts))
    return {copy: stale(guess(copy.value, owner), certain=False, harm=harm(copy.dependent)) for copy in doubted}


def _could_be_origin(dependent: Dependent, facts: Facts) -> bool:
    """Such as an EMR cluster or a data source: it reports a host that this state does not manage."""
    if not isinstance(dependent, Resource) or facts.host_records.hosts_behind(dependent):
        return False
    is_in_traffic = dependent.managed and matches_any(dependent.type, facts.options.traffic_types)
    return not is_in_traffic and dependent.id not in facts.indexed.by_id
