"""What AWS said, so that the checks need no AWS library. EC2's objects have the provider's attribute names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

Attributes = dict[str, Any]  # by the provider's names, as in a state


class AccountRegion(NamedTuple):
    """Either part is "" when the state does not say."""

    account: str
    region: str
    guessed: bool = False  # siblings disagree about the region, and this is the commonest


@dataclass
class Eip:
    """An Elastic IP, with `aws_eip`'s attribute names."""

    id: str = ""
    public_ip: str = ""
    carrier_ip: str = ""
    customer_owned_ip: str = ""
    association_id: str = ""
    instance: str = ""
    network_interface: str = ""
    private_ip: str = ""
    service_managed: bool = False
    tags_all: dict[str, str] | None = None

    @property
    def ip(self) -> str:
        return self.public_ip or self.carrier_ip or self.customer_owned_ip

    @property
    def attached_to(self) -> str:
        return self.instance or self.network_interface


@dataclass(slots=True)
class RegionView:
    """One successful read of one account and region. An id is found, absent if it was asked for, or else unknown."""

    asked: set[str]
    objects: dict[str, Attributes] = field(default_factory=dict)
    deleted: set[str] = field(default_factory=set)  # EC2 still lists these, as terminated or deleted
    # Every Elastic IP of the account, by IP and by the interface that has it.
    eips: dict[str, Eip] = field(default_factory=dict)
    eips_by_interface: dict[str, list[Eip]] = field(default_factory=dict)


Views = Mapping[AccountRegion, RegionView]
_OCTAL = re.compile(r"\\([0-3][0-7]{2})")
ADDRESS_RECORD_TYPES = ("A", "AAAA", "CNAME")


class RecordKey(NamedTuple):
    zone: str
    name: str
    type: str
    set_id: str = ""  # tells apart the members of a weighted, failover or other set


@dataclass(slots=True)
class Zone:
    """One successful read of a Route 53 zone's A, AAAA and CNAME records."""

    id: str
    networks: frozenset[str] | None = None  # the VPCs of a private zone
    records: dict[RecordKey, Attributes] = field(default_factory=dict)  # each as Route 53 spells it
    pointing_at: dict[str, dict[RecordKey, str]] = field(default_factory=dict)  # by address, with its spelling there
    aliases: dict[tuple[str, str], list[str]] = field(default_factory=dict)  # their names, by target name and type


def dns_name(text: str) -> str:
    """Route 53 adds a dot, and writes anything unusual in octal: a wildcard is \\052."""
    return _OCTAL.sub(lambda escape: chr(int(escape[1], 8)), text).rstrip(".").lower()


def zone_id(text: str) -> str:
    return text.rpartition("/")[2]


class ApiCall(NamedTuple):
    """A call to EC2 that succeeded, as CloudTrail recorded it."""

    action: str
    at: datetime
    principal: str
    agent: str
    request: Attributes
    response: Attributes
