"""The outputs, resources and provisioners that the apply will leave with an old address."""

from collections.abc import Iterator

from reconciler.advice.safety import blocked, takes_in
from reconciler.checks.findings import merged
from reconciler.checks.rules.before_the_apply import READ_BEFORE_CHANGE
from reconciler.code.configuration import PROVISIONER
from reconciler.forecast import advice
from reconciler.forecast.changed_ips import ChangedIps
from reconciler.forecast.evidence import Evidence, PlannedValue, evidence_for, planned_values
from reconciler.forecast.indexed_plan import IndexedPlan, PlanEntry, block_address
from reconciler.model.addresses import Address, block_of, mode_of
from reconciler.model.findings import Finding
from reconciler.resources import WATCHED
from reconciler.resources.allow_lists import allow_listed
from reconciler.util.globs import matches_any
from reconciler.values.options import CheckOptions

_Found = tuple[PlannedValue, Evidence]


def stale_dependents(plan: IndexedPlan, changed: ChangedIps, options: CheckOptions) -> list[Finding]:
    found = [
        (value, evidence)
        for value in planned_values(plan)
        if not (value.dependent.type in WATCHED and value.attribute in WATCHED[value.dependent.type].own)
        for evidence in evidence_for(value, changed)
        if _concerns(value, evidence, options)
    ]
    found = list(_without_weak_guesses(found))
    found += _count_and_for_each(plan, changed, list(found))
    findings = merged(_finding(value, evidence, options) for value, evidence in found)
    return list(_with_safe_applies(findings, {value.dependent.address: value.dependent for value, _ in found}))


def _with_safe_applies(findings: list[Finding], entries: dict[str, PlanEntry]) -> Iterator[Finding]:
    """A second apply also repairs the other arguments of its resource, and all that this depends on."""
    own = {finding.address: blocker for finding in findings if (blocker := finding.action.blocker)}
    in_block = {blocker.block: blocker for blocker in own.values()}
    for each in findings:
        reached = [in_block[block] for block in in_block.keys() & entries[each.address].dependencies]
        blocker = own.get(each.address) or takes_in(block_of(each.address), reached)
        yield blocked(each, blocker) if blocker and each.changes_resources else each


def _without_weak_guesses(found: list[_Found]) -> Iterator[_Found]:
    """The plan says that an address is read. With a dependent in plain sight, that is a poor sign of a hidden one."""
    explained = {evidence.change for _, evidence in found if not evidence.unexplained}
    named = set()
    for value, evidence in sorted(found, key=lambda pair: pair[1].unexplained and pair[1].change in explained):
        if not (evidence.unexplained and evidence.change in explained):
            yield value, evidence
        elif value.dependent not in named:
            yield value, evidence._replace(confidence="unlikely")
        named.add(value.dependent)


def _concerns(value: PlannedValue, evidence: Evidence, options: CheckOptions) -> bool:
    dependent, change = value.dependent, evidence.change
    if change.cause == "removed":
        return evidence.token is not None and (dependent.managed or dependent.is_output)
    if value.attribute == PROVISIONER and change.cause == "restarted" and dependent.is_new:
        return False  # it runs after the restart, and is given the address of that moment
    if evidence.unexplained:
        # A computed block looks like a dynamic one.
        is_computed = value.is_dynamic_block and not matches_any(dependent.type, options.traffic_types)
        return dependent is not change.owner and not is_computed
    return True


def _count_and_for_each(plan: IndexedPlan, changed: ChangedIps, found: list[_Found]) -> Iterator[_Found]:
    """Blocks whose `count` or `for_each` reads the address. They may have no instance to show for it."""
    named = {(value.dependent.addr.names, evidence.change) for value, evidence in found}
    within = {(names[:depth], change) for names, change in named for depth in range(1, len(names) + 1)}
    for path, module in plan.configuration.modules.items():
        scope = Address(path, tuple(... for _ in path))
        for name, block in module.items():
            addr, managed = scope.child(name, ...), mode_of(name) != "data"
            for attribute, expression in (("count", block.count), ("for_each", block.for_each)):
                reads = [read for read in plan.reads_at(addr, expression) if read.attribute and read.sure]
                for _, change, _ in (owner for read in reads for owner in changed.behind(read)):
                    # `count` can hardly tell one address from another, only from none.
                    keeps_one = change.old and (change.gains or change.cause == "restarted")
                    if (attribute == "for_each" or not keeps_one) and (addr.names, change) not in within:
                        entry = PlanEntry(address=block_address(addr.names), addr=addr, type=addr.type, managed=managed)
                        yield PlannedValue(entry, attribute, reads), Evidence(change, "suspected")


def _finding(value: PlannedValue, evidence: Evidence, options: CheckOptions) -> Finding:
    dependent, change, token = value.dependent, evidence.change, evidence.token
    sure, provisioner = evidence.confidence == "confirmed" and change.sure, value.attribute == PROVISIONER
    recorded, happens = token.text if token else change.old or None, advice.planned_change(change)
    subject = f"a provisioner of {dependent.address}" if provisioner else dependent.address
    verb = f"{'will' if sure else 'may'} {'have used' if provisioner else 'keep'}"
    noun = "address" if change.attribute == "public_ip" else change.attribute
    held = recorded or f"{'an empty' if change.old == '' else 'its earlier'} {noun}"
    return READ_BEFORE_CHANGE.finding(
        dependent.address,
        None if dependent.is_output else value.attribute,
        f"{change.owner.address} {happens}, and {subject} {verb} {held}.",
        advice.for_value(value, evidence, options.workdir),
        options,
        kind="stale_output" if dependent.is_output else "stale_dependent",
        sure=sure,
        harm="none" if evidence.confidence == "unlikely" else "full",
        allow_listed=(token.value if token else change.old) in allow_listed(value.attribute, value.after),
        recorded=recorded,
        actual=token.respell(change.new) if token else change.new,
        source=change.owner.address,
        cause=change.cause,
        planned_change=happens,
    )
