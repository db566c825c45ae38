"""The values that a state records as its resources' own."""

from collections.abc import Iterator, Mapping

from reconciler.model.findings import OwnedValue
from reconciler.model.live import AccountRegion
from reconciler.resources import SUBNET_IPS, WATCHED
from reconciler.resources.identifiers import own_values
from reconciler.state.model import Resource, State
from reconciler.state.regions import locate
from reconciler.util.multimap import grouped

_NOT_ASKED = AccountRegion("", "")


def watched_in(state: State) -> list[Resource]:
    return [resource for resource in state.resources if resource.managed and resource.type in WATCHED and resource.id]


def is_watched_ip(owned: OwnedValue) -> bool:
    return owned.type in WATCHED and owned.attribute in WATCHED[owned.type].live_attributes


def watched_ips(resource: Resource, where: AccountRegion, attributes: dict[str, object]) -> Iterator[OwnedValue]:
    for ip, attribute in WATCHED[resource.type].ips(attributes):
        yield OwnedValue(ip, attribute, resource.address, resource.id, resource.type, where.account, where.region)


def state_only_values(state: State, regions: Mapping[Resource, AccountRegion]) -> dict[Resource, list[OwnedValue]]:
    """All the others: those that EC2 is not asked for, and that change only when the state does."""
    found = []
    for resource in state.resources:
        values, subnet_ips = {resource.id: "id"} if resource in regions else {}, SUBNET_IPS.get(resource.type, "")
        for value, attribute in own_values(resource, subnet_ips, watched=resource.type in WATCHED):
            values.setdefault(value, attribute)
        if values:
            # The first value stands for the resource: its `id` may be a name, which is not ours to store.
            rest = resource.address, next(iter(values)), resource.type, *regions.get(resource, _NOT_ASKED)[:2]
            found += [(resource, OwnedValue(value, attribute, *rest)) for value, attribute in values.items()]
    # A stage stands in as the owner of its API's host name only where the API does not report it.
    apis = {owned.value for _, owned in found if owned.attribute == "api_endpoint"}
    return grouped(each for each in found if each[1].attribute != "invoke_url" or each[1].value not in apis)


def recorded_in(state: State) -> list[OwnedValue]:
    account_regions = locate(state, watched_in(state))
    ips = (watched_ips(resource, where, resource.attributes) for resource, where in account_regions.items())
    return [owned for values in (*state_only_values(state, account_regions).values(), *ips) for owned in values]
