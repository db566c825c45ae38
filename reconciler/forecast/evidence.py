"""Whether one value will hold the address that an instance had before its IP changes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from reconciler.code.configuration import PROVISIONER
from reconciler.code.guesses import names_something_else
from reconciler.code.sources import Source
from reconciler.forecast.changed_ips import MOST_OWNERS, ChangedIps
from reconciler.forecast.indexed_plan import IndexedPlan, PlanEntry
from reconciler.forecast.ip_changes import IpChange
from reconciler.model.addresses import AddressPatterns, block_of
from reconciler.model.values import Token, find_ips
from reconciler.resources import HOSTS
from reconciler.resources.eip import ATTACHMENT
from reconciler.resources.instance import PUBLIC
from reconciler.state.copies import decoded, values_in
from reconciler.state.values import blocks, has_true, strings
from reconciler.util.multimap import grouped

# `unlikely` is a suspicion that has a likelier, harmless explanation.
Confidence = Literal["confirmed", "suspected", "unlikely"]


class Evidence(NamedTuple):
    change: IpChange
    confidence: Confidence
    token: Token | None = None
    unexplained: bool = False  # a guess at what a local holds, from the plan's `relevant_attributes`


@dataclass(frozen=True)
class PlannedValue:
    """An argument, an output or a provisioner, with what it reads."""

    dependent: PlanEntry
    attribute: str
    reads: Sequence[Source]

    @property
    def after(self) -> Any:
        return self.dependent.after.get(self.attribute)

    @cached_property
    def is_open(self) -> bool:
        """The plan does not show all of it."""
        return self.attribute == PROVISIONER or self.dependent.is_unknown(self.attribute)

    @cached_property
    def tokens(self) -> list[Token]:
        return _tokens(self.after, encoded=bool(self.reads))

    @cached_property
    def ips(self) -> set[str]:
        return {token.value for token in self.tokens}

    @cached_property
    def distinctive(self) -> set[str]:
        """Its IPs, host names and ids, as they are spelled."""
        return {token.text for token in (*self.tokens, *values_in(self.after))}

    @cached_property
    def earlier(self) -> set[str]:
        return {token.value for token in _tokens(self.dependent.before.get(self.attribute), encoded=True)}

    @cached_property
    def is_hidden(self) -> bool:
        return any(read.hidden for read in self.reads) or self.is_dynamic_block

    @property
    def is_dynamic_block(self) -> bool:
        """It may be one, which the plan's configuration leaves out."""
        entry = self.dependent
        return not entry.has_code and self.attribute not in entry.block.arguments and bool(blocks(self.after))

    @property
    def is_ignored(self) -> bool:
        return self.dependent.managed and self.dependent.block.ignores(self.attribute)

    @cached_property
    def is_named_otherwise(self) -> bool:
        if not self.dependent.is_output and self.attribute in ("instance", "instances", "attachment", "targets"):
            return True
        marks = self.dependent.unknown.get(self.attribute)
        keys = [key for key, mark in marks.items() if has_true(mark)] if isinstance(marks, dict) else []
        if keys and all(map(names_something_else, keys)):
            return True
        return names_something_else(self.attribute) or names_something_else(self.dependent.addr.name)

    @cached_property
    def has_whole_object(self) -> bool:
        marks = [self.after, self.dependent.unknown.get(self.attribute)]
        return {"public_ip", "primary_network_interface_id"} <= set(strings(marks))

    @cached_property
    def public_ip_owners(self) -> AddressPatterns:
        """The resources whose public address it may read."""
        reads = (read for read in self.reads if read.form != "derived")
        return AddressPatterns(read.address for read in reads if read.attribute in (None, *PUBLIC))

    def reads_eip(self, *eips: PlanEntry | None) -> bool:
        return any(eip.addr in self.public_ip_owners for eip in eips if eip)


def planned_values(plan: IndexedPlan) -> Iterator[PlannedValue]:
    """The provisioners come first, as theirs is the harder repair; then what is configured; then what is computed."""
    for entry in (each for each in plan.entries if each.remains and (each.managed or each.type not in HOSTS)):
        if reads := plan.reads_at(entry.addr, entry.block.provisioners):
            yield PlannedValue(entry, PROVISIONER, reads)
        for name in dict.fromkeys([*entry.block.arguments, *entry.after]):
            if (reads := plan.reads_at(entry.addr, entry.block.arguments.get(name))) or entry.after.get(name):
                yield PlannedValue(entry, name, reads)


def evidence_for(value: PlannedValue, changed: ChangedIps) -> Iterator[Evidence]:
    shown = grouped((changed.by_ip[token.value], token) for token in value.tokens if token.value in changed.by_ip)
    for change, tokens in shown.items():
        if confidence := _of_shown(value, change, len(tokens), changed):
            yield Evidence(change, confidence, tokens[0])
    for read in value.reads:
        for entry, change, sure in changed.behind(read):
            known = not entry.is_unknown("public_ip")
            if change not in shown and (confidence := _of_read(value, read, change, known=known)):
                yield Evidence(change, "suspected" if confidence == "confirmed" and not sure else confidence)
    if value.is_open and value.is_hidden and not value.is_named_otherwise:
        yield from _of_hidden(value, changed)
    yield from _of_attachments(value, changed)


def _of_shown(value: PlannedValue, change: IpChange, times: int, changed: ChangedIps) -> Confidence | None:
    """The plan shows the old address in the value. Only an Elastic IP can be there for a good reason."""
    if not change.elastic:
        return "confirmed"
    from_eip = value.reads_eip(change.lost_eip, change.association)
    if any(addr in value.public_ip_owners for addr in changed.addrs.get(change, ())):
        return "unlikely" if from_eip and times == 1 else "confirmed"
    if not value.is_hidden or from_eip:
        return None
    dependencies = value.dependent.dependencies
    if not dependencies:
        return "suspected"
    if block_of(change.owner.address) not in dependencies:
        return None
    # Dependencies are transitive: whatever reads an EIP also depends on its instance.
    return "unlikely" if change.lost_eip and block_of(change.lost_eip.address) in dependencies else "confirmed"


def _of_read(value: PlannedValue, read: Source, change: IpChange, *, known: bool) -> Confidence | None:
    """The value is computed from the instance, and the plan does not show the address in it."""
    exact = read.sure and read.attribute is not None
    guessed = not (exact or _is_written(read))
    if not (value.is_open or known):
        return None  # what is computed from an unknown address is unknown
    if not (value.is_open or change.old == ""):
        # Hashed or cut up, or else a condition chose something else.
        is_whole = exact and not (read.partly or value.is_ignored)
        return "suspected" if is_whole and not value.tokens and any(strings(value.after)) else None
    if not exact and value.has_whole_object:
        return "confirmed"
    if guessed and (read.unlikely or value.is_named_otherwise):
        return None
    if not (exact or _may_contain(value, change, known=known)):
        return None
    if value.reads_eip(change.eip, change.association):
        return "unlikely"  # most often `try(aws_eip.a[0].public_ip, aws_instance.a.public_ip)`
    return "confirmed" if exact and read.form != "derived" and (value.is_open or not value.tokens) else "suspected"


def _is_written(read: Source) -> bool:
    """The code names the attribute, so nothing need be guessed from what the dependent is called."""
    return bool(read.via and read.attribute and not read.partly)


def _of_attachments(value: PlannedValue, changed: ChangedIps) -> Iterator[Evidence]:
    """The value is made from what an Elastic IP says of where it is attached."""
    for read in value.reads:
        changes = changed.eips[read.address] if read.address.type == "aws_eip" else ()
        for change in changes[: MOST_OWNERS * len(ATTACHMENT)] if read.attribute in (None, *ATTACHMENT) else ():
            if read.attribute not in (None, change.attribute):
                continue
            if change.old and change.old in value.distinctive:
                # Behind a splat it may be another's attribute, if the value reads more than the Elastic IP.
                yield Evidence(change, "confirmed" if read.attribute or len(value.reads) == 1 else "suspected")
            elif not read.attribute or (change.old and not value.is_open and value.distinctive):
                continue
            elif read.sure and read.form != "derived" and (value.is_open or not change.old):
                yield Evidence(change, "confirmed")
            elif read.sure or (_is_written(read) and (value.is_open or not change.old)):
                yield Evidence(change, "suspected")
    for ip in sorted(value.ips) if value.is_hidden else ():
        if ip in changed.eips_by_ip:
            # What keeps that private IP is the likelier source.
            yield Evidence(changed.eips_by_ip[ip], "unlikely" if ip in changed.private_ips else "suspected")


def _may_contain(value: PlannedValue, change: IpChange, *, known: bool) -> bool:
    """Whether what the plan shows of the value leaves room for this address."""
    if value.attribute == PROVISIONER or not known:
        return True
    if not change.old:
        parts = value.after.values() if isinstance(value.after, dict) else value.after
        return value.after == "" or (not isinstance(parts, str | int | float | None) and "" in parts)
    if value.dependent.before.get(value.attribute):
        return change.old in value.earlier
    return value.dependent.unknown.get(value.attribute) is True


def _of_hidden(value: PlannedValue, changed: ChangedIps) -> Iterator[Evidence]:
    for ip in sorted(value.earlier):
        if (change := changed.by_ip.get(ip)) and not change.elastic and change.cause != "removed":
            # A change to what it reads is the usual way to mend it.
            yield Evidence(change, "unlikely" if change.gains else "suspected")
    scopes = [read.address.parent for read in value.reads if read.hidden] or [value.dependent.addr.parent]
    for scope in scopes:
        yield from (Evidence(change, "suspected", unexplained=True) for change in changed.in_scope(scope))


def _tokens(value: Any, *, encoded: bool) -> list[Token]:
    text = "\n".join(strings(value))
    tokens = list(find_ips(text))
    if tokens or not encoded or not isinstance(value, str):
        return tokens
    return list(find_ips(decoded(text) or ""))
