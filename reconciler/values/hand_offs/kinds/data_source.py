"""Any other AWS data source reads the resource that manages the object which it found.

Under an id, nothing is published or compared. The index already knows whose each id is, and what can change under
one, such as an instance's IP, is EC2's to say. Under a unique name, a replacement has other values.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from reconciler.model.identifiers import find_identifiers, is_id
from reconciler.model.lookups import lookup_by_id, lookup_by_name
from reconciler.model.summaries import Version
from reconciler.state.model import Resource
from reconciler.state.values import members
from reconciler.values.hand_offs.kind import HandOffKind, Publication, Read, TargetState


class _Named(NamedTuple):
    names: tuple[str, ...]  # with the account and region, they are unique. None are needed if the ARN is made of them
    values: tuple[str, ...]  # computed, and spelt alike in the resource and the data source


_BALANCER, _TARGET_GROUP = _Named(("name",), ("arn", "dns_name")), _Named(("name",), ("arn",))
_CACHE_ENDPOINTS = ("primary_endpoint_address", "reader_endpoint_address", "configuration_endpoint_address")
_NAMED = {
    "aws_alb": _BALANCER,
    "aws_alb_target_group": _TARGET_GROUP,
    "aws_db_instance": _Named((), ("address", "resource_id")),
    "aws_db_proxy": _Named(("name",), ("arn", "endpoint")),
    "aws_efs_file_system": _Named(("creation_token",), ("id", "arn", "dns_name")),
    "aws_eks_cluster": _Named((), ("endpoint", "identity")),
    "aws_elasticache_cluster": _Named((), ("cluster_address", "cache_nodes")),
    "aws_elasticache_replication_group": _Named((), _CACHE_ENDPOINTS),
    "aws_elasticache_serverless_cache": _Named((), ("endpoint", "reader_endpoint")),
    "aws_elasticsearch_domain": _Named((), ("endpoint",)),
    "aws_elb": _Named((), ("dns_name",)),
    "aws_lb": _BALANCER,
    "aws_lb_target_group": _TARGET_GROUP,
    "aws_mq_broker": _Named(("broker_name",), ("arn", "instances")),
    "aws_msk_cluster": _Named(("cluster_name",), ("arn",)),
    "aws_opensearch_domain": _Named((), ("endpoint",)),
    "aws_rds_cluster": _Named((), ("endpoint", "reader_endpoint", "cluster_resource_id")),
    "aws_secretsmanager_secret": _Named(("name",), ("arn",)),
    "aws_security_group": _Named(("vpc_id", "name"), ("id",)),
}
# These have a kind of their own, or an `arn` that they were given and did not find.
_NO_LOOKUPS = frozenset(
    (
        "aws_ssm_parameter",
        "aws_secretsmanager_secret_version",
        "aws_arn",
        "aws_caller_identity",
        "aws_iam_session_context",
    )
)


def _arn(resource: Resource) -> str:
    return resource.text("arn") or resource.text("db_instance_arn")


def _by_name(resource: Resource) -> str | None:
    named, arn = _NAMED.get(resource.type), _arn(resource)
    if not named or arn.count(":") < 5 or not all(names := [resource.text(name) for name in named.names]):
        return None
    # The ARN starts with the service, region, account and type of object, whichever alias the type has.
    *scope, rest = arn.split(":", 5)
    return lookup_by_name(*scope, rest.replace(":", "/").partition("/")[0], *names) if names else lookup_by_name(arn)


def _values(resource: Resource) -> dict[str, Any]:
    return {name: value for name in _NAMED[resource.type].values if (value := resource.attributes.get(name))}


def _ids(reader: Resource) -> list[str]:
    listed = members(reader.attributes.get("ids") or reader.attributes.get("allocation_ids"))
    if ids := [each for each in (reader.id, *listed) if is_id(each)]:
        return ids
    arn = _arn(reader).removesuffix(":*")
    return [token.value for token in find_identifiers(arn) if token.value == arn]


def _reads(target: TargetState) -> Iterator[Read]:
    resources = target.state.resources
    readers = [r for r in resources if not r.managed and r.type.startswith("aws_") and r.type not in _NO_LOOKUPS]
    own = {text for r in resources if r.managed for text in (r.id, _arn(r), _by_name(r))} if readers else set()
    for reader in readers:
        if not (identity := _by_name(reader)):
            yield from (Read(reader, "id", lookup_by_id(id_), {}) for id_ in _ids(reader) if id_ not in own)
        elif identity not in own:
            yield Read.of_object(reader, "id", identity, _values(reader), Version())


def _publications(target: TargetState) -> Iterator[Publication]:
    for resource in (resource for type_ in _NAMED for resource in target.managed(type_)):
        if (identity := _by_name(resource)) and (values := _values(resource)):
            yield Publication(resource, "", identity, values)  # no argument holds them, so none can be ignored


KIND = HandOffKind(_reads, _publications)
