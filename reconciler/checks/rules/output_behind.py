"""What another state publishes has changed since it was read. It is only named, as its value may be a secret."""

from collections.abc import Iterator, Sequence

from reconciler.advice import actions
from reconciler.advice.actions import Advice
from reconciler.advice.safety import renamed_within
from reconciler.checks.rule import FindingRule
from reconciler.model.actions import Action
from reconciler.model.findings import Finding
from reconciler.model.values import is_unknown
from reconciler.state.copies import holds_any, values_held, values_in
from reconciler.state.model import Resource
from reconciler.values.facts import Facts
from reconciler.values.hand_offs.kind import Read
from reconciler.values.hand_offs.leaves import Texts, leaf_name, spells, texts_of
from reconciler.values.hand_offs.uses import Use, leads_to, uses_of_output


def _find(facts: Facts, found: Sequence[Finding]) -> Iterator[Finding]:
    reported: dict[str, set[str]] = {}
    for each in (each for each in found if each.source_target):
        reported.setdefault(each.address, set()).update(dict(each.old_to_new))
    known = {(each.address, each.attribute) for each in found if each.source_target and each.severity != "info"}
    warnings = {each.id: each for each in facts.earlier if each.rule == RULE.name and _stands(each, facts)}
    for read in facts.publishers:
        for name in _names_behind(read, facts):
            warnings |= {each.id: each for each in _of_resources(read, name, facts)}
            if not holds_any(read.values[name], reported.get(read.reader.address, ())):
                yield _of_reader(read, name, facts)
    ids = {each.id for each in found}
    yield from (f for f in warnings.values() if f.id not in ids and (f.address, f.attribute) not in known)


def _names_behind(read: Read, facts: Facts) -> list[str]:
    """Values are compared in memory. Of an object that another process has read, only the version is known."""
    if not facts.proves(read):
        return []
    publisher = facts.publishers[read]
    now = facts.index.unstored(publisher).published()
    published = facts.index.summaries[publisher].published.get(read.identity)
    if published and now.keys().isdisjoint(read.values):
        ids = (published.version.id, read.version.id)
        return list(read.values) if all(ids) and ids[0] != ids[1] else []
    whole = (name for name in read.values if name in now and name not in read.partial)
    differing = (name for name in whole if not (read.fed and _is_respelled(read.values[name], now[name])))
    return [name for name in differing if _is_behind(read.values[name], now[name], facts)]


def _is_respelled(held: object, published: object) -> bool:
    """With no reader in the state, the copy is an argument as the provider stored it: `8.0.35` for `8.0`."""
    short, long = sorted((str(each).lower().rstrip(".") for each in (held, published)), key=len)
    return long == short or long.startswith(f"{short}.") or long.endswith((f"/{short}", f":{short}"))


def _is_behind(copied: object, published: object, facts: Facts) -> bool:
    """Not where the output has a value that is known to be old: an apply would bring that back."""
    return copied != published and not any(facts.index.is_old(token.value) for token in values_in(published))


def _of_reader(read: Read, name: str, facts: Facts) -> Finding:
    source, address = facts.source_of(read, name), read.reader.address
    step = f"See whether that changes anything{actions.where(facts)}"
    summary = f"{facts.target} is behind {source['source']} of {source['source_target']}, "
    summary += f"which has changed since {address} copied it."
    advice = Advice("apply", Action("plan", facts.options.workdir), step)
    return RULE.finding(address, read.attribute, summary, advice, facts.options, harm="none", **source)


def _of_resources(read: Read, name: str, facts: Facts) -> Iterator[Finding]:
    if not (uses := uses_of_output(facts, read, name)):
        return
    copied, published = texts_of(read.values[name]), facts.index.unstored(facts.publishers[read]).published()
    now = texts_of(published[name]) if name in published else None
    changed = {keys: old for keys, old in copied.items() if now is None or _differs(old, now.get(keys, frozenset()))}
    for resource in (each for each in facts.resources.values() if each.managed and read.feeds(each)):
        names = resource.addr.names
        for use in (use for use in uses if use.block == names):
            taken = {keys: old for keys, old in changed.items() if leads_to(use.source.path, keys)}
            value = resource.attributes.get(use.argument)
            held = {keys: old for keys, old in taken.items() if old and spells(value, old)}
            if held or (taken and _takes_all(use) and not _has_new(value, taken, now)):
                sure = now is not None or len(copied) == 1  # a version does not tell which leaf has changed
                yield _of_resource(resource, use.argument, read, name, held, facts, sure=sure)


def _differs(old: frozenset[str], new: frozenset[str]) -> bool:
    """Where an IP or an identifier has changed, other rules know more. A plan may not know the new text yet."""
    before, after = (values_held(list(texts)) for texts in (old, new))
    return bool(new) and old != new and before == after and not any(map(is_unknown, new))


def _takes_all(use: Use) -> bool:
    """Then it is behind even if its state does not show the text, as when that is hashed."""
    source = use.source
    return source.sure and source.form != "derived" and all(isinstance(step, str) for step in source.path)


def _has_new(value: object, taken: Texts, now: Texts | None) -> bool:
    return now is not None and all(now.get(keys) and spells(value, now[keys]) for keys in taken)


def _of_resource(
    resource: Resource, argument: str, read: Read, name: str, held: Texts, facts: Facts, *, sure: bool
) -> Finding:
    source = facts.source_of(read, name)
    block = renamed_within(resource.address, (text for old in held.values() for text in old))
    advice = actions.catch_up(resource, source["source"], source["source_target"], block, facts)
    summary = f"{resource.address} in {facts.target} is built from {source['source']} of {source['source_target']}, "
    summary += "which has changed since it was read."
    source |= {"harm": "limited", "leaves": tuple(leaf_name(name, keys) for keys in held)}
    return RULE.finding(resource.address, argument, summary, advice, facts.options, sure=sure, **source)


def _stands(seen: Finding, facts: Facts) -> bool:
    """A refresh renews the reader and mends no resource, so the resource has to show what the reader has."""
    resource = facts.resources.get(seen.address)
    if not (resource and resource.managed):
        return False
    reads = [read for read in facts.reads if read.feeds(resource)]
    ours = [
        (read, name)
        for read in reads
        if facts.publishers.get(read) == seen.source_target
        for name in read.values
        if facts.source_of(read, name)["source"] == seen.source
    ]
    if not ours:  # it reads that no longer, unless we have lost sight of the publisher
        return seen.source_target not in facts.index.summaries and any(each not in facts.publishers for each in reads)
    return any(_is_unmended(seen, resource, read, name, facts) for read, name in ours)


def _is_unmended(seen: Finding, resource: Resource, read: Read, name: str, facts: Facts) -> bool:
    uses, names = uses_of_output(facts, read, name), resource.addr.names
    is_whole = facts.graph and not facts.graph.configuration.errors
    if is_whole and uses is not None and all((use.block, use.argument) != (names, seen.attribute) for use in uses):
        return False
    if not facts.proves(read):
        return True
    published = facts.index.unstored(facts.publishers[read]).published()
    if not (seen.leaves and name in published) and name in _names_behind(read, facts):
        return True
    value, now = resource.attributes.get(seen.attribute or ""), texts_of(published.get(name, read.values[name]))
    copied = texts_of(read.values[name])
    return any(
        new != copied.get(keys) or not spells(value, new)
        for keys, new in now.items()
        if leaf_name(name, keys) in seen.leaves
    )


RULE = FindingRule("output-behind", _find)
