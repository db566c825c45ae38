"""A printed command is no broader than the repair, runs as pasted, and says what it risks."""

import re
import shlex
import subprocess
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from reconciler.advice.steps import LONGEST_COMMAND, steps_of
from reconciler.model.actions import Action
from reconciler.model.findings import Finding, Repair, Summary
from reconciler.model.workdir import Workdir
from reconciler.resources.replacement import is_disposable
from tests.support import builders as b
from tests.support import cli
from tests.support.incidents import INCIDENTS
from tests.support.linked_states import copy_of, put, via

WEB = ["aws_instance.web"]


@pytest.fixture
def report(tmp_path, aws):
    """The report on a state whose instance has restarted."""
    aws.put(b.live_instance("web", b.NEW))

    def run(*resources, flags=(), outputs=None, **instance):
        b.write(
            tmp_path / "terraform.tfstate", b.state(b.instance("web", b.OLD, **instance), *resources, outputs=outputs)
        )
        return cli.run("check", *flags, cwd=tmp_path)

    return run


def targets(result):
    words = (word for command in result.commands for word in shlex.split(command))
    return [word.removeprefix("-target=") for word in words if word.startswith("-target=")]


def test_many_dependents_are_each_targeted_once_in_order(report):
    result = report(*(b.record(f"www[{n}]", b.OLD, depends=WEB) for n in range(100)))
    assert targets(result) == [f"aws_route53_record.www[{n}]" for n in range(100)]
    assert all(len(command) <= LONGEST_COMMAND and "-target" in command for command in result.commands[1:])
    assert result.stdout.index("www[2]") < result.stdout.index("www[10]")
    assert result.stdout.count("(updates in place; the plan has not been run)") == len(result.commands) - 1 > 1


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ('www["blue"]', 'aws_route53_record.www["blue"]'),
        (f'www["{b.OLD}"]', "aws_route53_record.www"),
        (f'www["to-{b.OLD.replace(".", "-")}"]', "aws_route53_record.www"),
        (f'module.dns["{b.OLD}"].www', "module.dns"),
    ],
)
def test_a_key_that_the_repair_changes_is_left_out_of_the_target(report, name, target):
    assert targets(report(b.record(name, b.OLD, depends=WEB))) == [target]


def test_a_literal_is_edited_once_and_its_output_only_refreshed(report, tmp_path):
    (tmp_path / "main.tf").write_text(
        f'locals {{ ip = "{b.OLD}" }}\nresource "aws_instance" "web" {{}}\n'
        'resource "aws_route53_record" "www" { records = [local.ip] }\noutput "ip" { value = local.ip }\n'
    )
    result = report(b.record("www", b.OLD), outputs={"ip": b.OLD})
    assert result.commands[-2:] == ["terraform apply -target=aws_route53_record.www", "terraform apply -refresh-only"]
    assert result.stdout.count("where the old value is typed in") == 1


@pytest.mark.parametrize(("replaces", "remedy"), [(True, "review"), (False, "apply")])
def test_an_apply_that_replaces_or_takes_in_a_replacement_needs_a_review(report, aws, replaces, remedy):
    aws.put(b.live_instance("web", b.NEW), b.live_instance("db"))
    result = report(
        b.instance("db", user_data=f"peer={b.OLD}", user_data_replace_on_change=replaces, depends=WEB),
        b.record("both", b.OLD, depends=[*WEB, "aws_instance.db"]),
        b.record("www", b.OLD, depends=WEB),
        flags=["--format", "json"],
    )
    for address in ("aws_instance.db", "aws_route53_record.both"):
        assert ("terraform apply" in result.one(address, remedy=remedy)["advice"]) is not replaces
    result.one("aws_route53_record.www", remedy="apply")


def test_what_is_disposable():
    assert all(map(is_disposable, ["aws_route", "aws_security_group_rule", "aws_lb_target_group_attachment"]))
    assert not any(map(is_disposable, ["aws_instance", "aws_ec2_transit_gateway_vpc_attachment", "never_heard_of"]))


def test_each_state_of_a_chain_has_its_own_command(tmp_path, aws):
    aws.put(b.live_instance("web", b.NEW))
    put(tmp_path, "net", b.instance("web", b.OLD), outputs={"ip": b.OLD})
    put(tmp_path, "app", copy_of("net", ip=b.OLD), outputs={"ip": b.OLD})
    put(tmp_path, "dns", copy_of("app", ip=b.OLD), b.record("www", b.OLD, depends=via("app")))
    (tmp_path / "net/.terraform").mkdir()
    (tmp_path / "net/.terraform/environment").write_text("staging")
    (tmp_path / "app/terragrunt.hcl").touch()
    (tmp_path / "all.yaml").write_text("targets: [{name: '{dir}', state: '*/*.tfstate', var_files: ['{dir}.tfvars']}]")
    result = cli.run("check", "--config", tmp_path / "all.yaml", cwd=tmp_path / "dns")
    assert result.commands[:3] == [  # those of dns, which has the critical finding
        f"TF_WORKSPACE=default terraform -chdir={tmp_path}/net apply -refresh-only -var-file=net.tfvars",
        f"(cd {tmp_path}/app && terragrunt apply -refresh-only -var-file=app.tfvars)",
        f"terraform -chdir={tmp_path}/dns apply -var-file=dns.tfvars -target=aws_route53_record.www",
    ]


def test_where_the_directory_is_unknown_the_step_names_the_target(tmp_path, aws):
    aws.put(b.live_instance("web", b.NEW))
    b.write(tmp_path / "a.json", b.state(b.instance("web", b.OLD), b.record("www", b.OLD, depends=WEB)))
    (tmp_path / "all.yaml").write_text("targets: [{name: prod, state: a.json}]")
    assert cli.run("check", "--config", tmp_path / "all.yaml").stdout.count(", in the directory of prod") == 2


def test_a_terragrunt_command_leaves_the_shell_where_it_was(tmp_path):
    (tmp_path / "a b)").mkdir()
    command = Workdir("terragrunt", "a b)", "blue").command("apply", targets=['x.y["$z"]'])
    script = f'terragrunt() {{ echo "${{PWD##*/}} $TF_WORKSPACE $*"; }}\n{command}\n{command}'
    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout == 'a b) blue apply -target=x.y["$z"]\n' * 2


def test_a_step_says_when_it_was_planned():
    unproven = Finding(
        kind="stale_dependent",
        address="a.b",
        severity="warning",
        remedy="apply",
        summary=Summary(""),
        action=Action("apply"),
        step="Apply",
    )
    planned = replace(unproven, address="a.c", repair=Repair("", planned_at=datetime(2026, 1, 2, 3, 4, tzinfo=UTC)))
    assert [step.text for step in steps_of([planned])] == ["Apply (planned at 2026-01-02 03:04 UTC)"]
    (both,) = steps_of([planned, unproven])
    assert both.text == "Apply (updates in place; the plan has not been run)"
    assert both.command == "terraform apply -target=a.b -target=a.c"


def test_provider_5_83_is_not_recommended_to_6(report):
    assert "If your AWS provider is older than 5.83" in report(outputs={"ip": b.OLD}).stdout
    assert "5.83" not in report(outputs={"ip": b.OLD}, region=b.REGION).stdout


@pytest.mark.parametrize("incident", INCIDENTS, ids=lambda incident: incident.name)
def test_a_root_says_each_thing_once(aws, tmp_path, incident):
    for root in cli.run("check", incident.stage(tmp_path, aws)).stdout.split("\n\n"):
        advice = re.findall(r"(?m)^ {4}(?:\d+\. | {3})?([A-Zt].*)", root)
        sentences = [sentence for line in advice for sentence in line.split(". ")]
        assert len(sentences) == len(set(sentences)), root
