"""A notice in words: where, what, why and the command to run. Its size is bounded whatever the findings."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from reconciler.advice.relative import all_relative, only_repository, with_repositories
from reconciler.advice.steps import Step
from reconciler.alerts.explanation import AlertBody, what_changed, worst_first
from reconciler.alerts.headline import what_is_broken
from reconciler.alerts.left_to_people import left_to_people
from reconciler.alerts.pipeline_words import headline, sentence, worth_saying
from reconciler.alerts.runbooks import runbooks_of
from reconciler.model.findings import in_order
from reconciler.model.incidents import NOTHING_CHECKED, WHOLE_TARGET, Incident, Notice, Resolution, is_shared_page
from reconciler.model.pipelines import PipelineNote
from reconciler.model.workdir import reconciler_command
from reconciler.report.groups import Group
from reconciler.util.logs import redact
from reconciler.util.units import count, printable, some

_MOST_LINES = 15
_MOST_STEPS = 6
_MOST_DIGEST_LINES = 25
_LONGEST_LINE = 400
_LONGEST_COMMAND = 1500
_CODE = re.compile("`[^`]*`")
_ENDINGS: dict[Resolution, str] = {
    "cleared": "the latest check no longer shows it",
    "healed": "a refresh corrected the state",
    "ignored": "its findings are now ignored or in the baseline, or max_severity makes them info",
    "removed": "its target was removed and is no longer watched, so nothing was verified",
}


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def clip_prose(text: str, limit: int) -> str:
    """Never cuts what is in backticks, since half a command is worse than none."""
    if len(text) <= limit:
        return text
    cut = (span.start() for span in _CODE.finditer(text) if span.start() < limit - 3 < span.end())
    return text[: next(cut, limit - 3)] + "..."


def _as_written(text: str) -> str:
    return printable(redact(text))


def prose(text: str, shown: str, limit: int) -> str:
    """`shown` is `text` made safe to send. A command in backticks that this has altered is left out."""
    return clip_prose(
        _CODE.sub(lambda span: span[0] if span[0] in text or " " not in span[0] else "(left out)", shown), limit
    )


def _clean(text: str, limit: int = _LONGEST_LINE) -> str:
    return prose(text, _as_written(text), limit)


def without_command(step: str, link: str | None) -> str:
    where = f"see {link} for it" if link else "`reconciler check` prints it"
    return f"{step} (the command would not arrive here unchanged; {where})"


@dataclass(frozen=True, slots=True)
class Message:
    title: str
    lines: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()
    notes: tuple[str, ...] = ()
    link: str | None = None
    runbooks: tuple[tuple[str, str], ...] = ()  # the words and the URL of each
    runs: tuple[tuple[str, str], ...] = ()

    @property
    def links(self) -> tuple[tuple[str, str], ...]:
        return *self.runs, *self.runbooks

    @property
    def body(self) -> str:
        steps = (f"{step.text}:\n    {step.command}" if step.command else f"{step.text}." for step in self.steps)
        links = filter(None, (*(f"{text}: {url}" for text, url in self.links), self.link))
        return "\n\n".join(filter(None, map("\n".join, (self.lines, steps, self.notes, links))))

    def keeping(self, arrives_unchanged: Callable[[str], bool]) -> "Message":
        """Leaves out the other commands. One that is altered can name another resource, or fewer."""
        steps = (
            Step(without_command(step.text, self.link), None)
            if step.command and not arrives_unchanged(step.command)
            else step
            for step in self.steps
        )
        return replace(self, steps=tuple(steps))


def compose(notice: Notice) -> Message:
    message = _shared_page(notice) if is_shared_page(notice.incident.key) else _about_incident(notice)
    return replace(message, link=notice.link, runbooks=_runbooks([notice]), runs=_runs([notice])).keeping(_can_be_sent)


def _runbooks(notices: Sequence[Notice]) -> tuple[tuple[str, str], ...]:
    incidents = (
        each for notice in notices if notice.event != "resolved" for each in (notice.incident, *notice.unpaged)
    )
    return tuple((_clean(f"Runbook for {runbook.targets}", 200), runbook.url) for runbook in runbooks_of(incidents))


def _runs(notices: Sequence[Notice]) -> tuple[tuple[str, str], ...]:
    notes = (note for notice in notices for note in worth_saying(notice.incident.pipelines))
    named = {note.link: _clean(f"The run for {note.target}", 200) for note in notes if note.link}
    return tuple((words, link) for link, words in named.items())[:_MOST_STEPS]


def _shared_page(notice: Notice) -> Message:
    heading = f"{count(len(notice.unpaged), 'more incident')} past the limit of open pages (alerts.max_pages)"
    lines = [f"- {page_summary(Notice('opened', incident))}" for incident in notice.unpaged[:_MOST_DIGEST_LINES]]
    rest = [f"... and {len(notice.unpaged) - len(lines):,} more"] if len(notice.unpaged) > len(lines) else []
    return Message(heading, (*lines, *rest), (_see_each(notice),), ("Each gets its own page when another resolves.",))


def _see_each(notice: Notice, text: str = "See each one, with its commands") -> Step:
    return _bounded(Step(text, reconciler_command("check", notice.config)))


def _of_pipelines(incident: Incident, in_title: PipelineNote | None = None) -> list[str]:
    """Less those that say no more than the title."""
    said = in_title and (in_title.target, in_title.standing, "")
    notes = (n for n in worth_saying(incident.pipelines)[:_MOST_STEPS] if (n.target, n.standing, n.reason) != said)
    return [_clean(sentence(note, linked=False), 1200) for note in notes]


def _about_incident(notice: Notice) -> Message:
    incident = notice.incident
    refresh = incident.refresh
    notes = [_clean(f"Refresh {refresh.outcome}: {refresh.reason}", 1200)] if refresh else []
    pipelines = _of_pipelines(incident)
    if notice.event in ("resolved", "healed"):
        return Message(title(notice), notes=(*(notes if incident.resolution == "healed" else ()), *pipelines))
    if notice.is_only_of_pipelines and not notice.pipeline_trouble:
        in_title = worth_saying(incident.pipeline_news(notice.told))[0]
        return Message(title(notice), notes=(*_of_pipelines(incident, in_title), *notes))
    if incident.error:
        hidden = _first([f"- {target}" for target in incident.targets], _MOST_LINES)
        doctor = reconciler_command("doctor", notice.config)
        step = _bounded(Step("Stale values in these targets can go unnoticed. Find out why", doctor))
        return Message(title(notice), (_clean(incident.error), *hidden), (step,))
    incident = replace(incident, findings=all_relative(incident.findings))
    group = _group(incident)
    who = [_clean(f"Who: {attribution}") for attribution in group.attributions]
    if notice.event == "attributed":
        return Message(title(notice), notes=tuple(who[1:]))
    listed = worst_first([*group.own, *group.dependents])
    explanation, rest = AlertBody(listed[:_MOST_LINES], incident.root), len(listed) - _MOST_LINES
    lines = [*map(_clean, explanation.lines()), *[f"... and {rest:,} more"] * (rest > 0)]
    changes = [_clean(change, 2 * _LONGEST_LINE) for change in explanation.changes()]
    where = [_clean(f"In {name}:") for name in filter(None, [only_repository(group.findings)])]
    asked = with_repositories(left_to_people(incident, group.steps), group.findings)
    steps = tuple(map(_bounded, asked[:_MOST_STEPS]))
    if (rest := len(asked) - len(steps)) > 0:
        steps += (_see_each(notice, f"See {count(rest, 'more step')}"),)
    return Message(
        title(notice),
        (*pipelines, *_progress(notice, changes), *where, *lines),
        steps,
        (*who, *notes, *map(_clean, group.preventions[:2])),
    )


def compose_digest(notices: Sequence[Notice], link: str | None = None) -> Message:
    ended = sum(notice.event in ("resolved", "healed") for notice in notices)
    heading = f"{count(len(notices), 'incident')}: {len(notices) - ended:,} open, {ended:,} resolved"
    lines = _first([f"- {title(notice)}" for notice in notices], _MOST_DIGEST_LINES)
    message = Message(heading, lines, (_see_each(notices[0]),), link=link)
    return replace(message, runbooks=_runbooks(notices), runs=_runs(notices)).keeping(_can_be_sent)


def page_summary(notice: Notice) -> str:
    """What is broken comes first, as a phone shows or reads out only the start."""
    incident = notice.incident
    if not (incident.findings and notice.needs_a_person):
        return compose(notice).title
    where = f"{clip(incident.target, 120)}: {clip(incident.root, 160)}: {_group(incident).why}{_change(incident)}"
    trouble = "".join(f". {headline(note)}" for note in worth_saying(incident.pipelines)[:1] if note.is_trouble)
    changed = what_changed(incident.findings, incident.root)
    return _clean(f"{what_is_broken(incident)}{trouble} - {where}{f'; {changed}' * bool(changed)}", 2 * _LONGEST_LINE)


def title(notice: Notice) -> str:
    incident = notice.incident
    where = f"{clip(incident.target, 120)}: {clip(incident.root, 160)}"
    if incident.root == WHOLE_TARGET:
        return _clean(f"Removed: {clip(incident.target, 120)} is no longer watched, so nothing is verified there")
    if incident.error:
        named = incident.target if len(incident.targets) == 1 else count(len(incident.targets), "target")
        if incident.resolution == "cleared" and incident.key == NOTHING_CHECKED:
            return "Resolved: at least one target can be checked again"
        if incident.resolution == "cleared":
            return _clean(f"Resolved: {clip(named, 120)} can be checked again")
        where = (
            "no target can be checked" if incident.key == NOTHING_CHECKED else f"{clip(named, 120)} cannot be checked"
        )
    if notice.event in ("resolved", "healed"):
        verb = "Healed" if incident.resolution == "healed" else "Resolved"
        return _clean(f"{verb}: {where}{_change(incident)}: {ending(incident)}", 2 * _LONGEST_LINE)
    if notice.event == "attributed":
        return _clean(f"Who changed {where}: {_group(incident).attributions[0]}", 2 * _LONGEST_LINE)
    if notice.is_only_of_pipelines:
        return _clean(f"{headline(worth_saying(incident.pipeline_news(notice.told))[0])} ({where})", 2 * _LONGEST_LINE)
    prefix = {"escalated": "Now ", "reminder": "Still ", "updated": "Still "}.get(notice.event, "")
    if notice.event == "updated" and notice.asked:
        prefix = "Next step for "
    what = ""
    if not incident.error:
        group = _group(incident)
        held = f"; stale in {count(len(group.dependents), 'place')}" if group.dependents else ""
        what = f": {group.why}{_change(incident)}{held}"
        what += f"; {len(notice.mended):,} mended" if notice.mended else ""
    return _clean(f"{prefix}{incident.severity.upper()} {where}{what}")


def ending(incident: Incident) -> str:
    if not incident.resolved_at and any(finding.uncapped for finding in incident.findings):
        return "it is still there, and max_severity makes it info"
    only_its_own = incident.resolution == "removed" and set(incident.holders) == {incident.target}
    if incident.unverified and incident.resolution != "ignored" and not only_its_own:
        return f"{_ENDINGS['cleared']}, but " * (incident.resolution == "cleared") + "; ".join(incident.unverified)
    return _ENDINGS[incident.resolution or "cleared"]


def _progress(notice: Notice, explanation: list[str]) -> list[str]:
    """What has changed since the sink's last message. The findings that follow are what is left."""
    changes = {"Mended": notice.mended, "New step for": notice.asked}
    lines = [_clean(f"{heading}: {some(labels)}.") for heading, labels in changes.items() if labels]
    return [*lines, *explanation * notice.needs_a_person, "Left:"] if lines else explanation


def _group(incident: Incident) -> Group:
    return Group(incident.root, in_order(incident.findings))


def _change(incident: Incident) -> str:
    old_to_new = _group(incident).old_to_new
    return "".join(f" ({old} -> {new})" if new else f" (was {old})" for old, new in list(old_to_new.items())[:1])


def _first(lines: Sequence[str], most: int) -> tuple[str, ...]:
    rest = [f"... and {len(lines) - most:,} more"] if len(lines) > most else []
    return (*map(_clean, lines[:most]), *rest)


def _bounded(step: Step) -> Step:
    return Step(_clean(step.text), step.command)


def _can_be_sent(command: str) -> bool:
    return len(command) <= _LONGEST_COMMAND and _as_written(command) == command
