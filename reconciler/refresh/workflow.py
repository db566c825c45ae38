"""One target's work in its working directory: the plans that it needs, each made once, and at most one refresh."""

import os
import shlex
import tempfile
import threading
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from reconciler.model.findings import Finding, Outcome, RefreshResult
from reconciler.plan.model import Plan
from reconciler.refresh import guard
from reconciler.refresh.backups import folder_name, keep_copy
from reconciler.refresh.checkout import stray_state
from reconciler.refresh.effects import Effects, effects_of
from reconciler.refresh.environment import child_environment
from reconciler.refresh.hcp import hcp_backend, hcp_obstacle
from reconciler.refresh.local_backup import local_states, private_backups
from reconciler.refresh.target import RefreshTarget
from reconciler.refresh.terraform import ShutdownError, Terraform, TryLaterError, root_of
from reconciler.refresh.veto import objection, target_variables
from reconciler.state.model import State
from reconciler.util.errors import ReconcilerError, RefreshRefusedError, RemoteExecutionError, describe, os_cause
from reconciler.util.logs import log


@dataclass(frozen=True, slots=True)
class Attempt:
    result: RefreshResult
    counts: bool = False  # toward the cooldown, and toward giving up
    changed: tuple[str, ...] = ()
    backup: Path | None = None
    lineage_serial: str = ""  # the lineage and serial that it wrote


def failure(error: Exception) -> RefreshResult:
    outcome: Outcome = "failed"
    if isinstance(error, RefreshRefusedError | TryLaterError):
        outcome = "refused" if isinstance(error, RefreshRefusedError) else "deferred"
    remote = isinstance(error, RemoteExecutionError)
    return RefreshResult(outcome, describe(error), trouble=outcome != "deferred", remote=remote)


def _refuse_if(reason: str | None) -> None:
    if reason:
        raise RefreshRefusedError(reason)


class Workflow:
    """Plan files hold secrets, so they go in a private folder that `close` deletes. With no `data_dir`, all does."""

    def __init__(
        self,
        target: RefreshTarget,
        state: State,
        identity: Mapping[str, str],
        secrets: Collection[str],
        data_dir: Path | None,
        stop: threading.Event,
    ) -> None:
        self.target, self.source, self.state, self.rules = target, target.source, state, target.refresh
        if holder := self.source.lock_holder():
            raise TryLaterError(f"the state is locked by {holder}")
        if not Path(self.rules.workdir).is_dir():
            raise ReconcilerError(f"the working directory {self.rules.workdir} does not exist")
        self._secrets, self._private = secrets, tempfile.TemporaryDirectory(prefix="reconciler-")
        self._data_dir = data_dir or Path(self._private.name)
        work = self._data_dir / "terraform" / folder_name(target.name)
        try:
            work.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            self.close()
            raise ReconcilerError(f"cannot create {work}: {os_cause(error)}; see data_dir") from None
        own = target.context.secrets
        self._inherited = own.inherited(root_of(self.rules, state), self.source.environment(os.environ))
        environment = child_environment(self._inherited, secrets, identity, target.access.region)
        self.terraform = Terraform(self.rules, state, environment, work, stop, own)
        self._plans: dict[tuple[bool, tuple[str, ...]], Plan | ReconcilerError] = {}
        # Not `cached_property`, whose one lock on Python 3.11 would make all refreshes take turns.
        self._obstacle = cache(self._prepare)

    def close(self) -> None:
        self._private.cleanup()

    def plan(self, *, refresh_only: bool, targets: tuple[str, ...] = ()) -> Plan:
        if (key := (refresh_only, targets)) not in self._plans:
            try:
                self._plans[key] = self._obstacle() or self.terraform.plan(
                    self._file(refresh_only), refresh_only=refresh_only, targets=targets
                )
            except ReconcilerError as error:
                self._plans[key] = error
        plan = self._plans[key]
        if isinstance(plan, ReconcilerError):
            raise plan
        return plan

    def judge(self, findings: Sequence[Finding], readers: Mapping[str, Collection[str]] | None = None) -> Plan:
        """The refresh-only plan, if it may be applied."""
        self._ask_veto()
        plan = self.plan(refresh_only=True)
        if state := self.terraform.copied_state():
            raise RefreshRefusedError(
                f"Terragrunt runs this unit in a copy of its folder, so a refresh would write a copy of {state}; "
                "give the local backend an absolute path, as with get_terragrunt_dir()"
            )
        _refuse_if(guard.judge_plan(self.state, plan, findings, self.rules))
        _refuse_if(guard.judge_readers(self.state, plan, readers or {}))
        if plan.needs_refresh_command and not self.rules.allow_unjudged_refresh:
            raise RefreshRefusedError(
                f"{' '.join(self.terraform.binary)} cannot apply a plan that changes only outputs; "
                f"run `{self.target.workdir.command('refresh')}`, or set refresh.allow_unjudged_refresh"
            )
        return plan

    def rehearse(self, plan: Plan, findings: Sequence[Finding]) -> RefreshResult:
        effects = effects_of(self.state, plan, findings)
        would = f"would refresh {effects}" if effects.changed else _NO_CHANGE
        return RefreshResult("skipped", f"dry run: {would}", dry_run=True)

    def apply(self, plan: Plan, findings: Sequence[Finding]) -> Attempt:
        self._ask_veto()  # again, as a plan can take minutes
        effects = effects_of(self.state, plan, findings)
        if not effects.changed:
            return Attempt(RefreshResult("skipped", _NO_CHANGE), counts=True)
        current, blob = self.source.load()
        if current.lineage_serial != self.state.lineage_serial:
            raise TryLaterError("the saved plan is stale: the state changed after it was made")
        backups = self._data_dir / "backups" / folder_name(self.target.name)
        backup = keep_copy(backups, blob.data, current.serial, self.rules.keep_backups)
        try:
            self._write(plan)
        except ReconcilerError as error:
            if errored := self.terraform.errored_states():
                return Attempt(self._alarm(f"{_errored(errored[0])} ({error})", backup), True, backup=backup)
            if not (isinstance(error, ShutdownError) and self._was_written()):
                return Attempt(failure(error), not isinstance(error, TryLaterError), backup=backup)
        result, lineage_serial = self._verify(plan, effects, backup)
        return Attempt(result, True, (*effects.changed, *effects.dropped), backup, lineage_serial)

    def _prepare(self) -> ReconcilerError | None:
        """Runs `init`, and returns whatever rules out every plan in this directory."""
        terraform = self.terraform
        try:
            _refuse_if(guard.judge_format(self.state))
            hcp = hcp_backend(Path(self.rules.workdir), self.rules)
            if obstacle := hcp_obstacle(self.target, hcp):
                return obstacle
            for errored in terraform.errored_states():
                log.error("an errored.tfstate needs a person", file=str(errored))
                raise RefreshRefusedError(_errored(errored))
            if refusal := guard.judge_binary(self.state, terraform.binary, self.rules):
                raise refusal
            if not terraform.knows_backend and (stray := stray_state(self.rules)):
                raise RefreshRefusedError(
                    f"{stray} lies beside another backend, and `init` could empty it; move it away"
                )
            terraform.init(hcp)
            if not terraform.select_workspace():
                raise RefreshRefusedError(f"the working directory has no workspace {self.rules.workspace}")
            _refuse_if(guard.judge_identity(self.state, terraform.pull()))
        except ReconcilerError as error:
            return error
        return None

    def _ask_veto(self) -> None:
        if not self.rules.veto:
            return
        own = target_variables(self.target.name, self.rules.workdir, self.rules.workspace)
        environment, terraform = child_environment(self._inherited, self._secrets, {}, None) | own, self.terraform
        scrub = partial(terraform.secrets.scrub, root=terraform.root, environment=environment)
        try:
            said = objection(self.rules.veto, self.target.context.base, environment, terraform.stop, scrub)
        except ReconcilerError as error:
            raise ReconcilerError(f"refresh.veto: {error}") from None
        if said:
            raise TryLaterError(said)

    def _file(self, refresh_only: bool) -> Path:
        return Path(self._private.name) / ("refresh.tfplan" if refresh_only else "never-applied.tfplan")

    def _write(self, plan: Plan) -> None:
        with private_backups(local_states(self.source, self.rules)):
            if plan.needs_refresh_command and self.rules.allow_unjudged_refresh:
                self.terraform.refresh()
            else:
                self.terraform.apply(self._file(refresh_only=True))

    def _was_written(self) -> bool:
        try:
            return self.source.load()[0].lineage_serial != self.state.lineage_serial
        except ReconcilerError:
            return True  # it may have been, and verifying will say that we cannot tell

    def _verify(self, plan: Plan, effects: Effects, backup: Path) -> tuple[RefreshResult, str]:
        try:
            written, _ = self.source.load()
        except ReconcilerError as error:
            return RefreshResult("failed", f"it was applied, but could not be verified: {error}", trouble=True), ""
        if fault := guard.judge_result(self.state, written, plan, self.rules):
            reason = f"it was applied, but {fault}"
            # An untouched state is no emergency, and neither is a colleague's apply straight after ours.
            if written.serial != self.state.serial + 1:
                return RefreshResult("failed", f"{reason}; the state before it is in {backup}", trouble=True), ""
            return self._alarm(reason, backup), ""
        serials = f"serial {self.state.serial} -> {written.serial}"
        return RefreshResult("applied", f"refreshed {effects} ({serials})"), written.lineage_serial

    def _alarm(self, reason: str, backup: Path) -> RefreshResult:
        reason = f"{reason}; the state before it is in {backup}"
        log.error("a refresh needs a person now", reason=reason)
        return RefreshResult("failed", reason, trouble=True, urgent=True)


_NO_CHANGE = "Terraform's plan changes nothing, so the old address may be spelled out in the configuration"


def _errored(path: Path) -> str:
    return (
        f"Terraform could not save a state, and left it in {path}: inspect it, "
        f"run `terraform state push {shlex.quote(str(path))}` if it is right, then delete it"
    )
