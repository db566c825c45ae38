"""The one place that builds the parts, for every command. Each heavy library is imported by the part that needs it."""

import asyncio
import os
import threading
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from reconciler.model.access import Access
from reconciler.model.findings import Severity
from reconciler.model.records import Memory
from reconciler.model.targets import Shard
from reconciler.refresh.secrets import TargetSecrets
from reconciler.scan.discovery import find_targets
from reconciler.scan.scanner import Scanner
from reconciler.scan.targets import DnsScope, Entry, Target
from reconciler.scan.watched_secrets import WatchedSecrets
from reconciler.state.backends.base import DEFAULT_MAX_BYTES, SourceContext
from reconciler.util.clock import Clock, utc_now
from reconciler.util.workers import in_thread
from reconciler.values.options import CheckOptions

if TYPE_CHECKING:
    from reconciler.alerts.sink_worker import SinkWorker
    from reconciler.aws.clients import Clients
    from reconciler.config.schema import Config, TargetSection
    from reconciler.cycle.attribution import Attributor
    from reconciler.cycle.context import CycleParts
    from reconciler.cycle.refresh import Refresher
    from reconciler.explain.alerting import Alerting
    from reconciler.store import Store


@dataclass
class App:
    config: "Config | None" = None
    stop: threading.Event = field(default_factory=threading.Event)
    shard: Shard = Shard()
    clock: Clock = utc_now
    stop_sending: threading.Event | None = None  # takes the place of `stop` for the sinks, which a reload stops too
    # These come from the command line, and win over the configuration.
    region: str | None = None
    max_bytes: int | None = None
    offline: bool = False
    tags: bool = False
    dns: bool = False
    cloudtrail: bool = False
    security_groups: bool = False

    @cached_property
    def clients(self) -> "Clients":
        from reconciler.aws.clients import Clients

        return Clients(self.config.ec2_calls_per_second) if self.config else Clients()

    @cached_property
    def scanner(self) -> Scanner:
        if self.offline:
            return Scanner(None, None, None, self.clock)
        from reconciler.scan.dns import DnsReader
        from reconciler.scan.ec2 import Ec2Reader
        from reconciler.scan.security_groups import RuleReader

        return Scanner(Ec2Reader(self.clients), DnsReader(self.clients), RuleReader(self.clients), self.clock)

    def attributor(self) -> "Attributor":
        from reconciler.cycle.attribution import Attributor

        return Attributor(self.clients, self.clock, self.stop)

    def refresher(self, config: "Config", *, dry_run: bool = False) -> "Refresher":
        from reconciler.cycle.refresh import Refresher
        from reconciler.refresh.retention import BackupRetention

        backups = BackupRetention(config.data_path, config.store_url, config.retention)
        slots = asyncio.Semaphore(config.parallel_refreshes)
        return Refresher(
            self.clients, config.secrets(), None if dry_run else config.data_path, slots, self.stop, backups
        )

    def sink_workers(self, config: "Config") -> "list[SinkWorker]":
        from reconciler.alerts.due import Subscription
        from reconciler.alerts.sink_worker import SinkWorker
        from reconciler.alerts.sinks import build_sink

        workers = []
        for section in config.sinks:
            sink, repeat = build_sink(section, self.clients), section.repeat_or(config.alerts.repeat)
            subscription = Subscription(
                sink.role, section.min_severity, section.targets, repeat, config.alerts.max_pages
            )
            workers.append(
                SinkWorker(
                    section.label,
                    sink,
                    subscription,
                    config.alerts.digest_after,
                    self.clock,
                    self.stop_sending or self.stop,
                    public_url=config.http.public_url,
                    config=config.path,
                )
            )
        return workers

    def cycle_parts(self, config: "Config", store: "Store", before: "CycleParts | None" = None) -> "CycleParts":
        """`before` is from before a reload. Its refreshes may still be running, so its locks go on."""
        from reconciler.alerts.lifecycle import Rules
        from reconciler.alerts.notifier import Notifier
        from reconciler.cycle.context import CycleParts
        from reconciler.cycle.pipelines import Activity, Pipelines
        from reconciler.cycle.waiting import WaitPolicy

        alerts, refresher = config.alerts, self.refresher(config)
        heard = _least(sink.min_severity for sink in config.sinks)
        floor = _least([heard, *(target.refresh.min_severity for target in config.targets if target.refresh)])
        rules = Rules(heard, alerts.damping, alerts.unreadable_severity)
        activity = before.pipelines.activity if before else Activity()
        return CycleParts(
            entries=self.entries(),
            shard=self.shard,
            scanner=self.scanner,
            policy=WaitPolicy(floor, config.confirm_after, alerts.max_wait, alerts.grace),
            store=store,
            notifier=Notifier(store, self.sink_workers(config), rules, config.quiet, self.clock, config.identity),
            configuration=config.identity,
            refresher=replace(refresher, workdir_locks=before.refresher.workdir_locks) if before else refresher,
            pipelines=Pipelines(store, config.secrets(), self.clock, self.stop, activity),
            attributor=self.attributor(),
            longest_work=config.longest_work,
            retention=config.retention,
            clock=self.clock,
            stop=self.stop,
        )

    def recall(self, config: "Config", targets: Sequence[Target]) -> dict[str, Memory]:
        """What the store remembers, if there is one, read without writing to it."""
        from reconciler.cycle.follow import recall_unchanged
        from reconciler.store import Store

        if not (store := Store.peek(config.store_url)):
            return {}
        entries = self.entries()
        everything = targets if self.shard.total == 1 else find_targets(entries).targets
        failed = {entry.label for entry in entries} - {target.entry.label for target in everything}
        with closing(store):
            recalling = recall_unchanged(store, everything, failed, config.identity)
            self.scanner.index.note_reads({name: r.succeeded_at for name, r in store.targets.records().items()})
            # On a thread, as the caller may have a loop running.
            memories, summaries = in_thread(lambda: asyncio.run(recalling)).result()
            self.scanner.index.histories |= store.histories_of_owners(memories)
        self.scanner.update_summaries(summaries)
        return memories

    def alerting(self, config: "Config") -> "Alerting | None":
        """What the store shows of the open incidents, if there is one, read without writing to it."""
        from reconciler.alerts.due import Subscription
        from reconciler.explain.alerting import Alerting
        from reconciler.store import Store

        if not (store := Store.peek(config.store_url)):
            return None
        with closing(store):
            log, now = store.incidents, self.clock()
            incidents = {key: incident for key, incident in log.latest().items() if not incident.resolved_at}
            said, failing = log.deliveries(incidents) | log.shared_pages(), log.failing_sinks()
            failed = {key: log.failures(incident) for key, incident in incidents.items()} if failing else {}
            stuck = {key: failing.keys() & {each.sink for each in failures} for key, failures in failed.items()}
            sinks = {s.label: Subscription(min_severity=s.min_severity, targets=s.targets) for s in config.sinks}
            return Alerting(incidents, said, stuck, sinks, log.silences(now), config.quiet, now)

    def entries(self, locations: Iterable[str] = ()) -> list[Entry]:
        """The locations given or, with none, the configuration's targets."""
        config, access = self.config, Access(region=self.region)
        options = config.checks.options() if config else CheckOptions()
        options = replace(options, compare_tags=self.tags or options.compare_tags)
        max_bytes = self.max_bytes or (config.max_state_size if config else DEFAULT_MAX_BYTES)
        secrets = self._secrets(locations)
        context = SourceContext(
            lambda: self.clients,
            access=access,
            max_bytes=max_bytes,
            configured_token=_configured_token,
            stop=self.stop,
            secrets=secrets,
        )
        ignore = self.config.ignore if self.config else ()
        if locations or self.config is None:
            dns = DnsScope(access) if self.dns else None
            plain = Entry(".", context, options, None, access, None, ignore, dns, self.cloudtrail, self.security_groups)
            return [replace(plain, location=location, from_arguments=True) for location in locations or ["."]]
        from reconciler.config.target_variables import variables_of

        entries = []
        for index, target in enumerate(self.config.targets):
            access = replace(target.aws.access(), region=self.region or target.aws.region)
            own = replace(secrets, own=variables_of(self.config, index))
            own_context = self._context(target, access, replace(context, base=self.config.base, secrets=own))
            entry = Entry(target.state, own_context, options, target.name, access, target.refresh, ignore)
            zones = tuple(glob.lower().rstrip(".") for glob in target.dns_zones)
            dns = DnsScope(target.dns_aws.access() if target.dns_aws else access, zones)
            entry = replace(entry, security_groups=self.security_groups or target.security_groups)
            cloudtrail = self.cloudtrail or target.cloudtrail
            entries.append(
                replace(
                    entry,
                    dns=dns if self.dns or target.dns else None,
                    cloudtrail=cloudtrail,
                    workspaces=target.workspaces,
                    code=target.code,
                    var_files=target.var_files,
                    pipeline=target.pipeline,
                    options=replace(options, max_severity=target.max_severity),
                    runbook_url=target.runbook_url,
                )
            )
        return entries

    def _secrets(self, locations: Iterable[str]) -> TargetSecrets:
        """For a state that names no variable of its own."""
        watched = WatchedSecrets(lambda: self.entries(locations))
        if self.config is None:
            return TargetSecrets(watched=watched.values)
        from reconciler.config.target_variables import secret_variables

        return TargetSecrets(secret_variables(self.config, os.environ), watched=watched.values)

    def _context(self, target: "TargetSection", access: Access, shared: SourceContext) -> SourceContext:
        from reconciler.model.settings import resolve
        from reconciler.refresh.environment import child_environment

        # A role template is filled from a state's contents, so it cannot be what fetches the state.
        stored = replace(access, role_arn=None, external_id=None) if access.needs_account else access
        if (own := target.state_aws) and (own.profile or own.role_arn):
            stored = replace(own.access(), region=own.region or stored.region)
        elif own:
            stored = replace(stored, region=own.region or stored.region)

        def environment() -> dict[str, str]:
            identity = self.clients.environment(self.clients.for_states(stored))
            return child_environment(os.environ, self.config.secrets() if self.config else (), identity, stored.region)

        chosen = target.refresh.chosen_binary if target.refresh else None
        binary = chosen if chosen and "{" not in chosen else None
        return replace(
            shared,
            access=stored,
            lock_table=own.lock_table if own else None,
            binary=resolve(shared.base, binary) if binary and "/" in binary else binary,
            environment=environment,
        )


def _least(severities: Iterable[Severity]) -> Severity:
    return "info" if "info" in severities else "warning"


def _configured_token(host: str) -> str | None:
    from reconciler.code.cli_config import configured_token

    return configured_token(host)
