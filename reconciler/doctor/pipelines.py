"""Try a target's pipeline, as far as that starts no run."""

import threading
from collections.abc import Iterator

from reconciler.doctor.results import Result, with_fix
from reconciler.scan.targets import Target
from reconciler.util.errors import ReconcilerError
from reconciler.util.process import is_runnable


def try_pipeline(target: Target, stop: threading.Event) -> Iterator[Result]:
    if not (pipeline := target.pipeline):
        return
    for program in pipeline.veto[:1]:
        if not is_runnable(program, target.entry.context.base):
            yield Result("FAIL", "pipeline", f"the veto command {program} cannot be run", "correct pipeline.veto")
    try:
        yield Result("ok", "pipeline", pipeline.examine(target.to_site(stop)))
    except ReconcilerError as error:
        yield with_fix("pipeline", error)
