"""The lab itself: a lost answer must not fail, or change, whichever test happens to be running."""

from urllib.parse import parse_qs

from tests.support.lab import Lab
from tests.support.loopback import Loopback, forward


class LossyRelay(Loopback):
    """Passes every call on, and hangs up instead of giving the first answer to each action."""

    def __init__(self, upstream):
        self.upstream = upstream
        self.cut = set()

    def respond(self, request):
        answer = forward(request, self.upstream)
        (action,) = parse_qs(request.body.decode())["Action"]
        if action not in self.cut:
            self.cut.add(action)
            raise ConnectionAbortedError
        return answer


def test_a_call_whose_answer_is_lost_is_made_again_and_takes_effect_once(lab):
    with LossyRelay(lab.url) as relay:
        root = Lab(relay.url, lab.folder).root('resource "aws_eip" "only" { tags = { Name = "lossy" } }').apply()

    assert {"AllocateAddress", "DescribeAddresses"} <= relay.cut
    allocated = lab.client("ec2").describe_addresses(Filters=[{"Name": "tag:Name", "Values": ["lossy"]}])["Addresses"]
    assert [each["PublicIp"] for each in allocated] == [root.attributes("aws_eip.only")["public_ip"]]
