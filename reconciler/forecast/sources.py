"""The moves, arranged so that a reader finds those that concern it."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from reconciler.forecast.hosts import Hosts
from reconciler.forecast.moves import Move, public
from reconciler.forecast.ordering import Ordering
from reconciler.forecast.places import Index, Place
from reconciler.forecast.planned import Item, Planned
from reconciler.forecast.tracing import Read, Tracer

PUBLIC = ("public_ip", "public_dns")
# A thousand readers of a splat over a thousand instances must not make a million findings.
MOST_SOURCES = 20


class Source(NamedTuple):
    """Where the old address can be read: the instance, or a data source that looks at it too early."""

    item: Item
    move: Move
    sure: bool = True


class Sources:
    def __init__(
        self, planned: Planned, tracer: Tracer, hosts: Hosts, ordering: Ordering, moves: dict[Item, Move]
    ) -> None:
        self._tracer, self._hosts, self._ordering, self._moves = tracer, hosts, ordering, moves
        sources = [Source(host, move) for host, move in moves.items() if host.managed]
        sources += [source for lookup in hosts.lookups for source in self._early(lookup)]
        self._at = Index((source.item.place, source) for source in sources)
        self._places: dict[Move, list[Place]] = {}
        self._under: dict[Place, list[Move]] = {}
        self.by_address = {move.old: move for move in moves.values() if move.old}
        for item, move, _ in sources:
            self._places.setdefault(move, []).append(item.place)
            if move.old is None and any((item.address, name) in planned.relevant for name in PUBLIC):
                scope = item.place
                while scope.names:
                    scope = scope.parent
                    self._under.setdefault(scope, []).append(move)

    def behind(self, read: Read) -> Sequence[Source]:
        return self._at[read.place][:MOST_SOURCES] if read.attribute in (None, *PUBLIC) else ()

    def places(self, move: Move) -> Sequence[Place]:
        return self._places.get(move, ())

    def in_reach(self, scope: Place) -> Sequence[Move]:
        """Those that a local here may hide: the plan says that something reads their address, but not what."""
        return self._under.get(scope, [])[:MOST_SOURCES]

    def _early(self, lookup: Item) -> Iterator[Source]:
        known = self._hosts.by_id.get(lookup.will_be("id") or lookup.will_be("instance_id"))
        found = [known] if known else self._hosts.candidates(self._tracer.reads(lookup, lookup.block["instance_id"]))
        for host in islice(found or [lookup], MOST_SOURCES):
            move = self._moves.get(host)
            if move is None:
                continue
            if lookup.actions != ("read",):
                if public(lookup) == move.old or move.old is None:
                    yield Source(lookup, move)
            elif not self._ordering.may_wait_for(lookup, move.link or host):
                yield Source(lookup, move, sure=False)  # it races with the change
