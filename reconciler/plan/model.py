"""A plan, as `terraform show -json` prints it."""

import re
from dataclasses import dataclass
from typing import Any

from reconciler.model.addresses import as_in_state
from reconciler.state import shown
from reconciler.state.model import State
from reconciler.state.parse import from_values, parse_json
from reconciler.state.shapes import MODE, TYPE, Required, validate
from reconciler.state.values import has_true
from reconciler.util.errors import StateError

_ADDRESS = re.compile(r"[^.\[]+\.[^.\[].*", re.DOTALL)
_CHANGE = {"actions": Required([re.compile("[a-z-]+")]), "replace_paths": [list]}
_VALUES = {"before": dict, "after": dict, "after_unknown": lambda marks: marks is False or type(marks) is dict}
_OBJECT_CHANGE = Required(_CHANGE | _VALUES)
_ENTRY = {"address": Required(_ADDRESS), "previous_address": str, "mode": MODE, "type": TYPE, "change": _OBJECT_CHANGE}
_SHAPE = {
    "resource_drift": [_ENTRY],
    "resource_changes": [_ENTRY],
    "output_changes": {"*": _CHANGE},
    "action_invocations": [{"address": Required(str), "type": str, "config_values": dict}],
    "prior_state": shown.SHAPE,
    "applyable": bool,
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Change:
    address: str
    actions: tuple[str, ...]
    before: Any
    after: Any
    unknown: Any = None  # shaped like `after`, with true wherever a value is not known yet
    sensitive: tuple[Any, ...] = ()  # likewise, for `before` and for `after`
    type: str = ""
    managed: bool = True
    deposed: bool = False
    moved_from: str | None = None
    replace_paths: tuple[tuple[Any, ...], ...] = ()

    @property
    def acts(self) -> bool:
        return self.actions not in (("no-op",), ("read",))

    def alters(self, attribute: str, *, if_unknown: bool = True) -> bool:
        if has_true((self.unknown or {}).get(attribute)):
            return if_unknown
        return (self.before or {}).get(attribute) != (self.after or {}).get(attribute)

    def is_sensitive(self, attribute: str | None = None) -> bool:
        return has_true([m.get(attribute) if attribute and isinstance(m, dict) else m for m in self.sensitive])


@dataclass(frozen=True, slots=True)
class Invocation:
    """An `action` block that the apply runs. The count of changes leaves these out."""

    address: str
    stops: str = ""  # the id of the instance that it stops, if the plan knows it


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    drift: list[Change]  # what the refresh found
    changes: list[Change]  # what an apply would do to infrastructure
    outputs: dict[str, Change]  # only those that change
    refreshed: State
    applyable: bool = True
    invocations: tuple[Invocation, ...] = ()

    @property
    def needs_refresh_command(self) -> bool:
        """Terraform 1.8 and 1.9 reject a plan that changes only outputs. One for data sources alone they do apply."""
        return not self.applyable and bool(self.outputs)


def parse_plan(data: bytes) -> Plan:
    return plan_from(parse_json(data))


def plan_from(document: dict[str, Any]) -> Plan:
    if "planned_values" not in document or str(document.get("format_version")).partition(".")[0] not in ("0", "1"):
        raise StateError("not a plan in a known format; make one with `terraform show -json PLANFILE`")
    if document.get("errored"):
        raise StateError("the plan ended in an error, so it is incomplete")
    validate(document, _SHAPE, "plan")
    outputs = (_change({"address": name, "change": c}) for name, c in (document.get("output_changes") or {}).items())
    return Plan(
        drift=list(map(_change, document.get("resource_drift") or [])),
        changes=list(map(_change, document.get("resource_changes") or [])),
        outputs={output.address: output for output in outputs if output.acts},
        refreshed=from_values(document.get("prior_state") or {}),
        applyable=document.get("applyable") is not False,
        invocations=tuple(dict.fromkeys(map(_invocation, document.get("action_invocations") or []))),
    )


def _invocation(entry: dict[str, Any]) -> Invocation:
    instance = (entry.get("config_values") or {}).get("instance_id")
    stops = entry.get("type") == "aws_ec2_stop_instance" and isinstance(instance, str)
    return Invocation(entry["address"], str(instance) if stops else "")


def _change(entry: dict[str, Any]) -> Change:
    change, previous = entry["change"], entry.get("previous_address")
    return Change(
        address=as_in_state(entry["address"]),
        actions=tuple(change["actions"]),
        before=change.get("before"),
        after=change.get("after"),
        unknown=change.get("after_unknown"),
        sensitive=(change.get("before_sensitive"), change.get("after_sensitive")),
        type=entry.get("type") or "",
        managed=entry.get("mode") in (None, "managed"),
        deposed="deposed" in entry,
        moved_from=as_in_state(previous) if previous and previous != entry["address"] else None,
        replace_paths=tuple(map(tuple, change.get("replace_paths") or [])),
    )
