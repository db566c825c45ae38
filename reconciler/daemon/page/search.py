"""Which targets and incidents a search finds, and what each target has to do with it. Pure."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from reconciler.daemon.page.targets import SearchHit, TargetRow
from reconciler.model.findings import Finding
from reconciler.model.identifiers import stored_form
from reconciler.model.incidents import Incident
from reconciler.model.live import dns_name
from reconciler.model.records import HistoryEntry
from reconciler.model.summaries import StateSummary
from reconciler.state.copies import find_values
from reconciler.util.units import natural

LONGEST_QUERY = 1200  # room for an ARN
_URL = re.compile(r"https?://([^/:?#]+)", re.IGNORECASE)


@dataclass(frozen=True)
class Word:
    """A value matches only whole, in any spelling. Other text matches any part of a name."""

    text: str

    @cached_property
    def values(self) -> set[str]:
        return {token.value for token in find_values(self.text) or find_values(self.text.lower())}

    @cached_property
    def dns_name(self) -> str:
        """A browser or a chat copies a name as a URL."""
        url = _URL.match(self.text)
        return dns_name(url[1] if url else self.text)

    @cached_property
    def _whole(self) -> re.Pattern[str]:
        return re.compile(rf"(?<![\w.-]){re.escape(self.dns_name or self.text)}(?![\w-]|\.\w)", re.IGNORECASE)

    def in_names(self, *names: str) -> bool:
        if self.values:
            return any(token.value in self.values for name in names for token in find_values(name))
        return any(self.text.casefold() in name.casefold() for name in names)

    def is_dns_name_of(self, finding: Finding) -> bool:
        return any(dns_name(name) == self.dns_name for name in filter(None, [finding.dns_name, *finding.aliases]))

    def in_finding(self, finding: Finding) -> bool:
        if self.is_dns_name_of(finding):
            return True
        values = (
            finding.resource_id,
            finding.recorded,
            finding.actual,
            *(v for pair in finding.old_to_new for v in pair),
        )
        if self.values:
            return self.in_names(finding.owner, finding.address, *filter(None, values))
        return self.in_names(finding.owner, finding.address) or bool(self._whole.search(str(finding.summary)))

    def in_incident(self, incident: Incident) -> bool:
        names = (incident.key, incident.root, incident.error or "", *incident.targets, *incident.former_targets)
        return self.in_names(*names) or any(map(self.in_finding, incident.findings + incident.reached))


class Unsearched(NamedTuple):
    """The targets of which a search cannot say that they lack a value."""

    unread: list[str]  # nothing is known of their state
    outdated: list[str]  # only an earlier read is known


def words_of(query: str) -> list[Word]:
    return [Word(text) for text in dict.fromkeys(query.split())]


def finds(words: Iterable[Word], incident: Incident) -> bool:
    return all(word.in_incident(incident) for word in words)


def names(words: Sequence[Word], incident: Incident) -> bool:
    """Whether the search is for one of its DNS names, as someone who has just been paged would search."""
    findings = incident.findings + incident.reached
    return any(word.is_dns_name_of(finding) for word in words for finding in findings) and finds(words, incident)


def former_owners(
    words: Sequence[Word], history: Mapping[str, Sequence[HistoryEntry]], watched: Container[str]
) -> list[HistoryEntry]:
    """In the targets that have been removed, of which only the history is left. `history` is newest first."""
    found: dict[tuple[str, str, str], HistoryEntry] = {}
    for target in sorted(history, key=natural):
        entries = () if target in watched else history[target]
        known = [target, *(text for entry in entries for text in (entry.owned.value, entry.owned.resource))]
        values = {entry.owned.value for entry in entries}
        if all(word.values & values or word.in_names(*known) for word in words):
            for entry in entries:
                found.setdefault((target, entry.owned.resource, entry.owned.value), entry)
    return list(found.values())


def unsearched(rows: Sequence[TargetRow], summaries: Container[str]) -> Unsearched:
    unread = [row.record.name for row in rows if row.record.name not in summaries]
    behind = (row for row in rows if row.record.error is not None or row.stale or row.stage)
    return Unsearched(unread, [row.record.name for row in behind if row.record.name in summaries])


def found_row(
    words: Sequence[Word], row: TargetRow, summary: StateSummary | None, history: Sequence[HistoryEntry]
) -> TargetRow | None:
    """The row with its matches, and the incidents that match first. None unless every word is found."""
    record, matches = row.record, list[SearchHit]()
    for word in words:
        found = [*_owners(word, summary, history), *_dependents(word, summary, record.findings)]
        if not (
            found
            or word.in_names(record.name, record.error or "")
            or any(map(word.in_finding, record.findings))
            or any(word.in_incident(view.incident) for view in row.views if _is_rooted_in(view.incident, record.name))
        ):
            return None
        matches += found
    views = sorted(row.views, key=lambda view: not finds(words, view.incident))
    return replace(row, views=views, matches=list(dict.fromkeys(matches)))


def _is_rooted_in(incident: Incident, target: str) -> bool:
    return incident.target == target and not incident.error


def _owners(word: Word, summary: StateSummary | None, history: Sequence[HistoryEntry]) -> Iterator[SearchHit]:
    """`history` is newest first. A state can go on recording a value that EC2 has taken away."""
    now = [*((owner.value, owner.owner) for owner in summary.owners), *_identifiers(summary)] if summary else []
    if not word.values:
        yield from (SearchHit("is in this state", resource) for _, resource in now if word.in_names(resource))
        return
    old = [old.owned for old in summary.old_values if old.certain] if summary else []
    known = dict.fromkeys((pair for pair in now if pair[0] in word.values), "owns")
    known |= {(owned.value, owned.resource): "once owned" for owned in old if owned.value in word.values}
    for entry in history:
        if entry.owned.value in word.values:
            known.setdefault((entry.owned.value, entry.owned.resource), "once owned" if entry.released_at else "owns")
    yield from (SearchHit(relation, resource, value) for (value, resource), relation in known.items())


def _identifiers(summary: StateSummary) -> list[tuple[str, str]]:
    return [*summary.links.managed.items(), *summary.links.identifiers.items()]


def _dependents(word: Word, summary: StateSummary | None, findings: Iterable[Finding]) -> Iterator[SearchHit]:
    """A summary names the outputs and DNS records that hold a value. Of other resources it knows only that one does."""
    old_to_new = ((f.address, old) for f in findings if f.is_dependent and word.values for old, _ in f.old_to_new)
    stale = [SearchHit("holds", address, old) for address, old in old_to_new if word.in_names(old)]
    yield from stale
    if summary is None:
        return
    records = sorted((key.name, ip) for key, ip in summary.records if ip in word.values or key.name == word.dns_name)
    yield from (SearchHit("points at", name, ip) for name, ip in records)
    for value in sorted(word.values):
        stored = stored_form(value)
        outputs = sorted(name for name, held in summary.outputs if held == stored)
        yield from (SearchHit("holds", f"output.{name}", value) for name in outputs)
        if stored in summary.mentions and not (outputs or records or stale):
            yield SearchHit("holds", "", value)
