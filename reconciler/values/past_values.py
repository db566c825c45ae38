"""What a target's stored history shows one of its resources to have lost. It needs no state."""

from collections.abc import Sequence

from reconciler.model.records import HistoryEntry
from reconciler.util.multimap import grouped, grouped_sets


def lost_by(owner: str, history: Sequence[HistoryEntry]) -> dict[str, str | None]:
    """Each value with its last known successor. None of them is among the last values of any resource there."""
    last = _last_held(history)
    held = {each.owned.value for each in last}
    successors = grouped_sets((each.owned.attribute, each.owned.value) for each in last if each.owned.resource == owner)
    lost = (each.owned for each in history if each.owned.resource == owner and each.owned.value not in held)
    return {old.value: min(new) if len(new := successors.get(old.attribute, ())) == 1 else None for old in lost}


def _last_held(history: Sequence[HistoryEntry]) -> list[HistoryEntry]:
    """A resource that left its state, or whose target was forgotten, may still have what was released last."""
    found: list[HistoryEntry] = []
    for entries in grouped((entry.owned.resource, entry) for entry in history).values():
        times = [each.released_at for each in entries if each.released_at]
        end = max(times) if len(times) == len(entries) else None
        found += (each for each in entries if each.released_at == end)
    return found
