"""What HCP Terraform, and any other server of its API, asks of a refresh before Terraform is started."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from reconciler.code.backends import declared_backend, given_settings
from reconciler.refresh.settings import Refresh
from reconciler.refresh.target import RefreshTarget
from reconciler.state.backends.base import EXPRESSION
from reconciler.state.backends.stub import configured_backend
from reconciler.state.backends.tfe import Tfe, TfeSource
from reconciler.util.errors import CodeError, RefreshRefusedError, RemoteExecutionError, StateError


def hcp_backend(folder: Path, rules: Refresh | None) -> Tfe | None:
    """The folder's `cloud` block or `remote` backend, as `init` would complete it."""
    try:
        declared = declared_backend(folder)
    except OSError:  # whoever needs the folder will say why it cannot be read
        return None
    if not isinstance(declared, Tfe):
        return None
    given, settings = rules.backend_config if rules else (), dict(declared.settings)
    with suppress(StateError, CodeError):  # Terraform has the last word on these files
        if not given and (recorded := configured_backend(folder)) and recorded.type == declared.type:
            settings = {**recorded.settings, **settings}
        settings |= given_settings(folder, given)
    workspace = (rules and rules.workspace) or "default"
    return replace(declared, settings=settings, workspace=workspace).with_environment()


def hcp_obstacle(target: RefreshTarget, backend: Tfe | None) -> RefreshRefusedError | None:
    """Why Terraform must not run here. `init` would create a missing workspace, and a plan would start a remote run."""
    folder, watched = Path(target.refresh.workdir), target.source.stored
    if not isinstance(watched, TfeSource):
        if backend is None:
            return None
        try:
            watched = backend.source(folder, target.context)
        except StateError:  # only Terraform has the token, from a credential helper
            if backend.type == "remote":  # it refuses to save a remote plan, and so starts no run
                return None
            raise
    if watched.runs_remotely():
        return RemoteExecutionError(
            "the workspace has remote or agent execution, so there is no local plan to judge",
            fix=f'start a "Refresh state" run in it, or run `{target.workdir.command("apply", "-refresh-only")}`. '
            "To have it refreshed for you, give the target `pipeline: {type: hcp}` in place of `refresh`",
        )
    if backend and backend.text("organization") and backend.text("workspaces", "name") + backend.workspace != "default":
        reached = backend.location(folder)
        if not EXPRESSION.search(reached) and reached.lower() != watched.location.lower():
            return RefreshRefusedError(
                f"the working directory leads to {reached}, not to {watched.location}",
                fix="point refresh.workdir at the configuration of that workspace",
            )
    return None
