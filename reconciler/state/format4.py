"""State format 4: Terraform 0.12 and later, and OpenTofu."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from reconciler.model.addresses import block_of, spell
from reconciler.state.model import Resource
from reconciler.state.shapes import MODULE, OUTPUTS, RESOURCE, Required, is_count, is_key, malformed
from reconciler.state.values import expand
from reconciler.util.multimap import frozen


def _is_path(path: Any) -> bool:
    """A list of steps, or in early releases one bare step."""
    return all(type(step) is dict and "value" in step for step in (path if type(path) is list else [path]))


_INSTANCE = {
    "provider": str,
    "deposed": str,
    "dependencies": [str],
    "depends_on": [str],
    "index_key": is_key,
    "status": re.compile("tainted|"),
    "schema_version": is_count,
    "attributes": dict,
    "attributes_flat": {"*": str},
    "sensitive_attributes": [_is_path],
}
_BLOCK = RESOURCE | {"module": MODULE, "provider": str, "instances": Required([_INSTANCE])}
SHAPE = {"resources": [_BLOCK], "outputs": OUTPUTS}


def resources(document: dict[str, Any]) -> Iterator[Resource]:
    for block in document.get("resources") or []:
        for instance in block["instances"]:
            if instance.get("attributes") is None and instance.get("attributes_flat") is None:
                raise malformed("state", "resources[*].instances[*].attributes")
            attributes = instance.get("attributes") or expand(instance.get("attributes_flat") or {})
            dependencies = instance.get("dependencies") or _early_dependencies(block, instance)
            paths = instance.get("sensitive_attributes") or []
            yield Resource(
                address=spell(
                    block.get("module", ""), block["mode"], block["type"], block["name"], instance.get("index_key")
                ),
                type=block["type"],
                managed=block["mode"] == "managed",
                attributes=attributes,
                provider=instance.get("provider") or block.get("provider") or "",
                dependencies=_blocks(*dependencies),
                deposed=instance.get("deposed"),
                tainted=instance.get("status") == "tainted",
                schema_version=instance.get("schema_version") or 0,
                sensitive=frozen(str(path[0]["value"]) for path in paths if isinstance(path, list) and path),
            )


@lru_cache(maxsize=1024)  # most resources have the same dependencies as the one before
def _blocks(*addresses: str) -> frozenset[str]:
    return frozenset(map(block_of, addresses))


def _early_dependencies(block: dict[str, Any], instance: dict[str, Any]) -> list[str]:
    """Early 0.12 releases wrote `depends_on`, whose names start at the resource's own module."""
    prefix = f"{block['module']}." if block.get("module") else ""
    return [prefix + name for name in instance.get("depends_on") or []]
