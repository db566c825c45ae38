"""Try what a refresh needs, short of a plan."""

import os
import shutil
import threading
from collections.abc import Collection, Iterator, Mapping
from datetime import timedelta
from pathlib import Path

from reconciler.code.files import CodeReader
from reconciler.code.variables import unset_variables
from reconciler.doctor.providers import InitProbe
from reconciler.doctor.results import Result, failed, with_fix
from reconciler.refresh import guard
from reconciler.refresh.environment import child_environment
from reconciler.refresh.hcp import hcp_backend, hcp_obstacle
from reconciler.refresh.settings import Refresh
from reconciler.refresh.terraform import Terraform, root_of
from reconciler.scan.targets import Target
from reconciler.state.filenames import LOCK_FILE, SUFFIXES, TERRAGRUNT
from reconciler.state.model import State
from reconciler.state.secrets import Secrets
from reconciler.util.errors import ReconcilerError, os_cause
from reconciler.util.process import is_runnable
from reconciler.util.units import count

_CODE = (*SUFFIXES, TERRAGRUNT)
_VERSION_TIMEOUT = timedelta(minutes=1)


class RefreshProbe:
    """`scratch` takes whatever a binary writes."""

    def __init__(self, base: Path, secrets: Collection[str], scratch: Path, stop: threading.Event) -> None:
        self.base, self.scratch, self.stop = base, scratch, stop
        self.environment = child_environment(os.environ, secrets, {}, None)
        # By directory too, as a version manager's shim answers differently in each.
        self._binaries: dict[tuple[str, str], guard.Binary] = {}
        self._init = InitProbe(scratch)

    def try_refresh(self, target: Target, state: State | None) -> Iterator[Result]:
        rules = target.refresh
        assert rules
        if state and (obstacle := _hcp_problem(target, rules)):
            yield obstacle  # the rest is beside the point: the variables, for one, are kept on the server
            return
        secrets = target.entry.context.secrets
        environment = secrets.inherited(root_of(rules, state), self.environment)
        yield from self._veto(rules)
        problem = _workdir_problem(Path(rules.workdir))
        yield problem or Result("ok", "refresh", "the working directory holds a configuration")
        files = [] if problem else list(_files(rules))
        yield from files
        if not problem and all(result.level != "FAIL" for result in files):
            yield from _variables(rules, environment)
        if "{terraform_version}" not in rules.binary and not shutil.which(rules.binary):
            yield _not_installed(rules.binary)
        elif state and not problem:
            yield from self._try_binary(rules, state, files, environment, secrets)

    def _try_binary(
        self, rules: Refresh, state: State, files: list[Result], environment: Mapping[str, str], secrets: Secrets
    ) -> Iterator[Result]:
        settings = rules.model_copy(update={"timeout": min(rules.timeout, _VERSION_TIMEOUT)})
        terraform = Terraform(settings, state, environment, self.scratch, self.stop, secrets)
        if reason := guard.judge_format(state):
            yield Result("FAIL", "refresh", reason, "watch a state that a current Terraform wrote, or remove `refresh`")
        if terraform.errored_states():
            fix = "it is a state that Terraform could not save: `state push` it, or move it away if it is obsolete"
            yield Result("FAIL", "refresh", "the working directory holds an errored.tfstate", fix)
        if not shutil.which(terraform.path):
            yield _not_installed(terraform.path)
            return
        key = terraform.path, rules.workdir
        try:
            binary = self._binaries[key] = self._binaries.get(key) or terraform.binary
        except ReconcilerError as error:
            yield failed("refresh", error, "point refresh.binary at a working terraform, tofu or terragrunt")
            return
        if refusal := guard.judge_binary(state, binary, rules):
            yield with_fix("refresh", refusal)
            return
        yield Result("ok", "refresh", f"{binary.product} {binary.version} may refresh the state")
        locked = list(_lock_file(rules, state))
        yield from locked
        if all(result.level == "ok" for result in (*locked, *files)):
            yield from self._init.try_init(Terraform(rules, state, environment, self.scratch, self.stop, secrets))

    def _veto(self, rules: Refresh) -> Iterator[Result]:
        """It is not run: only its author knows what else it does."""
        if not rules.veto:
            return
        program = rules.veto[0]
        if is_runnable(program, self.base):
            yield Result("ok", "refresh", "the veto command is executable (not run)")
        else:
            fix = "install it or `chmod +x` it; a relative path starts at the configuration's folder"
            yield Result("FAIL", "refresh", f"the veto command {program} is missing or not executable", fix)


def _hcp_problem(target: Target, rules: Refresh) -> Result | None:
    try:
        reason = hcp_obstacle(target.to_refresh(), hcp_backend(Path(rules.workdir), rules))
    except ReconcilerError as error:
        return failed("refresh", error, "give a token that may read the workspace, to tell how it is executed")
    return with_fix("refresh", reason) if reason else None


def _variables(rules: Refresh, environment: Mapping[str, str]) -> Iterator[Result]:
    """A Terragrunt unit's `inputs` would have to be evaluated."""
    if rules.command_name == "terragrunt":
        return
    root = CodeReader().configuration(Path(rules.workdir), rules.var_files, tofu=rules.command_name == "tofu")
    unread = [error for error in root.errors if not error.missing]
    if not (unset := unset_variables(root, environment)):
        if not unread:
            yield Result("ok", "refresh", "every required variable has a value")
        return
    message = f"no value for {count(len(unset), 'required variable')}: {', '.join(unset)}"
    if unread:
        yield Result("warn", "refresh", f"{message}, unless it is in a file that could not be read", f"see {unread[0]}")
    else:
        fix = f"list the var files that the apply used in refresh.var_files, or export TF_VAR_{unset[0]}"
        yield Result("FAIL", "refresh", message, fix + (" and the like" if len(unset) > 1 else ""))


def _not_installed(binary: str) -> Result:
    fix = "install it, or give its path as refresh.binary"
    return Result("FAIL", "refresh", f"the binary {binary} is missing or not executable", fix)


def _workdir_problem(workdir: Path) -> Result | None:
    fix = "point refresh.workdir at a checkout of the configuration that was applied"
    try:
        if any(path.name.endswith(_CODE) for path in workdir.iterdir()):
            return None
    except OSError as error:
        return Result("FAIL", "refresh", f"the working directory cannot be read: {os_cause(error)}", fix)
    return Result("FAIL", "refresh", "the working directory holds no Terraform files", fix)


def _files(rules: Refresh) -> Iterator[Result]:
    for key, names in (("var_files", rules.var_files), ("backend_config", rules.backend_config)):
        for number, name in enumerate(names):
            if key == "backend_config" and "=" in name:
                continue
            path = Path(rules.workdir, name)
            if os.access(path, os.R_OK) and not path.is_dir():
                yield Result("ok", "refresh", f"the files in refresh.{key} can be read")
            else:
                # A backend setting that lacks its key is a bare value, and may be a secret.
                which = f"the var file {name}" if key == "var_files" else f"refresh.{key}[{number}]"
                fix = "name a file beside the configuration, or in the working directory"
                yield Result("FAIL", "refresh", f"{which} cannot be read", fix)


def _lock_file(rules: Refresh, state: State) -> Iterator[Result]:
    if Path(rules.workdir, LOCK_FILE).is_file():
        yield Result("ok", "refresh", "the providers are pinned in .terraform.lock.hcl")
    elif any("terraform.io/builtin/" not in resource.provider for resource in state.resources):
        fix = f"run `{rules.command_name} init` there and commit that file: a refresh never picks provider versions"
        yield Result("FAIL", "refresh", "the working directory has no .terraform.lock.hcl", fix)
