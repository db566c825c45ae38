"""What to do about a dependent that an apply leaves behind, for `check` and `forecast` alike."""

from reconciler.advice.actions import Advice, apply, review
from reconciler.model.workdir import Workdir
from reconciler.resources.children import Child
from reconciler.resources.versions import UPDATED_IN_PLACE, VersionUse


def for_version(use: VersionUse, workdir: Workdir) -> Advice:
    prevention = f"To end it, apply whatever follows the version of {use.owner.address} together with it."
    if use.dependent.type not in UPDATED_IN_PLACE:
        return review(workdir, f"Read the plan, as a new version may replace {use.dependent.block}", prevention)
    return apply(workdir, "Apply to move what is behind to the new version", prevention)


def for_child(child: Child, workdir: Workdir) -> Advice:
    address, parent = child.resource.addr, child.parent.addr
    if address.parent == parent.parent:
        how = f"`lifecycle {{ replace_triggered_by = [{parent.local}] }}`"
    else:  # it can name only a resource of its own module
        how = f"`replace_triggered_by` a terraform_data whose input is the id of {parent}"
    step = "Apply to create again what AWS deletes with its parent"
    return apply(workdir, step, f"To end it, give {child.resource.block} {how}.")


def for_policy(workdir: Workdir) -> Advice:
    prevention = "To end it, name the account as the principal, and the role or user in an aws:PrincipalArn condition."
    return apply(workdir, "Apply to write the policy again", prevention)
