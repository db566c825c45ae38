"""A run in the target's own workspace of HCP Terraform. The workspace's rules decide whether it is applied."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal
from urllib.parse import quote

from reconciler.model.settings import Secret
from reconciler.pipelines.http import MAY_HAVE_STARTED, Server, as_link, as_word
from reconciler.pipelines.kind import NoAnswerError, Pipeline, Progress, Request, Site
from reconciler.state.backends.pull import PullSource
from reconciler.state.backends.stub import configured_backend
from reconciler.state.backends.tfe import Tfe, TfeSource
from reconciler.state.backends.web import RefusedLoginError
from reconciler.util.errors import ReconcilerError, StateError

_NAME = "HCP Terraform"
_LONGEST_TITLE = 500
_RUN_ID = re.compile(r"[\w-]{1,100}", re.ASCII)
_CONFIRMATION = "it waits for confirmation"
# Any other status is a phase that the run leaves by itself, unless it can be confirmed.
_STATUSES: dict[str, tuple[Literal["running", "succeeded", "failed"], str]] = {
    "pending": ("running", "it waits for its turn in the workspace"),
    "plan_queued": ("running", "its plan is queued"),
    "apply_queued": ("running", "its apply is queued"),
    "planned_and_saved": ("running", _CONFIRMATION),
    "policy_override": ("running", "it waits for a policy override"),
    "post_plan_awaiting_decision": ("running", "it waits for an override of a policy or a run task"),
    "applied": ("succeeded", ""),
    "planned_and_finished": ("succeeded", ""),
    "errored": ("failed", "it ended with an error"),
    "policy_soft_failed": ("failed", "it failed a policy check"),
    "discarded": ("failed", "it was discarded"),
    "canceled": ("failed", "it was cancelled"),
    "force_canceled": ("failed", "it was cancelled by force"),
}


class HcpPipeline(Pipeline):
    type: Literal["hcp"]
    token: Secret | None = None
    """A user's or a team's, which may queue runs. By default, the one that reads the state."""

    def start(self, request: Request, site: Site) -> Progress:
        source, server = self._connect(site)
        with server.expecting_api_shapes():
            workspace = {"type": "workspaces", "id": self._workspace(source, server)["id"]}
        # Without `auto-apply`, the workspace's own setting holds.
        attributes = {"message": request.title[:_LONGEST_TITLE], "refresh-only": request.refresh_only}
        run = {"type": "runs", "attributes": attributes, "relationships": {"workspace": {"data": workspace}}}
        reply = server.post("runs", body={"data": run})
        with suppress(NoAnswerError), server.expecting_api_shapes():
            return _progress(source, reply.data["data"])
        raise ReconcilerError(f"{_NAME} {reply.summary} and named no run; {MAY_HAVE_STARTED}")

    def follow(self, handle: str, site: Site) -> Progress:
        if not _RUN_ID.fullmatch(handle):
            raise ReconcilerError("its run cannot be followed, as `pipeline` now names another server")
        source, server = self._connect(site, waits=False)
        with server.expecting_api_shapes():
            return _progress(source, server.get("runs", handle).data["data"])

    def examine(self, site: Site) -> str:
        source, server = self._connect(site)
        with server.expecting_api_shapes():
            attributes = self._workspace(source, server)["attributes"]
            may_queue = attributes.get("permissions", {}).get("can-queue-run")
        seen = "the token may queue runs there" if may_queue else "does not say whether the token may queue runs"
        applies = "has auto-apply on" if attributes.get("auto-apply") else "waits for a person to confirm each run"
        return f"{source.location} {applies}, and {seen}"

    def _connect(self, site: Site, *, waits: bool = True) -> tuple[TfeSource, Server]:
        own = self.token.get_secret_value() if self.token else None
        source = _source(site, own)
        try:
            url = source.api.url
        except RefusedLoginError:
            raise
        except StateError as error:
            raise NoAnswerError(f"{_NAME}: {error}") from None
        token = "pipeline.token" if own else "the token that reads the state"
        advice = {
            301: "correct the host in the target's `state` or backend",
            401: f"{token} is wrong or has expired, so replace it",
            403: self._needs(source),
            404: f"check that the workspace and the run exist, and {self._needs(source)}",  # it hides what is forbidden
            422: f"check that a run can be started in {source.location}, which needs a configuration version",
        }
        media_type = "application/vnd.api+json"
        return source, Server(_NAME, url, own or source.api.token, media_type, _message, advice, site.stop, waits)

    def _needs(self, source: TfeSource) -> str:
        return f"set pipeline.token to a user's or a team's token that may queue runs in {source.location}"

    def _workspace(self, source: TfeSource, server: Server) -> Any:
        """Raises unless a run can be queued in it."""
        workspace = server.get("organizations", source.api.organization, "workspaces", source.name).data["data"]
        attributes = workspace["attributes"]
        if attributes.get("execution-mode") == "local":
            raise ReconcilerError(
                f"{source.location} has local execution, so {_NAME} runs nothing there",
                fix="use a pipeline of type command or github",
            )
        if attributes.get("permissions", {}).get("can-queue-run") is False:
            raise ReconcilerError("the token may not queue runs", fix=self._needs(source))
        return workspace


def _source(site: Site, token: str | None) -> TfeSource:
    """Only where the state is read from counts. The backend in `code` could lead to another workspace."""
    stored = site.source.stored
    if isinstance(stored, TfeSource):
        return stored
    if isinstance(stored, PullSource) and isinstance(backend := configured_backend(stored.folder), Tfe):
        settings = {**backend.settings, "token": token} if token else backend.settings
        return replace(backend, settings=settings).source(stored.folder, site.context)
    raise ReconcilerError(
        f"a pipeline of type hcp needs a state in {_NAME}, and {site.source.location} is not one",
        fix="set `state` to tfe://HOST/ORGANIZATION/WORKSPACE, or use another type",
    )


def _message(document: Any) -> str:
    first = document["errors"][0]
    return str(first if isinstance(first, str) else first.get("detail") or first["title"])


def _progress(source: TfeSource, run: Any) -> Progress:
    if not _RUN_ID.fullmatch(id_ := run["id"]):
        raise ValueError
    attributes = run["attributes"]
    waiting = _CONFIRMATION if (attributes.get("actions") or {}).get("is-confirmable") else ""
    status, reason = _STATUSES.get(as_word(attributes["status"]), ("running", waiting))
    path = "/".join(quote(part, safe="") for part in (source.api.organization, "workspaces", source.name, "runs", id_))
    return Progress(status, reason, id_, as_link(f"{source.api.origin}/app/{path}"))
