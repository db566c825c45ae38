"""One target, as it was just read, and what the checks make of it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial

from reconciler.checks.across import AcrossStates
from reconciler.checks.dns import LiveDns, as_last_seen
from reconciler.checks.estate import Estate, Share
from reconciler.checks.options import CheckOptions
from reconciler.checks.run import check
from reconciler.checks.survey import Survey
from reconciler.errors import ReconcilerError, describe
from reconciler.live import Zone
from reconciler.loading import Loaded
from reconciler.logs import log, origin
from reconciler.model import Finding, Holding, TargetReport, reaches
from reconciler.records import Settled, TargetRecord, Tenure
from reconciler.targets import Target


@dataclass(slots=True)
class Inspection:
    """With an `error`, what follows it means nothing."""

    target: Target
    record: TargetRecord
    history: Sequence[Tenure]
    at: datetime
    error: ReconcilerError | None = None
    loaded: Loaded | None = None
    past: list[Holding] = field(default_factory=list)
    survey: Survey | None = None
    share: Share | None = None
    estate: Estate = field(default_factory=Estate)
    zones: Mapping[str, Zone] | None = None
    dns_error: ReconcilerError | None = None  # the rest was read, so its findings still count
    findings: list[Finding] = field(default_factory=list)
    ignored: list[Finding] = field(default_factory=list)

    @property
    def surveyed(self) -> Survey:
        assert self.survey is not None
        return self.survey

    @property
    def stamp(self) -> str:
        return self.surveyed.subject.state.stamp

    def check(self) -> None:
        """Pure, so it can run again whenever `record` has learnt something."""
        assert self.share is not None and self.loaded is not None
        options = self._options()
        across = AcrossStates(self.surveyed, options, self.estate, self.share, self.loaded.copies)
        self.findings, self.ignored = check(self.surveyed, options, across, self._dns(options, self.share))

    def report(self) -> TargetReport:
        if self.error:
            return TargetReport(self.target.name, error=str(self.error))
        watched, offline = len(self.surveyed.sightings), self.surveyed.views is None
        error = str(self.dns_error) if self.dns_error else None
        return TargetReport(
            self.target.name, self.findings, error, watched=watched, offline=offline, ignored=len(self.ignored)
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

    def _dns(self, options: CheckOptions, share: Share) -> Callable[[list[Finding]], list[Finding]] | None:
        if self.zones:
            return LiveDns(self.surveyed, options, self.estate, share, self.zones)
        return partial(as_last_seen, before=self.record.findings) if self.dns_error else None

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
            # A record that was mended by hand looks worse again while Route 53 cannot be read.
            if recorded == finding.recorded and (self.dns_error or reaches(severity, finding.severity)):
                return True
        return any(rule.covers(self.target.name, finding, self.at) for rule in self.target.entry.ignore)
