"""An action as a sentence and a command. Nothing reads either of them back."""

import shlex
from collections.abc import Iterable

from reconciler.model.actions import Action, Upstream
from reconciler.model.addresses import Address
from reconciler.model.findings import Cause, Finding, Summary, ValueChange
from reconciler.model.values import Ownership
from reconciler.model.workdir import Workdir
from reconciler.resources.replacement import effect_of, is_disposable
from reconciler.state.copies import Copy
from reconciler.util.units import some

_HAPPENED: dict[Cause, str] = {
    "eip_attached": "an Elastic IP was attached",
    "eip_moved": "an Elastic IP moved",
    "eip_detached": "an Elastic IP was detached",
    "restarted": "{it} restarted",
    "stopped": "{it} was stopped",
    "removed": "{it} was removed",
    "edited": "{it} was edited",
    "unknown": "the cause is unknown",
}
_MOST_LINES_NAMED = 3
_DECIDE = ".{typed} Read the plan before you decide"
_BLOCKED = {
    "new-key": "A new for_each key replaces {block}" + _DECIDE,
    "replaces": "A new value in {detail} replaces {block}" + _DECIDE,
    "may-replace": "It is not known whether a new value in {detail} updates {block} in place or replaces it" + _DECIDE,
    "may-also-replace": "An apply of {block} would also change {detail}, which is not known to update in place"
    + _DECIDE,
    "tainted": "An apply of {block} would replace the tainted {detail}" + _DECIDE,
    "also-replaces": "An apply of {block} would also replace {detail}" + _DECIDE,
    "second-apply-replaces": "A second apply would replace {block}. Read its plan before you decide",
    # People ignore what would restart or replace a resource, so this gives no apply to paste.
    "ignored": "An apply leaves {attribute} as it is, because of ignore_changes at {detail}. "
    "Correct it by hand, or {edit}stop ignoring it and read the plan",
    "plan-objects": "{first}, as it would {detail}",
    "plan-changes-nothing": "An apply would leave it as it is. See whether the value is typed in, ignored, "
    "or already put right outside Terraform",
}


def cause_of(cause: Cause, it: str = "it") -> str:
    return _HAPPENED[cause].format(it=it)


def happened(old: Ownership, it: str = "it") -> str:
    if old.cause == "unknown":
        return f"{it} changed"
    if not old.certain and old.status == "past":
        return f"{it} left the state"
    return f"{it} was replaced" if old.was_replaced else cause_of(old.cause, it)


def holds(copy: Copy, reason: str, *, doubt: bool = False, change: ValueChange | None = None) -> Summary:
    text = f"{copy.dependent.address} {'may be stale: it ' * doubt}holds "
    return Summary(text, copy.token.text or "no address", reason, change=change)


def now(copy: Copy, old: Ownership) -> str:
    actual = copy.token.respell(old.successor)
    return f"; it is now {actual}" if actual else ""


def command_of(action: Action, addresses: Iterable[str] = ()) -> str | None:
    """`addresses` are what an apply should repair."""
    if not action.is_terraform:
        return shlex.join(action.arguments) or None
    targets = ([action.address] if action.address else addresses) if action.verb == "apply" else ()
    targets = (*targets, *action.also) if action.verb == "apply" else ()
    if action.blocker:
        return action.workdir.command("plan", targets=targets)
    verb = ("apply", "-refresh-only") if action.verb == "refresh" else (action.verb,)
    return action.workdir.command(*verb, *action.arguments, targets=targets)


def edit_of(finding: Finding) -> str | None:
    """The edit that comes before its step, unless the step itself names that."""
    action = finding.action
    if not action.edit or (action.blocker and action.blocker.reason != "plan-objects"):
        return None
    return f"{'Edit' if finding.certainty == 'confirmed' else 'If it is no longer meant, edit'} {_typed_in(action)}"


def step_of(finding: Finding, *, with_edit: bool = True) -> str:
    action, step = finding.action, finding.step
    if blocker := action.blocker:
        step = _BLOCKED[blocker.reason].format(
            block=blocker.block,
            detail=blocker.at or blocker.detail,
            attribute=finding.attribute,
            typed=f" It is typed in at {action.edit[0]}." if action.edit else "",
            edit=f"edit {_typed_in(action)}, " * bool(action.edit),
            first=f"{step}, but read the plan first" if action.conditional else "Read the plan before any apply",
        )
    if with_edit and (edit := edit_of(finding)):
        step = f"{edit}, then {step[0].lower()}{step[1:]}"
    unplaced = action.is_terraform and action.workdir.directory_of
    step = f"{step}, in {_directory_of(unplaced)}" if unplaced else step
    is_ready = action.ready and not (blocker or finding.planned_change)
    return f"{step}, as {action.ready} already publishes the new value" if is_ready else step


def _directory_of(target: str) -> str:
    """A pipe is in no directory. The command still has to run in the right one."""
    is_piped = target == "stdin" or target.startswith(("/dev/stdin", "/dev/fd/", "/proc/self/fd/"))
    return "the state's working directory" if is_piped else f"the directory of {target}"


def upstream_step(upstream: Upstream) -> tuple[str, str]:
    where = " in its directory" * bool(upstream.workdir.directory_of)
    if upstream.addresses:  # only that state's own check knows what an apply there would replace
        step = f"Apply {upstream.target}{where} first, as the old value is still in {some(upstream.addresses)}"
        return f"{step}. Start with its plan", upstream.workdir.command("plan", targets=upstream.addresses)
    step = f"Refresh {upstream.target}{where}, as it still publishes the old value"
    return step, upstream.workdir.command("apply", "-refresh-only")


def advice_of(finding: Finding, *, named: bool = False) -> str:
    """All of it, for a reader who sees this finding alone. With `named`, each command says its repository."""

    def quoted(command: str, workdir: Workdir) -> str:
        return f"`{command}` in {workdir.repository.name}" if named and workdir.repository else f"`{command}`"

    command, step = command_of(finding.action, [finding.address]), step_of(finding) + proof_of([finding])
    text = f"{step}: {quoted(command, finding.action.workdir)}." if command else f"{step}."
    if after := finding.action.after:
        names = ", then ".join(map(_upstream_words, after, (None, *after)))
        commands = ", then ".join(quoted(upstream_step(each)[1], each.workdir) for each in after)
        where = ", each in its own directory" * any(each.workdir.directory_of for each in after)
        text = f"{'Then' if finding.planned_in else 'First'} {names}{where}: {commands}. {text}"
    if finding.planned_in:
        text = f"First apply this plan in {finding.planned_in}. {text}"
    return " ".join((text, *(finding.prevention.sentences if finding.prevention else ())))


def _upstream_words(upstream: Upstream, before: Upstream | None) -> str:
    if upstream.addresses:
        return f"plan and apply {some(upstream.addresses)} in {upstream.target}"
    return upstream.target if before and not before.addresses else f"refresh {upstream.target}"


def proof_of(findings: Iterable[Finding]) -> str:
    """When the apply that repairs these was planned, or else what is known of it, to follow the words of its step."""
    applied = [finding for finding in findings if finding.changes_resources]
    times = [finding.repair.planned_at if finding.repair else None for finding in applied]
    if not times:
        return ""
    if None in times:
        effects = sorted(set(map(_effect, applied)), reverse=True)
        known = f"{', or '.join(effects)}; " if all(effects) else ""
        return f" ({known}the plan has not been run)"
    return f" (planned at {min(filter(None, times)):%Y-%m-%d %H:%M} UTC)"


def _effect(finding: Finding) -> str:
    """What is known of an apply that `safety.py` has let through."""
    if not finding.is_dependent:
        return ""
    resource_type = Address.parse(finding.address).type
    if not is_disposable(resource_type):
        return "updates in place"
    in_place = not finding.action.address and effect_of(resource_type, finding.attribute or "", {}) == "updates"
    return "updates in place" if in_place else "replaces at most what holds no data"


def _typed_in(action: Action) -> str:
    return f"{' and '.join(map(str, action.edit[:_MOST_LINES_NAMED]))}, where the old value is typed in"
