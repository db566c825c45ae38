"""Writes a state as Terraform would."""

import json
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

Attributes = dict[str, Any]


@dataclass
class Resource:
    """A resource as it was last read, which is all that a state knows."""

    address: str
    read: Callable[[], Attributes]
    uses: tuple["Resource", ...] = ()
    index: int | None = None
    attributes: Attributes = field(init=False)

    def __post_init__(self) -> None:
        self.refresh()

    def __getitem__(self, name: str) -> Any:
        return self.attributes[name]

    def refresh(self) -> None:
        self.attributes = self.read()

    @property
    def dependencies(self) -> set[str]:
        return {address for used in self.uses for address in (used.address, *used.dependencies)}


class StateFile:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "terraform.tfstate"
        self._lineage = str(uuid.uuid4())
        self._serial = 0

    def write(self, resources: list[Resource], outputs: dict[str, Any]) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if self._serial:
            self.path.replace(f"{self.path}.backup")
        self._serial += 1
        blocks = groupby(sorted(resources, key=lambda resource: resource.address), lambda resource: resource.address)
        document = {
            "version": 4,
            "terraform_version": "1.15.5",
            "serial": self._serial,
            "lineage": self._lineage,
            "outputs": {name: {"value": value, "type": _type(value)} for name, value in outputs.items()},
            "resources": [_block(address, list(instances)) for address, instances in blocks],
        }
        self.path.write_text(json.dumps(document, indent=2))


def _type(value: Any) -> Any:
    return ["list", "string"] if isinstance(value, list) else "string"


def _block(address: str, instances: list[Resource]) -> dict[str, Any]:
    kind, name = address.split(".")
    provider = "terraform.io/builtin/terraform" if kind == "terraform_data" else "registry.terraform.io/hashicorp/aws"
    return {
        "mode": "managed",
        "type": kind,
        "name": name,
        "provider": f'provider["{provider}"]',
        "instances": [
            ({} if each.index is None else {"index_key": each.index})
            | {"schema_version": 0, "attributes": each.attributes, "dependencies": sorted(each.dependencies)}
            for each in instances
        ],
    }
