"""From the root modules to their reports, and to the edits that `--fix` would make. Pure."""

from collections.abc import Mapping
from typing import NamedTuple

from reconciler.code.configuration import Configuration
from reconciler.code.graph import Graph
from reconciler.lint.attachments import Attachments
from reconciler.lint.findings import finding_for, merged
from reconciler.lint.fixes import Edit, Fixer, RealFile, needs_more_than_a_reference
from reconciler.lint.flaws import Flaw, flaws_in
from reconciler.lint.ignores import Ignores
from reconciler.lint.unread import unread
from reconciler.model.addresses import Address, mode_of
from reconciler.model.findings import TargetReport


class _Root(NamedTuple):
    code: Attachments
    flaws: list[Flaw]
    ignored: list[Flaw]


def lint_roots(
    roots: Mapping[str, Configuration], files: Mapping[str, RealFile], fix_command: tuple[str, ...]
) -> tuple[list[TargetReport], list[Edit]]:
    judged = {name: _judge(configuration, files) for name, configuration in roots.items()}
    fixer = Fixer([root.code for root in judged.values()], files)
    for root in judged.values():
        fixer.keep(span for flaw in root.ignored for span in flaw.spans)
        fixer.keep(span for flaw in root.flaws if needs_more_than_a_reference(root.code, flaw) for span in flaw.spans)
    return [_report(name, root, fixer, files, fix_command) for name, root in judged.items()], fixer.edits


def _judge(configuration: Configuration, files: Mapping[str, RealFile]) -> _Root:
    root = _Root(Attachments(Graph(configuration, every_reference=True)), [], [])
    ignores = Ignores(configuration.sources)
    for flaw in flaws_in(root.code):
        # What `init` installed is somebody else's code, so only the lines that lead into it are shown.
        if not (spans := [span for span in flaw.spans if span.file in files and files[span.file].editable]):
            continue
        comments = ignores.at(spans)
        is_ignored = any(has_reason for _, has_reason in comments)
        bare = next((span for span, _ in comments), None)
        call = _foreign_call(configuration, files, flaw.owner) if flaw.read else None
        (root.ignored if is_ignored else root.flaws).append(flaw._replace(spans=spans, bare_comment=bare, call=call))
    return root


def _foreign_call(configuration: Configuration, files: Mapping[str, RealFile], owner: Address) -> Address | None:
    """The call by which the way to the owner leaves the user's own code."""
    for depth in range(1, len(owner.names)):
        block = configuration.block(owner.names[: depth + 1])
        if block and not files[block.span.file].editable:
            return Address(owner.names[:depth], owner.keys[:depth])
    return owner if owner.mode == "module" else None


def _report(
    name: str, root: _Root, fixer: Fixer, files: Mapping[str, RealFile], fix_command: tuple[str, ...]
) -> TargetReport:
    code, configuration = root.code, root.code.graph.configuration
    findings = merged(finding_for(code, flaw, fix_command if fixer.fix(code, flaw) else ()) for flaw in root.flaws)
    ignored = {finding_for(code, flaw, ()).id for flaw in root.ignored} - {finding.id for finding in findings}
    errors, notes = unread(configuration, files)
    blocks = (block for module in configuration.modules.values() for block in module)
    return TargetReport(
        name,
        findings,
        error="; ".join(errors) or None,
        code_errors=errors,
        watched=sum(mode_of(block) == "managed" for block in blocks),
        ignored=len(ignored),
        notes=notes,
        lint=True,
    )
