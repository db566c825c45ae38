"""What is said of each flaw. Pure."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from reconciler.advice.actions import run
from reconciler.checks.rules.before_the_apply import NO_ELASTIC_IP, READ_BEFORE_CHANGE
from reconciler.checks.rules.private_ip_order import out_of_order
from reconciler.checks.rules.public_ip_flag import FLAG, risk
from reconciler.code.configuration import PROVISIONER
from reconciler.code.reading import reading
from reconciler.lint.attachments import ASSOCIATION, Attachments
from reconciler.lint.fixes import replacement_for
from reconciler.lint.flaws import Flaw
from reconciler.lint.reads import Read
from reconciler.model.actions import Action, Location
from reconciler.model.addresses import Address
from reconciler.model.findings import RANK, Finding, Kind, Prevention, in_order
from reconciler.resources.eip import ATTACHMENT
from reconciler.resources.replacement import effect_of, is_disposable
from reconciler.values.options import CheckOptions

_MOST_LOCATIONS = 10
_KEY = r'(\[[\w.*"-]+\]|\.\*|\.\d+)'  # only a plain one, as no other code is ever quoted
_OUTPUT = re.compile(rf"module\.[\w-]+{_KEY}?(\.[A-Za-z_][\w-]*{_KEY}?)+")


def finding_for(code: Attachments, flaw: Flaw, fix_command: tuple[str, ...]) -> Finding:
    """`fix_command` is given if `--fix` mends it."""
    shown = code.graph.configuration.shown
    locations = tuple(Location(shown(file), line) for file, line in dict.fromkeys(span[:2] for span in flaw.spans))
    is_harmless = flaw.unused or flaw.likelihood == "unknown"
    found = _finding(
        code,
        flaw,
        fix_command,
        sure=flaw.likelihood == "sure",
        harm="none" if is_harmless else "full" if flaw.read and flaw.attachment else "limited",
        locations=locations[:_MOST_LOCATIONS],
        from_code=True,
    )
    if not (span := flaw.bare_comment):
        return found
    where = Location(shown(span.file), span.line)
    hint = f"The `reconciler:ignore` for {where} has no reason after it, so it ignores nothing."
    return replace(found, prevention=replace(found.prevention, remark=hint) if found.prevention else Prevention(hint))


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """A dependent has one finding for each owner, however often it reads that."""
    by_id: dict[str, Finding] = {}
    for each in sorted(findings, key=lambda each: -RANK[each.severity]):
        first = by_id.setdefault(each.id, each)
        locations = tuple(dict.fromkeys((*first.locations, *each.locations)))[:_MOST_LOCATIONS]
        # `--fix` is advised only if it leaves nothing to do.
        lead = first if each.action.arguments or not first.action.arguments else each
        by_id[each.id] = replace(
            first, locations=locations, action=lead.action, step=lead.step, prevention=lead.prevention
        )
    return in_order(by_id.values())


def _finding(code: Attachments, flaw: Flaw, fix_command: tuple[str, ...], **fields: Any) -> Finding:
    read, options, sure = flaw.read, CheckOptions(), flaw.likelihood == "sure"
    owner = str(flaw.call or flaw.owner)
    if flaw.attachment:
        gains = (
            "be attached by an association" if read and read.source.attribute in ATTACHMENT else "gain an Elastic IP"
        )
        fields |= {"cause": "eip_attached", "planned_change": f"{'will' if sure else 'may'} {gains}"}
    if not read:
        assert flaw.attachment
        summary = f"{flaw.attachment.link} makes {FLAG} read true, so the next apply replaces {owner}, "
        summary += "which sets it to false."
        step = "Change this before the second apply, which would replace the instance"
        return risk(owner, summary, Action(), step, options, recorded="false", actual="true", **fields)
    if flaw.rule == "order":
        summary = f"The private_ips set of {owner} need not start with its primary address, "
        summary += f"and {read.dependent} relies on its order."
        return out_of_order(
            owner, summary, Action(), options, planned_change="will not keep its addresses in order", **fields
        )
    summary = f"{read.dependent} reads {_as_read(code, flaw, read)}, which "
    if flaw.attachment:
        summary += f"{flaw.attachment.link} {'changes' if sure else 'may change'} after Terraform has read it."
        step = _step(code, flaw, is_fixed=bool(fix_command))
        rule, advice = READ_BEFORE_CHANGE, run(step, *fix_command, prevention=_replacement_warning(code, read))
    else:
        summary += "has no Elastic IP, so each stop and start changes it."
        step = "If the IP has to last, give the instance an aws_eip and read the EIP's public_ip or public_dns"
        rule, advice = NO_ELASTIC_IP, run(step)
        fields |= {"cause": "restarted", "planned_change": "gets a new public IP at each start"}
    summary += " Nothing reads that output." * flaw.unused
    is_output = read.dependent.mode == "output"
    kind: Kind = "stale_output" if is_output else "stale_dependent"
    attribute = None if is_output else read.argument
    return rule.finding(str(read.dependent), attribute, summary, advice, options, kind=kind, source=owner, **fields)


def _as_read(code: Attachments, flaw: Flaw, read: Read) -> str:
    """What is in somebody else's module is named by the user's own reference to it."""
    span, *_ = flaw.spans
    text = code.graph.configuration.sources[span.file][span.start : span.end].decode()
    if flaw.call and _OUTPUT.fullmatch(text):
        return text
    return f"the {read.source.attribute} of {flaw.call or flaw.owner}"


def _replacement_warning(code: Attachments, read: Read) -> str | None:
    flag = "user_data_replace_on_change"
    replaces = code.conditions.argument(read.dependent, flag)
    if read.dependent.mode != "managed" or is_disposable(read.dependent.type):
        return None
    effect = effect_of(read.dependent.type, read.argument, {flag: not replaces.equals(None, False, "false")})
    if effect == "updates" or read.argument == PROVISIONER:
        return None
    verb = "replaces" if effect == "replaces" else "may replace"
    return f"If it exists already, the apply after that edit {verb} {read.dependent}, so read the plan first."


def _step(code: Attachments, flaw: Flaw, *, is_fixed: bool) -> str:
    assert flaw.read
    assert flaw.attachment
    read, link = flaw.read, flaw.attachment.link
    found = replacement_for(code, flaw.owner, link, read.source.attribute or "")
    if found is None:
        return f"Read it from a data source that has `depends_on = [{link.names[-1]}]`"
    source, attribute = found
    swap = f"{source}{f'.{attribute}' * (attribute != read.source.attribute)} in place of {flaw.owner}"
    if flaw.call:
        is_one = len(source.names) == 1 and ... not in source.keys
        swap = f"{f'{source}.{attribute}' if is_one else f'the {attribute} of {source}'} in place of "
        swap += _as_read(code, flaw, read)
    if is_fixed:
        return f"Read {swap}"
    step = f"Edit the code to read {swap}"
    if source.names == read.dependent.names or code.order.waits_for(source.names, read.dependent.names):
        return (
            f"{source} waits for {read.dependent}, so reading it there would be a cycle. "
            "Attach the EIP with an aws_eip_association, or move the argument to a resource of its own"
        )
    if flaw.attachment.likelihood != "sure" or not flaw.attachment.every:
        step += " wherever it is attached, with `try` or a condition"
    # An EIP with an association does not wait for its instance, so neither would what connects to it.
    if link.type == ASSOCIATION and source != link and code.connects_before(read.dependent.names, link.names):
        step += f", and let what connects to it wait with `depends_on = [{link.names[-1]}]`"
    return step + _how_to_reach(code, flaw, read, source, attribute)


def _how_to_reach(code: Attachments, flaw: Flaw, read: Read, source: Address, attribute: str) -> str:
    steps = zip(read.source.via, read.source.within, strict=True)
    blocks = (block for reference, block in steps if reference.span in flaw.spans)  # those that the user can edit
    if any(block.names[:-1] == source.names[:-1] for block in blocks):
        return ""
    found = reading(code.graph, read.dependent, source, attribute)
    return f", through `{found}`" if isinstance(found, str) else f", for which {found.module} needs an {found.block}"
