"""A list has gained a member, and a resource that carries traffic and is built from the list lacks it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from reconciler.advice import actions
from reconciler.advice.safety import renamed_within
from reconciler.checks.rule import FindingRule
from reconciler.checks.traffic import holders_in_traffic
from reconciler.model.addresses import block_of
from reconciler.model.findings import LIST_INCOMPLETE, Finding
from reconciler.model.identifiers import kind_of
from reconciler.model.summaries import output_of
from reconciler.model.values import SENSITIVE
from reconciler.resources.nat_gateway import GATEWAY, REGIONAL
from reconciler.resources.replacement import is_disposable
from reconciler.state.copies import values_held
from reconciler.state.model import Resource, may_read
from reconciler.util.multimap import grouped
from reconciler.util.units import some
from reconciler.values.facts import Facts
from reconciler.values.hand_offs.kind import Read
from reconciler.values.hand_offs.leaves import keys_of
from reconciler.values.hand_offs.uses import Use, leads_to, takes_a_part, uses_of, uses_of_output
from reconciler.values.nat_ips import new_nat_ips


class _List(NamedTuple):
    leaf: str
    now: frozenset[str]
    gained: frozenset[str]  # since this state read it
    via: Read | Resource  # a hand-off, or a regional NAT gateway


class _Holder(NamedTuple):
    """One resource or, where a block has an instance for each member, all of those."""

    resource: Resource
    attribute: str
    held: set[str]


def _find(facts: Facts, found: Sequence[Finding]) -> Iterator[Finding]:
    earlier = [each for each in facts.earlier if each.rule == RULE.name]
    followed = {leaf for each in earlier for leaf in each.leaves}
    repaired = {each.address for each in found if each.changes_resources and each.severity != "info"}
    settled: set[str] = set()
    for each in (*_published(facts, followed), *_of_gateways(facts)):
        if not (each.gained or each.leaf in followed):
            continue
        source = _source(each, facts)
        seen = [f for f in earlier if each.leaf in f.leaves and f.source_target == source.get("source_target")]
        settled.update(f.id for f in seen)
        for holder in _holders(each, facts):
            stands = any(block_of(f.address) == holder.resource.block for f in seen)
            is_new = each.gained and holder.held == each.now - each.gained and holder.resource.address not in repaired
            kinds = set(map(kind_of, holder.held))
            missing = [v for v in each.now - holder.held if kind_of(v) in kinds and not facts.index.is_old(v)]
            if missing and (stands or is_new) and _is_built_from(holder, each, facts, stands=stands):
                yield _finding(holder, each, sorted(missing), source, facts)
    yield from (each for each in earlier if each.id not in settled and _still_lacks(each, facts))


def _published(facts: Facts, followed: set[str]) -> Iterator[_List]:
    for read, publisher in facts.publishers.items():
        theirs, ours = facts.index.summaries[publisher].leaves, facts.summary.copied.get(read.identity, {})
        for leaf, copied in ours.items():
            now = theirs.get(leaf, frozenset())
            differs = now != copied or leaf in followed
            if differs and SENSITIVE not in now and facts.proves(read):
                yield _List(leaf, now, now - copied, read)


def _of_gateways(facts: Facts) -> Iterator[_List]:
    for gateway, ips in facts.comparison.ips_now.items():
        if gateway.type == GATEWAY.name and (now := frozenset(ip for ip, name in ips.items() if name == REGIONAL)):
            yield _List(gateway.address, now, now & new_nat_ips(facts.comparison), gateway)
    read_live = grouped((owned.resource, owned.value) for owned in facts.data.held if owned.attribute == REGIONAL)
    for address, now in ((address, frozenset(ips)) for address, ips in read_live.items()):
        data = facts.resources[address]
        yield _List(address, now, now - values_held(data.attributes.get(REGIONAL)), data)


def _holders(each: _List, facts: Facts) -> Iterator[_Holder]:
    singles: dict[tuple[str, str], _Holder] = {}
    for (resource, attribute), held in holders_in_traffic(each.now, facts.indexed, facts.options).items():
        if len(held) > 1:
            yield _Holder(resource, attribute, held)
        else:
            singles.setdefault((resource.block, attribute), _Holder(resource, attribute, set())).held.update(held)
    yield from singles.values()


def _is_built_from(holder: _Holder, each: _List, facts: Facts, *, stands: bool) -> bool:
    """From all of the list. A state shows only that it depends on the reader, so the code has the last word."""
    via, resource = each.via, holder.resource
    if not (via.feeds(resource) if isinstance(via, Read) else may_read(resource, via.address)):
        return False
    if facts.graph and facts.graph.configuration.errors:
        return stands
    if not facts.graph or (uses := _uses(each, facts)) is None:
        return True
    names = resource.addr.names
    sources = [use.source for use in uses if (use.block, use.argument) == (names, holder.attribute)]
    # A position takes one member, and a condition may leave the new one out.
    is_filtered = any(source.form == "derived" for source in sources)
    return not is_filtered and any(not takes_a_part(source, facts.graph) for source in sources)


def _uses(each: _List, facts: Facts) -> list[Use] | None:
    if not isinstance(each.via, Read):
        return facts.once(uses_of, each.via, REGIONAL)
    name = output_of(each.leaf)
    uses, keys = uses_of_output(facts, each.via, name), keys_of(each.leaf, each.via.values.get(name))
    return uses and [use for use in uses if leads_to(use.source.path, keys)]


def _source(each: _List, facts: Facts) -> dict[str, Any]:
    return facts.source_of(each.via, output_of(each.leaf)) if isinstance(each.via, Read) else {"source": each.leaf}


def _finding(holder: _Holder, each: _List, missing: list[str], source: dict[str, Any], facts: Facts) -> Finding:
    resource, publisher = holder.resource, source.get("source_target", "")
    is_single = len(values_held(resource.attributes.get(holder.attribute)) & each.now) == 1
    per_member = is_single and (is_disposable(resource.type) or renamed_within(resource.address, holder.held))
    block = resource.block if per_member and resource.block != resource.address else None
    advice = actions.catch_up(resource, source["source"], publisher, block, facts)
    quoted = [value for value in missing if not value.startswith("arn:")]  # what runs on from an ARN may be a secret
    here, there = (f" in {facts.target}", f" in {publisher}") if publisher else ("", "")
    summary = f"{block or resource.address}{here} is built from the list of {source['source']}{there}, "
    summary += f"and lacks {some(quoted) if quoted else 'a member'}, which that list has gained."
    fields = {"actual": ", ".join(quoted) or None, "leaves": (each.leaf,), **source}
    return RULE.finding(resource.address, holder.attribute, summary, advice, facts.options, harm="limited", **fields)


def _still_lacks(seen: Finding, facts: Facts) -> bool:
    """While the list cannot be seen, only the resource can show that it is mended."""
    resource = facts.resources.get(seen.address)
    if not resource or not (any(read.feeds(resource) for read in facts.reads) or may_read(resource, seen.owner)):
        return False
    if seen.source_target and _has_left(seen, facts):
        return False
    alike = (each for each in facts.resources.values() if each.block == resource.block)
    held = values_held([each.attributes.get(seen.attribute or "") for each in alike])
    return not seen.actual or not values_held(seen.actual) <= held


def _has_left(seen: Finding, facts: Facts) -> bool:
    """This state no longer has a copy of the list."""
    return all(leaves.keys().isdisjoint(seen.leaves) for leaves in facts.summary.copied.values())


RULE = FindingRule(LIST_INCOMPLETE, _find)
