"""`reconciler demo`."""

from importlib.util import find_spec

from rich.console import Console

from reconciler.cli.output import progress
from reconciler.errors import ConfigError


def demo() -> None:
    """Play eight incidents on a simulated AWS account, and show what is found. Reaches no real account."""
    if not all(map(find_spec, ("moto", "flask", "flask_cors"))):
        raise ConfigError("the demo needs the `demo` extra: run `pip install '.[demo]'` in a checkout")

    from reconciler.demo.show import print_tour
    from reconciler.demo.tour import take_tour

    with progress() as show:
        tour = take_tour(show)
    print_tour(Console(), tour)
