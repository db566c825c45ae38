"""Which values an explanation may quote: no more than a finding would."""

import re
from collections.abc import Callable, Iterable

from reconciler.model.identifiers import may_run_on
from reconciler.model.values import SENSITIVE, Token, is_ip
from reconciler.state.copies import Copy, values_quoted


class Quoting:
    """`is_known` is true of a value that has or had an owner, or that the question or a finding quotes."""

    def __init__(
        self, is_secret: Callable[[str], bool], is_known: Callable[[str], bool], secrets: Iterable[str] = ()
    ) -> None:
        self._is_secret, self._is_known = is_secret, is_known
        self._run_on = dict.fromkeys(filter(may_run_on, secrets), SENSITIVE)  # a sentence does not show where these end

    def instead_of(self, value: str) -> str | None:
        """None if it may be quoted. An id, host name or ARN with no owner is withheld: it may be in a password."""
        if self._is_secret(value):
            return SENSITIVE
        if is_ip(value) or self._is_known(value):
            return None
        return "(an ARN)" if value.startswith("arn:") else "(a host name)" if "." in value else "(an id)"

    def text(self, text: str, copy: Copy | None = None) -> str:
        """The copy's own spelling is looked for too, as a sentence may not show where it ends."""
        tokens: Iterable[Token] = (*([copy.token] if copy and copy.value else ()), *values_quoted(text))
        hidden = {s: instead for t in tokens if (instead := self.instead_of(t.value)) for s in (t.text, t.value)}
        hidden |= self._run_on
        for spelling in sorted(hidden, key=len, reverse=True):
            text = re.sub(rf"(?<!\w){re.escape(spelling)}(?!\w)", hidden[spelling], text, flags=re.IGNORECASE)
        return text
