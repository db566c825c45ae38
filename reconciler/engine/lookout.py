"""Inspect targets with what the store remembers of them, and remember the addresses seen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from reconciler.engine.bookkeeping import observation
from reconciler.inspection import Inspection, Inspector
from reconciler.store import Store
from reconciler.targets import Target


@dataclass(frozen=True, slots=True)
class Lookout:
    inspector: Inspector
    store: Store

    def inspect(self, targets: Sequence[Target]) -> list[Inspection]:
        return self.inspector.inspect(targets, self.store.recall(target.name for target in targets))

    def observe(self, inspections: Iterable[Inspection]) -> None:
        observations = (observation(inspection) for inspection in inspections if not inspection.error)
        self.store.history.observe(observations, self.inspector.clock())
