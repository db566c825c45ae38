"""Which call to EC2 is behind a finding.

CloudTrail runs minutes late, so the newest call on a resource may be an innocent one from last month. Each rule
therefore ties a call to what EC2 shows now: an association's id, a launch time, a value.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta

from reconciler.model.findings import Attribution, Finding
from reconciler.model.live import AccountRegion, ApiCall, Attributes
from reconciler.resources import HOSTS, WATCHED
from reconciler.resources.eip import ip_of
from reconciler.state.values import members, strings
from reconciler.values.comparison import Comparison
from reconciler.values.eips import primary_interface

# Given an action and the id of a resource that it would name: such calls on any resource, newest first.
LookUp = Callable[[str, str], Sequence[ApiCall]]
_TERRAFORM = re.compile(r"\b(Terraform|OpenTofu|terraform-provider-aws)/")
_START_LAG = timedelta(minutes=2)  # between the call and the launch time that it sets
_LONG_AGO = datetime.min.replace(tzinfo=UTC) + timedelta(days=1)
_EDITS = {
    "instance_type": "instanceType",
    "security_groups": "groupSet",
    "source_dest_check": "sourceDestCheck",
    "vpc_security_group_ids": "groupSet",
}
_LONGEST_PRINCIPAL = 200


def region_of_finding(comparison: Comparison, finding: Finding) -> AccountRegion | None:
    if resource := comparison.indexed.by_id.get(finding.resource_id or ""):
        return comparison.indexed.account_regions[resource]
    past = (owned for owned in comparison.past if owned.resource_id == finding.resource_id and owned.type in WATCHED)
    return next((AccountRegion(owned.account, owned.region) for owned in past), None)


def attribution_of(comparison: Comparison, finding: Finding, look_up: LookUp) -> Attribution | None:
    """`comparison` is of the state that has the finding's source."""
    call = next(_CallSearch(comparison, finding, look_up).candidates(), None)
    return call and Attribution(
        call.principal[:_LONGEST_PRINCIPAL], call.action, call.at.astimezone(UTC), bool(_TERRAFORM.search(call.agent))
    )


class _CallSearch:
    def __init__(self, comparison: Comparison, finding: Finding, look_up: LookUp) -> None:
        self.comparison, self.finding, self.look_up = comparison, finding, look_up
        self.id = finding.resource_id or ""
        self.resource = resource = comparison.indexed.by_id.get(self.id)
        self.seen: Attributes = (comparison.resources[resource].seen if resource else None) or {}
        self.instance = comparison.resources[resource].instance_id if resource else self.id
        self.launched: datetime = self.seen.get("launched_at") or _LONG_AGO
        # An EIP and an association are about their own address. A host is about those that it lost and gained.
        own = [ip_of(resource)] if resource and resource.type not in HOSTS else []
        self.ips = members([*own, *(ip for pair in finding.old_to_new for ip in pair), self.seen.get("public_ip")])

    def candidates(self) -> Iterator[ApiCall]:
        """Likeliest first, and each looked up only if the one before was not found."""
        cause = self.finding.cause
        if cause in ("eip_attached", "eip_moved"):
            yield from self._associations()
        elif cause == "eip_detached":
            yield from self._disassociations()
            yield from self._releases()
        elif cause == "stopped":
            # The first: stopping what is already stopped succeeds too.
            yield from reversed([c for c in self._on_instance("StopInstances") if c.at >= self.launched])
        elif cause == "restarted":
            yield from self._restarts()
        elif cause == "edited":
            yield from self._edits()
        elif cause == "removed":
            yield from self._removals()

    def _naming(self, action: str, values: Iterable[str], hint: str | None = None) -> list[ApiCall]:
        wanted = set(members(list(values)))
        calls = self.look_up(action, hint or min(wanted)) if wanted else ()
        return [call for call in calls if not wanted.isdisjoint(strings([call.request, call.response]))]

    def _on_instance(self, action: str) -> list[ApiCall]:
        return self._naming(action, [self.instance] if self.instance.startswith("i-") else [])

    def _recorded(self, attribute: str, *types: str) -> list[str]:
        resources = (r for r in self.comparison.indexed.account_regions if r.type in types and ip_of(r) in self.ips)
        return [resource.text(attribute) for resource in resources]

    def _associations(self) -> Iterator[ApiCall]:
        for eip in filter(None, map(self.comparison.live_eip, self.ips)):
            yield from self._naming("AssociateAddress", [eip.association_id], eip.id)

    def _disassociations(self) -> Iterator[ApiCall]:
        """The call names only an association. Where the state no longer does, the call that made it will."""
        ended = [*self._recorded("association_id", "aws_eip"), *self._recorded("id", "aws_eip_association")]
        yield from self._naming("DisassociateAddress", ended)
        made = self._on_instance("AssociateAddress")[:1]
        yield from self._naming("DisassociateAddress", (call.response.get("associationId", "") for call in made))

    def _releases(self) -> Iterator[ApiCall]:
        past = (h.resource_id for h in self.comparison.past if h.type == "aws_eip" and h.value in self.ips)
        yield from self._naming("ReleaseAddress", [*self._recorded("id", "aws_eip"), *past])

    def _restarts(self) -> Iterator[ApiCall]:
        """The stop is what releases the address. A shutdown from inside leaves only the start."""
        starts = self._on_instance("StartInstances")
        if latest := [call for call in starts if call.at >= self.launched - _START_LAG]:
            start = latest[0] if self.launched == _LONG_AGO else latest[-1]
            before = next((call.at for call in starts if call.at < start.at), _LONG_AGO)
            yield from reversed([call for call in self._on_instance("StopInstances") if before < call.at <= start.at])
            yield start

    def _edits(self) -> Iterator[ApiCall]:
        """An instance and its primary interface share their groups and their check, and a call may name either."""
        attribute = self.finding.attribute or ""
        if not (self.resource and (parameter := _EDITS.get(attribute))):
            return
        if self.resource.type in HOSTS:
            instance, interface = self.instance, primary_interface(self.resource) * (attribute != "instance_type")
        else:
            primary = (block for block in self.resource.blocks("attachment") if str(block.get("device_index")) == "0")
            instance, interface = next((str(block.get("instance") or "") for block in primary), ""), self.id
        calls = [
            *self._naming("ModifyInstanceAttribute", [instance]),
            *self._naming("ModifyNetworkInterfaceAttribute", [interface]),
        ]
        newest = max((call for call in calls if parameter in call.request), key=lambda call: call.at, default=None)
        if newest and _spelled(newest.request[parameter]) == _spelled(self.seen.get(attribute)):
            yield newest

    def _removals(self) -> Iterator[ApiCall]:
        yield from reversed(self._on_instance("TerminateInstances"))
        if self.id.startswith("eipalloc-"):
            yield from self._naming("ReleaseAddress", [self.id])
        if self.id.startswith("eipassoc-"):
            yield from self._naming("DisassociateAddress", [self.id])
            yield from self._associations()


def _spelled(value: object) -> set[str]:
    """CloudTrail wraps a value in `value`, and a list in `items`."""
    if isinstance(value, dict | list):
        return set().union(*map(_spelled, value.values() if isinstance(value, dict) else value))
    return {str(value).lower()}
