"""Values: finding IPs in text, as whole tokens only, and what is known of an old value."""

import ipaddress
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeGuard

from reconciler.model.findings import Cause, OwnedValue

REGION = r"[a-z]{2,4}(?:-[a-z]+){1,2}-\d{1,2}"
SENSITIVE = "(sensitive value)"  # Terraform's own words
_UNKNOWN = "(known after apply) "
_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
# Each partition's. A test holds this to botocore's list, which the pure code may not load.
AWS_DOMAINS = r"amazonaws\.(?:com\.cn|com|eu)|c2s\.ic\.gov|sc2s\.sgov\.gov|cloud\.adc-e\.uk|csp\.hci\.ic\.gov"
_DOMAIN = (
    r"compute-1\.(?:amazonaws\.com|internal)|ec2\.internal"
    rf"|{REGION}\.compute\.(?:{AWS_DOMAINS}|internal)"
)
# In encoded JSON and in URLs, the character before an address can be the tail of an escape.
_START = r"(?:(?<![0-9a-z])|(?<=\\[nrt])|(?<=\\u00[0-9a-f]{2})|(?<=%[0-9a-f]{2}))"
_FLAGS = re.ASCII | re.IGNORECASE
_IPV4 = re.compile(rf"{_START}(?<!\d\.)(?:{_OCTET}\.){{3}}{_OCTET}(?![0-9a-z]|\.\d)", _FLAGS)
_DASHED = rf"(?:{_OCTET}-){{3}}{_OCTET}"
_IN_NAME = r"(?!-\d)(?=[0-9a-z-]{0,55}\.[a-z])"  # on their own, four dashed numbers could be anything
_HOST = re.compile(rf"{_START}(?:(?:ec2|ip)-({_DASHED})(?:\.(?:{_DOMAIN}))?|({_DASHED}){_IN_NAME})(?![0-9a-z])", _FLAGS)
_BARE_DASHED = re.compile(rf"(?<![\w-]){_DASHED}(?![\w-])", _FLAGS)
_IPV6 = re.compile(rf"{_START}(?:[0-9a-f]{{1,4}}|(?=::))(?::[0-9a-f]{{0,4}}){{2,8}}(?![0-9a-z]|\.\d)", _FLAGS)
_PREFIX = re.compile(r"\\?/(\d{1,3})(?![0-9a-z/])", _FLAGS)
_IP = re.compile(r"[\d.]+|[0-9a-f]*:[0-9a-f:.]+")
# Nearly every string in a state holds no address; this rules those out in one cheap pass.
_MAY_HOLD = re.compile(r"[.-]\d{1,3}[.-]\d{1,3}[.-]\d|::|:\w{1,4}:\w{1,4}:\w{1,4}:\w{1,4}:\w{1,4}:", re.ASCII)


class Token(NamedTuple):
    value: str  # canonical, so that every spelling of it compares equal
    text: str  # as it is spelled
    start: int = 0

    @property
    def is_hostname(self) -> bool:
        """A full name under an EC2 domain. A short `ip-10-0-1-4` could be anybody's."""
        return "-" in self.text and "." in self.text and (self.text != self.value or is_ip_aws_name(self.value))

    def respell(self, ip: str | None) -> str | None:
        """Another address in this token's form: a host name gives a host name."""
        if ip is None or ":" in self.text or self.text == self.value or is_ip_aws_name(self.value):
            return ip
        return self.text.replace(self.value.replace(".", "-"), ip.replace(".", "-"), 1)


class Ownership(NamedTuple):
    """A resource has a value, or had it."""

    owned: OwnedValue
    successor: str | None = None
    cause: Cause = "unknown"
    # It has the value; it has lost it, and its state still records it; or only the past shows it.
    status: Literal["current", "recorded", "past"] = "current"
    refresh_blocker: str | None = None
    unsettled: Literal["transition", "unseen"] | None = None
    certain: bool = True
    still_exists: bool = False  # the owner left the state, yet EC2 or another state has it
    instance_id: str = ""  # for a spot request this is not `owned.resource_id`
    seen_by: Literal["state", "data source", "output", "guess", "rule"] = "state"
    replaced: bool = False  # another resource has its owner's address, whether or not a value succeeds this one
    # Only the index fills in these three.
    target: str = ""
    network: str | None = None  # None for a public IP; "" when its VPC is not known
    elastic: bool = False  # it is still an Elastic IP of the account, and so right for whatever means that EIP

    @property
    def value(self) -> str:
        return self.owned.value

    @property
    def owner(self) -> str:
        return self.owned.resource

    @property
    def was_replaced(self) -> bool:
        return self.cause == "removed" and (self.replaced or self.successor is not None)

    @property
    def is_old(self) -> bool:
        return self.status != "current"

    @property
    def rank(self) -> tuple[bool, ...]:
        """Lowest for the likeliest owner: a lost Elastic IP causes its instance's change, not the other way round."""
        return not self.certain, self.owned.type != "aws_eip", self.status == "past", self.still_exists


def unknown_successor(value: str) -> str:
    """In a forecast, stands for what will take the value's place and is known only after the apply."""
    return f"{_UNKNOWN}{value}"


def is_unknown(successor: str | None) -> bool:
    return successor is not None and successor.startswith(_UNKNOWN)


def find_ips(text: str) -> Iterator[Token]:
    """IPv4 first, then its dashed form in names, then IPv6. A network such as 10.0.1.0/24 is no address."""
    if not _MAY_HOLD.search(text):
        return
    for match in _IPV4.finditer(text):
        if not _is_network(match, match[0]):
            yield Token(match[0], match[0], match.start())
    for match in _HOST.finditer(text) if "-" in text else ():
        yield Token((match[1] or match[2]).replace("-", "."), match[0], match.start())
    if ":" in text:
        for match in _IPV6.finditer(text):
            spelled = match[0] if match[0].endswith("::") else match[0].rstrip(":")
            if (ip := _ipv6(spelled)) and not _is_network(match, ip):
                yield Token(ip, spelled, match.start())


def find_dashed_ips(text: str) -> Iterator[Token]:
    """As our own words quote one, out of the host name that made it an IP."""
    return (Token(match[0].replace("-", "."), match[0], match.start()) for match in _BARE_DASHED.finditer(text))


@lru_cache(maxsize=4096)
def is_ip(value: str) -> bool:
    """Of a token's value. The other values are identifiers."""
    return _IP.fullmatch(value) is not None


def is_ip_aws_name(value: object) -> TypeGuard[str]:
    """An instance's IPv6 or dual-stack host name. No IP can be read out of it, so it is compared whole."""
    return isinstance(value, str) and value.endswith(".ip.aws")


def canonical(value: Any) -> str:
    """An attribute that holds one address, in the spelling that tokens use."""
    if not isinstance(value, str):
        return ""
    return (_ipv6(value) or value) if ":" in value else value


def _ipv6(text: str) -> str | None:
    try:
        return str(ipaddress.IPv6Address(text))
    except ValueError:
        return None


def _is_network(match: re.Match[str], ip: str) -> bool:
    prefix = _PREFIX.match(match.string, match.end())
    if prefix is None or match.string.endswith(("//", "@"), 0, match.start()):
        return False
    try:
        return ipaddress.ip_network(f"{ip}/{prefix[1]}").num_addresses > 1
    except ValueError:  # host bits are set, as in 10.0.1.5/24: one host on a network
        return False


def guess(value: str, owner: str = "") -> Ownership:
    """For a value that nothing shows to have been anybody's."""
    return Ownership(OwnedValue(value, "", owner, "", ""), status="past", seen_by="guess")
