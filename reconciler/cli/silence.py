"""`reconciler silence`."""

import os
from contextlib import closing
from datetime import timedelta
from typing import Annotated

import typer

from reconciler.cli.common import ConfigOption, TargetOption, configured, parsed_by, peeking, warn_if_unused
from reconciler.cli.help import Command, group
from reconciler.cli.tables import print_table
from reconciler.model.incidents import Incident, Silence
from reconciler.util.clock import utc_now
from reconciler.util.errors import ConfigError
from reconciler.util.globs import matches
from reconciler.util.units import count, format_time, parse_duration, printable, some

app = group(
    """Hold back alerts for a while.

    Checks, refreshes and resolves go on.

    $ reconciler silence add --target prod --reason 'moving the VPC'
    """
)
_LONGEST = timedelta(days=366)
_MOST_LISTED = 10


@app.command(cls=Command)
def add(
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why, for whoever lists the silences.")],
    config: ConfigOption = None,
    target: TargetOption = "*",
    address: Annotated[str, typer.Option(metavar="GLOB", help="The root resource of the incidents.")] = "*",
    duration: Annotated[
        timedelta | None,
        typer.Option("--for", parser=parsed_by(parse_duration), metavar="DURATION", help="How long.  [default: 2h]"),
    ] = None,
) -> None:
    """Silence the matching incidents, present and future.

    $ reconciler silence add --target prod --for 4h --reason 'moving the VPC'
    """
    from reconciler.store import Store

    for option, text in {"--target": target, "--address": address, "--reason": reason}.items():
        if not text.strip():
            raise ConfigError(f"{option} is blank")
    duration = timedelta(hours=2) if duration is None else duration
    if not timedelta() < duration <= _LONGEST:
        raise ConfigError("a silence lasts more than 0s and at most a year; for longer, write an `ignore` rule")
    now, author = utc_now(), os.environ.get("USER", "unknown")
    wanted = Silence(
        target=target, address=address, reason=reason, author=author, created_at=now, expires_at=now + duration
    )
    settings = configured(config)
    with closing(Store.open(settings.store_url)) as store:
        warn_if_unused(settings, store)
        silence = store.incidents.add_silence(wanted)
        incidents = [incident for incident in store.incidents.latest().values() if incident.resolved_at is None]
        targets = list(store.targets.records())
    covered = [incident for incident in incidents if silence.covers(incident, now)]
    scope = count(len(covered), "open incident")
    print(f"Silence {silence.id} lasts until {format_time(silence.expires_at)} and covers {scope}.")
    for incident in covered[:_MOST_LISTED]:
        print(printable(f"  {incident.target}: {incident.root} (to mend in {some(incident.must_act)})"))
    if covered[_MOST_LISTED:]:
        print(f"  ... and {len(covered) - _MOST_LISTED:,} more")
    if not covered:
        print(printable(f"Hint: {_hint(silence, incidents, targets)}"))


def _hint(silence: Silence, incidents: list[Incident], targets: list[str]) -> str:
    """Why it covers nothing now."""
    if targets and not any(matches(name, silence.target) for name in targets):
        return f"--target {silence.target} matches no target. The targets are {some(targets)}."
    near = [i for i in incidents if any(matches(name, silence.target) for name in i.targets)]
    if incident := next((i for i in near if matches(i.root, silence.address)), None):
        others = some(name for name in incident.must_act if not matches(name, silence.target))
        return f"{incident.target}: {incident.root} needs action in {others}, which --target does not cover."
    if near:
        return f"--address is matched against an incident's root. The open ones are {some(i.root for i in near)}."
    return "no incident is open for these targets. The silence applies to any that opens before it ends."


@app.command("list", cls=Command)
def list_(
    config: ConfigOption = None,
    everything: Annotated[bool, typer.Option("--all", help="Include those that have expired.")] = False,
) -> None:
    """List the silences in force.

    $ reconciler silence list --all
    """
    with peeking(configured(config)) as store:
        silences = store.incidents.silences(None if everything else utc_now()) if store else []
    rows = ((s.id, s.target, s.address, s.expires_at, s.author, s.reason) for s in silences)
    print_table(("id", "target", "address", "until", "by", "reason"), rows, "No silences.")


@app.command(cls=Command)
def expire(
    silence_id: Annotated[int, typer.Argument(metavar="ID", min=1, max=2**31 - 1, help="As `silence list` shows it.")],
    config: ConfigOption = None,
) -> None:
    """End a silence now.

    What it held back is sent in the next cycle.

    $ reconciler silence expire 3
    """
    from reconciler.store import Store

    with closing(Store.open(configured(config).store_url)) as store:
        if not store.incidents.expire_silence(silence_id, utc_now()):
            raise ConfigError(f"no silence {silence_id} is in force; see `reconciler silence list`")
    print(f"Silence {silence_id} has expired.")
