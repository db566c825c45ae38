"""Which dependent holds which value."""

import binascii
import re
import zlib
from collections.abc import Callable, Container, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from reconciler.model.identifiers import find_identifiers
from reconciler.model.values import Token, find_dashed_ips, find_ips
from reconciler.state.model import Dependent, Resource, State
from reconciler.state.values import strings
from reconciler.util.multimap import frozen

MOST_UNPACKED = 1 << 20
_MOST_COMPRESSION = 100  # so that many small strings cannot add up to much more than the state
_BASE64 = re.compile(r"[A-Za-z0-9+/\r\n]{10,}={0,2}\s*")
_PUNCTUATION = re.compile(r"[-.:%]")  # no value is without
_LONGEST_KEPT = 200


class Copy(NamedTuple):
    """A dependent holds a value."""

    dependent: Dependent
    # The top-level name only: a map key is text from the state, and may be a secret.
    attribute: str | None
    token: Token  # empty where the dependent is blank

    @property
    def value(self) -> str:
        return self.token.value


def decoded(text: str, *, whole: bool = False) -> str | None:
    """The text inside a string that is wholly base64, gzipped or not, as `user_data` often is. Not always `whole`."""
    if not _BASE64.fullmatch(text):
        return None
    try:
        data = binascii.a2b_base64(text)
        if not data.startswith(b"\x1f\x8b"):
            return data.decode()
        limit = min(MOST_UNPACKED, _MOST_COMPRESSION * len(text))
        unpacked = zlib.decompressobj(wbits=31).decompress(data, limit)
    except (ValueError, zlib.error):
        return None
    if len(unpacked) == limit:
        unpacked = b"" if whole else unpacked.rpartition(b"\n")[0]  # half an IP is another IP
    return unpacked.decode(errors="replace")


def find_values(text: str) -> tuple[Token, ...]:
    return _in_short_text(text) if len(text) < _LONGEST_KEPT else _in_text(text)


def _in_text(text: str) -> tuple[Token, ...]:
    text = decoded(text) or text
    return (*find_ips(text), *find_identifiers(text)) if _PUNCTUATION.search(text) else ()


_in_short_text = lru_cache(maxsize=1 << 16)(_in_text)  # most strings repeat, within a state and between states


def values_in(value: Any) -> Iterator[Token]:
    """In any JSON value."""
    return (token for text in strings(value) for token in find_values(text))


def values_quoted(text: str | None) -> list[Token]:
    """In a finding's text, which may quote `10-0-1-5` without the host name that it came from."""
    return [*values_in(text), *find_dashed_ips(text or "")]


def values_held(value: Any) -> frozenset[str]:
    return frozen(token.value for token in values_in(value))


def holds_any(value: Any, wanted: Container[str]) -> bool:
    return any(token.value in wanted for token in values_in(value))


def _in_attribute(value: Any) -> Sequence[Token]:
    if isinstance(value, str):
        return find_values(value)
    # Blocks are mostly keys such as `http_tokens`, which are not worth a search.
    texts = strings(value) if isinstance(value, (list, dict)) else ()
    return [token for text in texts if "_" not in text or not text.isidentifier() for token in find_values(text)]


def add_copies(
    state: State, own_attributes: Callable[[Resource], Container[str]], index: dict[str, list[Copy]]
) -> None:
    """Adds every value in a resource, outside the attributes in which it records its own."""
    # By type and attribute, the last value and its tokens. The next resource of the type often has the same value.
    last_of_type: dict[str, dict[str, tuple[Any, Sequence[Token]]]] = {}
    for resource in state.resources:
        if resource.deposed:
            continue
        own, attributes = own_attributes(resource), resource.attributes
        names = [name for name, value in attributes.items() if value and name not in own and name != "id"]
        last = last_of_type.setdefault(resource.type, {})
        # An id is built from the other attributes, which name the dependent better.
        for name in names if "id" in own or not attributes.get("id") else (*names, "id"):
            value, known = attributes[name], last.get(name)
            if known is None or known[0] != value:
                known = last[name] = value, _in_attribute(value)
            for token in known[1]:
                index.setdefault(token.value, []).append(Copy(resource, name, token))
