"""The quick parsers give what botocore's own do."""

import botocore.session
import pytest
from botocore.parsers import ResponseParserError, create_parser
from botocore.utils import parse_timestamp

from reconciler.aws import parsing
from reconciler.aws.parsing import ParserFactory, read_timestamp
from tests.benchmark.workload import live_instance
from tests.support import aws_wire


@pytest.mark.parametrize(
    "value",
    [
        "2026-03-01T10:37:43.000Z",
        "2026-03-01T10:37:43.123456789Z",
        "2026-03-01T10:37:43+02:00",
        "2026-03-01T10:37:43",
        "Sun, 01 Mar 2026 10:37:43 GMT",
        "20260301",
        "1772361463",
        1772361463.5,
    ],
)
def test_a_timestamp_agrees_with_botocore(value):
    assert read_timestamp(value) == parse_timestamp(value)


def reply_of(body):
    return {"body": body.encode(), "headers": {}, "status_code": 200}


@pytest.fixture
def shape():
    return botocore.session.get_session().get_service_model("ec2").operation_model("DescribeInstances").output_shape


@pytest.mark.parametrize("chunk", [7, 5000, 1 << 16])
@pytest.mark.parametrize("namespace", ["", ' xmlns="http://ec2.amazonaws.com/doc/2016-11-15/"'])
def test_a_listing_agrees_with_botocore(shape, monkeypatch, namespace, chunk):
    monkeypatch.setattr(parsing, "_CHUNK_BYTES", chunk)
    instance = live_instance() | {"Tags": [{"Key": "é <&>", "Value": ""}], "ProductCodes": []}
    reservations = [{"ReservationId": f"r-{n}", "Instances": [instance] * 2} for n in range(5)]
    body = aws_wire.result("ec2", "DescribeInstances", {"Reservations": reservations, "NextToken": "more"}).body
    body = body.replace("Response>", f"Response{namespace}>", 1).replace("<instanceId>", "<new>1</new><instanceId>")
    reply = reply_of(body)
    parsed = ParserFactory().create_parser("ec2").parse(reply, shape)
    assert parsed == create_parser("ec2").parse(reply, shape)
    assert parsed["Reservations"][0]["Instances"][1]["InstanceId"] == instance["InstanceId"]


@pytest.mark.parametrize("kept", [0, 0.5, 0.999])
def test_a_listing_that_is_cut_short_is_an_error(shape, kept):
    body = aws_wire.result("ec2", "DescribeInstances", {"Reservations": [{"Instances": [live_instance()]}] * 50}).body
    with pytest.raises(ResponseParserError):
        ParserFactory().create_parser("ec2").parse(reply_of(body[: int(len(body) * kept)]), shape)
