"""Changes that a refresh has recorded. The state then agrees with EC2, but the next apply may still undo them.

So the finding stands until the value is back, the code or a plan shows that an apply would keep the change, or the
resource has outlived an apply.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from reconciler.checks.drift import as_text
from reconciler.checks.severity import severity
from reconciler.model.addresses import Address
from reconciler.model.findings import Finding, ResourcesDigest, Summary
from reconciler.resources import WATCHED
from reconciler.util.globs import matches_any
from reconciler.values.applies import digest_of, short_digest, was_applied
from reconciler.values.facts import Facts

# Where the code leaves one of these out, an apply keeps whatever EC2 has.
_KEPT_IF_UNSET = ("associate_public_ip_address", "instance_type")
_ATTACHERS = ("aws_eip_association.", "aws_network_interface_attachment.")


class Unmended(NamedTuple):
    finding: Finding  # as it was last seen, with the value that EC2 has now
    absorbed: bool  # the state no longer has the first value
    put_back: bool  # EC2 has the first value again, and only the state is behind


def standing(earlier: Iterable[Finding], facts: Facts) -> Iterator[Unmended]:
    """Those of the earlier findings that nothing has shown to be mended. A plan may still dismiss them."""
    for last in earlier:
        resource, attribute = facts.indexed.by_id.get(last.resource_id or ""), last.attribute or ""
        compared = facts.comparison.resources.get(resource) if resource and not resource.deposed else None
        if not resource or not compared or compared.seen is None:
            continue
        if resource.type != Address.parse(last.address).type:  # it was filed under another owner, whose id it has
            continue
        in_state: str | None
        in_ec2: str | None
        if attribute == "tags":
            first, now = last.tags_digest, None
            in_state = _tags_digest(resource.attributes, facts)
            in_ec2 = _tags_digest(compared.seen, facts) if "tags_all" in compared.seen else in_state
        else:
            first, in_state = last.recorded, as_text(resource.attributes.get(attribute))
            now = in_ec2 = as_text(compared.now(attribute))
        each = replace(last, address=resource.address, source=resource.address, actual=now, unsettled=None)
        if first == in_state == in_ec2 or (first != in_state and _outlived_an_apply(each, facts)):
            continue
        yield Unmended(each, first != in_state, first == in_ec2)


def remembered(finding: Finding, facts: Facts) -> Finding:
    """With what a later cycle needs to tell what has become of it."""
    resource = facts.indexed.by_id.get(finding.resource_id or "")
    if resource and finding.attribute == "tags" and not finding.absorbed:
        finding = replace(finding, tags_digest=_tags_digest(resource.attributes, facts))
    return replace(finding, resources_digest=facts.once(_resources_digest))


def undone_by_code(finding: Finding, facts: Facts) -> bool | None:
    """Whether the code sets the attribute to something else than EC2 has. None if it does not say."""
    address, attribute = Address.parse(finding.address), finding.attribute or ""
    if not (facts.code and (block := facts.code.graph.block(address))):
        return None
    if attribute == "tags":  # no value is kept, and ignoring one tag says nothing of the others
        return False if any(getattr(each, "name", "") in ("tags", "all") for each in block.ignored) else None
    if block.ignores(attribute):
        return False
    if attribute not in block.arguments:
        return _undone_if_unset(finding, facts)
    sources = facts.code.graph.sources(address, attribute)
    if not all(each.literal and each.form == "whole" and each.sure for each in sources):
        return None
    values = {as_text(each.literal.value) for each in sources if each.literal}
    if values == {None}:
        return _undone_if_unset(finding, facts)
    if attribute.endswith(("security_groups", "security_group_ids")):
        return False if as_text(list(values)) == finding.actual else None
    return values != {finding.actual} if len(values) == 1 else None


def with_absorbed_edits(drift: Iterable[Finding], facts: Facts) -> Iterator[Finding]:
    findings = {finding.id: finding for finding in drift}
    for last, absorbed, put_back in standing((each for each in facts.earlier if _is_edit(each)), facts):
        if not absorbed or (last.id not in findings and _is_kept(last, facts)):
            continue
        level = severity(last.kind, last.address, last.attribute, facts.options, harm="none" if put_back else "full")
        edit = replace(last, absorbed=True, severity=level)
        findings[edit.id] = _put_back(edit) if put_back else _in_words(edit, undone=bool(undone_by_code(edit, facts)))
    for finding in (remembered(each, facts) if _is_edit(each) else each for each in findings.values()):
        verdict = facts.verdicts.get(finding.id)
        if not verdict or verdict.stale is None or verdict.successor != finding.actual:
            yield finding
        elif verdict.stale:
            yield _in_words(finding, undone=True) if finding.absorbed else finding
        elif finding.attribute == "tags" and not finding.absorbed:  # no value shows whether it is the same edit
            yield finding


def _resources_digest(facts: Facts) -> ResourcesDigest:
    return digest_of(facts.indexed.state)


def _tags_digest(attributes: Any, facts: Facts) -> str:
    tags, ignored = attributes.get("tags_all") or attributes.get("tags"), ("aws:*", *facts.options.ignore_tags)
    pairs = tags.items() if isinstance(tags, dict) else ()
    return short_digest({key: value for key, value in pairs if value and not matches_any(key, ignored)})


def _is_planned_to_be_undone(finding: Finding, facts: Facts) -> bool:
    return bool((verdict := facts.verdicts.get(finding.id)) and verdict.stale)


def _is_kept(edit: Finding, facts: Facts) -> bool:
    """Where a plan can be made, it has the last word."""
    return not facts.can_plan and undone_by_code(edit, facts) is False


def _outlived_an_apply(finding: Finding, facts: Facts) -> bool:
    """An apply can have `-target`, so the code and a plan count for more."""
    before = finding.resources_digest
    applied = before is not None and was_applied(before, facts.once(_resources_digest))
    return applied and not (_is_planned_to_be_undone(finding, facts) or undone_by_code(finding, facts))


def _undone_if_unset(finding: Finding, facts: Facts) -> bool | None:
    if finding.attribute == "source_dest_check":
        return finding.actual != "true"
    if finding.attribute in _KEPT_IF_UNSET:
        return False
    if not facts.graph or facts.graph.configuration.errors:
        return None
    names = (name for module in facts.graph.configuration.modules.values() for name in module)
    is_attachment = any(finding.attribute in watched.attachment for watched in WATCHED.values())
    return False if is_attachment and not any(name.startswith(_ATTACHERS) for name in names) else None


def _is_edit(finding: Finding) -> bool:
    if finding.kind != "attribute_drift" or finding.remedy != "review" or finding.source != finding.address:
        return False
    watched = WATCHED.get(Address.parse(finding.address).type)
    editable = (*watched.settings, *watched.attachment, "tags") if watched else ()
    # An association's id never comes back, and the EIP's other attributes say where it is.
    return finding.attribute in editable and finding.attribute != "association_id"


def _put_back(edit: Finding) -> Finding:
    summary = f"{edit.address} has its earlier {edit.attribute} again, and the state still records the edit."
    return replace(edit, summary=Summary(summary))


def _in_words(edit: Finding, *, undone: bool) -> Finding:
    values = f" from {edit.recorded or 'empty'} to {edit.actual or 'empty'}" if edit.recorded != edit.actual else ""
    planned_change = "the next apply would undo it" if undone else "no plan has shown that the next apply would keep it"
    summary = f"{edit.address} had its {edit.attribute} changed{values} outside Terraform."
    return replace(edit, summary=Summary(summary).adding(f"A refresh has recorded the edit, but {planned_change}."))
