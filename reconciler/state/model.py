"""A state, whatever format it came in."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from reconciler.model.addresses import Address, block_of
from reconciler.state.values import blocks


@dataclass(slots=True, eq=False, kw_only=True)
class Resource:
    address: str
    type: str
    managed: bool
    attributes: dict[str, Any]
    provider: str = ""
    dependencies: frozenset[str] = frozenset()
    deposed: str | None = None
    tainted: bool = False  # any apply that reaches it replaces it
    schema_version: int = 0
    sensitive: frozenset[str] = frozenset()  # top-level attributes with anything sensitive inside
    id: str = field(init=False)

    def __post_init__(self) -> None:
        self.id = self.text("id")

    @property
    def addr(self) -> Address:
        return Address.parse(self.address)

    @property
    def is_data(self) -> bool:
        return not self.managed

    @property
    def block(self) -> str:
        return block_of(self.address)

    def text(self, attribute: str) -> str:
        value = self.attributes.get(attribute)
        return value if isinstance(value, str) else ""

    def blocks(self, attribute: str) -> list[dict[str, Any]]:
        return blocks(self.attributes.get(attribute))

    def flag(self, attribute: str) -> bool | None:
        """Flat formats spell booleans as strings."""
        return {"true": True, "false": False}.get(str(self.attributes.get(attribute)).lower())


@dataclass(slots=True, eq=False)
class Output:
    name: str
    value: Any
    type: Any = None
    sensitive: bool = False
    # So that it can be asked what a resource can.
    managed: ClassVar = False
    is_data: ClassVar = False
    dependencies: ClassVar = frozenset[str]()

    @property
    def address(self) -> str:
        return f"output.{self.name}"

    @property
    def addr(self) -> Address:
        return Address.parse(self.address)


Dependent = Resource | Output


def may_read(dependent: Dependent, address: str) -> bool:
    """An output records no dependencies, so it may be built from anything."""
    return isinstance(dependent, Output) or block_of(address) in dependent.dependencies


@dataclass(slots=True, eq=False, kw_only=True)
class State:
    format: int | None  # None for `terraform show -json`, which has no lineage or serial either
    terraform_version: str = ""
    lineage: str = ""
    serial: int = 0
    resources: list[Resource] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)

    @property
    def lineage_serial(self) -> str:
        return f"{self.lineage}/{self.serial}"

    @property
    def from_opentofu(self) -> bool:
        return any("registry.opentofu.org" in resource.provider for resource in self.resources)
