"""The figures as Markdown."""

from typing import NamedTuple


class Verdict(NamedTuple):
    work: str
    target: str
    measured: str
    met: bool | None  # None where there is no target


def table(header, rows):
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def verdicts(judged):
    rows = ((v.work, v.target, v.measured, {True: "met", False: "MISSED", None: "-"}[v.met]) for v in judged)
    return table(("Work", "Target", "Measured", "Result"), rows)


def costs(measured):
    """`measured` maps (work, command) to a `Cost`."""
    rows = (
        (*names, f"{cost.wall:.2f} s", f"{cost.cpu:.2f} s", f"{cost.megabytes:,.0f} MB", f"{cost.calls:,}")
        for names, cost in measured.items()
    )
    return table(("Work", "Command", "Wall", "CPU", "Peak memory", "AWS calls"), rows)
