"""`tfe_outputs` copies the outputs of a workspace. It records no server, so a name that two have is no link."""

from collections.abc import Iterator

from reconciler.values.hand_offs.kind import HandOffKind, Read, TargetState
from reconciler.values.hand_offs.leaves import outputs_in


def _identity(organization: str, workspace: str) -> str:
    return f"workspace:{organization}/{workspace}".lower()


def _organization(target: TargetState) -> str:
    """Where the data source names none, the provider's default is most often the reader's own."""
    return target.identity.split("/")[-2] if target.identity.startswith("tfe://") else ""


def _reads(target: TargetState) -> Iterator[Read]:
    for reader in target.data("tfe_outputs"):
        workspace = reader.text("workspace")
        in_id = reader.id.removesuffix(f"-{workspace}") if reader.id.endswith(f"-{workspace}") else ""
        identity = _identity(reader.text("organization") or in_id or _organization(target), workspace)
        yield Read(reader, "values", identity, outputs_in(reader, "nonsensitive_values") | outputs_in(reader, "values"))


def _other_identities(target: TargetState) -> Iterator[str]:
    if organization := _organization(target):
        yield _identity(organization, target.identity.rpartition("/")[2])


KIND = HandOffKind(_reads, other_identities=_other_identities)
