"""What a rule's file fills in, and the one place where a finding is put together, for every command."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from reconciler.advice.actions import Advice
from reconciler.checks.severity import severity
from reconciler.model.findings import Certainty, Finding, Harm, Kind, Summary
from reconciler.model.judgements import Judgement
from reconciler.state.copies import Copy
from reconciler.values.facts import Facts
from reconciler.values.options import CheckOptions

Wording = Callable[[Copy, Judgement, Facts], Summary | str]


def every_copy(facts: Facts) -> Iterable[Copy]:
    return (copy for copies in facts.indexed.copies.values() for copy in copies)


def no_copy(_: Facts) -> Iterable[Copy]:
    return ()


@dataclass(frozen=True)
class Rule:
    name: str  # stable: findings carry it, and the manual has a section for it
    kind: Kind = field(default="stale_dependent", kw_only=True)

    def finding(
        self,
        address: str,
        attribute: str | None,
        summary: Summary | str,
        advice: Advice,
        options: CheckOptions,
        *,
        sure: bool = True,
        harm: Harm = "full",
        allow_listed: bool = False,
        **more: Any,
    ) -> Finding:
        """`more` are the finding's other fields. Unless given, its severity follows from the first of `old_to_new`."""
        certainty: Certainty = "confirmed" if sure else "suspected"
        change, kind = next(iter(more.get("old_to_new", ())), ("", None)), more.pop("kind", self.kind)
        if "severity" not in more:
            more["severity"] = severity(
                kind, address, attribute, options, certainty, harm, change, allow_listed=allow_listed
            )
        more["summary"] = Summary(summary) if isinstance(summary, str) else summary
        more |= advice.fields()
        return Finding(rule=self.name, kind=kind, address=address, attribute=attribute, certainty=certainty, **more)


@dataclass(frozen=True)
class CopyRule(Rule):
    """Judges one copy, or gives None where it does not fit."""

    judge: Callable[[Copy, Facts], Judgement | None]
    summary: Wording
    copies: Callable[[Facts], Iterable[Copy]] = every_copy  # all that it could call stale, so that few are judged
    prevention: str | None = None  # by default it follows from what happened to the owner

    @classmethod
    def of_all(cls, name: str, judge_all: Callable[[Facts], dict[Copy, Judgement]], summary: Wording) -> "CopyRule":
        """For a rule that judges all of a state's copies at once."""
        return cls(name, lambda copy, facts: facts.once(judge_all).get(copy), summary, lambda f: f.once(judge_all))


@dataclass(frozen=True)
class ReviewRule(Rule):
    """Gets the judgement so far, if there is one, and may overrule it."""

    review: Callable[[Copy, Judgement | None, Facts], Judgement | None]
    summary: Wording
    copies: Callable[[Facts], Iterable[Copy]] = every_copy  # as for a `CopyRule`


@dataclass(frozen=True)
class FindingRule(Rule):
    """For what is no copy in the state. It gets the findings so far, and replaces one by giving its id."""

    find: Callable[[Facts, Sequence[Finding]], Iterable[Finding]]
    # Gives all the findings anew, for a rule that files some under another owner, and so changes their ids.
    refile: Callable[[Facts, Sequence[Finding]], Iterable[Finding]] | None = None
