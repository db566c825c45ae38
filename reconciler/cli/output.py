"""The options, printing and exit codes that the reporting commands share."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from typing import Annotated

import typer

from reconciler.model.findings import TargetReport
from reconciler.util.logs import redact
from reconciler.util.units import printable


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"


class LintFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"
    SARIF = "sarif"


class FailOn(StrEnum):
    INFO = "info"
    WARNING = "warning"
    CRITICAL = "critical"
    NEVER = "never"


FormatOption = Annotated[Format, typer.Option("--format", case_sensitive=False, help="How to print the report.")]
FailOnOption = Annotated[FailOn, typer.Option(case_sensitive=False, help="Exit 2 for a finding this severe or worse.")]
VerboseOption = Annotated[bool, typer.Option("--verbose", "-v", help="List info findings too.")]


def complain(message: str) -> None:
    print(f"error: {printable(redact(message))}", file=sys.stderr)


@contextmanager
def progress() -> Iterator[Callable[[str | Callable[[], str]], object]]:
    """One line on a terminal, below any logs, and gone afterwards. A function is asked again for each redraw."""
    if not sys.stderr.isatty() or os.environ.get("TERM") in ("dumb", "unknown"):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner, shown = Spinner("dots", style="green"), list[str | Callable[[], str]](["Starting"])

    def line() -> Spinner:
        text = shown[-1]
        spinner.update(text=Text(printable(redact(text if isinstance(text, str) else text()))))
        return spinner

    console = Console(stderr=True, soft_wrap=True)  # or a long log line would be broken in two
    with Live(console=console, get_renderable=line, transient=True, redirect_stdout=False, refresh_per_second=10):
        console.show_cursor()  # a process that is killed or suspended could not bring it back
        yield shown.append


def errors_of(reports: Sequence[TargetReport], faults: Sequence[str]) -> list[str]:
    """Each once. The roots that `lint` reads share modules, and so some of their errors."""
    errors = (each for report in reports if report.error is not None for each in report.code_errors or [report.error])
    return list(dict.fromkeys([*errors, *faults]))


def finish(
    reports: Sequence[TargetReport],
    form: Format | LintFormat,
    fail_on: FailOn,
    verbose: bool,
    faults: Sequence[str] = (),
) -> int:
    """Print the report, and give the exit code. An error wins over findings."""
    from reconciler.report.data import report_data
    from reconciler.report.markdown import render_markdown
    from reconciler.report.sarif import sarif_data

    errors = errors_of(reports, faults)
    if form == LintFormat.SARIF:
        print(json.dumps(sarif_data(reports, errors), indent=2))
    elif form == Format.JSON:
        print(json.dumps(report_data(reports), indent=2))
    elif form == Format.MARKDOWN:
        print(render_markdown(reports, verbose=verbose))
    else:
        from rich.console import Console

        from reconciler.report.text import print_text

        print_text(Console(), reports, verbose=verbose)
    for error in errors:
        complain(error)
    if errors:
        return 1
    failing = list(FailOn)[list(FailOn).index(fail_on) :]
    return 2 if any(finding.severity in failing for report in reports for finding in report.findings) else 0
