"""Try a refresh's `init` in a temporary data folder. The backend is left out, as `init` can create a state in it."""

import os
import re
import shutil
import tempfile
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path

from reconciler.doctor.results import Result, failed, with_fix
from reconciler.refresh.terraform import ChecksumError, Terraform
from reconciler.state.filenames import LOCK_FILE
from reconciler.util.errors import ReadOnlyUnitError, ReconcilerError, os_cause

_LOCKED = re.compile(r'^provider\s+"([\w.:/-]+)"', re.MULTILINE)
_INIT_FIX = "make `init -lockfile=readonly` work there: it must reach each module and provider, and find it locked"


class InitProbe:
    """Thread-safe. One `init` runs at a time, so that all can share their downloads."""

    def __init__(self, scratch: Path) -> None:
        self._scratch, self._lock = scratch, threading.Lock()
        self._tried: dict[tuple[str, str], list[Result]] = {}

    def try_init(self, terraform: Terraform) -> list[Result]:
        with self._lock:
            if (key := (terraform.path, terraform.rules.workdir)) not in self._tried:
                with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
                    self._tried[key] = list(self._results(terraform, Path(folder)))
            return self._tried[key]

    def _results(self, terraform: Terraform, folder: Path) -> Iterator[Result]:
        (cache := self._scratch / "plugin-cache").mkdir(exist_ok=True)
        environment = {**terraform.inherited, "TF_PLUGIN_CACHE_DIR": str(cache)}
        environment.pop("TF_DATA_DIR", None)
        try:
            if terraform.is_terragrunt:
                yield from _try_unit(terraform, environment, folder)
            else:
                _copy_downloads(terraform.data_dir, folder)
                environment["TF_DATA_DIR"] = str(folder)
                Terraform(
                    terraform.rules, terraform.state, environment, folder, terraform.stop, terraform.secrets
                ).install()
                yield Result("ok", "refresh", "`init` can install the modules and providers")
        except (ChecksumError, ReadOnlyUnitError) as error:
            yield with_fix("refresh", error)
        except ReconcilerError as error:
            yield failed("refresh", error, _INIT_FIX)
        except OSError as error:
            message = f"`init` could not be tried: {os_cause(error)} ({error.filename})"
            yield Result("warn", "refresh", message, "let this user read the checkout, and make room in TMPDIR")


def _copy_downloads(data_dir: Path, folder: Path) -> None:
    """A refresh uses what is installed, so it may work where a download would not."""
    for name in ("modules", "providers"):
        if (data_dir / name).is_dir():
            shutil.copytree(data_dir / name, folder / name, ignore_dangling_symlinks=True)


def _try_unit(terragrunt: Terraform, environment: Mapping[str, str], folder: Path) -> Iterator[Result]:
    """Terragrunt's `init` writes in the unit, so it is run only where it cannot."""
    rules, workdir = terragrunt.rules, Path(terragrunt.rules.workdir)
    if not os.access(workdir, os.W_OK):
        Terraform(rules, terragrunt.state, environment, folder, terragrunt.stop, terragrunt.secrets).install()
        yield Result("ok", "refresh", "Terragrunt can work in the read-only checkout")
    if not (workdir / LOCK_FILE).is_file():
        return
    product = "tofu" if terragrunt.binary.product == "OpenTofu" else "terraform"
    binary = environment.get("TG_TF_PATH") or environment.get("TERRAGRUNT_TFPATH") or product
    alone = rules.model_copy(update={"workdir": str(_root_of(workdir, folder)), "binary": binary, "var_files": ()})
    try:
        Terraform(alone, terragrunt.state, environment, folder / "data", terragrunt.stop, terragrunt.secrets).install()
    except ChecksumError:
        raise ChecksumError.of(rules) from None
    except ReconcilerError as error:  # the unit may name another binary, or set what this one lacks
        yield failed("refresh", error.prefixed("the lock file could not be tried"), "rehearse a refresh", "warn")
    else:
        yield Result("ok", "refresh", f"the providers in {LOCK_FILE} can be installed")


def _root_of(unit: Path, folder: Path) -> Path:
    """A root that needs just the providers that the unit has locked."""
    (root := folder / "root").mkdir()
    text = shutil.copyfile(unit / LOCK_FILE, root / LOCK_FILE).read_text(errors="replace")
    needed = "".join(f'p{number} = {{ source = "{source}" }}\n' for number, source in enumerate(_LOCKED.findall(text)))
    (root / "main.tf").write_text(f"terraform {{\nrequired_providers {{\n{needed}}}\n}}\n")
    return root
