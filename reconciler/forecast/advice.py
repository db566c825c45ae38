"""What a forecast says: what will happen, what to do after the apply, and the HCL that avoids it."""

from reconciler.advice.actions import Advice, review
from reconciler.advice.safety import renamed_within
from reconciler.code import syntax
from reconciler.code.configuration import PROVISIONER
from reconciler.forecast.evidence import Evidence, PlannedValue
from reconciler.forecast.indexed_plan import PlanEntry
from reconciler.forecast.ip_changes import RESTARTS, IpChange
from reconciler.model.actions import Action, Blocker
from reconciler.model.addresses import block_of, for_terraform
from reconciler.model.findings import Prevention
from reconciler.model.workdir import Workdir
from reconciler.resources.eip import ATTACHMENT
from reconciler.resources.replacement import effect_of_repair, is_disposable

TYPED_IN = "Correct the address where the configuration spells it out"
_ONLY_RUN_PROVISIONERS = ("terraform_data", "null_resource")


def planned_change(change: IpChange) -> str:
    """What happens to the instance, to follow its name."""
    will = "will" if change.sure else "may"
    if change.attribute in ATTACHMENT:
        verb = {"eip_attached": "attached", "eip_detached": "detached"}.get(change.cause, "attached anew")
        return f"will be {verb} after Terraform has read where it is"
    if change.cause == "restarted" and change.owner.stopped_by:
        return f"will be stopped by {change.owner.stopped_by}"
    if change.cause == "restarted":
        return f"will restart for its new {' and '.join(filter(change.owner.changes, RESTARTS))}"
    if change.cause == "removed":
        return "will be destroyed"
    if not change.gains:
        return "will lose its Elastic IP"
    which = f"the Elastic IP {change.new}" if change.new else "an Elastic IP"
    return f"{will} swap its Elastic IP for {change.new or 'another'}" if change.lost_eip else f"{will} gain {which}"


def for_value(value: PlannedValue, evidence: Evidence, workdir: Workdir) -> Advice:
    dependent, change, prevention = value.dependent, evidence.change, _prevention(evidence.change)
    if value.attribute == PROVISIONER:
        step = "After the apply, correct what the provisioner wrote, which no refresh repairs"
        again = Action("apply", workdir, (f"-replace={for_terraform(dependent.address)}",))
        # Inside the instance, a reference to its own Elastic IP would be a cycle.
        own = "Move the instance's own provisioner to a `terraform_data` for that." * (dependent is change.owner)
        return Advice(
            "review", again if dependent.type in _ONLY_RUN_PROVISIONERS else Action(), step, Prevention(prevention, own)
        )
    if value.is_ignored:
        step = f"A second apply may leave {value.attribute} as it is, because of ignore_changes. "
        return review(workdir, f"{step}Correct it by hand, or stop ignoring it and read the plan", prevention)
    if not dependent.managed and any(read.indirect for read in value.reads):
        return Advice("apply", Action("refresh", workdir), "Once the resources are right, refresh", prevention)
    if not dependent.managed:
        return Advice("refresh", Action("refresh", workdir), "After the apply, refresh the state", prevention)
    blocker, written = _blocker(value, evidence), dependent.block.arguments.get(value.attribute)
    action = Action("apply", workdir, address=renamed_within(dependent.address, [change.old or ""]), blocker=blocker)
    step = "After the apply, apply again to repair what holds the old address"
    if written and syntax.constant(written) is not None and not any(syntax.references(written)):
        action, step = Action(), TYPED_IN
    return Advice("review" if blocker else "apply", action, step, prevention)


def _blocker(value: PlannedValue, evidence: Evidence) -> Blocker | None:
    dependent, olds = value.dependent, [evidence.token.value] if evidence.token else []
    effect, path = effect_of_repair(dependent.type, dependent.after, [value.attribute], olds)
    if effect == "updates" or is_disposable(dependent.type):
        return None
    block = block_of(dependent.address)
    return Blocker("may-replace", block, path) if effect == "unknown" else Blocker("second-apply-replaces", block)


def _prevention(change: IpChange) -> str:
    instance, association = change.owner, change.association
    if change.attribute in ATTACHMENT:
        return _attachment_prevention(change)
    if change.cause == "removed":
        return "To avoid it, remove or repoint whatever reads the instance, and plan without `-target`."
    if change.sure and change.eip and change.eip.type == "aws_eip":
        eip = change.eip
        return f"To avoid it, read `{eip.addr.local}.public_ip` (or `.public_dns`){_within(eip)}, not the instance's."
    if association and association.remains:
        return (
            f'To avoid it, read the address from a `data "aws_instance"` with `instance_id = {instance.addr.local}.id` '
            f"and `depends_on = [{association.addr.names[-1]}]`{_within(association)}."
        )
    own = (
        f'To avoid it, add `resource "aws_eip" "NAME" {{ instance = {instance.addr.local}.id }}`{_within(instance)} '
        "and read `aws_eip.NAME.public_ip` (or `.public_dns`)"
    )
    may_be_old = change.cause == "restarted" and "region" not in instance.before  # provider 6 added it
    return f"{own}, or use AWS provider 5.83 or later." if may_be_old else f"{own}."


def _attachment_prevention(change: IpChange) -> str:
    association, (of_association, of_instance) = change.association, ATTACHMENT[change.attribute]
    theirs = f"the Elastic IP's `{change.attribute}`"
    if change.cause == "eip_detached" or not association:
        return f"To avoid it, remove or repoint whatever reads {theirs}."
    if association is not change.owner and of_association:
        return f"To avoid it, read `{association.addr.local}.{of_association}`{_within(association)}, not {theirs}."
    instead = f"the instance's `{of_instance}`" if of_instance else "the `id` of an `aws_eip_association`"
    return f"To avoid it, read {instead}, not {theirs}."


def _within(entry: PlanEntry) -> str:
    return f" in `{entry.addr.parent}`" if entry.addr.parent.names else ""
