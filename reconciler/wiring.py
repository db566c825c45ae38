"""Build the parts of a check. Heavy libraries are imported only by the function that needs them."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from reconciler.aws.access import Access
from reconciler.checks.options import CheckOptions
from reconciler.inspection import Inspector
from reconciler.state.sources.base import DEFAULT_MAX_BYTES, SourceContext
from reconciler.targets import Entry

if TYPE_CHECKING:
    from reconciler.aws.clients import Clients
    from reconciler.config.schema import Config


class Wiring:
    """`region`, `max_bytes` and `tags` come from the command line, and win over the configuration."""

    def __init__(
        self,
        config: "Config | None" = None,
        *,
        region: str | None = None,
        max_bytes: int | None = None,
        tags: bool = False,
    ) -> None:
        self.config, self.region = config, region
        self.max_bytes = max_bytes or (config.max_state_size if config else DEFAULT_MAX_BYTES)
        options = config.checks.options() if config else CheckOptions()
        self.options = replace(options, compare_tags=tags or options.compare_tags)

    @cached_property
    def clients(self) -> "Clients":
        from reconciler.aws.clients import Clients

        return Clients(self.config.ec2_calls_per_second) if self.config else Clients()

    def inspector(self, *, offline: bool = False) -> Inspector:
        if offline:
            return Inspector(None)
        from reconciler.aws.reader import Ec2Reader

        return Inspector(Ec2Reader(self.clients))

    def entries(self, locations: Iterable[str] = ()) -> list[Entry]:
        """The locations given or, with none, the configuration's targets."""
        access = Access(region=self.region)
        context = SourceContext(lambda: self.clients, access=access, max_bytes=self.max_bytes)
        ignore = self.config.ignore if self.config else ()
        if locations or self.config is None:
            return [
                Entry(location, context, None, access, self.options, ignore=ignore) for location in locations or ["."]
            ]
        entries = []
        for target in self.config.targets:
            access = replace(target.aws.access(), region=self.region or target.aws.region)
            own_context = replace(context, base=self.config.base, access=access)
            entries.append(Entry(target.state, own_context, target.name, access, self.options, target.refresh, ignore))
        return entries
