"""What we or a pipeline are about to run keeps its place among an alert's steps, and loses its command. Pure."""

from collections.abc import Sequence

from reconciler.advice.steps import Step
from reconciler.alerts.held import on_its_way
from reconciler.model.incidents import Incident
from reconciler.util.units import some


def left_to_people(incident: Incident, steps: Sequence[Step]) -> list[Step]:
    is_held = incident.hold is not None and incident.hold.unhandled is None
    piped = on_its_way(incident.pipelines) if is_held else set()

    def left(step: Step) -> Step:
        found = {(finding.dependent_target or incident.target, finding.id) for finding in step.findings}
        where = {name for name, _ in found} or {step.upstream.target if step.upstream else ""}
        names = some(sorted(where))
        if found and found <= piped:
            return Step(f"Leave {names} to its pipeline", None)
        if step.remedy != "refresh" or any(f.refresh_blocker or f.from_code for f in step.findings):
            return step
        if where.issubset(incident.refreshing):
            return Step(f"Wait for the refresh that reconciler is about to run in {names}", None)
        return step

    # A state upstream that its pipeline sees to has a step of its own.
    handed_over = {note.target for note in incident.pipelines if is_held}
    kept = (s for s in steps if not (s.upstream and s.upstream.target in handed_over))
    return list(dict.fromkeys(map(left, kept)))
