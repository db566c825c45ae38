"""A resource that two states manage."""

from collections.abc import Iterator, Sequence

from reconciler.advice import actions
from reconciler.checks.rule import FindingRule
from reconciler.model.findings import Finding
from reconciler.values.facts import Facts

_STEP = "Decide which state owns it, as each apply can undo the other's"
_PREVENTION = "To end it, drop it from the others with a `removed` block that sets `destroy = false`."


def _find(facts: Facts, _: Sequence[Finding]) -> Iterator[Finding]:
    summaries, here = facts.index.summaries, facts.target
    for id_, address in facts.summary.links.managed.items():
        managers = (each for each in facts.index.links.managed[id_] if each[0] in summaries)
        if others := [each for each in managers if not summaries[each[0]].is_copy_of(facts.summary)]:
            first, owner = min((here, address), *others, key=lambda m: (facts.index.first_name(m[0]) or m[0], m[1]))
            named = ", ".join(f"{theirs} in {target}" for target, theirs in others[:3])
            summary = f"{id_} is managed by two states: {address} in {here}, and {named}."
            fields = facts.source(owner, facts.if_other(first))
            fields |= {"recorded": id_, "resource_id": id_}
            advice = actions.review(facts.options.workdir, _STEP, _PREVENTION)
            yield RULE.finding(address, "id", summary, advice, facts.options, **fields)


RULE = FindingRule("managed-twice", _find, kind="attribute_drift")
