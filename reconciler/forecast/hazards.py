"""Instances that `associate_public_ip_address` replaces, and interfaces whose `private_ips` is taken for a list."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from reconciler.checks.rules.private_ip_order import SET, out_of_order
from reconciler.checks.rules.public_ip_flag import FLAG, risk
from reconciler.forecast import advice
from reconciler.forecast.changed_ips import MOST_OWNERS
from reconciler.forecast.evidence import PlannedValue, planned_values
from reconciler.forecast.indexed_plan import IndexedPlan, PlanEntry
from reconciler.forecast.ip_changes import IpChange
from reconciler.model.actions import Action
from reconciler.model.addresses import AddressIndex
from reconciler.model.findings import Cause, Finding
from reconciler.resources import HOSTS
from reconciler.state.values import members
from reconciler.values.options import CheckOptions


def flag_risks(plan: IndexedPlan, changes: dict[PlanEntry, IpChange], options: CheckOptions) -> Iterator[Finding]:
    for instance in (each for each in plan.of_type(*HOSTS) if each.managed):
        change, expression = changes.get(instance), instance.block.arguments.get(FLAG)
        if instance.replace_paths == ((FLAG,),):
            yield _replaced_now(instance, change.cause if change and change.gains else "unknown", options)
        elif change and change.gains and expression and instance.after.get(FLAG) is False:
            # An instance that exists has a value whether or not one is configured, and a variable can be null.
            written = False if instance.is_new else plan.constant(instance.addr, expression)
            if written is not None and not instance.block.ignores(FLAG):  # only the code shows `ignore_changes`
                sure = instance.has_code and written is False and change.sure
                yield _replaced_next_plan(instance, change, options, sure=sure)


def _replaced_now(instance: PlanEntry, cause: Cause, options: CheckOptions) -> Finding:
    reads, wanted = (str(bool(values.get(FLAG))).lower() for values in (instance.before, instance.after))
    summary = f"This plan will replace {instance.address} only because {FLAG} reads {reads} and is set to {wanted}."
    step = "Do not apply this plan unless the instance is meant to be replaced"
    fields = {"recorded": wanted, "actual": reads, "cause": cause, "planned_change": "will be replaced"}
    return risk(instance.address, summary, Action(), step, options, future=True, **fields)


def _replaced_next_plan(instance: PlanEntry, change: IpChange, options: CheckOptions, *, sure: bool) -> Finding:
    unless = "" if instance.has_code else ", unless ignore_changes covers it"
    summary = f"An Elastic IP will make {FLAG} read true, so the next plan will replace {instance.address}, "
    summary += f"which sets it to false{unless}."
    action, step = Action("plan", options.workdir), 'After the apply, look for "forces replacement"'
    fields: dict[str, Any] = {"recorded": "false", "actual": "true", "cause": change.cause, "harm": "limited"}
    fields["planned_change"] = advice.planned_change(change)
    return risk(instance.address, summary, action, step, options, future=True, sure=sure, **fields)


def address_orders(plan: IndexedPlan) -> Iterator[Finding]:
    interfaces = [each for each in plan.of_type("aws_network_interface") if each.managed and _has_several(each)]
    if not interfaces:
        return
    at = AddressIndex((interface.addr, interface) for interface in interfaces)
    dependents: dict[PlanEntry, dict[str, bool]] = {}  # for each, whether it is sure to use the order
    for value in planned_values(plan):
        for read in value.reads:
            for interface in at[read.address][:MOST_OWNERS] if read.attribute in (None, SET) else ():
                if read.attribute is None and not _can_only_be_the_set(value, interface):
                    continue
                changes = _is_rewritten(value.dependent, value.attribute) or _is_rewritten(interface, SET)
                if changes and (sure := _uses_order(value, interface)) is not None:
                    dependents.setdefault(interface, {})[value.dependent.address] = sure
    for interface in interfaces:
        if users := dependents.get(interface):
            certain = [address for address, is_sure in users.items() if is_sure]
            use = f"{', '.join(islice(certain or users, 3))} {'will' if certain else 'may'} rely on its order"
            yield _out_of_order(interface, use, sure=bool(certain))
        elif _is_rewritten(interface, SET) and SET in interface.block.arguments and len(interface.members(SET)) > 1:
            written = members(plan.constant(interface.addr, interface.block.arguments[SET]))
            # Addresses that are written in another order than the set's were most likely put so on purpose.
            harm = "full" if written and written[0] != interface.members(SET)[0] else "none"
            use = "the one that is written first may become a secondary"
            yield _out_of_order(interface, use, sure=False, harm=harm)


def _has_several(interface: PlanEntry) -> bool:
    listed = interface.members("private_ip_list")
    several = interface.members(SET)[1:] or listed[1:] or interface.after.get("private_ips_count")
    return interface.remains and bool(several)


def _is_rewritten(entry: PlanEntry, attribute: str) -> bool:
    return entry.is_new or entry.changes(attribute)


def _can_only_be_the_set(value: PlannedValue, interface: PlanEntry) -> bool:
    """Plan JSON dropped the attribute, but no other attribute's addresses are known yet."""
    return not value.is_open and interface.is_unknown("private_ip") and interface.is_unknown("private_ip_list")


def _uses_order(value: PlannedValue, interface: PlanEntry) -> bool | None:
    """Plan JSON drops `tolist(...)[0]`, so the shape of the value has to tell. False: it may. None: it does not."""
    after, ips, kind = value.after, interface.members(SET), value.dependent.value_type
    if value.is_open:
        # A resource's plural argument most often takes the whole set, and sets of its own have no order either.
        takes_all = not value.dependent.is_output and value.attribute.endswith("s")
        return None if takes_all or interface.after.get("private_ip_list_enabled") else False
    found = value.ips.intersection(ips)
    if found and len(found) < len(ips):
        return True
    is_list = isinstance(kind, list) and kind[:1] in (["list"], ["tuple"]) and isinstance(after, list)
    return True if found and is_list and after == ips else None


def _out_of_order(interface: PlanEntry, use: str, **fields: Any) -> Finding:
    summary = f"The {SET} set of {interface.address} need not start with its primary address, and {use}."
    fields["planned_change"] = "will not keep its addresses in order"
    return out_of_order(interface.address, summary, Action(), CheckOptions(), future=True, **fields)
