"""The attributes of an `aws_eip` that say where it is attached. The plan shows them as they were before the apply."""

from collections.abc import Iterator

from reconciler.forecast.indexed_plan import PlanEntry
from reconciler.forecast.instances import PlannedHosts
from reconciler.forecast.ip_changes import IpChange, IpChangeFinder, destination
from reconciler.model.findings import Cause
from reconciler.resources.eip import ARGUMENTS, ATTACHMENT
from reconciler.state.copies import values_in


def eip_changes(finder: IpChangeFinder) -> list[IpChange]:
    # Of those that attach or detach an Elastic IP in this plan, one that attaches it has the last word.
    last = {eip: assoc for assoc, eip in sorted(finder.associations(), key=lambda pair: bool(destination(pair[0])))}
    return [
        change
        for eip, assoc in last.items()
        if eip.type == "aws_eip" and eip.managed and eip.remains and not (eip is assoc and eip.is_new)
        for change in _changes(eip, assoc, finder.instances)
    ]


def _changes(eip: PlanEntry, assoc: PlanEntry, instances: PlannedHosts) -> Iterator[IpChange]:
    after = _after(eip, assoc, instances)
    attached = not eip.is_new and bool(eip.was("instance") or eip.was("network_interface"))
    attaches: Cause = "eip_moved" if attached else "eip_attached"
    cause = "eip_detached" if after.get("network_interface") == "" else attaches
    for name, new in after.items():
        old = "" if eip.is_new else eip.was(name)
        if new != old and not (eip is assoc and eip.changes(name)):
            # An interface need not belong to an instance.
            sure = not (name == "instance" and new is None and destination(assoc) != ARGUMENTS[assoc.type].instance)
            was, now = old and _distinctive(old), _distinctive(new)
            yield IpChange(owner=eip, attribute=name, cause=cause, old=was, new=now, sure=sure, association=assoc)


def _after(eip: PlanEntry, assoc: PlanEntry, instances: PlannedHosts) -> dict[str, str | None]:
    """What each attribute will be in EC2. None: it is not known yet."""
    if not (argument := destination(assoc)):
        detaches = not assoc.remains or (eip is assoc and not any(map(assoc.is_unknown, ARGUMENTS[assoc.type])))
        # The provider never clears `private_dns`.
        return {name: "" for name in ATTACHMENT if name != "private_dns" and detaches}
    names, target = ARGUMENTS[assoc.type], assoc.will_be(argument)
    given = "instance" if argument == names.instance else "network_interface"
    after: dict[str, str | None] = dict.fromkeys(ATTACHMENT)
    if target and target == eip.was(given) and not eip.is_new:
        after |= {name: eip.was(name) for name in ATTACHMENT if name != "association_id"}
    elif instance := _instance(assoc, argument, instances):
        after |= {name: instance.will_be(theirs) or None for name, (_, theirs) in ATTACHMENT.items()}
    after[given] = target or None
    asked = assoc.will_be(names.private_ip)
    if names.private_ip in assoc.block.arguments and (asked or assoc.is_unknown(names.private_ip)):
        after["private_ip"] = asked or None
    stays = after["private_ip"] == eip.was("private_ip")
    return after | {"private_dns": eip.was("private_dns") if stays else None}


def _instance(assoc: PlanEntry, argument: str, instances: PlannedHosts) -> PlanEntry | None:
    if not assoc.is_unknown(argument):
        return instances.by_id.get(assoc.will_be(argument))
    found = instances.read_in(assoc, argument)
    return found[0] if len(found) == 1 else None


def _distinctive(text: str | None) -> str | None:
    return next((token.text for token in values_in(text)), None)
