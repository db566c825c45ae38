"""States, plans and findings small enough to read. A plan is built as the JSON that `terraform show` prints."""

import json

from reconciler.model.addresses import spell
from reconciler.model.findings import Finding, Summary
from reconciler.plan.model import plan_from
from reconciler.refresh.settings import Refresh
from reconciler.state.parse import parse_state
from tests.support import builders as b


def rules(**settings):
    return Refresh(workdir="/infra", **settings)


def state_of(document):
    return parse_state(json.dumps(document).encode())


def finding(address="output.ip", old=b.OLD, new=b.NEW, **fields):
    usual = {"kind": "stale_output", "severity": "warning", "remedy": "refresh", "source": "aws_instance.web"}
    usual |= {"recorded": old, "actual": new, "old_to_new": ((old, new),) if old else ()}
    return Finding(address=address, summary=Summary(""), **usual | fields)


def change(address, before=None, after=None, actions=("update",), *, previous=None, **details):
    entry = {"address": address, "mode": "managed", "type": address.split(".")[-2]}
    entry["change"] = {"actions": list(actions), "before": before, "after": after} | details
    return entry | ({"previous_address": previous} if previous else {})


def plan_document(before, after, **overrides):
    """The refresh-only plan that takes one state document to the other."""
    old, new = _shown(before), _shown(after)
    drift = [
        change(address, entry["values"], new[address]["values"])
        if address in new
        else change(address, entry["values"], None, ["delete"])
        for address, entry in old.items()
        if entry["mode"] == "managed" and entry["values"] != new.get(address, {}).get("values")
    ]
    names = {*before["outputs"], *after["outputs"]}
    return {
        "format_version": "1.2",
        "planned_values": {},
        "resource_drift": drift,
        "output_changes": {name: _output(before["outputs"].get(name), after["outputs"].get(name)) for name in names},
        "prior_state": {"values": {"outputs": after["outputs"], "root_module": {"resources": list(new.values())}}},
    } | overrides


def plan(before, after, **overrides):
    return plan_from(plan_document(before, after, **overrides))


def _output(old, new):
    action = "no-op" if old == new else "create" if old is None else "delete" if new is None else "update"
    # Terraform marks both sides if either is sensitive.
    sensitive = any((side or {}).get("sensitive", False) for side in (old, new))
    values = {"before": (old or {}).get("value"), "after": (new or {}).get("value"), "after_unknown": False}
    return {"actions": [action], "before_sensitive": sensitive, "after_sensitive": sensitive} | values


def _shown(document):
    return {
        spell("", block["mode"], block["type"], block["name"], item.get("index_key")): {
            **{key: block[key] for key in ("mode", "type", "name")},
            "index": item.get("index_key"),
            "provider_name": block["provider"].split('"')[1],
            "schema_version": item["schema_version"],
            "values": item["attributes"],
        }
        for block in document["resources"]
        for item in block["instances"]
    }
