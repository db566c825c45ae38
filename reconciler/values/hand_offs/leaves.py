"""The values in outputs, leaf by leaf."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from reconciler.model.findings import digest
from reconciler.model.summaries import Leaves, output_of
from reconciler.model.values import Token
from reconciler.state.copies import decoded, find_values
from reconciler.state.model import Resource
from reconciler.state.values import deeper, unwrap
from reconciler.util.errors import ReconcilerError
from reconciler.util.multimap import grouped

Texts = dict[tuple[str, ...], frozenset[str]]  # by the map keys that lead to them. Never stored


def outputs_in(reader: Resource, attribute: str) -> dict[str, Any]:
    outputs = unwrap(reader.attributes.get(attribute))
    return outputs if isinstance(outputs, dict) else {}


def structured(text: str) -> Any:
    """A parameter or a secret often holds JSON, whose keys tell its leaves apart."""
    with suppress(ValueError, RecursionError, ReconcilerError):
        if text.lstrip().startswith(("{", "[")):
            list(_walk(value := json.loads(text)))  # raises if it is nested too deeply
            return value
    return text


def leaves_of(outputs: Mapping[str, Any]) -> Leaves:
    return {leaf: values for name, value in outputs.items() for leaf, values in read_output(name, value)[0].items()}


def read_output(name: str, value: Any) -> tuple[Leaves, list[Token]]:
    """With every value that it holds. The members of a list share one leaf, as its order may mean nothing."""
    texts = [((), value)] if isinstance(value, str) else _walk(value)  # most outputs are one string
    found = [(keys, text, token) for keys, text in texts for token in find_values(text)]
    # Only a whole leaf shows where an ARN ends.
    whole = ((keys, t.value) for keys, text, t in found if t.value[:4] != "arn:" or t.value == text.removesuffix(":*"))
    leaves = {leaf_name(name, keys): _shared(frozenset(values)) for keys, values in grouped(whole).items()}
    return leaves, [token for _, _, token in found]


@lru_cache(maxsize=1 << 12)
def _shared(values: frozenset[str]) -> frozenset[str]:
    """Many leaves hold the same value, and a set is large."""
    return values


def leaf_name(output: str, keys: tuple[str, ...]) -> str:
    return f"{output}/{digest(*keys)}" if keys else output


def keys_of(leaf: str, value: Any) -> tuple[str, ...]:
    """The map keys that lead to a leaf of the output's value."""
    return next((keys for keys, _ in _walk(value) if leaf_name(output_of(leaf), keys) == leaf), ())


def texts_of(value: Any) -> Texts:
    """Every string, number and boolean, distinctive or not."""
    found: dict[tuple[str, ...], set[str]] = {}
    waiting: list[tuple[tuple[str, ...], Any]] = [((), value)]
    while waiting:
        keys, value = waiting.pop()
        if isinstance(value, dict):
            waiting += (((*keys, key), item) for key, item in value.items())
        elif isinstance(value, list):
            waiting += ((keys, item) for item in value)
        else:
            text = "" if value is None else value if isinstance(value, str) else json.dumps(value)
            found.setdefault(keys, set()).update(filter(None, [text]))
    return {keys: frozenset(texts) for keys, texts in found.items()}


def spells(value: Any, texts: Iterable[str]) -> bool:
    """Whether an attribute has each of the texts, and not only as a part of a longer name."""
    own = [text for each in texts_of(value).values() for text in each]
    whole = "\n".join([*own, *filter(None, map(decoded, own))])
    return all(re.search(rf"(?<![\w-]){re.escape(text)}(?![\w-])", whole) for text in texts)


def _walk(value: Any) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each string and map key, level by level, with the keys that lead to it."""
    level: list[tuple[tuple[str, ...], Any]] = [((), value)]
    depth = 0
    while level:
        items, level, depth = level, [], deeper(depth)
        for keys, item in items:
            if isinstance(item, str):
                yield keys, item
            elif isinstance(item, list):
                level += ((keys, each) for each in item)
            elif isinstance(item, dict):
                level += [*((keys, key) for key in item), *(((*keys, key), each) for key, each in item.items())]
