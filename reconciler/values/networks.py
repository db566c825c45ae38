"""Which VPC a resource is in, as far as its state and EC2 tell."""

from functools import cached_property

from reconciler.state.model import Dependent, Resource
from reconciler.state.values import members
from reconciler.util.multimap import grouped_sets
from reconciler.values.comparison import Comparison

_PARENTS = ("subnet_id", "security_group_id", "zone_id", "network_acl_id", "target_group_arn", "route_table_id")


class Networks:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison

    def of(self, resource: Dependent | None) -> str:
        """Its one VPC, or "" when that is not known."""
        networks = self.around(resource)
        return min(networks) if len(networks) == 1 else ""

    def around(self, resource: Dependent | None) -> set[str]:
        """From the resource, then from what it belongs to or depends on, then from a state with a single VPC."""
        if isinstance(resource, Resource):
            if own := self._own(resource):
                return own
            for keys in (map(resource.text, _PARENTS), resource.dependencies):
                if inherited := {vpc for key in keys for vpc in self._by_key.get(key, ())}:
                    return inherited
        return self._only

    def _own(self, resource: Resource) -> set[str]:
        compared = self._comparison.resources.get(resource)
        if compared and compared.seen and compared.seen.get("vpc_id"):
            return {compared.seen["vpc_id"]}
        named = [resource.text("vpc_id"), *(block.get("vpc_id") for block in resource.blocks("vpc"))]
        return set(members([*named, resource.id if resource.type in ("aws_vpc", "aws_default_vpc") else ""]))

    @cached_property
    def _by_key(self) -> dict[str, set[str]]:
        vpcs = ((each, vpc) for each in self._comparison.indexed.state.resources for vpc in self._own(each))
        return grouped_sets((key, vpc) for each, vpc in vpcs for key in members([each.id, each.block]))

    @cached_property
    def _only(self) -> set[str]:
        everywhere = set().union(*self._by_key.values())
        return everywhere if len(everywhere) == 1 else set()
