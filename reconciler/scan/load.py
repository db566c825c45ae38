"""Load states and their past, and keep them for as long as they do not change."""

import os
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path

from reconciler.model.findings import OwnedValue
from reconciler.model.summaries import Fact, Generations
from reconciler.resources.mirrors import mirror_facts
from reconciler.scan.targets import Target
from reconciler.state.backends import remote_states
from reconciler.state.backends.base import MAX_EARLIER_VERSIONS
from reconciler.state.filenames import SUFFIXES, TERRAGRUNT
from reconciler.state.parse import parse_state
from reconciler.state.sharing import share_strings
from reconciler.util.errors import ReconcilerError, StateError
from reconciler.util.logs import log, redact
from reconciler.values.data_values import DataOwner, data_owners
from reconciler.values.generations import Relations, generations_of, relations_in
from reconciler.values.hand_offs.kind import TargetState
from reconciler.values.hand_offs.kinds import Ends, ends_of
from reconciler.values.indexed_state import IndexedState
from reconciler.values.owned_values import recorded_in
from reconciler.values.previous import Previous, previous_attributes
from reconciler.values.sensitive import Marks, marks_in

EVERYTHING = "*"


@dataclass(slots=True)
class LoadedState:
    indexed: IndexedState
    location: str
    version: str | None
    modified: datetime | None
    target_state: TargetState
    ends: Ends
    data_owners: list[DataOwner]
    marks: Marks  # of this version, and of the earlier ones that have been read
    relations: Relations
    past: list[OwnedValue] = field(default_factory=list)
    previous: Previous | None = None  # from the newest earlier version, once that has been read
    earlier_generations: Generations | None = None  # likewise
    earlier_facts: set[Fact] = field(default_factory=set)  # what resources that others mirror held, in that version
    searched: set[str] = field(default_factory=set)  # what earlier versions have been searched for
    past_errors: list[str] = field(default_factory=list)  # why some of them could not be read
    may_have_code: bool = True


class Loader:
    def __init__(self) -> None:
        self._cache: dict[str, LoadedState] = {}
        self.for_long = False  # the states will be kept, so their size matters more than the time to load them

    def load(self, target: Target) -> LoadedState:
        source, loaded = target.source, self._cache.get(target.name)
        comparable = loaded and loaded.version and loaded.location == source.location
        if not (loaded and comparable and loaded.version == source.current_version()):
            loaded = self._cache[target.name] = self._read(target)
        loaded.may_have_code = _may_have_code(target)
        if source.past_is_cheap:
            self.search_past(target, loaded, {EVERYTHING})
        return loaded

    def _read(self, target: Target) -> LoadedState:
        source = target.source
        source.listed_version = None  # what we read now is newer than the listing
        state, blob = source.load()
        if self.for_long:
            share_strings(state)
        identity = source.identity
        folder = Path(target.refresh.workdir) if target.refresh else source.workdir or Path(identity).parent
        target_state = TargetState(state, identity, dict(remote_states(state, folder)))
        return LoadedState(
            IndexedState(state),
            source.location,
            blob.version,
            blob.modified,
            target_state,
            ends_of(target_state),
            data_owners(state),
            marks_in(state),
            relations_in(state),
        )

    def keep_only(self, names: Container[str]) -> None:
        self._cache = {name: loaded for name, loaded in list(self._cache.items()) if name in names}

    def search_past(self, target: Target, loaded: LoadedState, wanted: set[str]) -> None:
        """Earlier versions are only evidence: one that cannot be read costs certainty, not the check."""
        state, source = loaded.indexed.state, target.source
        if not state.lineage or wanted <= loaded.searched or EVERYTHING in loaded.searched:
            return
        found: dict[OwnedValue, None] = dict.fromkeys(loaded.past)
        errors = []
        try:
            for data in islice(source.earlier(state.serial), MAX_EARLIER_VERSIONS):
                try:
                    earlier = parse_state(data)
                except StateError as error:
                    errors.append(f"{'the backup' if source.past_is_cheap else 'an earlier version'}: {error}")
                    continue
                if earlier.lineage == state.lineage and earlier.serial <= state.serial:
                    loaded.marks = loaded.marks.union(marks_in(earlier))
                    found.update(dict.fromkeys(recorded_in(earlier)))
                    found.update({owned: None for owner in data_owners(earlier) for owned in owner.recorded()})
                    if loaded.previous is None and earlier.serial < state.serial:
                        loaded.previous = previous_attributes(earlier, state)
                        if any(loaded.relations):
                            loaded.earlier_generations = generations_of(relations_in(earlier))
                        loaded.earlier_facts = set().union(*map(mirror_facts, earlier.resources))
                if wanted <= {owned.value for owned in found}:
                    loaded.searched |= wanted
                    break
            else:
                loaded.searched |= {*wanted, EVERYTHING}
        except ReconcilerError as error:
            errors.append(f"{'the backup' if source.past_is_cheap else 'earlier versions'}: {error}")
        if errors and source.past_is_cheap:  # a backup can be restored, while a damaged version will never parse
            loaded.searched.clear()
        errors = list(dict.fromkeys(map(redact, errors)))
        for reason in errors if errors != loaded.past_errors else ():
            log.warning("an earlier version of the state could not be read", target=target.name, error=reason)
        loaded.past_errors = errors
        loaded.past = list(found)


def _may_have_code(target: Target) -> bool:
    """Only the state's own folder is looked into here. A checkout may be on another disk, which can hang."""
    if target.code and not (target.entry.code or target.refresh):
        with suppress(OSError):  # reading the code says why
            return any(name.endswith(SUFFIXES) or name == TERRAGRUNT for name in os.listdir(target.code))  # noqa: PTH208
    return target.code is not None
