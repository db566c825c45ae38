"""Prints each incident's story, its report and the alerts that it would raise."""

from collections.abc import Sequence
from itertools import groupby

from rich.console import Console
from rich.text import Text

from reconciler.demo.tour import Stop
from reconciler.report.text import print_text


def print_tour(console: Console, tour: Sequence[Stop]) -> None:
    for number, stop in enumerate(tour, 1):
        print_stop(console, stop, f"{number}/{len(tour)}")
        console.print()
    console.print("Nothing real was read or sent. Next, in a Terraform directory of your own:")
    console.print("  reconciler check", style="bold cyan")


def print_stop(console: Console, stop: Stop, position: str) -> None:
    console.print(Text.assemble((f" {position} ", "reverse"), " ", (stop.story, "italic")), soft_wrap=True)
    print_text(console, [stop.report])
    console.print()
    if not stop.alerts:
        console.print("  Would alert nobody.", style="magenta")
    for sinks, alerts in groupby(stop.alerts, lambda alert: alert.sinks):
        console.print(f"  Would alert {' and '.join(sinks)}:", style="magenta")
        for alert in alerts:
            console.print(Text(f"    {alert.title}"), soft_wrap=True)
