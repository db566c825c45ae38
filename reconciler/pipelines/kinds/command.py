"""A program, run without a shell, with the incidents and their steps as JSON on stdin."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Literal, Self

from pydantic import Field

from reconciler.model.settings import Command, Interval
from reconciler.pipelines.kind import Pipeline, Progress, Request, Site
from reconciler.util.errors import ReconcilerError
from reconciler.util.paths import expand_home
from reconciler.util.process import is_runnable, supervise
from reconciler.util.units import format_duration

_DEADLINES_BEFORE_TIMEOUT = 6  # an apply that is interrupted can leave a resource tainted
_LAST_LINES = 5


class CommandPipeline(Pipeline):
    type: Literal["command"]
    command: Command = Field(min_length=1)
    """It runs in the folder of the configuration file."""
    timeout: Interval | None = None
    """When it is interrupted, as by Ctrl-C. By default, six times `deadline`."""

    def for_match(self, base: Path, fill: Callable[[str], str]) -> Self:
        program, *arguments = self.command
        filled = (fill(expand_home(program)), *map(fill, arguments))
        return super().for_match(base, fill).model_copy(update={"command": filled})

    def start(self, request: Request, site: Site) -> Progress:
        timeout = self.timeout or _DEADLINES_BEFORE_TIMEOUT * self.deadline
        folder, stdin = str(site.context.base), json.dumps(request.data).encode()
        done = supervise(
            self.command, folder, request.environment, timeout.total_seconds(), site.stop, stdin=stdin, as_group=True
        )
        if done.interrupted:
            why = f"after {format_duration(timeout)}" if done.interrupted == "timeout" else "as reconciler stopped"
            return Progress("failed", f"it was interrupted {why}" + ", and may have left a lock" * done.killed)
        if done.code:
            said = request.scrub(_cause(done.stderr.strip() or done.stdout.decode(errors="replace")))
            return Progress("failed", f"exit code {done.code}" + f": {said}" * bool(said))
        return Progress("succeeded")

    def examine(self, site: Site) -> str:
        program = self.command[0]
        if not is_runnable(program, site.context.base):
            raise ReconcilerError(f"{program} is not a program that this user can run", fix="correct pipeline.command")
        return f"{program} is there, and was not run"


def _cause(output: str) -> str:
    """A page has room for little, and a log starts with what went well."""
    lines = output.strip().splitlines()
    return "\n".join(lines[next((n for n, line in enumerate(lines) if "Error: " in line), -_LAST_LINES) :])
