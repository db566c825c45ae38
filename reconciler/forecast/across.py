"""What a plan will leave stale in the other states.

The index is made to show the plan's state as the apply will leave it. The checks across states then run as they do for
`check`, and those of their findings that the plan causes are put in the future tense.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from reconciler.advice.actions import after_each_change
from reconciler.checks.findings import merged
from reconciler.checks.severity import OF_A_FAILING_PLAN
from reconciler.forecast.indexed_plan import IndexedPlan
from reconciler.forecast.left_behind import REPLACED, replaced_principals
from reconciler.forecast.planned_outputs import PlannedOutputs
from reconciler.forecast.planned_values import Loss, PlannedValues
from reconciler.model.findings import PRINCIPAL_REPLACED, Finding, Prevention, Summary, in_order
from reconciler.model.summaries import Generations, StateSummary, name_of_object, output_of
from reconciler.model.values import Ownership, is_unknown
from reconciler.resources.eip import is_eip_lookup
from reconciler.state.copies import values_held
from reconciler.state.model import State
from reconciler.values.index import Index
from reconciler.values.summary import is_private


class PlannedApply:
    """`own` is the plan's target, and `findings` are those in its own state."""

    def __init__(self, plan: IndexedPlan, findings: list[Finding], own: str, index: Index, states: list[State]) -> None:
        self._own, self._index, self._states = own, index, states
        self._destroyed_in: dict[str, set[str]] = {}  # by target: its addresses for what the plan destroys
        self._principals = replaced_principals(plan.parsed)
        self._values = PlannedValues(plan, _elastic_ips(index, states))
        self._outputs = PlannedOutputs(plan, self._values, findings)

    def update_index(self) -> None:
        index, outputs, states = self._index, self._outputs, self._states
        vpcs = {r.id: r.text("vpc_id") for state in states for r in state.resources if r.type.endswith("_subnet")}
        own, losses = index.summaries[self._own], self._values.losses.values()
        networks = {owner.value: owner.network for owner in own.owners}
        old_values = tuple(_placed(each, vpcs, networks)._replace(target=self._own) for each in losses)
        marked, kept = index.unstored(self._own), set(map(name_of_object, own.published)) - outputs.objects.keys()
        for summary in list(index.summaries.values()):
            index.put(self._without_what_goes(summary), index.unstored(summary.target))
        after = replace(
            index.summaries[self._own],
            old_values=old_values,
            outputs=frozenset(outputs.published.union(each for each in own.outputs if each[0] in kept)),
            leaves={leaf: v for leaf, v in own.leaves.items() if output_of(leaf) in kept} | outputs.leaves,
            published=own.published | outputs.publishers,
            generations=Generations(replacements=self._principals),
            copied={identity: {} for identity in own.copied},  # the plan has read them anew
            plain_outputs=own.plain_outputs - outputs.marked,
        )
        unstored = marked._replace(
            outputs=outputs.outputs,
            sensitive=marked.sensitive | self._values.sensitive | outputs.sensitive,
            sensitive_owned=marked.sensitive_owned | self._values.sensitive,
            objects={**marked.objects, **outputs.objects},
        )
        index.put(after, unstored)

    def may_concern(self, summary: StateSummary, held: Iterable[str]) -> bool:
        """`held` are the values in that state."""
        if self._principals and summary.generations and summary.generations.dependents:
            return True
        if not self._outputs.publishers.keys().isdisjoint(summary.copied):
            return True
        copies_it = self._outputs.changing and summary.target in self._index.hand_offs.readers_of(self._own)
        return bool(copies_it) or any(value in self._values.losses or value in self._outputs.dropped for value in held)

    def caused(self, findings: Iterable[Finding]) -> list[Finding]:
        """Of one state's findings, those that are there only because of this plan."""
        return in_order(merged(each for finding in findings for each in self._caused(finding)))

    def _without_what_goes(self, summary: StateSummary) -> StateSummary:
        """Another state may manage the same resource, or have an instance that records the Elastic IP."""
        links, losses, is_own = summary.links, self._values.losses, summary.target == self._own
        ids = links.managed | links.identifiers
        gone = self._destroyed_in[summary.target] = {ids[id_] for id_ in ids.keys() & self._values.destroyed}

        def goes(value: str, owner: str) -> bool:
            loss = losses.get(value)
            if loss is None or (loss.old.elastic and owner != loss.old.owned.resource):
                return False
            return is_own or owner in gone or loss.old.owned.type == "aws_eip"

        managed = {value: owner for value, owner in links.managed.items() if not goes(value, owner)}
        identifiers = {value: owner for value, owner in links.identifiers.items() if not goes(value, owner)}
        owners = tuple(owner for owner in summary.owners if not goes(owner.value, owner.owner))
        return replace(summary, owners=owners, links=replace(links, managed=managed, identifiers=identifiers))

    def _caused(self, finding: Finding) -> Iterator[Finding]:
        if not (finding.is_dependent and finding.source_target and finding.dependent_target):
            return
        if finding.address in self._destroyed_in[finding.dependent_target]:
            return
        ours, source = finding.source_target == self._own, finding.source or ""
        if ours and finding.rule == PRINCIPAL_REPLACED:
            yield self._after_the_plan(finding, REPLACED, "will name the deleted principal")
        elif ours and not finding.old_to_new and source in self._outputs.changing:
            yield self._behind(finding, sure=self._outputs.changing[source])
        for old, new in finding.old_to_new:
            one = replace(finding, old_to_new=((old, None if is_unknown(new) else new),))
            if ours and (loss := self._values.losses.get(old)):
                if one.prevention and not loss.old.successor:  # there is still time to do it in the right order
                    one = replace(one, prevention=_first_repoint(f"uses {loss.old.owner}"))
                yield self._worded(one, loss.old.owner, loss.planned_change)
            elif old in self._outputs.dropped and self._index.hand_offs.route(finding.dependent_target, self._own):
                output = self._outputs.dropped[old]
                one = replace(one, cause="unknown", resource_id=None, prevention=Prevention(after_each_change(output)))
                yield self._worded(one, output, self._planned_change(output, sure=finding.certainty == "confirmed"))

    def _planned_change(self, address: str | None, *, sure: bool) -> str:
        if address in self._outputs.removed:
            return "will no longer be published"
        return "will change" if sure else "may change"

    def _worded(self, finding: Finding, source: str, planned_change: str) -> Finding:
        ((old, new),) = finding.old_to_new
        # A finding spells only one of its values as the dependent does.
        spelled = old in values_held(finding.recorded)
        recorded, actual = (finding.recorded, new and finding.actual) if spelled else (old, new)
        outcome = f"{'will' if finding.certainty == 'confirmed' else 'may'} keep {recorded}"
        finding = replace(finding, source=source, recorded=recorded, actual=actual)
        return self._after_the_plan(finding, planned_change, outcome)

    def _behind(self, finding: Finding, *, sure: bool) -> Finding:
        if finding.source in self._outputs.removed:
            finding = replace(finding, severity=OF_A_FAILING_PLAN, prevention=_first_repoint(f"reads {finding.source}"))
        finding = finding if sure else replace(finding, certainty="suspected")
        return self._after_the_plan(finding, self._planned_change(finding.source, sure=sure), "has a copy of it")

    def _after_the_plan(self, found: Finding, happens: str, outcome: str) -> Finding:
        own, dependent = self._own, f"{found.address} in {found.dependent_target}"
        found = replace(found, summary=Summary(f"{found.source} in {own} {happens}, and {dependent} {outcome}."))
        order = tuple(dict.fromkeys((own, *found.apply_after)))
        return replace(found, source_target=own, apply_after=order, planned_change=happens, from_code=False)


def _elastic_ips(index: Index, states: Iterable[State]) -> set[str]:
    """Those that a state manages, attaches or looks up."""
    summaries = index.summaries.values()
    owned = {owner.value for summary in summaries for owner in summary.owners if owner.owned.type == "aws_eip"}
    lookups = [r.attributes for state in states for r in state.resources if is_eip_lookup(r)]
    owned |= values_held([[each.get("public_ip"), each.get("public_ips")] for each in lookups])
    return owned | {link.public_ip for summary in summaries for link in summary.links.eips}


def _placed(loss: Loss, vpcs: dict[str, str], networks: dict[str, str | None]) -> Ownership:
    """A private IP means something only within its VPC, which another state may know by the subnet."""
    if not is_private(loss.old.owned):
        return loss.old
    return loss.old._replace(network=vpcs.get(loss.subnet) or networks.get(loss.old.value) or "")


def _first_repoint(what: str) -> Prevention:
    return Prevention(f"To avoid it, remove or repoint whatever {what} before you apply this plan.")
