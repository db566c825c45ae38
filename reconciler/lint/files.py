"""Find the root modules on disk, and write the fixes back."""

import difflib
import json
import os
import re
import shutil
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from reconciler.code.configuration import Configuration
from reconciler.code.files import CodeReader, code_files
from reconciler.code.installed import holds_installed_modules
from reconciler.lint.excluded import Excluded
from reconciler.lint.fixes import Edit, RealFile, with_edits
from reconciler.lint.scratch import scratch_file
from reconciler.state.filenames import SUFFIXES, TOFU_SUFFIXES, as_terraform, is_searched
from reconciler.util.errors import CodeError, os_cause

_ANY_BYTES = "surrogateescape"  # a comment need not be UTF-8


class Checkout(NamedTuple):
    roots: dict[str, Configuration]
    files: dict[str, RealFile]  # by the path that spans have
    errors: list[str]  # of the paths that were given
    folders: set[Path]  # where a fix could be written


class FileChange(NamedTuple):
    path: Path
    before: str  # with its byte order mark, if it has one
    after: str
    encoding: str
    references: int


def read_checkout(paths: Sequence[Path], exclude: Sequence[str] = ()) -> Checkout:
    errors: list[str] = []
    reader, here = CodeReader(), Path.cwd()
    excluded = Excluded(exclude, dict.fromkeys((here, *map(Path.absolute, paths))))
    listed = {folder: names for path in paths for folder, names in _folders(path, excluded, errors).items()}
    folders = [folder for folder, names in listed.items() if any(folder / name not in excluded for name in names)]
    if not (folders or errors):
        errors.append("--exclude leaves no Terraform code to read")
    found = {folder: reader.configuration(folder) for folder in folders}
    is_copy = cache(partial(_is_copy, searched=found))
    # A module is judged with what its callers give it. One that has examples in it is also there for other callers.
    called = {
        module
        for folder, configuration in found.items()
        for module in configuration.folders.values()
        if not folder.is_relative_to(module)
    }
    uncalled = [folder for folder in found if str(folder) not in called]
    reached = {module for folder in uncalled for module in found[folder].folders.values()}
    roots: dict[str, Configuration] = {}
    files: dict[str, RealFile] = {}
    for folder in (each for each in found if str(each) not in called & reached):  # modules may call each other
        configuration = found[folder]
        configuration.working_directory = here
        # A var file decides little here, and is often encrypted.
        configuration.errors = [e for e in configuration.errors if not e.file.endswith((".tfvars", ".tfvars.json"))]
        roots[configuration.shown(str(folder))] = configuration
        shadowed = {as_terraform(file) for file in configuration.left_out if file.endswith(TOFU_SUFFIXES)}
        for file in {*configuration.sources, *(error.file for error in configuration.errors)} - files.keys():
            real = Path(os.path.realpath(file))
            files[file] = RealFile(
                str(real),
                editable=not (is_copy(real.parent) or real in excluded),
                shared=str(real) != file and os.path.islink(file) and real.parent not in found,  # noqa: PTH114 (pathlib's can raise)
                program="tofu" if file.endswith(TOFU_SUFFIXES) else "terraform" if file in shadowed else "both",
            )
    read = (files[file] for root in roots.values() for file in root.sources)
    return Checkout(roots, files, errors, {*folders, *(Path(file.path).parent for file in read if file.editable)})


def _folders(path: Path, excluded: Excluded, errors: list[str]) -> dict[Path, list[str]]:
    """Each with its files of code."""

    def unreadable(error: OSError) -> None:
        if Path(os.path.realpath(error.filename)) not in excluded:
            errors.append(f"{error.filename}: cannot be read: {os_cause(error)}")

    found, known, is_file = {}, len(errors), os.path.isfile(path)  # noqa: PTH113 (pathlib's can raise)
    for folder, subfolders, names in os.walk(path.parent if is_file else path, onerror=unreadable):
        own = (name for name in subfolders if is_searched(name) and not holds_installed_modules(Path(folder, name)))
        subfolders[:] = () if is_file else sorted(own)
        if code := code_files(names):
            found[Path(folder).resolve()] = code
    if not found and len(errors) == known:
        errors.append(f"{path}: no Terraform code here ({', '.join(SUFFIXES)})")
    return found


def _is_copy(folder: Path, searched: Container[Path]) -> bool:
    """Whether `init` or Terragrunt put it there."""
    is_hidden = not {".terraform", ".terragrunt-cache"}.isdisjoint(folder.parts)
    return folder not in searched and (is_hidden or any(map(holds_installed_modules, folder.parents)))


def changes_for(checkout: Checkout, edits: Iterable[Edit]) -> Iterator[FileChange | CodeError]:
    by_file: dict[str, list[Edit]] = {}
    for edit in edits:
        by_file.setdefault(edit.file, []).append(edit)
    parsed = {checkout.files[f].path: text for root in checkout.roots.values() for f, text in root.sources.items()}
    for file, its_edits in by_file.items():
        try:
            data = Path(file).read_bytes()
        except OSError as error:
            yield CodeError(f"cannot be read: {os_cause(error)}", file)
            continue
        # Only the text after the mark gives a codec that keeps the byte order and adds no mark of its own.
        marked = len("".encode(json.detect_encoding(data)))
        encoding, mark = json.detect_encoding(data[marked:]), "\ufeff" * bool(marked)
        before = data.decode(encoding, _ANY_BYTES) if encoding == "utf-8" else data.decode(encoding, "replace")
        text = before.removeprefix(mark)
        if text.encode(errors="replace") == parsed[file]:
            after = mark + with_edits(text.encode(errors=_ANY_BYTES), its_edits).decode(errors=_ANY_BYTES)
            yield FileChange(Path(file), before, after, encoding, len(its_edits))
        else:
            yield CodeError("it changed while it was being read, so it was not fixed", file)


def write(change: FileChange) -> None:
    """The file is at all times wholly the old one or wholly the new."""
    path = change.path
    try:
        path.open("r+b").close()  # a rename would replace even a file that is read-only
        with scratch_file(path.parent) as new:
            status = path.stat()
            with new.open("wb") as file:
                file.write(change.after.encode(change.encoding, _ANY_BYTES))
                file.flush()
                os.fsync(file.fileno())
            with suppress(PermissionError):
                os.chown(new, status.st_uid, status.st_gid)
            shutil.copymode(path, new)
            new.replace(path)
    except OSError as error:
        raise CodeError(f"cannot be written: {os_cause(error)}", os.path.relpath(path)) from None


def diff(change: FileChange) -> bytes:
    """As `git apply` and `patch -p1` take it."""
    name = os.path.relpath(change.path)
    before, after = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (change.before, change.after))
    lines = difflib.unified_diff(before, after, f"a/{name}", f"b/{name}")
    patch = "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
    return patch.encode(errors=_ANY_BYTES)
