"""The reads behind `forecast`: the plan's code, and the watched states. It takes no lock and writes nothing."""

from dataclasses import replace
from pathlib import Path

from reconciler.checks.severity import capped
from reconciler.code.configuration import Configuration
from reconciler.forecast.across import PlannedApply
from reconciler.forecast.indexed_plan import IndexedPlan
from reconciler.forecast.own_target import own_target
from reconciler.forecast.run import read_plan, report_of
from reconciler.model.findings import TargetReport
from reconciler.plan.model import plan_from
from reconciler.scan.code import CodeLoader
from reconciler.scan.scanner import Scanner
from reconciler.scan.stages import Compared, Scan, ScanFailure, is_ignored
from reconciler.scan.targets import Discovery
from reconciler.state.model import State
from reconciler.util.errors import ConfigError
from reconciler.util.workers import Workers
from reconciler.values.options import CheckOptions


async def forecast_with_code(name: str, data: bytes, folder: Path) -> list[TargetReport]:
    document = read_plan(data)
    code = await _given_code(CodeLoader(), folder, plan_from(document).refreshed)
    return [report_of(name, IndexedPlan(document, code))]


async def forecast_targets(
    name: str, data: bytes, found: Discovery, scanner: Scanner, named: str | None, folder: Path | None
) -> list[TargetReport]:
    """The plan's report, then one for each other target. `scanner` is offline."""
    document = read_plan(data)
    plan = plan_from(document)
    code = await _given_code(scanner.code, folder, plan.refreshed) if folder else None
    answers = await scanner.read_all(found.targets)
    failures = [*(item.report() for item in answers if isinstance(item, ScanFailure)), *found.reports()]
    read = {item.target.name: item for item in answers if isinstance(item, Compared)}
    options = CheckOptions(found.targets[0].options.traffic_types) if found.targets else CheckOptions()
    states = {target: item.loaded.indexed.state for target, item in read.items()}
    try:
        own = read.get(own_target(plan, states, [report.name for report in failures], named) or "")
    except ConfigError as error:
        return [replace(report_of(name, IndexedPlan(document, code), options), error=f"{name}: {error}"), *failures]
    if own and not code:
        code = await scanner.code.of_target(Workers(), own.target, plan.refreshed)
        code = code if code.modules or code.errors else None
    indexed = IndexedPlan(document, code)
    report = report_of(name, indexed, own.options if own else options)
    if own is None:  # a new state, or one of the failures
        return [report, *failures]

    planned = PlannedApply(indexed, report.findings, own.target.name, scanner.index, list(states.values()))
    planned.update_index()
    others = [item for item in read.values() if item is not own and not item.summary.is_copy_of(own.summary)]
    concerned = [item for item in others if planned.may_concern(item.summary, item.loaded.indexed.copies)]
    scans = {scan.target.name: scan for scan in await scanner.check_all(concerned)}
    reports = [_report(item, scans.get(item.target.name), planned) for item in others]
    return [_without_ignored(report, own), *reports, *failures]


async def _given_code(loader: CodeLoader, folder: Path, state: State) -> Configuration:
    code = await loader.read(Workers(), folder.absolute(), (), state, expected=True)
    if not code.modules:
        raise ConfigError(f"--code {next(iter(code.errors), f'{folder}: the folder holds no Terraform files')}")
    return code


def _report(item: Compared, scan: Scan | ScanFailure | None, planned: PlannedApply) -> TargetReport:
    if isinstance(scan, ScanFailure):
        return scan.report()
    managed = sum(resource.managed for resource in item.loaded.indexed.state.resources)
    report = TargetReport(item.target.name, watched=managed, forecast=True)
    if scan is None:
        return report
    findings, ignored = (planned.caused(scan.in_clear(each)) for each in (scan.findings, scan.ignored))
    findings = [capped(scan.conceal(finding), item.options.max_severity) for finding in findings]
    return replace(report, findings=findings, ignored=len(ignored), notes=scan.report().notes if findings else [])


def _without_ignored(report: TargetReport, own: Compared) -> TargetReport:
    kept = [own.conceal(finding) for finding in report.findings if not is_ignored(own, finding)]
    return replace(report, findings=kept, ignored=len(report.findings) - len(kept))
