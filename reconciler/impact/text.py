"""The tree for a terminal."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from reconciler.impact import wording
from reconciler.impact.model import Affected, Impact, Subject
from reconciler.report.text import STYLES, text_line

_FATE_STYLES = {"restart": "red", "already": "red", "never": "green"}


def text_lines(impact: Impact) -> Iterator[Text]:
    if impact.unread:
        yield from (text_line((wording.incomplete(impact), STYLES["error"])), text_line())
    for match in wording.shown(impact):
        yield from _match(match)
        yield text_line()
    yield from map(text_line, wording.closing(impact))


def _match(match: Subject) -> Iterator[Text]:
    where = f" in {match.target}" if match.target else ""
    yield text_line((match.address or "No watched resource owns it", "bold"), where, _location(match))
    yield text_line("  ", wording.verdict(match))
    for value in match.values:
        if value.dependents or len(match.values) == 1:
            yield text_line()
            attribute = f" ({value.attribute})" if value.attribute else ""
            fate = wording.fate(value), _FATE_STYLES.get(value.lost_on, "yellow")
            yield text_line("  ", (value.value or "(not shown)", "bold"), attribute, ", ", fate)
            yield from _tree(value.dependents, match.target, "  ")
    if match.others:
        yield text_line()
        yield text_line("  ", (wording.OTHERS, "bold"))
        yield from _tree(match.others, match.target, "  ")


def _tree(dependents: Sequence[Affected], target: str | None, indent: str) -> Iterator[Text]:
    """A target is named where the tree enters it."""
    for position, dependent in enumerate(dependents, 1):
        last, severity, remarks = position == len(dependents), dependent.severity, wording.remarks(dependent)
        yield text_line(
            (indent + ("└─ " if last else "├─ "), "dim"),
            (f"{dependent.target}: " * (dependent.target != target), "bold"),
            dependent.address,
            f" ({dependent.attribute})" if dependent.attribute else "",
            (f"  {severity}", STYLES[severity]) if severity else "",
            (f"{', ' if severity else '  '}{remarks}" * bool(remarks), "dim"),
            _location(dependent),
        )
        yield from _tree(dependent.dependents, dependent.target, indent + ("   " if last else "│  "))


def _location(of: Subject | Affected) -> tuple[str, str]:
    return f"  {of.locations[0]}" if of.locations else "", "cyan"
