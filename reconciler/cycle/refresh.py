"""The job that a decision can ask for: have Terraform settle the suspicions, then refresh if the guard agrees."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from reconciler.aws.clients import Clients
from reconciler.aws.endpoints import resolve
from reconciler.cycle.decide import Decision, DoneThisCycle, open_questions, pending, settled, why_no_refresh
from reconciler.model.findings import Finding, RefreshResult
from reconciler.model.live import AccountRegion
from reconciler.model.records import PlanVerdict, PlanVerdicts, RefreshEntry
from reconciler.plan.model import Plan
from reconciler.refresh.checkout import checkout_digest
from reconciler.refresh.guard import departures
from reconciler.refresh.policy import worth_refreshing
from reconciler.refresh.retention import BackupRetention
from reconciler.refresh.verdicts import carried_over, from_normal_plan, from_refresh_plan
from reconciler.refresh.workflow import Attempt, Workflow, failure
from reconciler.scan.stages import Scan, checked, findings_without_code
from reconciler.scan.targets import Target
from reconciler.util.errors import ReconcilerError
from reconciler.util.logs import log, origin
from reconciler.util.shutdown import INTERRUPTED, undisturbed
from reconciler.util.workers import in_worker
from reconciler.values.unfinished import departed, is_declared, plan_question

if TYPE_CHECKING:
    from reconciler.cycle.context import Cycle

# Jobs that end within one window are checked and announced together. Each window is longer than the last, so a long
# queue makes few messages and few reads of EC2.
_FIRST_WINDOW_SECONDS, _WINDOW_GROWTH, _LONGEST_WINDOW_SECONDS = 2.0, 4, 600.0
_LARGEST_GROUP = 500


class EndedJob(NamedTuple):
    target: Target
    outcome: DoneThisCycle


@dataclass(frozen=True, slots=True)
class Refresher:
    """With no `data_dir` it is a dry run: it plans and judges, and writes nothing."""

    clients: Clients
    secrets: Collection[str]
    data_dir: Path | None
    slots: asyncio.Semaphore
    stop: threading.Event
    backups: BackupRetention
    # Workspaces share a working directory, and `init` is not safe to run twice at once.
    workdir_locks: dict[str, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))
    planning: set[str] = field(default_factory=set)  # the targets whose repairs some cycle is planning

    def run(self, decisions: Sequence[Decision], cycle: "Cycle") -> AsyncIterator[list[EndedJob]]:
        return in_groups([self._job(decision, cycle) for decision in decisions], cycle)

    async def rehearse(self, scan: Scan) -> tuple[Scan, RefreshResult | None]:
        result = why_no_refresh(scan)
        if (rules := scan.target.refresh) and (result is None or open_questions(scan)):
            async with self.workdir_locks[rules.workdir], self.slots:
                scan, attempt = await self._attempt(scan, None, lambda *_: None)
            result = attempt.result
        if result and result.outcome in ("deferred", "refused"):
            result = RefreshResult("skipped", f"dry run: it would be {result.outcome}: {result.reason}", dry_run=True)
        return scan, result

    async def _job(self, decision: Decision, cycle: "Cycle") -> EndedJob | None:
        assert decision.scan and decision.report and decision.scan.target.refresh
        rules, store = decision.scan.target.refresh, cycle.parts.store
        done, stored = decision.report.refresh, decision.record  # once a refresh is done, only questions are left

        def save(scan: Scan, writing: bool) -> None:
            nonlocal stored
            before, stored = stored, pending(cycle.with_ignore_rules_in_force(scan), cycle.policy, done).record
            store.targets.save([replace(stored, writing=writing, failures=decision.record.failures)])
            if stored.findings != before.findings:  # a plan has confirmed something
                cycle.notify()

        async with self.workdir_locks[rules.workdir], self.slots:
            if self.stop.is_set() or not cycle.lock(decision):
                return None
            scan, attempt = await self._attempt(decision.scan, done, save)
        result, now = attempt.result, cycle.parts.clock()
        if attempt.counts or (result.outcome != "skipped" and result not in (scan.record.refresh, done)):
            name, backup = scan.target.name, str(attempt.backup) if attempt.backup else None
            log.info("refresh", target=name, outcome=result.outcome, reason=result.reason)
            store.targets.log_refresh(
                RefreshEntry(
                    target=name,
                    at=now,
                    outcome=result.outcome,
                    reason=result.reason,
                    changed=attempt.changed,
                    backup=backup,
                )
            )
        wrote = attempt.counts and attempt.backup is not None
        record = settled(scan, cycle.policy, result, {}).record
        record = replace(record, writing=wrote or done is not None, failures=decision.record.failures)
        if attempt.counts:  # a refresh counts as futile until a check shows its findings gone
            tries = {f.id: record.futile_refreshes.get(f.id, 0) + 1 for f in worth_refreshing(scan.findings, rules)}
            record = replace(record, refreshed_at=now, futile_refreshes=tries)
        if attempt.lineage_serial:
            record = replace(
                record, plan_verdicts=carried_over(record.plan_verdicts, scan.findings, attempt.lineage_serial)
            )
        return EndedJob(scan.target, DoneThisCycle(refresh=result, record=record, wrote=wrote))

    async def _attempt(
        self, scan: Scan, done: RefreshResult | None, save: Callable[[Scan, bool], None]
    ) -> tuple[Scan, Attempt]:
        """`save` stores what is known so far, and whether Terraform is about to write."""
        try:
            with closing(await in_worker(self.open, scan)) as workflow, undisturbed():
                if open_questions(scan):
                    scan = _with_verdicts(scan, await in_worker(_ask_terraform, workflow, scan))
                    save(scan, False)
                    if self.stop.is_set():  # the plan was cut short, so there may well be something to mend
                        return scan, Attempt(done or RefreshResult("deferred", INTERRUPTED))
                if reason := done or why_no_refresh(scan):
                    return scan, Attempt(reason)
                if unsure := _perhaps_wanted(scan):
                    scan = _with_verdicts(scan, await in_worker(_ask_what_is_wanted, workflow, scan, unsure))
                    if reason := why_no_refresh(scan):
                        return scan, Attempt(reason)
                findings = findings_without_code(scan)
                plan = await in_worker(workflow.judge, findings, _readers(scan))
                if self.data_dir is None:
                    return scan, Attempt(workflow.rehearse(plan, findings))
                save(scan, True)
                return scan, await in_worker(workflow.apply, plan, findings)
        except Exception as error:  # noqa: BLE001 (the findings stand, whatever became of the refresh)
            if not isinstance(error, ReconcilerError):
                log.error("internal error", target=scan.target.name, type=type(error).__name__, at=origin(error))
            return scan, Attempt(done or why_no_refresh(scan) or failure(error))

    def open(self, scan: Scan) -> Workflow:
        access, indexed = scan.target.entry.access, scan.loaded.indexed
        account_region = next(iter(indexed.account_regions.values()), AccountRegion("", ""))
        resolved = resolve(access, account_region.account, account_region.region or self.clients.default_region(access))
        identity = self.clients.environment(resolved)
        return Workflow(scan.target.to_refresh(), indexed.state, identity, self.secrets, self.data_dir, self.stop)


async def in_groups(jobs: Sequence[Awaitable[EndedJob | None]], cycle: "Cycle") -> AsyncIterator[list[EndedJob]]:
    """Starts them all, and gives together those that end close together."""
    ended, left, window = asyncio.Queue[EndedJob | None](), len(jobs), _FIRST_WINDOW_SECONDS

    async def run_job(job: Awaitable[EndedJob | None]) -> None:
        result = None
        try:
            result = await job
        finally:
            ended.put_nowait(result)

    for job in jobs:
        cycle.start(run_job(job))
    while left:
        group = [await ended.get()]
        with suppress(TimeoutError):
            async with asyncio.timeout(window):
                while len(group) < min(left, _LARGEST_GROUP) and not _is_urgent(group[-1]):
                    group.append(await ended.get())
        left, window = left - len(group), min(window * _WINDOW_GROWTH, _LONGEST_WINDOW_SECONDS)
        yield [result for result in group if result]


def looks_elsewhere(plan: Plan, scan: Scan) -> bool:
    """It cannot find what we have just seen in EC2, so its word is worth nothing."""
    moved = {change.moved_from for change in (*plan.drift, *plan.changes)}
    present = {resource.address for resource, compared in scan.comparison.resources.items() if compared.seen}
    return not (present - moved).isdisjoint(address for address, _ in departures(scan.loaded.indexed.state, plan))


def _is_urgent(job: EndedJob | None) -> bool:
    return bool(job and job.outcome.refresh and job.outcome.refresh.urgent)


def _ask_terraform(workflow: Workflow, scan: Scan) -> PlanVerdicts:
    before, questions, checkout = scan.record.plan_verdicts, open_questions(scan), checkout_digest(workflow.rules)
    verdicts = dict(before.verdicts) if before.lineage_serial == scan.lineage_serial else {}
    for refresh_only in (True, False):
        asked = [finding for finding in questions if finding.is_output == refresh_only]
        try:
            answers = _answers(workflow, scan, asked, refresh_only) if asked else {}
        except ReconcilerError as error:
            log.warning("Terraform could not settle a suspicion", target=scan.target.name, error=str(error))
            answers = {}
        for finding in asked:
            answer, earlier = answers.get(finding.id), before.verdicts.get(finding.id)
            # Only a plan that shows a finding gone takes back its confirmation.
            if earlier and earlier.stale and (answer is None or answer.stale is None):
                answer = earlier
            if answer:
                verdicts[finding.id] = answer
    return PlanVerdicts(
        lineage_serial=scan.lineage_serial, verdicts=verdicts, risks=before.risks, checkout=checkout, at=scan.at
    )


def _readers(scan: Scan) -> dict[str, list[str]]:
    """By output. A `terraform_remote_state` copies them all, so each counts as read."""
    names = scan.index.hand_offs.readers_of(scan.target.name)
    return {output.name: names for output in scan.loaded.indexed.state.outputs}


def _perhaps_wanted(scan: Scan) -> set[str]:
    """The owners behind its findings that have gone, where the code cannot tell whether that is meant."""
    owners = {finding.owner for finding in scan.findings if not finding.source_target}
    return {owner for owner in departed(scan.comparison).keys() & owners if is_declared(scan.graph, owner) is None}


def _ask_what_is_wanted(workflow: Workflow, scan: Scan, owners: set[str]) -> PlanVerdicts:
    created = {change.address for change in workflow.plan(refresh_only=False).changes if "create" in change.actions}
    answers = {plan_question(owner): PlanVerdict(owner in created, scan.lineage_serial) for owner in owners}
    before = scan.record.plan_verdicts
    kept = {id_: v for id_, v in before.verdicts.items() if v.stale or before.lineage_serial == scan.lineage_serial}
    checkout = checkout_digest(workflow.rules)
    return replace(before, lineage_serial=scan.lineage_serial, verdicts=kept | answers, checkout=checkout, at=scan.at)


def _answers(workflow: Workflow, scan: Scan, asked: list[Finding], refresh_only: bool) -> dict[str, PlanVerdict]:
    plan = workflow.plan(refresh_only=refresh_only)
    if looks_elsewhere(plan, scan):
        return dict.fromkeys((finding.id for finding in asked), PlanVerdict(None))
    asked = scan.in_clear(asked)
    if refresh_only:
        return from_refresh_plan(workflow.state, plan, asked, findings_without_code(scan))
    return from_normal_plan(plan, asked)


def _with_verdicts(scan: Scan, verdicts: PlanVerdicts) -> Scan:
    scan = checked(replace(scan, record=replace(scan.record, plan_verdicts=verdicts), checkout=verdicts.checkout))
    risks = tuple(finding for finding in scan.findings if finding.kind == "replacement_risk")
    return replace(scan, record=replace(scan.record, plan_verdicts=replace(verdicts, risks=risks)))
