"""The sentences that text and Markdown share."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from reconciler.impact.model import Affected, Impact, LostOn, Subject, ValueImpact, flattened
from reconciler.model.addresses import Address
from reconciler.resources import HOSTS
from reconciler.util.units import count

OTHERS = "Built from it, without holding its IP, host name, id or ARN"
_MOST_UNUSED = 5
_LOST_ON: dict[LostOn, str] = {
    "restart": "lost on a restart (stop and start) or a replacement",
    "replacement": "lost on a replacement",
    "rename": "back after a replacement, unless the name changes",
    "never": "kept through a restart and a replacement",
    "already": "already an old value",
    "unknown": "its owner is not known",
}


def shown(impact: Impact) -> list[Subject]:
    """Of a module or a large `count`, those without dependents are only counted."""
    used = [match for match in impact.matches if match.dependents]
    return used if len(impact.matches) > _MOST_UNUSED else impact.matches


def fate(value: ValueImpact) -> str:
    return _LOST_ON[value.lost_on] + (f": {value.reason}" if value.reason else "")


def verdict(match: Subject) -> str:
    if not match.dependents:
        return "No dependents found."
    # What holds no value may well come through a replacement, as a name does.
    others = [replace(other, certainty="suspected") for other in flattened(match.others)]
    replacement, renamed = [*_lost(match, "restart", "replacement"), *others], _lost(match, "rename")
    address = Address.parse(match.address or "")
    if match.publishes or address.mode != "managed":
        changed = [*_lost(match, "restart", "replacement", "rename", "never", "unknown"), *flattened(match.others)]
        sentences = [f"A change breaks {_counted(changed)}."]
    else:
        restart = _lost(match, "restart")
        sentences = [f"A restart breaks {_counted(restart)}."] * bool(restart or address.type in HOSTS)
        sentences.append(f"A replacement breaks {_counted(replacement)}.")
        sentences += [f"A new name breaks {_counted([*replacement, *renamed])}."] * bool(renamed)
    if stale := list(filter(_can_break, _lost(match, "already"))):
        sentences.append(f"Already stale: {_counted(stale)}.")
    return " ".join(sentences)


def incomplete(impact: Impact) -> str:
    return f"Incomplete: {count(len(impact.unread), 'target')} could not be read, and may have more dependents."


def remarks(dependent: Affected) -> str:
    return ", ".join(["typed in"] * dependent.typed_in + ["suspected"] * (dependent.certainty == "suspected"))


def closing(impact: Impact) -> Iterator[str]:
    yield from (f"Code not read: {note}" for note in impact.notes)
    if unused := len(impact.matches) - len(shown(impact)):
        yield f"No dependents found for {unused:,} of the {len(impact.matches):,} that match."
    yield f"Searched {count(len(impact.searched), 'state')}. EC2 was not read."


def _lost(match: Subject, *on: LostOn) -> list[Affected]:
    return list(flattened(dependent for value in match.values if value.lost_on in on for dependent in value.dependents))


def _can_break(dependent: Affected) -> bool:
    """Every plan reads a data source again, and a record of what a resource was made from stays true."""
    return dependent.severity != "info" and Address.parse(dependent.address).mode in ("managed", "output")


def _counted(dependents: Iterable[Affected]) -> str:
    """One that holds several values counts once."""
    breaking = list(filter(_can_break, dependents))
    sure = {(d.target, d.address) for d in breaking if d.certainty == "confirmed"}
    doubtful = {(d.target, d.address) for d in breaking} - sure
    if not sure:
        return f"perhaps {_described(doubtful)}" if doubtful else "nothing"
    return _described(sure) + (f", and perhaps {len(doubtful):,} more" if doubtful else "")


def _described(dependents: set[tuple[str, str]]) -> str:
    kinds = Counter("output" if Address.parse(address).mode == "output" else "resource" for _, address in dependents)
    numbers = " and ".join(count(kinds[kind], kind) for kind in ("resource", "output") if kinds[kind])
    return f"{numbers} in {count(len({target for target, _ in dependents}), 'state')}"
