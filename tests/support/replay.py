"""A fast stand-in for AWS that answers from a dict shaped like an incident's `live.json`.

To add a service, put a function `(call) -> Response` in `Replay.services` under its signing name.
"""

import re
import threading
import time
from collections import Counter
from dataclasses import dataclass
from urllib.parse import parse_qsl

from tests.support import aws_wire, builders, replay_ec2
from tests.support.aws_wire import AwsError
from tests.support.loopback import Loopback, Request

SCOPE = re.compile(r"Credential=(?P<key>[^/]+)/\d+/(?P<region>[^/]+)/(?P<service>[^/]+)/")
ROLE_KEY = "ASSUMED"  # followed by the account, so that a signature tells whose data to serve


@dataclass
class Call:
    service: str
    action: str
    region: str
    account: str
    params: dict
    request: Request


@dataclass
class _Fault:
    error: AwsError
    where: dict
    times: int | None

    def applies_to(self, call):
        return self.times != 0 and all(getattr(call, name) == value for name, value in self.where.items())


class Replay(Loopback):
    def __init__(self, live=None):
        self.live = live or {"ec2": {}}
        self.account = builders.ACCOUNT  # whose credentials the client holds
        self.accounts = {}  # account id -> live data, for accounts reached by AssumeRole
        self.page_size = None  # when set, listings start with an empty page and go on in pages this short
        self.latency = 0
        self.roles_expire = "2999-01-01T00:00:00Z"
        self.on_call = None
        self.calls = Counter()
        self.log = []
        self.services = {"ec2": self._ec2, "sts": self._sts}
        self._faults = []
        self._lock = threading.Lock()

    def put(self, *items, region=builders.REGION, account=None):
        """Replace all that a region holds with these `builders.live_*` items."""
        live = self.accounts.setdefault(account, {}) if account else self.live
        live.setdefault("ec2", {})[region] = builders.live_region(*items, region=region)

    def fail(self, code, status=400, *, times=None, **where):
        """Fail calls that match `where` (service, action, region, account); EC2's unless it says otherwise."""
        where = where if where.keys() & {"service", "action"} else where | {"service": "ec2"}
        self._faults.append(_Fault(AwsError(code, status=status), where, times))

    def deny(self, **where):
        self.fail("UnauthorizedOperation", 403, **where)

    def throttle(self, times=None, **where):
        self.fail("RequestLimitExceeded", 503, times=times, **where)

    def recover(self):
        self._faults.clear()

    def data(self, call):
        return self.accounts.get(call.account, self.live if call.account == self.account else {})

    def respond(self, request):
        scope = SCOPE.search(request.headers.get("Authorization", ""))
        if not scope:
            return AwsError("MissingAuthenticationToken", status=403).response("sts")
        params = dict(parse_qsl(request.body.decode(errors="replace"), keep_blank_values=True))
        action = params.get("Action") or request.headers.get("X-Amz-Target", scope["service"]).rpartition(".")[2]
        account = scope["key"].removeprefix(ROLE_KEY) if scope["key"].startswith(ROLE_KEY) else self.account
        call = Call(scope["service"], action, scope["region"], account, params, request)
        time.sleep(self.latency)
        try:
            self._admit(call)
            return self.services.get(call.service, _unknown)(call)
        except AwsError as error:
            return error.response(call.service)

    def _admit(self, call):
        with self._lock:
            self.calls[call.action] += 1
            self.log.append(call)
            fault = next((fault for fault in self._faults if fault.applies_to(call)), None)
            if fault and fault.times:
                fault.times -= 1
        if self.on_call:
            self.on_call(call)
        if fault:
            raise fault.error

    def _ec2(self, call):
        if call.action not in replay_ec2.LISTINGS:
            return _unknown(call)
        region = self.data(call).get("ec2", {}).get(call.region, {})
        return aws_wire.result("ec2", call.action, replay_ec2.describe(call, region, self.page_size))

    def _sts(self, call):
        if call.action == "GetCallerIdentity":
            answer = {"Account": call.account, "UserId": "TESTER", "Arn": f"arn:aws:iam::{call.account}:user/tester"}
        elif call.action == "AssumeRole":
            answer = {
                "Credentials": {
                    "AccessKeyId": ROLE_KEY + call.params["RoleArn"].split(":")[4],
                    "SecretAccessKey": "testing",
                    "SessionToken": "testing",
                    "Expiration": self.roles_expire,
                }
            }
        else:
            return _unknown(call)
        return aws_wire.result("sts", call.action, answer)


def _unknown(call):
    raise AwsError("InvalidAction", f"{call.service} {call.action} is not replayed")
