"""AWS's query protocol from the server's side: flattened parameters in, XML out, by botocore's own models."""

import json
from functools import cache
from xml.sax.saxutils import escape

import botocore.session

from tests.support.loopback import Response

XML = {"Content-Type": "text/xml"}


class AwsError(Exception):
    def __init__(self, code, message="", status=400):
        super().__init__(code)
        self.code, self.message, self.status = code, message or code, status

    def response(self, service):
        if service == "cloudtrail":
            return Response(self.status, json.dumps({"__type": self.code, "message": self.message}))
        error = f"<Error><Code>{self.code}</Code><Message>{escape(self.message)}</Message></Error>"
        if service == "ec2":
            return Response(self.status, f"<Response><Errors>{error}</Errors></Response>", XML)
        return Response(self.status, f"<ErrorResponse>{error}</ErrorResponse>", XML)


def numbered(params, prefix):
    """The values of `prefix.1`, `prefix.2` and so on."""
    values = []
    while (key := f"{prefix}.{len(values) + 1}") in params:
        values.append(params[key])
    return values


def filters(params):
    found = []
    while (key := f"Filter.{len(found) + 1}") + ".Name" in params:
        found.append((params[f"{key}.Name"], numbered(params, f"{key}.Value")))
    return found


def result(service, action, value):
    """Encode `value`, which is shaped as boto3 returns it."""
    shape = _model(service).operation_model(action).output_shape
    body = _encode(shape, value)
    if wrapper := shape.serialization.get("resultWrapper"):
        body = f"<{wrapper}>{body}</{wrapper}>"
    return Response(200, f"<{action}Response>{body}</{action}Response>", XML)


@cache
def _model(service):
    return botocore.session.get_session().get_service_model(service)


def _encode(shape, value):
    if shape.type_name == "structure":
        # Keys outside the shape are dropped, so one dict can serve every listing that shows a view of it.
        members = shape.members
        known = ((name, item) for name, item in value.items() if item is not None and name in members)
        return "".join(_element(members[name], name, item) for name, item in known)
    if shape.type_name == "list":
        return "".join(_element(shape.member, "member", item) for item in value)
    return str(value).lower() if isinstance(value, bool) else escape(str(value))


def _element(shape, default_tag, value):
    tag = shape.serialization.get("name", default_tag)
    return f"<{tag}>{_encode(shape, value)}</{tag}>"
