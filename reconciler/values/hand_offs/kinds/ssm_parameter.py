"""A parameter's ARN has its name, account and region, on both sides."""

from collections.abc import Iterator

from reconciler.model.summaries import Version, object_identity
from reconciler.state.model import Resource
from reconciler.state.values import members
from reconciler.values.hand_offs.kind import HandOffKind, Publication, Read, TargetState
from reconciler.values.hand_offs.leaves import structured


def _version(parameter: Resource) -> Version:
    number = str(parameter.attributes.get("version"))
    return Version(number, number.zfill(12)) if number.isdecimal() else Version()


def _attribute(parameter: Resource) -> str:
    return "value" if parameter.text("value") or not parameter.text("insecure_value") else "insecure_value"


def _is_comparable(reader: Resource, type_: str) -> bool:
    """Without decryption, a reader has only the cipher text of a secure string."""
    return type_ != "SecureString" or reader.flag("with_decryption") is not False


def _reads(target: TargetState) -> Iterator[Read]:
    for reader in target.data("aws_ssm_parameter"):
        is_pinned = ":" in reader.text("name").rpartition(":parameter")[2]  # to a version or a label
        if reader.text("arn") and not is_pinned and _is_comparable(reader, reader.text("type")):
            value = structured(reader.text(attribute := _attribute(reader)))
            yield Read.of_object(reader, attribute, object_identity(reader.text("arn")), value, _version(reader))
    for reader in target.data("aws_ssm_parameters_by_path"):
        lists = (members(reader.attributes.get(name)) for name in ("arns", "values", "types"))
        for arn, value, type_ in zip(*lists, strict=False):
            if _is_comparable(reader, type_):
                yield Read.of_object(reader, "values", object_identity(arn), structured(value), Version())


def _publications(target: TargetState) -> Iterator[Publication]:
    for parameter in target.managed("aws_ssm_parameter"):
        if arn := parameter.text("arn"):
            text = "" if parameter.flag("has_value_wo") else parameter.text(_attribute(parameter))
            value = structured(text) if text else None
            yield Publication(parameter, _attribute(parameter), object_identity(arn), value, _version(parameter))


KIND = HandOffKind(
    _reads, _publications, sensitive={"aws_ssm_parameter": ("value",), "aws_ssm_parameters_by_path": ("values",)}
)
