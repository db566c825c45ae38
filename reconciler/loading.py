"""Load states and their past, and keep them for as long as they do not change."""

from collections.abc import Container
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from reconciler.checks.holdings import recorded_in
from reconciler.checks.subject import Subject
from reconciler.errors import ReconcilerError
from reconciler.logs import log
from reconciler.model import Holding
from reconciler.state.parse import parse_state
from reconciler.targets import Target

MAX_EARLIER_VERSIONS = 10


@dataclass(slots=True)
class Loaded:
    subject: Subject
    location: str
    version: str | None
    modified: datetime | None
    past: list[Holding] | None = None  # None until earlier versions have been looked at


class Loader:
    def __init__(self) -> None:
        self._cache: dict[str, Loaded] = {}

    def load(self, target: Target) -> Loaded:
        source, cached = target.source, self._cache.get(target.name)
        if (
            cached
            and cached.location == source.location
            and cached.version
            and cached.version == source.current_version()
        ):
            return cached
        source.listed_version = None  # what we read now is newer than the listing
        state, blob = source.load()
        loaded = self._cache[target.name] = Loaded(Subject(state), source.location, blob.version, blob.modified)
        return loaded

    def keep_only(self, names: Container[str]) -> None:
        self._cache = {name: loaded for name, loaded in list(self._cache.items()) if name in names}

    def past(self, target: Target, loaded: Loaded, unexplained: set[str]) -> list[Holding]:
        """Earlier versions are only evidence: one that cannot be read costs certainty, not the check."""
        state = loaded.subject.state
        if loaded.past is not None or not state.lineage or not (unexplained or target.source.past_is_cheap):
            return loaded.past or []
        found: dict[Holding, None] = {}
        try:
            for data in islice(target.source.earlier(), MAX_EARLIER_VERSIONS):
                earlier = parse_state(data)
                if earlier.lineage == state.lineage and earlier.serial <= state.serial:
                    found.update(dict.fromkeys(recorded_in(earlier)))
                if unexplained <= {held.value for held in found}:
                    break
        except ReconcilerError as error:
            log.warning("an earlier version of the state could not be read", target=target.name, error=str(error))
        loaded.past = list(found)
        return loaded.past
