"""Globs on paths and keys, and the fields that a match offers to templates."""

import re
from pathlib import PurePosixPath

_WILDCARD = re.compile(r"(\*\*/|\*\*|\*|\?|\[[^\]/]+\])")
_WORKSPACE = re.compile(r"(?:^|/)(?:env:|terraform\.tfstate\.d)/([^/]+)(?=/)")
_NOT_STATES = re.compile(r"(\.tflock|\.lock\.info|\.backup|/)$|(^|/)(\.terraform/|errored\.tfstate$)")


def is_glob(pattern: str) -> bool:
    return _WILDCARD.search(pattern) is not None


def could_be_state(path: str) -> bool:
    return _NOT_STATES.search(path) is None


def literal_prefix(pattern: str) -> str:
    return _WILDCARD.split(pattern, maxsplit=1)[0]


def compile_glob(pattern: str) -> re.Pattern[str]:
    """`*` stays within one folder and `**` crosses any number. Each wildcard is a group."""
    regexes = {"**/": "(?:(.*)/)?", "**": "(.*)", "*": "([^/]*)", "?": "([^/])"}
    parts = [
        regexes.get(part) or f"({re.sub(r'^.!', '[^', part)})" if index % 2 else re.escape(part)
        for index, part in enumerate(_WILDCARD.split(pattern))
    ]
    return re.compile("".join(parts))


def workspace_in(path: str) -> str:
    match = _WORKSPACE.search(path)
    return match[1] if match else "default"


def fields_of(pattern: str, path: str) -> dict[str, str]:
    """`path`, `dir` and `stem` start after the pattern's last literal folder; the last two omit the workspace."""
    root = literal_prefix(pattern).rpartition("/")[0]
    relative = path.removeprefix(root).lstrip("/")
    plain = PurePosixPath(_WORKSPACE.sub("", path).removeprefix(root.removesuffix("env:").rstrip("/")).lstrip("/"))
    match = compile_glob(pattern).fullmatch(path)
    captures = {str(number): text or "" for number, text in enumerate(match.groups() if match else (), 1)}
    return {"path": relative, "dir": str(plain.parent), "stem": plain.stem, "workspace": workspace_in(path), **captures}
