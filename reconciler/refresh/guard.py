"""Decide whether a refresh is safe. Pure: it judges what a plan says, never an exit code.

Each function gives the reason to refuse, or None. Reasons name addresses and never values.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from reconciler.model.findings import Finding
from reconciler.plan.model import Change, Plan
from reconciler.refresh.explain import KnownChanges, plain
from reconciler.refresh.settings import Refresh
from reconciler.resources import WATCHED
from reconciler.state.model import Resource, State
from reconciler.state.values import has_true, unwrap
from reconciler.util.errors import RefreshRefusedError
from reconciler.util.globs import matches_any
from reconciler.util.units import count, natural, some
from reconciler.values.owned_values import recorded_in

_OTHER_CHECKOUT = "so the checkout or its variables are not those that were applied"
_ALLOW_VERSION = "use the binary that wrote it, or set refresh.allow_version_mismatch"


class Binary(NamedTuple):
    product: str  # "Terraform" or "OpenTofu"
    version: str

    @property
    def release(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", self.version)[:3]))


def judge_format(state: State) -> str | None:
    if state.format == 3:
        return "the state is in format 3, which a refresh would upgrade for good"
    return (
        None if state.format and state.lineage else "the state has no lineage to compare (is it `show -json` output?)"
    )


def judge_binary(state: State, binary: Binary, rules: Refresh) -> RefreshRefusedError | None:
    """As an error, which has the fix apart for `doctor`."""
    if binary.release < (0, 15, 4):
        return RefreshRefusedError(
            f"{binary.product} {binary.version} cannot make a refresh-only plan, which needs 0.15.4 or later",
            fix="upgrade this root, or remove `refresh` and run `terraform refresh` yourself",
        )
    if rules.allow_version_mismatch:
        return None
    if state.from_opentofu and binary.product != "OpenTofu":
        return RefreshRefusedError(f"OpenTofu wrote the state, and the binary is {binary.product}", fix=_ALLOW_VERSION)
    if not state.terraform_version:
        return RefreshRefusedError(
            "the version that wrote the state is not known, as `state pull` hides it",
            fix="set refresh.binary to the one that applies, and then refresh.allow_version_mismatch",
        )
    if state.terraform_version.split(".")[:2] != binary.version.split(".")[:2]:
        wrote = f"version {state.terraform_version[:20]} wrote the state"
        return RefreshRefusedError(f"{wrote}, and the binary is {binary.product} {binary.version}", fix=_ALLOW_VERSION)
    return None


def judge_identity(checked: State, pulled: State | None) -> str | None:
    if pulled is None or pulled.lineage != checked.lineage:
        what = "no state" if pulled is None else "a state of another lineage"
        return f"the working directory leads to {what}, not the lineage that was checked; see its backend and workspace"
    if pulled.serial != checked.serial:
        return f"the working directory's state has serial {pulled.serial}, and we checked serial {checked.serial}"
    return None


def judge_plan(state: State, plan: Plan, findings: Sequence[Finding], rules: Refresh) -> str | None:
    """`findings` are all that the check of `state` gave without its code, ignored ones included."""
    return judge_resources(state, plan, rules) or next(_output_objections(state, plan, findings, rules), None)


def judge_readers(state: State, plan: Plan, readers: Mapping[str, Collection[str]]) -> str | None:
    """`readers` are the watched targets that read each output. No setting exempts one, as their plans would fail."""
    for name in sorted(output.name for output in state.outputs if readers.get(output.name)):
        change = plan.outputs.get(name)
        if change and change.after is None:  # a null output is not stored, and an unknown one becomes null
            return f"output.{name} would be removed, and is read by {some(readers[name])}"
    return None


def judge_resources(state: State, plan: Plan, rules: Refresh) -> str | None:
    if moved := {c.moved_from for c in (*plan.drift, *plan.changes) if c.moved_from and c.managed}:
        return f"{some(moved)} would move; apply the `moved` block first"
    if leaving := {address for address, kind in departures(state, plan) if not matches_any(kind, rules.allow_removed)}:
        return (
            f"{count(len(leaving), 'resource')} would leave the state ({some(leaving)}): "
            "either deleted, or Terraform is looking at another account or region"
        )
    invoked = {invocation.address for invocation in plan.invocations}
    if acting := invoked | {change.address for change in plan.changes if change.acts and change.managed}:
        return f"the plan is not refresh-only: it would act on {some(acting)}"
    before, after = _managed(state), _managed(plan.refreshed)
    kept = [(before[key], after[key]) for key in before.keys() & after.keys()]
    if upgraded := {old.address for old, new in kept if old.schema_version != new.schema_version}:
        return f"the schema_version of {some(upgraded)} would change; apply the provider upgrade first"
    rehomed = {old.address for old, new in kept if _registry(old) not in ("", _registry(new))}
    if rehomed and not rules.allow_version_mismatch:
        return f"another product wrote the state: the provider of {some(rehomed)} would change; {_ALLOW_VERSION}"
    if len(changed := changed_addresses(plan)) > rules.max_changes:
        return f"{count(len(changed), 'resource')} would change, and refresh.max_changes is {rules.max_changes}"
    return None


def departures(state: State, plan: Plan) -> set[tuple[str, str]]:
    """The address and type of whatever would leave. The drift list alone can miss a resource with no configuration."""
    remaining = _managed(plan.refreshed)
    gone = {(r.address, r.type) for key, r in _managed(state).items() if key not in remaining}
    return gone | {(c.address, c.type) for c in plan.drift if c.managed and {"delete", "forget"} & set(c.actions)}


def changed_addresses(plan: Plan) -> list[str]:
    updates = (change for change in plan.drift if change.managed and "update" in change.actions)
    return sorted(
        {change.address for change in updates if _really_differs(plain(change.before), plain(change.after))},
        key=natural,
    )


def reread(state: State, plan: Plan) -> Iterator[tuple[str, Any, Any]]:
    """The address of each data source that now reads differently, with its old and new attributes."""
    fresh = {resource.address: resource for resource in plan.refreshed.resources if not resource.managed}
    for resource in state.resources:
        if not resource.managed and resource.address in fresh:
            was, now = ({k: unwrap(v) for k, v in r.attributes.items()} for r in (resource, fresh[resource.address]))
            if plain(was) != plain(now):
                yield resource.address, was, now


def judge_result(before: State, after: State, plan: Plan, rules: Refresh) -> str | None:
    """Why the state that a refresh left is not the one that was planned."""
    if after.lineage != before.lineage or after.serial <= before.serial:
        return "the state that we watch did not get a new serial"
    planned, written = _managed(plan.refreshed), _managed(after)
    lost = [r for key, r in planned.items() if key not in written and not matches_any(r.type, rules.allow_removed)]
    if lost:
        return f"{some(resource.address for resource in lost)} left the state"
    expected = {output.name: output.value for output in before.outputs}
    expected |= {name: change.after for name, change in plan.outputs.items()}
    actual = {output.name: output.value for output in after.outputs}
    wrong = [name for name in {*expected, *actual} if plain(expected.get(name)) != plain(actual.get(name))]
    wrong = [f"output.{name}" for name in wrong if not _is_exempt(name, rules)]
    return f"{some(wrong)} did not get the planned value" if wrong else None


def _managed(state: State) -> dict[tuple[str, str | None], Resource]:
    return {(resource.address, resource.deposed): resource for resource in state.resources if resource.managed}


def _registry(resource: Resource) -> str:
    match = re.search(r"registry\.(?:terraform\.io|opentofu\.org)", resource.provider)
    return match[0] if match else ""


def _really_differs(before: Any, after: Any) -> bool:
    """A provider's first read also fills in false and 0 for what was null."""
    if isinstance(before, dict) and isinstance(after, dict):
        return any(_really_differs(before.get(key), after.get(key)) for key in {*before, *after})
    if isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        return any(map(_really_differs, before, after))
    return bool(before != after and (before is not None or after))


def _is_exempt(name: str, rules: Refresh) -> bool:
    return matches_any(name, rules.allow_outputs) or matches_any(f"output.{name}", rules.allow_outputs)


def _output_objections(state: State, plan: Plan, findings: Sequence[Finding], rules: Refresh) -> Iterator[str]:
    recorded = {output.name for output in state.outputs}
    stale = {f.address for f in findings if f.kind == "stale_output" and (f.certainty == "confirmed" or not f.source)}
    changes = {name: change for name, change in plan.outputs.items() if not _is_exempt(name, rules)}
    # A null output is never stored, so it shows as new in every plan.
    if added := [n for n, c in changes.items() if n not in recorded and (c.after is not None or has_true(c.unknown))]:
        yield f"{_outputs(added)} would be added, {_OTHER_CHECKOUT}"
    removed = [name for name, change in changes.items() if name in recorded and "delete" in change.actions]
    if unaccounted := [name for name in removed if f"output.{name}" not in stale]:
        yield f"{_outputs(unaccounted)} would be removed, {_OTHER_CHECKOUT}"
    # The change itself is marked sensitive on both sides if it is on either.
    secret = {output.name for output in state.outputs if output.sensitive}
    if exposed := [output.name for output in plan.refreshed.outputs if output.name in secret and not output.sensitive]:
        yield f"{_outputs(exposed)} would no longer be sensitive, {_OTHER_CHECKOUT}"
    explanation = explanation_of(state, plan, findings)
    updated = {name: change for name, change in changes.items() if name in recorded and name not in removed}
    if unknown := [name for name, change in updated.items() if has_true(change.unknown)]:
        yield (
            f"{_outputs(unknown)} would get a value that the plan cannot show: a timestamp, or null for a resource "
            "that is not there, such as a local_file that this checkout lacks (refresh.allow_outputs exempts an output)"
        )
    if unexplained := [name for name, change in updated.items() if not is_explained(change, explanation)]:
        yield (
            f"{_outputs(unexplained)} would change in a way that no drift explains, {_OTHER_CHECKOUT} "
            "(refresh.allow_outputs exempts an output that always changes)"
        )


def _outputs(names: Collection[str]) -> str:
    return some(f"output.{name}" for name in names)


def is_explained(change: Change, explanation: KnownChanges) -> bool:
    return not has_true(change.unknown) and explanation.explains(change.before, change.after)


def explanation_of(state: State, plan: Plan, findings: Sequence[Finding]) -> KnownChanges:
    explanation = KnownChanges()
    for change in plan.drift:
        explanation.learn(change.before, change.after)
    for _, was, now in reread(state, plan):
        explanation.learn(was, now)
    # Where we know an address to be old but not what followed it, any address that the state now holds will do.
    candidates = ["", *(owned.value for owned in recorded_in(plan.refreshed) if owned.type in WATCHED)]
    for finding in findings:
        if finding.is_output:
            for old, new in finding.old_to_new:
                explanation.learn_address(old, [new] if new else candidates)
            if finding.recorded and not finding.actual:
                explanation.learn_address(finding.recorded, [""])
    return explanation
