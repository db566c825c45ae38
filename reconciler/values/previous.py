"""What the last write to a state changed on instances and versioned resources, where no old value shows it."""

from collections.abc import Mapping

from reconciler.model.live import Attributes
from reconciler.resources import HOSTS
from reconciler.resources.versions import VERSIONED
from reconciler.state.model import State

Previous = Mapping[str, Attributes]  # the attributes that differed, as they were

_KEPT = ("associate_public_ip_address", "ipv6_addresses")


def previous_attributes(earlier: State, state: State) -> Previous:
    """An instance's by its id, and a versioned resource's by its address."""
    before, after = _tracked(earlier), _tracked(state)
    return {
        key: changed
        for key, was in before.items()
        if key in after and (changed := {name: value for name, value in was.items() if value != after[key].get(name)})
    }


def _tracked(state: State) -> Previous:
    managed = [resource for resource in state.resources if resource.managed]
    hosts = {r.id: {n: r.attributes[n] for n in _KEPT if n in r.attributes} for r in managed if r.type in HOSTS}
    return hosts | {r.address: r.attributes for r in managed if r.type in VERSIONED and not r.deposed}
