"""The addresses and ids that a state records."""

from collections.abc import Iterator

from reconciler.checks.types import WATCHED
from reconciler.live import Place
from reconciler.model import Holding
from reconciler.state.model import Resource, State
from reconciler.state.places import locate


def watched_in(state: State) -> list[Resource]:
    return [resource for resource in state.resources if resource.managed and resource.type in WATCHED and resource.id]


def holdings_of(resource: Resource, place: Place, attributes: dict[str, object]) -> Iterator[Holding]:
    for value, attribute in ((resource.id, "id"), *WATCHED[resource.type].held(attributes)):
        yield Holding(value, attribute, resource.address, resource.id, resource.type, place.account, place.region)


def recorded_in(state: State) -> list[Holding]:
    places = locate(state, watched_in(state))
    return [held for resource, place in places.items() for held in holdings_of(resource, place, resource.attributes)]
