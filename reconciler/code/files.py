"""Read a configuration from disk. A file that cannot be read costs only what it would have told us."""

import json
import os
import re
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from reconciler.code.configuration import Block, Configuration, Module, module_of
from reconciler.code.hcl import parse_hcl
from reconciler.code.installed import installed_modules
from reconciler.code.json_syntax import parse_json_syntax
from reconciler.code.syntax import Body, constant
from reconciler.state.filenames import SUFFIXES, TOFU_SUFFIXES, as_terraform, is_code, uses_opentofu
from reconciler.util.errors import CodeError, os_cause

MOST_BYTES = 2 << 20
MOST_MODULE_CALLS = 5000
_OVERRIDE = re.compile(r"(^|_)override\.")
_AUTOMATIC = ("terraform.tfvars", "terraform.tfvars.json")


def code_files(names: Iterable[str], *, tofu: bool = True) -> list[str]:
    """In the order in which they take effect. OpenTofu reads `x.tofu` in place of `x.tf`, and Terraform never does.

    Whoever uses a folder of nothing but `.tofu` files is OpenTofu.
    """
    code = list(filter(is_code, names))
    chosen = {name: name for name in code if not name.endswith(TOFU_SUFFIXES)}
    if tofu or not chosen:
        chosen |= {as_terraform(name): name for name in code if name.endswith(TOFU_SUFFIXES)}
    return sorted(chosen.values(), key=lambda name: (bool(_OVERRIDE.search(name)), name))


def text_of(data: bytes) -> str:
    """Terraform takes any bytes in a comment, such as Latin-1's. Each becomes one `?`, so that no offset moves."""
    return data.decode(json.detect_encoding(data), "surrogateescape").encode(errors="replace").decode()


class CodeReader:
    """It keeps each file for as long as that stays the same."""

    def __init__(self) -> None:
        self._files: dict[Path, tuple[tuple[int, ...], Body | CodeError]] = {}

    def file(self, path: Path) -> Body:
        try:
            status = path.stat()
            version = status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
            known = self._files.get(path)
            if known is None or known[0] != version:
                known = self._files[path] = version, _parsed(path, status)
        except (OSError, ValueError) as error:
            raise _unreadable(path, error) from None
        if isinstance(known[1], CodeError):
            raise known[1].with_traceback(None)
        return known[1]

    def configuration(
        self, root: Path, var_files: Sequence[str] = (), *, tofu: bool | None = None, beside: Path | None = None
    ) -> Configuration:
        """With no code there, the result has no modules. Var files are those of the root, or of a unit `beside`.

        `tofu` is what the state or the binary says of the program.
        """
        found, installed = Configuration({}), installed_modules(root)
        with suppress(CodeError):  # it is reported below
            found.tofu = uses_opentofu(beside or root, _listed(root), tofu)
        by_folder: dict[str, tuple[Module, Module] | CodeError | None] = {}
        calls: list[tuple[tuple[str, ...], Path, tuple[str, ...]]] = [((), root, ())]
        for names, folder, callers in calls:
            real = os.path.realpath(folder)
            if real in callers:
                found.errors.append(CodeError("the module calls itself", str(folder)))
                continue
            if real not in by_folder:
                by_folder[real] = self._module(folder, found)
            if not isinstance(blocks := by_folder[real], tuple):
                call = found.block(names)
                found.errors += filter(None, [_at_the_call(call, names[-1], folder, blocks) if call else blocks])
                continue
            module, found.stateless[names] = blocks
            found.modules[names], found.folders[names] = module, real
            for name in (name for name in module if "." not in name):
                if len(calls) > MOST_MODULE_CALLS:
                    found.errors.append(CodeError(f"more than {MOST_MODULE_CALLS:,} module calls", str(root)))
                    return found
                source, span = str(constant(module[name].arguments.get("source"))), module[name].span
                if source.startswith(("./", "../", ".\\", "..\\")) and "\0" not in source:
                    called = _joined(Path(real) if folder.is_symlink() else folder, source)
                    calls.append(((*names, name), called, (*callers, real)))
                elif (entry := installed.get(".".join((*names, name)))) and entry.is_of(source):
                    calls.append(((*names, name), _joined(root, entry.folder), (*callers, real)))
                else:
                    found.errors.append(_not_installed(f"module.{name}", span.file, span.line))
        if found.modules:
            if beside and beside != root:
                self._read_variables(found, root, ())
            self._read_variables(found, beside or root, var_files)
        found.errors = list({str(error): error for error in found.errors}.values())
        return found

    def _module(self, folder: Path, found: Configuration) -> tuple[Module, Module] | CodeError | None:
        try:
            present = _listed(folder)
        except CodeError as error:
            return error
        names = code_files(present, tofu=bool(found.tofu))
        found.left_out += (str(folder / name) for name in sorted({*present} - {*names}) if is_code(name))
        return module_of(self._bodies((folder / name for name in names), found)) if names else None

    def _read_variables(self, found: Configuration, root: Path, var_files: Sequence[str]) -> None:
        names = sorted(_listed(root))
        automatic = [name for name in _AUTOMATIC if name in names]
        automatic += [name for name in names if name.endswith((".auto.tfvars", ".auto.tfvars.json"))]
        for body in self._bodies((_joined(root, name) for name in (*automatic, *var_files)), found):
            found.variables |= body.attributes

    def _bodies(self, paths: Iterable[Path], found: Configuration) -> list[Body]:
        bodies = []
        for path in paths:
            try:
                bodies.append(self.file(path))
                found.sources[str(path)] = bodies[-1].source
            except CodeError as error:
                found.errors.append(error)
        return bodies


def _listed(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208 (a Path for each is slow)
    except (OSError, ValueError) as error:
        raise _unreadable(folder, error) from None


def _parsed(path: Path, status: os.stat_result) -> Body | CodeError:
    if not stat.S_ISREG(status.st_mode):  # a pipe would never end
        return CodeError("not a regular file", str(path))
    if status.st_size > MOST_BYTES:
        return CodeError(f"larger than {MOST_BYTES >> 20} MiB", str(path))
    try:
        text = text_of(path.read_bytes())
        if path.suffix == ".json":
            return parse_json_syntax(text, str(path), variables=not path.name.endswith(SUFFIXES))
        return parse_hcl(text, str(path))
    except UnicodeError:
        return CodeError("the text is not UTF-8 or UTF-16", str(path))
    except CodeError as error:
        return error


def _unreadable(path: Path, error: OSError | ValueError) -> CodeError:
    return CodeError(f"cannot be read: {os_cause(error) if isinstance(error, OSError) else 'not a path'}", str(path))


def _not_installed(call: str, file: str, line: int) -> CodeError:
    return CodeError(f"{call} is not installed", file, line, missing=True, to_install=call)


def _at_the_call(call: Block, name: str, folder: Path, error: CodeError | None) -> CodeError:
    """The line to mend is the `source`. No error stands for an empty folder, as of a submodule that was not fetched."""
    span, cause = (call.arguments.get("source") or call).span, error.cause if error else "no code there"
    path = os.path.relpath(folder, Path(span.file).parent)
    return CodeError(f"module.{name} calls {path}: {cause}", span.file, span.line, missing=not error)


def _joined(folder: Path, relative: str) -> Path:
    return Path(os.path.normpath(folder / relative.replace("\\", "/")))
