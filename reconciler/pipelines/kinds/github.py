"""A workflow of GitHub Actions that takes `workflow_dispatch`."""

import json
import re
from collections.abc import Callable
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self
from urllib.parse import quote, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from reconciler.model.settings import Secret, Text
from reconciler.pipelines.http import RefusalError, Reply, Server, as_link, as_word
from reconciler.pipelines.kind import NoAnswerError, Pipeline, Progress, Request, Site
from reconciler.util.errors import ReconcilerError
from reconciler.util.urls import check_http_url, is_loopback

_APPEARS_WITHIN_SECONDS = 30  # GitHub makes the run some time after it has answered the dispatch
_CLOUD = re.compile(r"(?:api\.|www\.)?(github\.com|[\w-]+\.ghe\.com)")
_UNFILLED = re.compile(r"\{(workspace|dir|stem|path|\d)\}")
_WAITS = {
    "requested": "it is queued",
    "queued": "it waits for a runner",
    "pending": "it waits for another run of its concurrency group",
    "waiting": "it waits for approval",
    "action_required": "it waits for approval",
    "in_progress": "",
}
_FAILURES = {
    "failure": "a job failed",
    "cancelled": "it was cancelled",
    "timed_out": "it timed out",
    "skipped": "its jobs were skipped",
    "startup_failure": "GitHub could not start it",
    "stale": "GitHub gave up on it",
    "neutral": "it neither succeeded nor failed",
}


def _site_url(url: str) -> str:
    """The address of the server's pages, from that or from its API's."""
    check_http_url(url)
    parts = urlsplit(url)
    host = parts.hostname or ""
    if parts.scheme != "https" and not is_loopback(host):
        raise ValueError("must start with https://, as the token is sent there")
    if "@" in parts.netloc or parts.query or parts.fragment or parts.path.rstrip("/") not in ("", "/api/v3"):
        raise ValueError("expected the server alone, such as https://ghe.example.com")
    return f"https://{cloud[1]}" if (cloud := _CLOUD.fullmatch(host)) else f"{parts.scheme}://{parts.netloc.lower()}"


def _repository(name: str) -> str:
    if not re.fullmatch(r"[\w-]+/(?!\.+$)[\w.-]+", name, re.ASCII):
        raise ValueError("expected OWNER/NAME, such as acme/infra")
    return name


def _workflow(name: str) -> str:
    if not re.fullmatch(r"\d+|[^/]+\.ya?ml|[^/]*\}", name := name.removeprefix(".github/workflows/")):
        raise ValueError("expected the name of the workflow's file, such as apply.yml, or its id")
    return name


def _input(value: Any) -> Any:
    """GitHub takes text for every type of input, and a boolean only in lower case."""
    if not isinstance(value, str | int | float | date):
        return value
    return str(value).lower() if str(value) in ("True", "TRUE", "False", "FALSE") else str(value)


_Input = Annotated[str, BeforeValidator(_input), WithJsonSchema({"type": ["string", "number", "boolean"]})]


class _Dispatch(NamedTuple):
    """The handle."""

    url: str
    repository: str
    workflow: str
    ref: str
    time: float  # by the server's clock
    newest_before: int  # of the runs' ids, which only grow
    run: int | None

    @property
    def actions(self) -> tuple[str, ...]:
        return ("repos", *self.repository.split("/"), "actions")

    def progress(self, status: Literal["running", "succeeded", "failed"], reason: str, link: object = None) -> Progress:
        page = f"runs/{self.run}" if self.run else f"workflows/{quote(self.workflow, safe='')}"
        link = as_link(link) or as_link(f"{self.url}/{self.repository}/actions/{page}")
        return Progress(status, reason, json.dumps(self._asdict()), link)


class GitHubPipeline(Pipeline):
    type: Literal["github"]
    repository: Annotated[str, AfterValidator(_repository)]
    """OWNER/NAME."""
    workflow: Annotated[str, AfterValidator(_workflow)]
    """The name of its file, such as apply.yml."""
    ref: Text | None = None
    """A branch or a tag. By default, the repository's default branch."""
    token: Secret
    """It needs write access to Actions in the repository."""
    inputs: dict[str, _Input] = Field(default_factory=dict)
    """The workflow must declare each of them."""
    url: Annotated[str, AfterValidator(_site_url)] = "https://github.com"
    """An Enterprise server."""

    @property
    def api(self) -> str:
        host = self.url.removeprefix("https://")
        return f"https://api.{host}" if _CLOUD.fullmatch(host) else f"{self.url}/api/v3"

    def for_match(self, base: Path, fill: Callable[[str], str]) -> Self:
        inputs = {name: fill(value) for name, value in self.inputs.items()}
        filled = {"workflow": fill(self.workflow), "ref": self.ref and fill(self.ref), "inputs": inputs}
        return super().for_match(base, fill).model_copy(update=filled)

    def start(self, request: Request, site: Site) -> Progress:
        server = self._server(site)
        with server.expecting_api_shapes():
            ref = self._ref(server)
            # Only the answer to the dispatch tells whether this is needed, and by then it is too late.
            earlier = server.get(*self._path, "runs", query={"event": "workflow_dispatch", "per_page": "10"})
            newest = max((int(run["id"]) for run in earlier.data["workflow_runs"]), default=0)
        reply = self._dispatch(server, {"ref": ref, "inputs": self.inputs})
        details = reply.data if isinstance(reply.data, dict) else {}
        run = id_ if isinstance(id_ := details.get("workflow_run_id"), int) else None
        dispatch = _Dispatch(self.url, self.repository, self.workflow, ref, reply.time, newest, run)
        return dispatch.progress("running", "", details.get("html_url"))

    def follow(self, handle: str, site: Site) -> Progress:
        dispatch, server = self._own(handle), self._server(site, waits=False)
        with server.expecting_api_shapes():
            run = _named_run(server, dispatch) if dispatch.run else _only_new_run(server, dispatch)
            if isinstance(run, str):
                return dispatch.progress("running", run)
            return dispatch._replace(run=int(run["id"])).progress(*_outcome(run), run.get("html_url"))

    def examine(self, site: Site) -> str:
        server = self._server(site)
        with server.expecting_api_shapes():
            ref, state = self._ref(server), server.get(*self._path).data["state"]
        if state != "active":
            raise ReconcilerError(
                f"{self.workflow} in {self.repository} is {as_word(state)}", fix="enable the workflow"
            )
        return (
            f"{self.workflow} in {self.repository} is active, and would run on {ref}; "
            "only a run can show that it takes the inputs, and that the token may start it"
        )

    @property
    def _path(self) -> tuple[str, ...]:
        return ("repos", *self.repository.split("/"), "actions", "workflows", self.workflow)

    def _server(self, site: Site, *, waits: bool = True) -> Server:
        advice = {
            301: "correct pipeline.repository if it was renamed, or else pipeline.url",
            401: "pipeline.token is wrong or has expired, so replace it",
            403: f"give pipeline.token write access to Actions in {self.repository}",
            404: f"check that {self.repository} has the workflow {self.workflow}, and that pipeline.token may see it",
            422: f"check pipeline.ref, and that {self.workflow} takes workflow_dispatch with these pipeline.inputs",
        }
        token = self.token.get_secret_value()
        return Server("GitHub", self.api, token, "application/json", _message, advice, site.stop, waits)

    def _ref(self, server: Server) -> str:
        """It first refuses a template that was not filled, which a workflow could take for the name of a new root."""
        if unfilled := _UNFILLED.search(" ".join((self.workflow, self.ref or "", *self.inputs.values()))):
            raise ReconcilerError(
                f"this target's `state` fills no {unfilled[0]}", fix="write the value out in `pipeline`"
            )
        if self.ref is not None:
            return self.ref
        return str(server.get("repos", *self.repository.split("/")).data["default_branch"])

    def _dispatch(self, server: Server, body: dict[str, Any]) -> Reply:
        try:
            return server.post(*self._path, "dispatches", body=body | {"return_run_details": True})
        except RefusalError as error:
            if error.status != 422 or "return_run_details" not in str(error):
                raise
        return server.post(*self._path, "dispatches", body=body)

    def _own(self, handle: str) -> _Dispatch:
        """The settings may have changed since, and the token is only for the server that they name now."""
        try:
            if (dispatch := _Dispatch(**json.loads(handle))).url == self.url:
                return dispatch
        except (ValueError, TypeError):
            pass
        raise ReconcilerError("its run cannot be followed, as `pipeline` now names another server")


def _message(error: Any) -> str:
    return str(error["message"])


def _named_run(server: Server, dispatch: _Dispatch) -> dict[str, Any]:
    try:
        return dict(server.get(*dispatch.actions, "runs", dispatch.run).data)
    except RefusalError as error:
        if error.status != 404:
            raise
    if datetime.now(UTC).timestamp() < dispatch.time + _APPEARS_WITHIN_SECONDS:
        raise NoAnswerError("GitHub does not show the run yet")
    raise ReconcilerError("GitHub answered HTTP 404; the run was deleted, or pipeline.token may no longer see it")


def _only_new_run(server: Server, dispatch: _Dispatch) -> dict[str, Any] | str:
    """Or else why no run is known to be ours. Until ours has had time to appear, a lone one may be someone else's."""
    latest = datetime.fromtimestamp(dispatch.time + _APPEARS_WITHIN_SECONDS, UTC)
    query = {"event": "workflow_dispatch", "created": f"<={latest:%Y-%m-%dT%H:%M:%SZ}", "per_page": "100"}
    listing = server.get(*dispatch.actions, "workflows", dispatch.workflow, "runs", query=query)
    if listing.time <= latest.timestamp():
        return "GitHub has not said which run it is"
    branch, actor = re.sub(r"^refs/(heads|tags)/", "", dispatch.ref), _actor(server)
    fitting = [
        dict(run)
        for run in listing.data["workflow_runs"]
        if run["id"] > dispatch.newest_before
        and datetime.fromisoformat(run["created_at"]) <= latest
        and run["head_branch"] == branch
        and actor.items() <= run["actor"].items()
    ]
    if len(fitting) > 1:
        return f"{len(fitting)} runs started together, and GitHub does not say which is ours"
    return fitting[0] if fitting else "GitHub took the dispatch, and shows no run for it"


def _actor(server: Server) -> dict[str, str]:
    """What is known of whose token it is. That of an app's installation has no user."""
    try:
        return {"login": server.get("user").data["login"]}
    except RefusalError as error:
        if error.status != 403:
            raise
    return {"type": "Bot"}


def _outcome(run: dict[str, Any]) -> tuple[Literal["running", "succeeded", "failed"], str]:
    status, conclusion = run["status"], run.get("conclusion")
    if status != "completed":
        return "running", _WAITS.get(status, f"its status is {as_word(status)}")
    if conclusion == "success":
        return "succeeded", ""
    if conclusion in _WAITS:  # an approval takes the same run up again
        return "running", _WAITS[conclusion]
    return "failed", _FAILURES.get(conclusion or "", f"its conclusion is {as_word(conclusion)}")
