"""A value from a sensitive output or attribute is quoted or stored only if its owner records it in clear."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from reconciler.model.actions import Action
from reconciler.model.findings import Finding, OwnedValue, Summary
from reconciler.model.identifiers import may_run_on, stored_form
from reconciler.model.lookups import id_in
from reconciler.model.summaries import EipLink, Leaves, Links, StateSummary, output_of
from reconciler.model.values import SENSITIVE
from reconciler.state.copies import values_held, values_quoted
from reconciler.state.model import State
from reconciler.util.multimap import frozen
from reconciler.values.hand_offs.kinds import sensitive_attributes

IsSecret = Callable[[str], bool]


class Marks(NamedTuple):
    """What Terraform marks as sensitive."""

    values: frozenset[str] = frozenset()
    attributes: frozenset[tuple[str, str]] = frozenset()  # each with its resource's address first

    def union(self, other: "Marks") -> "Marks":
        return Marks(self.values | other.values, self.attributes | other.attributes)

    def hides(self, owned: OwnedValue) -> bool:
        return (owned.resource, owned.attribute) in self.attributes


def marks_in(state: State) -> Marks:
    always = sensitive_attributes()
    names = ((r, name) for r in state.resources for name in (*r.sensitive, *always.get(r.type, ())))
    attributes = {(r.address, name): r.attributes.get(name) for r, name in names}
    marked = [*attributes.values(), *(output.value for output in state.outputs if output.sensitive)]
    return Marks(values_held(marked), frozen(attributes))


@lru_cache(maxsize=1024)
def fingerprint(value: str, salt: str) -> str:
    """Tells a secret from the few other values of its dependent. It is too short to tell it from other guesses."""
    return hashlib.scrypt(value.encode(), salt=salt.encode(), n=2**12, r=8, p=1, dklen=2).hex()


def secrets_of(finding: Finding, is_secret: IsSecret, has_owner: Callable[[str], bool]) -> set[str]:
    """An old value is as secret as its successor: by now nothing may be left that marks it."""
    quoted = {token.value for text in (finding.recorded, finding.actual) for token in values_quoted(text)}
    found = set(filter(is_secret, quoted.union(*(filter(None, pair) for pair in finding.old_to_new))))
    return found | {
        old for old, new in finding.old_to_new if (new in found or finding.fingerprints) and not has_owner(old)
    }


def concealed(finding: Finding, secrets: Collection[str], salt: str) -> Finding:
    if not secrets:
        return finding

    instead = "its earlier value" if finding.planned_change else SENSITIVE

    def without(text: str) -> str:
        for arn in sorted(filter(may_run_on, secrets), key=len, reverse=True):  # in a sentence, a comma would end it
            text = text.replace(arn, instead)
        for token in (token for token in values_quoted(text) if token.value in secrets):
            text = re.sub(rf"(?<!\w){re.escape(token.text)}(?!\w)", instead, text, flags=re.IGNORECASE)
        return text

    def if_plain(text: str | None) -> str | None:
        return text if text and without(text) == text else None

    said = finding.summary
    text, value, reason, *remarks = map(without, (said.text, said.value, said.reason, *said.remarks))
    quotes_one = any(without(word) != word for word in finding.action.arguments)
    return replace(
        finding,
        recorded=if_plain(finding.recorded),
        actual=if_plain(finding.actual),
        resource_id=if_plain(finding.resource_id),
        old_to_new=tuple((old, if_plain(new)) for old, new in finding.old_to_new if old not in secrets),
        fingerprints=tuple(fingerprint(old, salt) for old, _ in finding.old_to_new if old in secrets),
        summary=Summary(text, value, reason, tuple(remarks), said.change),
        step=without(finding.step),
        action=Action() if quotes_one else finding.action,
    )


def without_secrets(summary: StateSummary, secrets: Collection[str]) -> StateSummary:
    """As it may be stored. A leaf still shows that it holds something, so that no copy seems to be behind it."""
    if not secrets:
        return summary
    forms, links = {*secrets, *map(stored_form, secrets)}, summary.links

    def plain(values: Iterable[object]) -> bool:
        return forms.isdisjoint(values)

    def masked(leaves: Leaves) -> Leaves:
        return {leaf: frozenset(SENSITIVE if v in forms else v for v in values) for leaf, values in leaves.items()}

    leaves = masked(summary.leaves)
    return replace(
        summary,
        links=Links(
            [EipLink(*("" if part in forms else part for part in link)) for link in links.eips],
            set(filter(plain, links.facts)),
            dict(filter(plain, links.managed.items())),
            dict(filter(plain, links.identifiers.items())),
        ),
        owners=tuple(each for each in summary.owners if plain(each.owned)),
        old_values=tuple(
            old._replace(successor=None) if old.successor in forms else old
            for old in summary.old_values
            if plain(old.owned)
        ),
        mentions=summary.mentions - forms,
        in_traffic=summary.in_traffic - forms,
        outputs=frozenset(filter(plain, summary.outputs)),
        plain_outputs=summary.plain_outputs - {output_of(leaf) for leaf in leaves if SENSITIVE in leaves[leaf]},
        leaves=leaves,
        copied={
            identity: masked(copied) for identity, copied in summary.copied.items() if id_in(identity) not in forms
        },
        records=frozenset(filter(plain, summary.records)),
        rules=frozenset(rule for rule in summary.rules if plain(rule.split())),
        rule_searches=frozenset(each for each in summary.rule_searches if plain(each.split())),
    )
