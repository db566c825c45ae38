"""Let the states that a daemon keeps share their equal strings and empty values, which are most of their size."""

from functools import lru_cache
from typing import Any

from reconciler.state.model import State

_LONGEST, _DEEPEST = 200, 4
_EMPTY: dict[type, Any] = {list: [], dict: {}}  # nothing changes a state once it is read


def share_strings(state: State) -> None:
    for resource in state.resources:
        resource.attributes = _shared(resource.attributes, _DEEPEST)
        resource.type, resource.provider = _first(resource.type), _first(resource.provider)
        resource.dependencies, resource.sensitive = _first(resource.dependencies), _first(resource.sensitive)


@lru_cache(maxsize=1 << 14)  # what `sys.intern` keeps is never freed in Python 3.12
def _first(value: Any) -> Any:
    return value


def _shared(value: Any, depth: int) -> Any:
    if type(value) is str:
        return _first(value) if len(value) < _LONGEST else value
    if not value:
        return _EMPTY.get(type(value), value)
    if depth and type(value) is dict:
        return {_first(key): _shared(item, depth - 1) for key, item in value.items()}
    if depth and type(value) is list:
        return [_shared(item, depth - 1) for item in value]
    return value
