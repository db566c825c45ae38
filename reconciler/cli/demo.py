"""`reconciler demo`."""

from contextlib import ExitStack
from importlib.util import find_spec
from typing import Annotated

import typer

from reconciler.cli.output import progress
from reconciler.cli.serve import run_service
from reconciler.model.targets import Shard
from reconciler.util.errors import ConfigError


def demo(
    serve: Annotated[bool, typer.Option("--serve", help="Run the daemon on them, and serve its status page.")] = False,
    listen: Annotated[str, typer.Option(metavar="HOST:PORT", help="For --serve; loopback only.")] = "127.0.0.1:8080",
) -> None:
    """Play nine incidents on a simulated AWS account.

    It shows what is found, and reaches no real account.

    $ reconciler demo --serve
    """
    from rich.console import Console

    if not all(map(find_spec, ("moto", "flask", "flask_cors"))):
        raise ConfigError("the demo needs the `demo` extra: run `pip install '.[demo]'` in a checkout")
    if serve:
        _serve(listen)
        return

    from reconciler.demo.run import print_results, run_demo

    with progress() as show:
        results = run_demo(show)
    print_results(Console(), results)


def _serve(listen: str) -> None:
    from reconciler.config.serving import split_address
    from reconciler.demo.serve import demo_config
    from reconciler.util.urls import is_loopback

    try:
        host, _ = split_address(listen)
    except ValueError as error:
        raise ConfigError(f"--listen: {error}") from None
    if not is_loopback(host):
        raise ConfigError("--listen: the demo has no token, so its page is served on loopback only")
    with ExitStack() as stack:
        with progress() as show:
            config = stack.enter_context(demo_config(listen, show))
        run_service(lambda: config, Shard(), lambda url: print(f"Status page: {url}/ (Ctrl-C stops it)", flush=True))
