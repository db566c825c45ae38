"""A reader of a secret gets its current version, unless it names another."""

import re
from collections.abc import Iterator

from reconciler.model.summaries import Version, object_identity
from reconciler.state.model import Resource
from reconciler.state.values import members
from reconciler.values.hand_offs.kind import HandOffKind, Publication, Read, TargetState
from reconciler.values.hand_offs.leaves import structured

_TYPE, _CURRENT = "aws_secretsmanager_secret_version", "AWSCURRENT"
_MADE_BY_PROVIDER = re.compile(r"terraform-(\d{14})")  # then comes the time, in UTC


def _arn(resource: Resource) -> str:
    names = (resource.text(name) for name in ("secret_arn", "arn", "secret_id"))
    return next((name for name in names if name.startswith("arn:")), "")


def _attribute(version: Resource) -> str:
    return "secret_binary" if version.text("secret_binary") and not version.text("secret_string") else "secret_string"


def _version(version: Resource, otherwise: str) -> Version:
    made = _MADE_BY_PROVIDER.match(version.text("version_id"))
    created = re.sub(r"\D", "", version.text("created_date"))[:14]
    return Version(version.text("version_id"), made[1] if made else created or otherwise)


def _reads(target: TargetState) -> Iterator[Read]:
    for reader in target.data(_TYPE):
        # The state has a `version_id` either way. Only the id shows what the reader asked for.
        asked = reader.id.rpartition("|")[2] if "|" in reader.id else reader.text("version_stage") or _CURRENT
        if asked == _CURRENT and (arn := _arn(reader)):
            value = structured(reader.text(attribute := _attribute(reader)))
            # A version that Terraform did not make, as by rotation, may be newer than any that it did.
            yield Read.of_object(reader, attribute, object_identity(arn), value, _version(reader, "9"))


def _publications(target: TargetState) -> Iterator[Publication]:
    rotated = set(map(_arn, target.managed("aws_secretsmanager_secret_rotation")))
    for version in target.managed(_TYPE):
        if (arn := _arn(version)) and _CURRENT in (members(version.attributes.get("version_stages")) or [_CURRENT]):
            text = "" if arn in rotated else version.text(_attribute(version))
            value = structured(text) if text else None
            yield Publication(version, _attribute(version), object_identity(arn), value, _version(version, ""))


KIND = HandOffKind(_reads, _publications, sensitive={_TYPE: ("secret_string", "secret_binary")})
