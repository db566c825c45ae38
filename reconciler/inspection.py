"""The first half of a cycle, which writes nothing: read the states, read EC2, check."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING

from reconciler.checks.links import LinkIndex
from reconciler.checks.options import CheckOptions
from reconciler.checks.run import check
from reconciler.checks.survey import Survey
from reconciler.clock import Clock, utc_now
from reconciler.errors import ReconcilerError, describe
from reconciler.loading import Loaded, Loader
from reconciler.logs import log, origin
from reconciler.model import Finding, Holding, TargetReport, reaches
from reconciler.records import Memory, Settled, TargetRecord, Tenure
from reconciler.targets import Discovery, Target

if TYPE_CHECKING:
    from reconciler.aws.reader import Ec2Reader, Views

_PARALLEL_LOADS = 8


@dataclass(slots=True)
class Inspection:
    """One target, as it was just read. With an `error`, what follows it means nothing."""

    target: Target
    record: TargetRecord
    history: Sequence[Tenure]
    at: datetime
    error: ReconcilerError | None = None
    loaded: Loaded | None = None
    past: list[Holding] = field(default_factory=list)
    survey: Survey | None = None
    owned: Container[str] = ()
    findings: list[Finding] = field(default_factory=list)
    ignored: list[Finding] = field(default_factory=list)

    @property
    def surveyed(self) -> Survey:
        assert self.survey is not None
        return self.survey

    @property
    def stamp(self) -> str:
        state = self.surveyed.subject.state
        return f"{state.lineage}/{state.serial}"

    def check(self) -> None:
        """Pure, so it can run again whenever `record` has learnt something."""
        self.findings, self.ignored = check(self.surveyed, self._options(), self.owned)

    def report(self) -> TargetReport:
        if self.error:
            return TargetReport(self.target.name, error=str(self.error))
        watched, offline = len(self.surveyed.sightings), self.surveyed.views is None
        return TargetReport(
            self.target.name, self.findings, watched=watched, offline=offline, ignored=len(self.ignored)
        )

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

    def _options(self) -> CheckOptions:
        options = self.target.options
        if self.target.refresh is None and self.surveyed.subject.state.from_opentofu:
            options = replace(options, commands=replace(options.commands, binary="tofu"))
        settled = self.record.settled if self.target.refresh else Settled()
        # A new serial reopens every question, but what was confirmed stands until a plan says otherwise.
        verdicts = {id_: v for id_, v in settled.verdicts.items() if v.stale or settled.stamp == self.stamp}
        return replace(options, verdicts=verdicts, risks=settled.risks, ignores=self._ignores)

    def _ignores(self, finding: Finding) -> bool:
        if self.record.baseline and (accepted := self.record.baseline.get(finding.id)):
            recorded, severity = accepted
            if recorded == finding.recorded and reaches(severity, finding.severity):
                return True
        return any(rule.covers(self.target.name, finding, self.at) for rule in self.target.entry.ignore)


class Inspector:
    """With no reader it works offline, from the states and their past alone."""

    def __init__(self, reader: "Ec2Reader | None", clock: Clock = utc_now) -> None:
        self.reader, self.clock = reader, clock
        self.loader = Loader()
        self.progress: Callable[[str], object] = lambda _: None

    def reports(self, discovery: Discovery, memories: Mapping[str, Memory] | None = None) -> list[TargetReport]:
        return [
            *(inspection.report() for inspection in self.inspect(discovery.targets, memories)),
            *discovery.reports(),
        ]

    def inspect(self, targets: Sequence[Target], memories: Mapping[str, Memory] | None = None) -> list[Inspection]:
        now = self.clock()
        recalled = ((memories or {}).get(target.name) or Memory(TargetRecord(name=target.name)) for target in targets)
        inspections = [Inspection(target, *memory, now) for target, memory in zip(targets, recalled, strict=True)]
        self.progress("Reading states")
        with ThreadPoolExecutor(_PARALLEL_LOADS) as pool:
            list(pool.map(self._load, inspections))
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
                    inspection.owned = owned
                    inspection.check()
        return inspections

    def _load(self, inspection: Inspection) -> None:
        with inspection.containing_failure():
            loaded = self.loader.load(inspection.target)
            lineage = loaded.subject.state.lineage
            remembered = [tenure.held for tenure in inspection.history if tenure.lineage == lineage]
            unexplained = loaded.subject.unexplained().difference(held.value for held in remembered)
            inspection.past = [*remembered, *self.loader.past(inspection.target, loaded, unexplained)]
            inspection.loaded = loaded

    def _read_ec2(self, loaded: list[tuple[Inspection, Loaded]]) -> "dict[str, Views | ReconcilerError]":
        if self.reader is None:
            return {}
        requests = {
            inspection.target.name: (inspection.target.entry.access, state.subject.wants(inspection.past))
            for inspection, state in loaded
        }
        return dict(self.reader.read(requests))
