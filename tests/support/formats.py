"""Rewrites a format-4 state in the other forms that Terraform has written."""

import copy
import json
import re
import zlib

# Older formats key a set's members by hash, and a list's by position. Both are read in the order of their keys.
SETS = {"private_ips", "records", "secondary_private_ips", "security_groups", "vpc_security_group_ids", "attachment"}
MAPS = {"tags", "tags_all", "triggers"}


def flatten(attributes, prefix=""):
    flat = {}
    for name, value in attributes.items():
        key = f"{prefix}{name}"
        if isinstance(value, list):
            keys = sorted(zlib.crc32(repr(item).encode()) for item in value) if name in SETS else range(len(value))
            members = dict(zip(keys, value, strict=True))
            flat |= {f"{key}.#": str(len(value))} | flatten(members, f"{key}.")
        elif isinstance(value, dict):
            flat |= ({f"{key}.%": str(len(value))} if name in MAPS else {}) | flatten(value, f"{key}.")
        elif value is not None:
            flat[key] = value if isinstance(value, str) else json.dumps(value)
    return flat


def _entries(state):
    return ((block, item) for block in state["resources"] for item in block["instances"])


def _local_name(block):
    return f"{'data.' if block['mode'] == 'data' else ''}{block['type']}.{block['name']}"


def as_flat(state):
    state = copy.deepcopy(state)
    for _, item in _entries(state):
        item["attributes_flat"] = flatten(item.pop("attributes"))
    return state


def as_v3(state):
    outputs = {
        name: {"sensitive": False, "type": {list: "list", dict: "map"}.get(type(o["value"]), "string")}
        | {"value": o["value"]}
        for name, o in state["outputs"].items()
    }
    modules = {"": {"path": ["root"], "outputs": outputs, "resources": {}}}
    for block, item in _entries(state):
        prefix = block.get("module", "")
        module = modules.setdefault(
            prefix, {"path": ["root", *prefix.split(".")[1::2]], "outputs": {}, "resources": {}}
        )
        key = _local_name(block) + (f".{item['index_key']}" if "index_key" in item else "")
        entry = module["resources"].setdefault(key, {"type": block["type"], "deposed": [], "provider": "provider.aws"})
        entry["depends_on"] = [name.removeprefix(f"{prefix}.") for name in item.get("dependencies", [])]
        body = {"id": item["attributes"]["id"], "attributes": flatten(item["attributes"]), "tainted": "status" in item}
        if "deposed" in item:
            entry["deposed"].append(body)
        else:
            entry["primary"] = body
    header = {"version": 3, "terraform_version": "0.11.14", "serial": state["serial"], "lineage": state["lineage"]}
    return header | {"modules": list(modules.values())}


def as_show_json(state):
    root = {}
    for block, item in _entries(state):
        module, address = root, ""
        for step in re.findall(r"module\.[\w-]+(?:\[.*?\])?", block.get("module", "")):
            address += f"{step}."
            children = module.setdefault("child_modules", [])
            if not any(child["address"] == address[:-1] for child in children):
                children.append({"address": address[:-1]})
            module = next(child for child in children if child["address"] == address[:-1])
        index = f"[{json.dumps(item['index_key'], ensure_ascii=False)}]" if "index_key" in item else ""
        shown = {key: block[key] for key in ("mode", "type", "name")} | {
            "address": address + _local_name(block) + index,
            "index": item.get("index_key"),
            "provider_name": "registry.terraform.io/hashicorp/aws",
            "values": item["attributes"],
            "depends_on": item.get("dependencies"),
            "deposed_key": item.get("deposed"),
            "tainted": True if "status" in item else None,
        }
        module.setdefault("resources", []).append({key: value for key, value in shown.items() if value is not None})
    outputs = {name: {"sensitive": False} | output for name, output in state["outputs"].items()}
    return {"format_version": "1.0", "terraform_version": "1.15.5", "values": {"outputs": outputs, "root_module": root}}
