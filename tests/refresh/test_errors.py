"""What becomes of Terraform's error text. A script stands in for the binary."""

import json
import os
import threading

import pytest

from reconciler.refresh.terraform import Terraform, TerraformError
from reconciler.refresh.workflow import failure
from tests.refresh.samples import rules, state_of
from tests.support import builders as b

MARKED = {"sensitive_attributes": [[{"type": "get_attr", "value": "motto"}]]}
KEY = "-----BEGIN KEY-----\nMIIEvQIBADANBgkq\nhkiG9w0BAQEFAASC\n-----END KEY-----"
STATE = b.state(
    b.instance("web", b.OLD, user_data="#!/bin/sh\nexport DB=Tr0ub4dor&3xyz\n"),
    b.resource("aws_db_instance", "main", password="hunter2", motto="swordfish", pem=KEY, entry=MARKED),
    outputs={"pin": b.Sensitive(80417), "quoted": b.Sensitive('say "friend"')},
)


@pytest.fixture
def fails_with(tmp_path):
    def result(text, environment=None, **settings):
        (tmp_path / "said").write_text(text)
        binary = tmp_path / "terraform"
        binary.write_text("#!/bin/sh\ncat said >&2\nexit 1\n")
        binary.chmod(0o755)
        ours = rules(binary=str(binary), **settings).model_copy(update={"workdir": str(tmp_path)})
        variables = {"PATH": os.environ["PATH"]} | (environment or {})
        with pytest.raises(TerraformError) as raised:
            Terraform(ours, state_of(STATE), variables, tmp_path, threading.Event()).apply(tmp_path / "plan")
        return failure(raised.value)

    return result


@pytest.mark.parametrize(
    ("quoted", "secret"),
    [
        ("swordfish", "swordfish"),
        ("hunter2", "hunter2"),
        ("80417", "80417"),
        ("DB=Tr0ub4dor&3xyz", "Tr0ub4dor"),
        (KEY.replace("\n", "\n│ "), "MIIEvQ"),
        (json.dumps(KEY), "hkiG9w0"),
        (json.dumps('say "friend"'), "friend"),
        ("https://me:letmein@example.test/state?signature=abcdef", "letmein"),
        ("https://example.test/state?signature=abcdef", "abcdef"),
        ('\n  12:   password = "only-in-the-configuration"\n', "only-in"),
    ],
)
def test_secrets_are_scrubbed(fails_with, quoted, secret):
    result = fails_with(f"Error: rejected {quoted} today")
    assert (result.outcome, result.trouble) == ("failed", True)
    assert result.reason.startswith("`terraform apply` failed: Error: rejected")
    assert secret not in result.reason


def test_variables_credentials_and_backend_settings_are_scrubbed(fails_with):
    environment = {"TF_VAR_db": "from-a-variable", "AWS_SESSION_TOKEN": "from-the-role"}
    result = fails_with("from-a-variable from-the-role from-backend", environment, backend_config={"a": "from-backend"})
    assert result.reason == "`terraform apply` failed: [redacted] [redacted] [redacted]"


def test_what_explains_the_error_stays(fails_with):
    text = f"Error: reading EC2 Instance ({b.ident('i', 'web')}) at {b.OLD} in us-east-1: UnauthorizedOperation"
    assert fails_with(f"\x1b[31m╷\n│ {text}\n╵\x1b[0m").reason == f"`terraform apply` failed: {text}"


def test_the_text_is_one_bounded_line(fails_with):
    reason = fails_with("Error: again\n" * 50_000).reason
    assert len(reason) < 700
    assert "\n" not in reason


def test_silence_gives_the_exit_code(fails_with):
    assert fails_with("").reason == "`terraform apply` failed: exit code 1"


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Error: Saved plan is stale", "the saved plan is stale: the state changed after it was made"),
        ("Error acquiring the state lock\n  Who:       maria@laptop\n", "the state is locked by maria@laptop"),
        ("Error acquiring the state lock: HTTP remote state already locked", "the state is locked"),
        ("Error acquiring the state lock: ConditionalCheckFailedException", "the state is locked"),
    ],
)
def test_someone_else_at_work_defers_quietly(fails_with, text, reason):
    result = fails_with(text)
    assert (result.outcome, result.reason, result.trouble) == ("deferred", reason, False)


def test_no_permission_to_lock_is_a_failure_and_not_a_wait(fails_with):
    assert fails_with("Error acquiring the state lock: AccessDenied").outcome == "failed"
