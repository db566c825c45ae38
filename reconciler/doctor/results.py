"""What `doctor` found, in a few lines however many targets there are. Pure."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, get_args

from reconciler.util import errors
from reconciler.util.logs import redact
from reconciler.util.units import count, printable, some

Level = Literal["ok", "warn", "FAIL"]
Topic = Literal[
    "config",
    "state",
    "lock",
    "past",
    "hand-offs",
    "identity",
    "permission",
    "dns",
    "refresh",
    "pipeline",
    "store",
    "sinks",
    "serve",
]
_LEVELS, _TOPICS = get_args(Level), get_args(Topic)
_URL = re.compile(r'(https?://)(?:[^/\s"]*@)?([^/?\s"]*)[^\s"]*')
_INDENT = " " * 18
POLICY = "deploy/iam/alert-only.json"
_PULL_FIX = "make `state pull` work in that directory: it needs the binary, `init` and the backend's credentials"
_INIT_FIX = "run `terraform init` there (or the first apply), or put the state's address in `state`"
# By type alone, since a message quotes paths and names, which can hold any word.
_FIXES: dict[type, str] = {
    errors.NoConfigError: "",
    errors.UnsetVariableError: "export it",
    errors.NoBackendError: _INIT_FIX,
    errors.StatePullError: _PULL_FIX,
    errors.StatePermissionError: "let this user read the file",
    errors.EncryptedStateError: "make `state` its working directory, so that OpenTofu can open it",
    errors.CustomerKeyError: "export the AWS_SSE_CUSTOMER_KEY that Terraform writes this state with",
    errors.KmsDeniedError: f"allow kms:Decrypt on that key (see {POLICY}), and check the key's own policy",
    errors.AssumeRoleError: f"allow sts:AssumeRole (see {POLICY}); check the role's trust policy, and `external_id`",
    errors.NoProfileError: "add it to ~/.aws/config, or correct `profile` in the target's `aws` or `state_aws`",
    errors.NoAnswerError: "check the network, AWS_ENDPOINT_URL and, for SSO, that you are logged in",
    errors.ThrottledError: "try again, or lower ec2_calls_per_second",
}


class Result(NamedTuple):
    """Results that say the same become one, so whatever differs between targets belongs in `about`."""

    level: Level
    topic: Topic
    message: str
    fix: str = ""
    about: tuple[str, ...] = ()


def failed(topic: Topic, error: Exception, fix: str = "", level: Level = "FAIL") -> Result:
    # Cut to its host, a URL holds no secret and is the same for every state there.
    return Result(level, topic, _URL.sub(r"\1\2", errors.describe(error)), fix)


def with_fix(topic: Topic, error: errors.ReconcilerError) -> Result:
    """For an error that knows its own fix."""
    return Result("FAIL", topic, error.problem, error.fix)


def fix_for(error: Exception, otherwise: str) -> str:
    return next((fix for kind, fix in _FIXES.items() if isinstance(error, kind)), otherwise)


def aws_failure(error: errors.AwsError) -> Result:
    """For an error that is about the credentials or the connection, whichever call met it."""
    fix = "get working credentials (`aws sts get-caller-identity` tests them), or set the target's `aws.profile`"
    return failed("identity", error, fix_for(error, fix))


def concerning(names: Iterable[str], results: Iterable[Result]) -> list[Result]:
    about = tuple(names)
    return [result._replace(about=result.about or about) for result in results]


def merged(results: Iterable[Result]) -> list[Result]:
    """Failures come last, next to the prompt."""
    groups: dict[tuple[Level, str], tuple[Result, dict[str, None]]] = {}
    for result in results:
        groups.setdefault((result.level, result.message), (result, {}))[1].update(dict.fromkeys(result.about))
    whole = [first._replace(about=tuple(about)) for first, about in groups.values()]
    return sorted(whole, key=lambda result: (_LEVELS.index(result.level), _TOPICS.index(result.topic)))


def lines(results: Sequence[Result], *, verbose: bool) -> Iterator[str]:
    return (printable(redact(line)) for line in _lines(results, verbose))


def _lines(results: Sequence[Result], verbose: bool) -> Iterator[str]:
    for result in results:
        most = len(result.about) if verbose else 3 if result.level == "ok" else 5
        about = f" [{some(result.about, most)}]" if result.about else ""
        yield f"{result.level:<6}{result.topic:<12}{result.message}{about}"
        if result.fix:
            yield f"{_INDENT}fix: {result.fix}"
    failures, warnings = (sum(result.level == level for result in results) for level in ("FAIL", "warn"))
    yield ""
    tally = f"{count(failures, 'failure')}, {count(warnings, 'warning')}."
    if failures:
        yield f"{tally} What depends on a failure was not tried, so run `reconciler doctor` again after the fix."
    else:
        yield f"{tally} `reconciler run --dry-run` rehearses a whole cycle."
