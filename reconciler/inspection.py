"""The first half of a cycle, which writes nothing: read the states, read EC2, check."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from reconciler.checks.holdings import Holding
from reconciler.checks.links import LinkIndex
from reconciler.checks.run import check
from reconciler.checks.survey import Survey
from reconciler.errors import ReconcilerError, describe
from reconciler.loading import Loaded, Loader
from reconciler.logs import log, origin
from reconciler.model import Finding, TargetReport
from reconciler.targets import Discovery, Target

if TYPE_CHECKING:
    from reconciler.aws.reader import Ec2Reader, Views

_PARALLEL_LOADS = 8


@dataclass(slots=True)
class Inspection:
    """One target, as it was just read. With an `error`, nothing else here means anything."""

    target: Target
    error: ReconcilerError | None = None
    loaded: Loaded | None = None
    past: list[Holding] = field(default_factory=list)
    survey: Survey | None = None
    findings: list[Finding] = field(default_factory=list)

    def report(self) -> TargetReport:
        if self.error or self.survey is None:
            return TargetReport(self.target.name, error=str(self.error))
        watched, offline = len(self.survey.sightings), self.survey.views is None
        return TargetReport(self.target.name, self.findings, watched=watched, offline=offline)

    @contextmanager
    def containing_failure(self) -> Iterator[None]:
        """Whatever goes wrong costs this target its cycle, and no other."""
        try:
            yield
        except Exception as error:  # noqa: BLE001
            if not isinstance(error, ReconcilerError):
                log.error("internal error", target=self.target.name, type=type(error).__name__, at=origin(error))
            subject = error.subject if isinstance(error, ReconcilerError) else None
            self.error = ReconcilerError(f"{self.target.source.location}: {describe(error)}", subject=subject)


class Inspector:
    """With no reader it works offline, from the states and their past alone."""

    def __init__(self, reader: "Ec2Reader | None", progress: Callable[[str], object] = lambda _: None) -> None:
        self.reader, self.progress = reader, progress
        self.loader = Loader()

    def reports(self, discovery: Discovery) -> list[TargetReport]:
        failed = [TargetReport(name, error=str(error)) for name, error in discovery.failures.items()]
        return [*(inspection.report() for inspection in self.inspect(discovery.targets)), *failed]

    def inspect(self, targets: Sequence[Target]) -> list[Inspection]:
        self.progress("Reading states")
        with ThreadPoolExecutor(_PARALLEL_LOADS) as pool:
            inspections = list(pool.map(self._load, targets))
        loaded = [(inspection, inspection.loaded) for inspection in inspections if inspection.loaded]
        self.progress("Reading EC2")
        views = self._read_ec2(loaded)
        self.progress("Checking")
        links = LinkIndex(state.subject.links for _, state in loaded)
        for inspection, state in loaded:
            with inspection.containing_failure():
                view = views.get(inspection.target.name)
                if isinstance(view, ReconcilerError):
                    raise view
                inspection.survey = Survey(state.subject, inspection.past, view, links)
        owned = {ip for inspection in inspections if inspection.survey for ip in inspection.survey.holders}
        for inspection in inspections:
            if inspection.survey:
                with inspection.containing_failure():
                    options = inspection.target.options
                    if inspection.survey.subject.state.from_opentofu and not inspection.target.refresh:
                        options = replace(options, commands=replace(options.commands, binary="tofu"))
                    inspection.findings = check(inspection.survey, options, owned)
        return inspections

    def _load(self, target: Target) -> Inspection:
        inspection = Inspection(target)
        with inspection.containing_failure():
            loaded = self.loader.load(target)
            inspection.past = self.loader.past(target, loaded, loaded.subject.unexplained())
            inspection.loaded = loaded
        return inspection

    def _read_ec2(self, loaded: list[tuple[Inspection, Loaded]]) -> "dict[str, Views | ReconcilerError]":
        if self.reader is None:
            return {}
        requests = {
            inspection.target.name: (inspection.target.entry.access, state.subject.wants(inspection.past))
            for inspection, state in loaded
        }
        return dict(self.reader.read(requests))
