"""What the user asked about: an address or a value."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from reconciler.impact.state import SearchedState
from reconciler.model.addresses import Address, block_of, mode_of
from reconciler.model.identifiers import kind_of
from reconciler.state.copies import find_values
from reconciler.util.errors import ConfigError
from reconciler.util.units import count, some

_LONGEST = 1200  # room for an ARN
_START = re.compile(r"(?:module|data|output|[a-z0-9-]+_[\w-]+)\.[\w-]")
_BARE_KEY = re.compile(r'"(?:[^"\\]|\\.)*"|\[(?!\d+\])([^"\]]+)\]')


class Question:
    def __init__(self, text: str) -> None:
        text = text.strip()
        self.address, self.values = "", list[str]()
        if len(text) > _LONGEST:
            raise ConfigError("that is too long for an address or a value")
        # A database may be called `data`, and a key may hold a host name.
        is_host = any(kind_of(token.value) == "host name" for token in find_values(text.partition("[")[0]))
        if _START.match(text) and not is_host:
            # A shell takes the quotes off web["blue"], and web[*] is all of them.
            self.address = _BARE_KEY.sub(lambda key: f'["{key[1]}"]' if key[1] else key[0], text).replace('["*"]', "")
        else:
            self.values = list(dict.fromkeys(token.value for token in find_values(text) or find_values(text.lower())))
        if not (self.address or self.values):
            # It is not repeated, as it could be a password.
            raise ConfigError(
                "give a Terraform address, such as aws_instance.web, module.app or output.ip, or a value that names "
                "one resource: an IP, an AWS host name, a resource id or an ARN"
            )
        self._asked = Address.parse(self.address)
        self._is_whole = block_of(str(self._asked)) == block_of(self.address)  # and no attribute follows

    def covers(self, address: str) -> bool:
        return self._is_whole and self._asked.contains(Address.parse(address))

    def not_found(self, states: Sequence[SearchedState], *, owners_only: bool) -> str:
        where = f"the {count(len(states), 'state')} searched"
        if self.values:
            return f"nothing in {where} owns {'' if owners_only else 'or holds '}{some(self.values)}"
        addresses, asked = {address for state in states for address in state.items}, block_of(self.address)
        blocks = set(map(block_of, addresses))
        similar = (
            [address for address in addresses if block_of(address) == asked]
            or [block for block in blocks if block.endswith(f".{asked}") or asked.startswith(f"{block}.")]
            or get_close_matches(asked, blocks, cutoff=0.8)
        )
        hint = f"; did you mean {some(similar)}?" if similar else ""
        if not similar and self._asked.names and mode_of(self._asked.names[0]) == "module":
            hint = "; a state has a module's resources, and not its outputs"
        return f"nothing in {where} has the address {self.address}{hint}"
