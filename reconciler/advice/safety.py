"""What an advised apply has to target, and when it may replace something and so needs a review."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache

from reconciler.model.actions import Blocker
from reconciler.model.addresses import Address, block_of
from reconciler.model.findings import CHILD_LOST, Finding
from reconciler.resources.provider_facts import is_argument
from reconciler.resources.replacement import effect_of_repair, is_disposable
from reconciler.state.model import Resource
from reconciler.util.multimap import grouped
from reconciler.util.units import some

_LIFTED_BY_A_PLAN = ("may-replace", "may-also-replace")
_DIGEST = re.compile(r"[0-9a-f]{32,}")
_SEPARATORS = re.compile(r"[\W_]+")


def renamed_within(address: str, old_values: Iterable[str]) -> str | None:
    """The block or module whose `for_each` key is made from an old value.

    The repair gives it another key, so a -target of the address itself would only destroy.
    """
    olds = [_words(old) for old in old_values if old]
    keyed = Address.parse(address).up_to_each_key()
    made_from_it = (at for at, key in keyed if _DIGEST.fullmatch(key) or any(old in _words(key) for old in olds))
    return next(map(str, made_from_it), None)


def blocked(finding: Finding, blocker: Blocker) -> Finding:
    unplanned = blocker if blocker.reason in _LIFTED_BY_A_PLAN else finding.action.unplanned_blocker
    action = replace(finding.action, blocker=blocker, unplanned_blocker=unplanned)
    return replace(finding, remedy="review", action=action)


def with_safe_applies(findings: list[Finding], resources: Mapping[str, Resource]) -> list[Finding]:
    """An apply stays one only if all that it reaches is known to be updated in place, or is disposable."""
    # A suspicion may have a plan for its command, and still name an apply as its remedy.
    advised = (f for f in findings if f.changes_resources or (f.remedy, f.action.verb) == ("apply", "plan"))
    applied = {f.id for f in advised if f.address in resources and resources[f.address].managed}
    if not applied:
        return findings
    harms = _harms(findings, resources)
    in_block = grouped((harm.block, harm) for harm in harms.values())

    @cache
    def within(target: str) -> list[Resource]:
        outer = Address.parse(target)
        return [each for each in resources.values() if outer.contains(Address.parse(each.address))]

    def judged(finding: Finding) -> Finding:
        resource = resources[finding.address]
        targeted = within(finding.action.address) if finding.action.address else [resource]
        targeted = [*targeted, *(resources[address] for address in finding.action.also)]
        # -target takes in every instance of all that its resources depend on.
        blocks = {block for each in targeted for block in in_block.keys() & each.dependencies}
        others = [harm for block in blocks for harm in in_block[block]]
        others += [harms[each.address] for each in targeted if each is not resource and each.address in harms]
        found = filter(None, [harms.get(resource.address), takes_in(resource.block, others)])
        blocker = min(found, key=_is_uncertain, default=None)
        return blocked(finding, blocker) if blocker else finding

    return [judged(f) if f.id in applied else f for f in findings] if harms else findings


def _harms(findings: list[Finding], resources: Mapping[str, Resource]) -> dict[str, Blocker]:
    """By address, what any apply that reaches the resource would or may do to it."""
    repaired = (f for f in findings if (f.is_dependent or f.changes_resources) and f.address in resources)
    stale = grouped((f.address, f) for f in repaired if not (f.action.blocker and f.action.blocker.reason == "ignored"))
    own = {address: harm for address, found in stale.items() if (harm := _harm(resources[address], found))}
    risks = (f.address for f in findings if f.kind == "replacement_risk" and f.certainty == "confirmed")
    at_risk = {address: Blocker("replaces", block_of(address), "associate_public_ip_address") for address in risks}
    tainted = {r.address: Blocker("tainted", r.block, r.address) for r in resources.values() if r.tainted}
    return own | at_risk | tainted


def _harm(resource: Resource, findings: list[Finding]) -> Blocker | None:
    if not resource.managed or is_disposable(resource.type) or any(f.rule == CHILD_LOST for f in findings):
        return None  # a lost child is only created
    if any(finding.action.address and finding.is_dependent for finding in findings):
        return Blocker("new-key", resource.block)
    # A finding on the owner names what EC2 showed, which need not be an argument.
    findings = [f for f in findings if f.is_dependent or is_argument(resource.type, f.attribute or "")]
    if not findings:
        return None
    names = [finding.attribute for finding in findings if finding.attribute]
    olds = {old for finding in findings if finding.is_dependent for old, _ in finding.old_to_new}
    effect, path = effect_of_repair(resource.type, resource.attributes, names, olds)
    if effect == "updates":
        return None
    return Blocker("replaces" if effect == "replaces" else "may-replace", resource.block, path)


def takes_in(block: str, others: list[Blocker]) -> Blocker | None:
    """`others` are what an apply of the block does to the other resources that it reaches."""
    if tainted := {harm.detail for harm in others if harm.reason == "tainted"}:
        return Blocker("tainted", block, some(tainted))
    if replaced := {harm.block for harm in others if not _is_uncertain(harm)}:
        return Blocker("also-replaces", block, some(replaced))
    return Blocker("may-also-replace", block, some({harm.block for harm in others})) if others else None


def _is_uncertain(blocker: Blocker) -> bool:
    return blocker.reason in _LIFTED_BY_A_PLAN


def _words(text: str) -> str:
    """Keys often spell a value with other separators, as `10-0-1-7`."""
    return f" {_SEPARATORS.sub(' ', text.lower())} "
