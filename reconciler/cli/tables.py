"""Plain tables for the commands that list things."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from reconciler.util.units import format_time, printable


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str) -> None:
    """Never cut or wrapped, so that `grep` works on it."""
    lines = [
        [printable(format_time(cell) if isinstance(cell, datetime | None) else str(cell)) for cell in row]
        for row in rows
    ]
    if not lines:
        print(empty)
        return
    widths = [max(map(len, column)) for column in zip(headings, *lines, strict=True)]
    for line in ([heading.upper() for heading in headings], *lines):
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
