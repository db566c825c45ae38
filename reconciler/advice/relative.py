"""Findings for a reader on another machine: their files and directories start at the top of the repository."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import PurePath

from reconciler.advice.steps import Step
from reconciler.model.actions import Location
from reconciler.model.findings import Finding
from reconciler.model.workdir import Repository, Workdir


def repositories_of(findings: Iterable[Finding]) -> list[str]:
    """The names of those that their files and commands are in."""
    found: list[Repository | None] = []
    for finding in findings:
        found += [finding.repository, *(each.workdir.repository for each in finding.action.after)]
        found += [finding.action.workdir.repository] * finding.action.is_terraform
    return sorted({repository.name for repository in found if repository})


def only_repository(findings: Iterable[Finding]) -> str | None:
    """Its name, if there is exactly one. It is then named once, ahead of all the paths."""
    names = repositories_of(findings)
    return names[0] if len(names) == 1 else None


def with_repositories(steps: Iterable[Step], findings: Sequence[Finding]) -> list[Step]:
    """Where the findings span repositories, each of their steps says in which one its command runs."""
    if len(repositories_of(findings)) < 2:
        return list(steps)

    def named(step: Step) -> Step:
        workdir = step.findings[0].action.workdir if step.findings else step.upstream and step.upstream.workdir
        repository = step.command and workdir and workdir.repository
        return step._replace(text=f"In {repository.name}: {step.text}") if repository else step

    return list(map(named, steps))


def all_relative(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """Where they span repositories, each file names its own."""
    names = repositories_of(findings)
    return tuple(relative(finding, named=len(names) > 1) if names else finding for finding in findings)


def relative(finding: Finding, *, named: bool = False) -> Finding:
    """What is in no repository stays as it is."""

    def moved(location: Location) -> Location:
        if not (repository := finding.repository):
            return location
        path = str(PurePath(finding.base, location.file))
        file = _within(path, repository.root)
        return replace(location, file=f"{repository.name}:{file}" if file and named else file or path)

    action, blocker, repair, prevention = finding.action, finding.action.blocker, finding.repair, finding.prevention
    action = replace(
        action,
        workdir=_from_the_top(action.workdir),
        edit=tuple(map(moved, action.edit)),
        after=tuple(replace(each, workdir=_from_the_top(each.workdir)) for each in action.after),
        blocker=replace(blocker, at=moved(blocker.at)) if blocker and blocker.at else blocker,
    )
    if repair and repair.targets:
        repair = replace(repair, command=action.workdir.command("apply", *action.arguments, targets=repair.targets))
    return replace(
        finding,
        action=action,
        repair=repair,
        locations=tuple(map(moved, finding.locations)),
        prevention=replace(prevention, at=moved(prevention.at)) if prevention and prevention.at else prevention,
    )


def _from_the_top(workdir: Workdir) -> Workdir:
    repository, folder = workdir.repository, workdir.path
    if not (repository and folder and (path := _within(folder, repository.root))):
        return workdir
    # Terraform looks for a var file after -chdir. Terragrunt runs it in a copy of the unit's folder alone.
    reach = folder if workdir.binary == "terragrunt" else repository.root
    var_files = tuple(os.path.relpath(file, folder) if _within(file, reach) else file for file in workdir.var_files)
    path = f"./{path}" if path.startswith("-") else path  # `cd` would take it for an option
    return replace(workdir, path=None if path == "." else path, var_files=var_files)


def _within(path: str, root: str) -> str | None:
    normal = PurePath(os.path.normpath(path))
    return str(normal.relative_to(root)) if normal.is_relative_to(root) else None
