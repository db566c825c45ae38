"""What EC2 said, in the provider's own attribute names, so that the checks need no AWS library."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Attributes = dict[str, Any]
Collection = Literal["instances", "addresses", "interfaces", "nat_gateways", "spot_requests"]


class Place(NamedTuple):
    """Either part is "" when the state does not say."""

    account: str
    region: str
    guessed: bool = False  # siblings disagree about the region, and this is the commonest


class Want(NamedTuple):
    """One object to read. `detail` is an EIP's recorded interface, or a spot request's recorded instance."""

    collection: Collection
    id: str
    detail: str = ""


@dataclass(slots=True)
class RegionView:
    """One successful read of one account and region. An id that was asked for and is not here is absent."""

    objects: dict[str, Attributes] = field(default_factory=dict)
    # EC2 still lists these, as terminated or deleted.
    tombstones: set[str] = field(default_factory=set)
    # Every Elastic IP of the account, by public address and by the interface that holds it.
    eips: dict[str, Attributes] = field(default_factory=dict)
    eips_by_interface: dict[str, list[Attributes]] = field(default_factory=dict)
