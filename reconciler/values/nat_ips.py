"""The public IPs that NAT gateways have, and had earlier."""

from reconciler.model.findings import OwnedValue
from reconciler.model.summaries import StateSummary
from reconciler.resources.nat_gateway import GATEWAY, REGIONAL
from reconciler.util.multimap import frozen
from reconciler.values.comparison import Comparison


def is_nat_ip(owned: OwnedValue) -> bool:
    return owned.type == GATEWAY.name and owned.attribute in ("public_ip", REGIONAL)


def new_nat_ips(comparison: Comparison) -> frozenset[str]:
    """What EC2 shows on a regional gateway and the state does not, or else what has come since its past."""
    now = {
        ip: resource
        for resource, ips in comparison.ips_now.items()
        if resource.type == GATEWAY.name
        for ip, attribute in ips.items()
        if attribute in GATEWAY.public_ips
    }
    past = [owned for owned in comparison.past if owned.type == GATEWAY.name] if now else []
    ids, ips = {owned.resource_id for owned in past}, {owned.value for owned in past}
    regional = {owned.resource_id for owned in past if owned.attribute == REGIONAL}
    added = (ip for ip, each in now.items() if ids and ip not in ips and (each.id not in ids or each.id in regional))
    unrecorded = (
        ip for ip, each in now.items() if each.blocks(REGIONAL) and ip not in comparison.indexed.recorded_owners
    )
    return frozenset(unrecorded) or frozen(added)


def nat_ips_beside(ip: str, summary: StateSummary) -> dict[str, str]:
    """The gateway of each IP in the VPC that has this one. Only a gateway's private IP records its VPC."""
    vpcs = {each.owner: each.network for each in summary.owners if each.network}
    gateways = {each.value: each.owner for each in summary.owners if is_nat_ip(each.owned)}
    vpc = vpcs.get(gateways[ip], gateways[ip])
    return {other: gateway for other, gateway in gateways.items() if vpcs.get(gateway, gateway) == vpc}
