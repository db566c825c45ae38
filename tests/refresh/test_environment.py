"""What Terraform inherits."""

import pytest

from reconciler.refresh.environment import child_environment

HOOK = "https://hooks.example.test/T000/s3cret"
ROLE = {"AWS_ACCESS_KEY_ID": "role", "AWS_SECRET_ACCESS_KEY": "role", "AWS_SESSION_TOKEN": "role"}
OURS = dict.fromkeys([*ROLE, "AWS_PROFILE", "AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE"], "ours")


def inherit(variables, secrets=(), identity=None, region=None):
    return child_environment(variables, secrets, identity or {}, region)


def test_ordinary_variables_and_credentials_pass():
    variables = {"PATH": "/usr/bin", "TF_VAR_size": "3", "CLOUDFLARE_API_TOKEN": "for a provider"} | OURS
    assert variables.items() <= inherit(variables, [HOOK]).items()


@pytest.mark.parametrize(
    "name", ["TF_CLI_ARGS", "TF_CLI_ARGS_plan", "TF_LOG", "TF_LOG_PATH", "TF_WORKSPACE", "RECONCILER_X", "PGPASSWORD"]
)
def test_what_could_redirect_a_command_or_is_ours_is_dropped(name):
    assert name not in inherit({name: "set"})


@pytest.mark.parametrize("value", [HOOK, f"{HOOK}\n", f"url={HOOK}", "1234"])
def test_a_secret_is_dropped_under_any_name(value):
    assert "ANYTHING" not in inherit({"ANYTHING": value}, [HOOK, "1234"])


def test_a_password_that_is_also_a_word_costs_terraform_no_path():
    paths = {"PATH": "bin:/opt/reconciler/bin", "HOME": "/home/reconciler", "SSL_CERT_FILE": "/etc/reconciler/ca.pem"}
    environment = inherit(paths | {"DB_PASSWORD": "reconciler"}, ["reconciler"])
    assert paths.items() <= environment.items()
    assert "DB_PASSWORD" not in environment


@pytest.mark.parametrize("identity", [ROLE, {"AWS_PROFILE": "prod"}])
def test_the_identity_of_the_target_replaces_all_of_ours(identity):
    assert {k: v for k, v in inherit(OURS, identity=identity).items() if k.startswith("AWS_")} == identity


def test_the_region_of_the_target_wins_over_ours():
    ours = {"AWS_REGION": "us-east-1", "AWS_DEFAULT_REGION": "us-east-1"}
    assert ours.items() <= inherit(ours).items()
    assert dict.fromkeys(ours, "eu-west-1").items() <= inherit(ours, region="eu-west-1").items()


def test_terraform_never_prompts():
    assert inherit({"TF_INPUT": "1"})["TF_INPUT"] == "0"
