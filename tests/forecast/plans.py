"""Small plans in the shape that `terraform show -json` gives. The two JSON files here are real ones, trimmed."""

import json
import re
from pathlib import Path

from tests.support import cli

EIP_MOVED = Path(__file__).with_name("eip-moved.json")
RESTART = Path(__file__).with_name("user-data-restart.json")
OLD, OTHER, EIP = "198.51.100.10", "198.51.100.20", "203.0.113.7"
UNKNOWN = object()
FLAG = "associate_public_ip_address"
_KEY = r'\[(?:\d+|"[^"]*")\]'


def refs(*written):
    """An expression. Terraform lists each reference, and then each of its parents."""
    listed = []
    for reference in written:
        steps = re.findall(rf"{_KEY}|\.?[^.\[]+", reference)
        shortest = {"data": 3, "self": 1}.get(steps[0], 2)
        listed += ["".join(steps[:length]) for length in range(len(steps), shortest - 1, -1)]
    return {"references": listed}


def constant(value):
    return {"constant_value": value}


class Plan:
    def __init__(self):
        self.root = {}
        self.changes, self.state, self.relevant = [], [], []
        self.outputs, self.types, self.blocks, self.variables = {}, {}, {}, {}

    def module(self, path, **more):
        """The call at `a.b`, with `more` as its keys."""
        call = {"module": self.root}
        for name in filter(None, path.split(".")):
            call = call["module"].setdefault("module_calls", {}).setdefault(name, {"module": {}})
        call.update(more)
        return call["module"]

    def add(self, address, before, after, actions=None, *, dependencies=(), replace_paths=(), block=(), **expressions):
        """`after` is laid over `before`. With neither None the action is an update, or a no-op if `after` is empty."""
        bare = re.sub(_KEY, "", address)
        local = re.sub(r"module\.[^.]+\.", "", bare)
        *data, type_, name = local.split(".")
        head = {"mode": "data" if data else "managed", "type": type_, "name": name}
        if bare not in self.blocks:
            self.blocks[bare] = head | {"address": local, "expressions": expressions} | dict(block)
            path = ".".join(re.findall(r"module\.([^.]+)", bare))
            self.module(path).setdefault("resources", []).append(self.blocks[bare])
        usual = "create" if before is None else "delete" if after is None else "update" if after else "no-op"
        change = _change(actions or [usual], before, None if after is None else (before or {}) | after)
        self.changes.append(head | {"address": address, "change": change | {"replace_paths": replace_paths}})
        if dependencies:
            self.state.append(head | {"values": before, "depends_on": dependencies})
        return self

    def instance(self, address="aws_instance.web", ip=UNKNOWN, *, id_="i-1", after=(), **more):
        """One that is created, unless it has an address already."""
        if ip is UNKNOWN:
            computed = ("id", "public_ip", "public_dns", "private_ip", "primary_network_interface_id")
            return self.add(address, None, dict.fromkeys(computed, UNKNOWN) | dict(after), **more)
        values = {"id": id_, "public_ip": ip, "private_ip": "10.0.1.4", "primary_network_interface_id": f"eni-{id_}"}
        return self.add(address, values | {"instance_type": "t3.micro", FLAG: bool(ip)}, dict(after), **more)

    def eip(self, *written, to=UNKNOWN, address="aws_eip.web", argument="instance", after=(), **more):
        values = {"id": UNKNOWN, "public_ip": UNKNOWN, argument: to} | dict(after)
        return self.add(address, None, values, **{argument: refs(*written or ["aws_instance.web.id"])}, **more)

    def reader(self, address, value, *written, argument="input", **more):
        before, after = (None, {argument: value}) if value is UNKNOWN else ({argument: value}, {})
        return self.add(address, before, after, **{argument: refs(*written)}, **more)

    def output(self, name, value, *written, type_=None):
        self.root.setdefault("outputs", {})[name] = {"expression": refs(*written)}
        self.outputs[name] = _change(["create"], None, value)
        self.types[name] = {"type": type_}
        return self

    def document(self):
        return {
            "format_version": "1.2",
            "variables": {name: {"value": value} for name, value in self.variables.items()},
            "planned_values": {"outputs": self.types},
            "resource_changes": self.changes,
            "output_changes": self.outputs,
            "prior_state": {"values": {"root_module": {"resources": self.state}}},
            "configuration": {"root_module": self.root},
            "relevant_attributes": [{"resource": address, "attribute": [name]} for address, name in self.relevant],
        }

    def run(self, *options):
        return cli.run("forecast", "-", *options, stdin=json.dumps(self.document()).encode())

    def forecast(self):
        result = self.run("--format", "json")
        assert result.code != 1, result.stderr
        return result

    def verdicts(self):
        """For each address with a finding: confirmed, suspected, or info."""
        return {f["address"]: "info" if f["severity"] == "info" else f["certainty"] for f in self.forecast().findings}


def _change(actions, before, after):
    return {"actions": actions, "before": before, "after": _known(after), "after_unknown": _marks(after)}


def _known(value):
    if isinstance(value, dict):
        return {key: _known(item) for key, item in value.items() if item is not UNKNOWN}
    return list(map(_known, value)) if isinstance(value, list) else None if value is UNKNOWN else value


def _marks(value):
    if isinstance(value, dict):
        return {key: _marks(item) for key, item in value.items()}
    return list(map(_marks, value)) if isinstance(value, list) else value is UNKNOWN
