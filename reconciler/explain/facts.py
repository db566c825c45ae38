"""The facts, each as a sentence. They say what was read, and leave the verdict to the rules."""

from collections.abc import Iterator

from reconciler.advice.wording import happened
from reconciler.model.summaries import is_object, name_of_object, output_of
from reconciler.model.values import Ownership
from reconciler.state.copies import Copy, holds_any
from reconciler.state.model import Resource
from reconciler.util.units import some
from reconciler.values.facts import Facts
from reconciler.values.hand_offs.kind import Read

_CODE_SAYS = {
    "right": "What the code reads there has this value.",
    "typed": "The value is typed into the code.",
    "stale": "What the code reads there does not have this value.",
    "unknown": "The code does not show whether the value is right.",
}
_PLAN_SAYS = {True: "would change it", False: "would keep it", None: "could not tell"}


def lost_by(value: str, facts: Facts) -> list[Ownership]:
    """Each owner once, and each with its target."""
    here = (*facts.comparison.old_values.get(value, ()), *facts.data.by_value.get(value, ()))
    every = (*facts.index.old_values[value], *(old._replace(target=facts.target) for old in here))
    return list({(old.target, old.owner): old for old in every}.values())


def of_value(value: str, facts: Facts) -> Iterator[str]:
    lost = lost_by(value, facts)
    here = (resource.address for resource in facts.comparison.owners.get(value, ()))
    owners = [*((each.target, each.owner) for each in facts.index.owners_of(value)), *((facts.target, a) for a in here)]
    losers = {(old.target, old.owner) for old in lost}
    having = [_named(*each, facts) for each in dict.fromkeys(owners) if each not in losers]
    if having:
        yield from (f"{owner} has the value." for owner in having)
    elif shown := sorted({each.resource for each in facts.data.held if each.value == value}):
        yield f"EC2 shows the value on what {some(shown)} read."
    elif facts.comparison.live_eip(value):
        yield "EC2 shows the value as an Elastic IP of the account."
    else:
        yield "No resource in a watched state has the value."
    for old in lost:
        why = f" until {happened(old)}" if old.cause != "unknown" else ""
        now = f"; it has {old.successor} now" if old.successor else ""
        yield f"{_named(old.target, old.owner, facts)} had it{why}{now}. {_shown_by(old)}"


def of_copy(copy: Copy, finding_id: str, facts: Facts) -> Iterator[str]:
    if copy.value:
        yield from of_value(copy.value, facts)
        yield from _hand_offs(copy, facts)
    yield from _code(copy, facts)
    if verdict := facts.verdicts.get(finding_id):
        yield f"Terraform's last plan {_PLAN_SAYS[verdict.stale]}."
    if seen := facts.last_seen.get((copy.dependent.address, copy.value)):
        yield f"The last cycle found it stale ({seen.certainty}, {seen.severity})."


def not_read(facts: Facts) -> Iterator[str]:
    if facts.comparison.views is None:
        yield "EC2 was not read, so a change that no state shows is not known."
    if not (facts.comparison.past or facts.previous):
        yield "No earlier version of the state was read."
    if not facts.graph:
        yield "No code was found."
    elif not facts.code:
        yield "The code settles nothing, as an override file may change it."
    yield from map(str, facts.graph.configuration.errors if facts.graph else ())
    if facts.dns_failed:
        yield "Route 53 could not be read."
    if facts.ingress_failed:
        yield "The security groups could not be read."


def _named(target: str, owner: str, facts: Facts) -> str:
    return owner if target == facts.target else f"{owner} in {target}"


def _shown_by(old: Ownership) -> str:
    shown = "Its state still records the value" if old.status == "recorded" else "Its state's past shows that"
    doubt = ", but it may still exist with that value" if old.still_exists or not old.certain else ""
    return f"{shown}{doubt}."


def _hand_offs(copy: Copy, facts: Facts) -> Iterator[str]:
    dependent, value = copy.dependent, copy.value
    reads = facts.reads_behind(dependent, value)
    told = [read for read in reads if not is_object(read.identity) or _has(read, value, facts)]
    readers = [read.reader for read in told]
    yield from dict.fromkeys(_of_read(read, copy, facts) for read in told)
    if behind := facts.index.hand_offs.outdated(facts.target, [read.identity for read in reads], value):
        route, now = " -> ".join(behind.route), behind.successor or "no value in its place"
        output = facts.index.summaries[behind.route[0]].address_of(behind.output)
        yield f"It came through {route}, and {output} of {behind.route[0]} has {now} now."
    for data in (data for data in dict.fromkeys(facts.data_behind(dependent, value)) if data not in readers):
        yield from _data_source(data, copy, facts)


def _has(read: Read, value: str, facts: Facts) -> bool:
    """A read with no values of its own only says where its reader's are from."""
    return holds_any(list(read.values.values()), [value]) if read.values else read.reader in facts.data_holding(value)


def _of_read(read: Read, copy: Copy, facts: Facts) -> str:
    how = "It reads" if read.reader is copy.dependent else f"Through {read.reader.address} it may read"
    index, publisher = facts.index, facts.publishers[read]
    if not is_object(read.identity):
        holds = "holds" if index.publishes(publisher, copy.value) else "does not hold"
        return f"{how} {publisher}, which {holds} the value in an output now."
    theirs = index.summaries[publisher]
    if not (published := theirs.published.get(read.identity)):
        return f"{how} a resource of {publisher}."
    what = f"{how} {_named(publisher, published.address, facts)}"
    if not published.proves:
        return f"{what}, which proves nothing, as its value is write-only or is set outside Terraform."
    name = name_of_object(read.identity)
    if any(copy.value in values for leaf, values in theirs.leaves.items() if output_of(leaf) == name):
        return f"{what}, which holds the value now."
    if not facts.proves(read):
        return f"{what}, which proves nothing, as its state may be older than this copy."
    return f"{what}, which does not hold the value now."


def _data_source(data: Resource, copy: Copy, facts: Facts) -> Iterator[str]:
    unwatched = [read for read in facts.reads if read.reader is data and read not in facts.publishers]
    if any(not is_object(read.identity) for read in unwatched):
        yield f"{data.address} read the value from a state that is not watched, or could not be read."
    elif facts.data.is_unread(data.address, copy.value):
        yield f"{data.address} gave the value, and EC2 has not said what became of it."
    elif any(_has(read, copy.value, facts) for read in unwatched):
        yield f"{data.address} read the value from something that no watched state manages, or that several do."
    elif data is not copy.dependent:
        yield f"It may have come from {data.address}, which holds the value."


def _code(copy: Copy, facts: Facts) -> Iterator[str]:
    """Only the blocks that are read, since the path into one may be a map key."""
    if not (facts.code and (answer := facts.code.of_copy(copy))):
        return
    sources = facts.code.graph.sources(copy.dependent.addr, copy.attribute or "value")
    if read := dict.fromkeys(str(source.address) for source in sources if source.kind == "resource"):
        yield f"The code reads {', '.join(read)} there."
    yield _CODE_SAYS[answer.verdict]
