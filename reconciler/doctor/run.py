"""Try everything that a configuration needs."""

import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from reconciler.app import App
from reconciler.aws.clients import Clients
from reconciler.config.schema import Config
from reconciler.config.serving import split_address
from reconciler.doctor.hand_offs import count_hand_offs
from reconciler.doctor.permissions import TargetAccess, TargetZones, optional_probes, try_aws, try_zones
from reconciler.doctor.pipelines import try_pipeline
from reconciler.doctor.refresh import RefreshProbe
from reconciler.doctor.results import Result, aws_failure, concerning, failed, merged
from reconciler.doctor.sinks import try_sinks
from reconciler.doctor.states import StateProbe, state_failure
from reconciler.doctor.storage import try_storage
from reconciler.model.live import AccountRegion
from reconciler.report.summary import NOTHING_WATCHED
from reconciler.scan.discovery import find_targets
from reconciler.scan.dns import dns_accesses
from reconciler.scan.ec2 import access_to
from reconciler.scan.targets import Entry, Target
from reconciler.state.model import State
from reconciler.util.errors import AwsError, ReconcilerError
from reconciler.util.units import count
from reconciler.util.urls import is_loopback
from reconciler.values.indexed_state import IndexedState

_PARALLEL = 8


def examine(config: Config) -> list[Result]:
    app = App(config)
    entries = app.entries()
    discovery = find_targets(entries)
    names = [*(target.name for target in discovery.targets), *discovery.failures]
    results = [Result("ok", "config", f"{count(len(names), 'target')}, {count(len(config.sinks), 'sink')}")]
    results += [_undiscovered(e, discovery.failures[e.label]) for e in entries if e.label in discovery.failures]
    with tempfile.TemporaryDirectory(prefix="reconciler-") as scratch, ThreadPoolExecutor(_PARALLEL) as pool:
        refresh_probe = RefreshProbe(config.base, config.secrets(), Path(scratch), app.stop)
        targets = _Targets(app.clients, refresh_probe)
        results += [result for found in pool.map(targets.examine, discovery.targets) for result in found]
        results += try_aws(targets.accesses, app.clients, pool)
        results += try_zones(targets.zones, app.clients, pool)
    results += count_hand_offs(config, discovery, targets.readable)
    return merged([*results, *try_storage(config), *try_sinks(config, app.clients, names), *_try_http(config)])


def _undiscovered(entry: Entry, error: ReconcilerError) -> Result:
    """Less its location, the message is the same for all that share the cause."""
    cause = type(error)(error.cause, fix=error.fix, subject=error.subject)
    return state_failure(cause, "s3:ListBucket")._replace(about=(entry.label,))


def _try_http(config: Config) -> Iterator[Result]:
    if not config.http.is_guarded and not is_loopback(split_address(config.http.listen)[0]):
        yield Result("warn", "serve", "beyond loopback the status page and the API are off", "set http.token")


class _Targets:
    """Each state is dropped once it is examined. What it needs of AWS is gathered, to be tried once for all."""

    def __init__(self, clients: Clients, refresh_probe: RefreshProbe) -> None:
        self.clients, self.refresh_probe, self.states = clients, refresh_probe, StateProbe()
        self.accesses: list[TargetAccess] = []
        self.zones: list[TargetZones] = []
        self.readable: set[str] = set()

    def examine(self, target: Target) -> list[Result]:
        results: list[Result] = []
        try:
            results.extend(self._results(target))
        except Exception as error:  # noqa: BLE001 (one target must not hide the rest)
            results.append(failed("state", error, "`reconciler --log-level debug check` may tell more"))
        return concerning([target.name], results)

    def _results(self, target: Target) -> Iterator[Result]:
        state = None
        try:
            state = self.states.load(target)
        except ReconcilerError as error:
            yield state_failure(error)
            self._guess_access(target)
        else:
            self.readable.add(target.name)
            yield Result("ok", "state", "the state can be read")
            yield from self.states.try_lock_and_past(target, state)
            yield from self._collect_accesses(target, state)
        if target.refresh:
            yield from self.refresh_probe.try_refresh(target, state)
        yield from try_pipeline(target, target.entry.context.stop)

    def _collect_accesses(self, target: Target, state: State) -> Iterator[Result]:
        account_regions = dict.fromkeys(account_region for account_region, _ in IndexedState(state).lookups(()))
        if not account_regions:
            yield Result("ok", "state", f"the state has {NOTHING_WATCHED}, so only old values are looked for")
        for account_region in account_regions:
            try:
                access = access_to(self.clients, account_region, target.entry.access)
                self.accesses.append(
                    TargetAccess(target.name, access, account_region.account, optional_probes(target.entry))
                )
            except AwsError as error:
                yield aws_failure(error) if error.subject else failed("identity", error, "set the target's aws.region")
        if scope := target.entry.dns:
            try:
                accesses = dns_accesses(scope, account_regions, self.clients.default_region(scope.access))
                self.zones += (TargetZones(target.name, access, scope.zones) for access in accesses)
            except AwsError as error:
                yield aws_failure(error)

    def _guess_access(self, target: Target) -> None:
        """With no state to say where its resources are, the configured region still shows a missing permission."""
        if not target.entry.access.needs_account:
            with suppress(AwsError):
                access = access_to(self.clients, AccountRegion("", ""), target.entry.access)
                self.accesses.append(TargetAccess(target.name, access, "", optional_probes(target.entry)))
