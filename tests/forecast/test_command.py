"""Input, reports, exit codes and cost."""

import cProfile
import json
import pstats
import shlex
import subprocess
import sys
from unittest import mock

import pytest
import yaml

from reconciler.forecast.run import forecast_report
from reconciler.util.errors import StateError
from tests.deploy.common import DEPLOY
from tests.forecast.plans import EIP_MOVED, OLD, RESTART, UNKNOWN, Plan
from tests.report.test_reports import FORMATS, validate
from tests.support import cli
from tests.support.damage import damaged

TEXT = EIP_MOVED.read_text()
LOG_LINE = '{"@level":"info","@message":"Terraform 1.15.5","type":"version"}\n'
COMMAND_LINE = "[command]/home/runner/work/_temp/1/terraform-bin show -json tfplan\n"
WRAPPER_LOG = "\n::debug::Terraform exited with code 0.\n::debug::stdout: hunter2\n::debug::exitcode: 0\n"


def edited(**keys):
    return json.dumps({key: value for key, value in (json.loads(TEXT) | keys).items() if value is not None}).encode()


BAD = {
    "a binary plan": b"PK\x03\x04\x14\x00\x08\xff",
    "a state, not a plan": b'{"version": 4, "serial": 1, "lineage": "a", "resources": []}',
    "a state, not": b'{"format_version": "1.0", "values": {}}',
    "log lines": (LOG_LINE * 2).encode(),
    "the log lines": (LOG_LINE * 2).encode("utf-16"),
    "terraform_wrapper: false": (COMMAND_LINE + TEXT + WRAPPER_LOG).encode(),
    "`terraform_wrapper: false`": (COMMAND_LINE + TEXT + WRAPPER_LOG).replace("\n", "\r\n").encode("utf-16"),
    "set `terraform_wrapper: false`": (COMMAND_LINE + TEXT).encode("utf-8-sig"),
    "`terraform_wrapper: false` on": (TEXT + WRAPPER_LOG).encode(),
    "lines of hashicorp/setup-terraform": f"{TEXT}\n::set-output name=stdout::hunter2\n".encode(),
    "truncated or not JSON": b'{"format_version": "1.2", "a": "echo ::debug::hunter2',
    "empty": b"\n",
    "truncated": TEXT[:900].encode(),
    "ended in an error": edited(errored=True),
    "no `configuration`": edited(configuration=None),
    "known format": edited(format_version="2.0"),
    "malformed": edited(resource_changes=[{"address": "hunter2"}]),
    "a malformed": edited(configuration={"root_module": {"resources": "hunter2"}}),
    "nested too deeply": b"[" * 100_000,
    "not a Terraform plan": b"[]",
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_input_is_one_line_that_names_the_file_and_the_cause(tmp_path, cause):
    (tmp_path / "plan.json").write_bytes(BAD[cause])
    result = cli.run("forecast", "plan.json", "--format", "json", "--fail-on", "never", cwd=tmp_path)
    (line,) = result.stderr.splitlines()
    assert (result.code, result.target["status"]) == (1, "error")
    assert line.startswith("error: plan.json: ")
    assert cause in line
    assert "hunter2" not in line + result.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["gone.json"], "no such file"), (["."], "is a directory"), ([EIP_MOVED, "--max-plan-size", "1KiB"], "1 KiB")],
)
def test_a_file_that_cannot_be_read(tmp_path, arguments, cause):
    result = cli.run("forecast", *arguments, cwd=tmp_path)
    assert result.code == 1
    assert cause in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_what_windows_writes_reads_the_same(encoding):
    result = cli.run("forecast", "-", stdin=TEXT.replace("\n", "\r\n").encode(encoding))
    assert result == cli.run("forecast", "-", stdin=TEXT.encode())
    assert result.code == 2


def test_check_on_a_plan_points_here():
    assert "reconciler forecast" in cli.run("check", EIP_MOVED, "--offline").stderr


@pytest.mark.parametrize(("plan", "codes"), [(EIP_MOVED, [2, 0, 0]), (RESTART, [2, 2, 0])])
def test_exit_codes_and_schema(plan, codes):
    levels = ("warning", "critical", "never")
    results = [cli.run("forecast", plan, "--format", "json", "--fail-on", level) for level in levels]
    assert [result.code for result in results] == codes
    validate(results[0].json)


@pytest.mark.parametrize("form", FORMATS)
def test_only_the_address_is_quoted(form):
    plan = Plan().instance(ip=OLD, after={"user_data": "hunter2"}).output("a", {"hunter2": f"me:hunter2@{OLD}"})
    result = plan.reader("terraform_data.a", {"hunter2": OLD}, "local.a").run("--format", form, "--verbose")
    assert OLD in result.stdout
    assert "hunter2" not in result.stdout + result.stderr


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_an_address_that_is_not_known_yet_is_not_called_none(form):
    report = Plan().instance().eip().output("ip", UNKNOWN, "aws_instance.web.public_ip").run("--format", form).stdout
    assert all(words in report for words in ("will gain an Elastic IP", "output.ip", "`aws_eip.web.public_ip`"))
    assert "none" not in report.lower()


def large(size):
    """Every instance gains an EIP, and is read by index, by a splat that each reader has, and by one long list."""
    plan, addresses = Plan(), [f"aws_instance.www[{index}]" for index in range(size)]
    for index, address in enumerate(addresses):
        plan.instance(address).eip("aws_instance.www", "count.index", address=f"aws_eip.www[{index}]")
        plan.reader(f"terraform_data.own[{index}]", UNKNOWN, "aws_instance.www", "count.index")
        plan.reader(f"terraform_data.all[{index}]", UNKNOWN, "aws_instance.www")
    return plan.output("listed", UNKNOWN, *(f"{address}.public_ip" for address in addresses))


def test_the_work_grows_in_step_with_the_plan():
    def calls(size):
        plan = large(size)
        with cProfile.Profile() as profile:
            plan.run()
        return pstats.Stats(profile).total_calls

    large(1).run()  # the imports
    assert calls(200) < 4.2 * calls(50)


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_a_large_report_fits_a_comment_and_says_what_it_leaves_out(form):
    report = large(200).run("--format", form).stdout
    assert len(report) < 65_536
    assert "more findings in the JSON report" in report


def test_nothing_heavy_is_imported():
    script = "import sys; from reconciler.cli import main; main(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", script, "forecast", EIP_MOVED], capture_output=True, text=True)
    assert "output.blue" in done.stdout
    assert not {"boto3", "botocore", "requests", "sqlalchemy"} & set(done.stderr.split())


@pytest.mark.parametrize(("plan", "code"), [(EIP_MOVED, 0), (RESTART, 2)])
def test_the_workflow_stops_before_an_apply_that_would_misdirect_traffic(tmp_path, plan, code):
    steps = yaml.safe_load((DEPLOY / "github-actions.yml").read_text())["jobs"]["apply"]["steps"]
    (step,) = (step for step in steps if step.get("name") == "Forecast")
    script = f'terraform() {{ cat {shlex.quote(str(plan))}; }}\nreconciler() {{ "$COMMAND" "$@"; }}\n{step["run"]}'
    script = f"COMMAND={shlex.quote(cli.COMMAND)} GITHUB_STEP_SUMMARY=summary\n{script}"
    (tmp_path / "main.tf").write_text("<<<<<<< HEAD\n")  # which settles nothing, so the plan decides
    assert (
        subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=tmp_path, capture_output=True).returncode == code
    )
    assert "To avoid it" in (tmp_path / "summary").read_text()
    assert "Code not read" in (tmp_path / "summary").read_text()


@pytest.mark.parametrize("path", [EIP_MOVED, RESTART])
def test_any_damage_is_harmless_or_blamed_on_the_plan(path):
    plan, errors = json.loads(path.read_text()), []
    for _ in damaged(plan):
        try:
            forecast_report("plan", json.dumps(plan).encode())
        except StateError as error:
            errors.append(str(error))
    assert errors
    assert "hunter2" not in "".join(errors)


@pytest.mark.parametrize("bug", [KeyError, TypeError, RecursionError])
@pytest.mark.parametrize("where", ["reconciler.forecast.indexed_plan.Graph", "reconciler.plan.model.Change"])
def test_a_bug_of_ours_is_an_internal_error(where, bug):
    with mock.patch(where, side_effect=bug):
        result = cli.run("forecast", EIP_MOVED)
    assert result.code == 1
    assert result.stderr.startswith(f"error: internal error ({bug.__name__})")


def test_an_escaped_key_is_the_same_instance_as_in_the_state():
    address = 'aws_instance.web["a\\u00a0b"]'
    plan = Plan().instance(address, OLD, after={"instance_type": "t3.large"}).output("ip", OLD, f"{address}.public_ip")
    plan.state.append({"mode": "managed", "type": "aws_instance", "name": "web", "index": "a\xa0b", "values": {}})
    assert plan.forecast().one("output.ip")["source"] == 'aws_instance.web["a\xa0b"]'
    assert "forecast for 1 resource)" in plan.run().stdout
