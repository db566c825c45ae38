"""What a name says of a value, for when plan JSON shows neither the value nor the attribute that it is read from."""

import re
from functools import lru_cache

_PUBLIC = frozenset({"public", "external"})
_OTHER = frozenset(
    {"id", "ids", "arn", "arns", "private", "internal", "ipv6", "zone", "zones", "az", "azs", "dimensions", "state"}
)


@lru_cache(maxsize=4096)
def names_something_else(name: str) -> bool:
    """`instance_ids` and `private_ips` hardly hold a public address."""
    words = re.split(r"[^a-z0-9]+", name.lower())
    return words[-1] in ("id", "ids") or (_PUBLIC.isdisjoint(words) and not _OTHER.isdisjoint(words))
