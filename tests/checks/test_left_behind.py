"""Versions that are behind, children that AWS deleted, and policies that name a deleted principal."""

import json
import os

import pytest

from reconciler.model.actions import Action
from reconciler.model.findings import Finding, Summary
from reconciler.plan.model import Change, Plan
from reconciler.refresh.repair import judge_repair
from reconciler.state.model import State
from tests.support import cli
from tests.support.builders import ident, resource, state, write

TEMPLATE, ROLE = ident("lt", "web"), "arn:aws:iam::123456789012:role/app"
FUNCTION = "arn:aws:lambda:us-east-1:123456789012:function:edge"
OLD, NEW = ident("sg", "old"), ident("sg", "new")


def template(version, **more):
    return resource("aws_launch_template", "web", id=TEMPLATE, name="web", latest_version=version, **more)


def function(version):
    arns = {"arn": FUNCTION, "qualified_arn": f"{FUNCTION}:{version}"}
    return resource("aws_lambda_function", "edge", function_name="edge", version=str(version), publish=True, **arns)


def group(version):
    uses = [{"id": TEMPLATE, "version": str(version)}]
    return resource("aws_autoscaling_group", "it", depends=["aws_launch_template.web"], launch_template=uses)


def role(unique_id):
    return resource("aws_iam_role", "app", name="app", arn=ROLE, unique_id=unique_id)


def policy(**statement):
    return resource("aws_sqs_queue_policy", "jobs", policy=json.dumps({"Statement": statement}))


def found(folder, *args):
    result = cli.run("check", *(args or ["terraform.tfstate"]), "--offline", "--format", "json", cwd=folder)
    return [(each["rule"], each["address"], each["severity"]) for each in result.findings]


SPECIFICATION = [{"launch_template_specification": [{"launch_template_id": TEMPLATE, "version": "2"}]}]
ASSOCIATION = [{"lambda_function_association": [{"lambda_arn": f"{FUNCTION}:2"}]}]


@pytest.mark.parametrize(
    ("owner", "type_", "attributes"),
    [
        (template, "aws_eks_node_group", {"launch_template": [{"name": "web", "version": "2"}]}),
        (template, "aws_ec2_fleet", {"launch_template_config": SPECIFICATION}),
        (template, "aws_autoscaling_group", {"mixed_instances_policy": [{"launch_template": SPECIFICATION}]}),
        (function, "aws_cloudfront_distribution", {"default_cache_behavior": ASSOCIATION}),
        (function, "aws_lambda_alias", {"function_name": "edge", "function_version": "2"}),
    ],
)
def test_a_dependent_that_had_the_current_version_is_behind(tmp_path, owner, type_, attributes):
    follower = resource(type_, "it", depends=[f"{owner(1)['type']}.{owner(1)['name']}"], **attributes)
    write(tmp_path, state(owner(3), follower), backup=state(owner(2), follower))
    assert found(tmp_path) == [("version-behind", f"{type_}.it", "warning")]
    write(tmp_path, state(owner(4), follower), backup=state(owner(3), follower))
    assert found(tmp_path) == []


@pytest.mark.parametrize(
    ("version", "more", "behind"),
    [
        ("aws_launch_template.web.latest_version", "", True),
        ("aws_launch_template.web.latest_version", "lifecycle { ignore_changes = [launch_template] }", False),
        ("aws_launch_template.web.default_version", "", False),
        ("2", "", False),
    ],
)
@pytest.mark.parametrize("has_backup", [True, False])
def test_the_code_says_whether_it_follows(tmp_path, version, more, behind, has_backup):
    (tmp_path / "main.tf").write_text(
        'resource "aws_launch_template" "web" {}\nresource "aws_autoscaling_group" "it" {\n'
        f"launch_template {{\nid = aws_launch_template.web.id\nversion = {version}\n}}\n{more}\n}}\n"
    )
    before, after = (state(template(latest, default_version=2), group(2)) for latest in (2, 3))
    write(tmp_path, after, backup=before if has_backup else None)
    assert found(tmp_path) == [("version-behind", "aws_autoscaling_group.it", "warning")] * behind


def test_the_incident_stays_open_until_the_follower_has_moved(site):
    site.settings["checks"] = {"traffic_types": ["aws_launch_template"]}

    def apply(serial, security_group, held, latest, used):
        owner = resource("aws_security_group", "web", id=security_group)
        holder = template(latest, vpc_security_group_ids=[held], depends=["aws_security_group.web"])
        write(site.folder, state(owner, holder, group(used), serial=serial))
        site.cycle()

    apply(1, OLD, OLD, 1, 1)
    apply(2, NEW, OLD, 1, 1)
    paged = list(site.events)
    assert len(paged) == 1
    apply(3, NEW, NEW, 2, 1)
    site.cycle(hours=1)
    apply(4, NEW, NEW, 2, 1)
    site.cycle(hours=1)
    assert not any("resolve" in str(each) for each in site.events)
    apply(5, NEW, NEW, 2, 2)
    site.cycle(hours=1)
    assert "resolve" in str(site.events[-1])


@pytest.mark.parametrize(
    ("after", "objection"),
    [
        ({"launch_template": [{"version": "3"}], "max_size": 1}, None),
        ({"launch_template": [{"version": "3"}], "max_size": 9}, "update aws_autoscaling_group.it"),
        (None, "leave aws_autoscaling_group.it on the old version of aws_launch_template.web"),
    ],
)
def test_the_plan_of_a_repair_moves_the_follower_and_no_more(after, objection):
    owner, follower = "aws_launch_template.web", "aws_autoscaling_group.it"
    stale = Finding(
        kind="stale_dependent",
        address=owner,
        severity="warning",
        remedy="apply",
        summary=Summary(""),
        old_to_new=((OLD, NEW),),
        action=Action("apply", also=(follower,)),
    )
    sides = {"before": {"groups": [OLD], "latest_version": 2}, "after": {"groups": [NEW]}}
    changes = [
        Change(
            address=owner, type="aws_launch_template", actions=("update",), unknown={"latest_version": True}, **sides
        )
    ]
    before = {"launch_template": [{"version": "2"}], "max_size": 1}
    changes += [Change(address=follower, actions=("update",), before=before, after=after)] * bool(after)
    judged = judge_repair(Plan(drift=[], changes=changes, outputs={}, refreshed=State(format=None)), [stale], [stale])
    assert (judged.objection and judged.objection.partition(" (")[0]) == objection


def test_a_child_is_lost_until_the_state_is_written_again(tmp_path):
    child = resource("aws_iam_role_policy_attachment", "read", role="app", depends=["aws_iam_role.app"])
    write(tmp_path, state(role("AROA2"), child), backup=state(role("AROA1"), child))
    assert found(tmp_path) == [("child-lost", "aws_iam_role_policy_attachment.read", "warning")]
    write(tmp_path, state(role("AROA2"), child, serial=3), backup=state(role("AROA2"), child))
    assert found(tmp_path) == []


@pytest.mark.parametrize(
    ("statement", "written_later", "reported"),
    [
        ({"Principal": {"AWS": [ROLE]}}, False, True),
        ({"Principal": {"AWS": ROLE}}, True, False),
        ({"Principal": {"AWS": "AROA1"}}, True, True),
        ({"Principal": {"AWS": "*"}, "Condition": {"ArnEquals": {"aws:PrincipalArn": ROLE}}}, False, False),
    ],
)
def test_a_policy_in_another_state_names_the_deleted_role(tmp_path, statement, written_later, reported):
    write(tmp_path / "a.tfstate", state(role("AROA2")), backup=state(role("AROA1")))
    write(tmp_path / "b.tfstate", state(policy(**statement), lineage="other"))
    os.utime(tmp_path / "a.tfstate", (1e9, 1e9))
    os.utime(tmp_path / "b.tfstate", (1e9, 1e9 + 60 * written_later))
    expected = [("principal-replaced", "aws_sqs_queue_policy.jobs", "warning")] * reported
    assert found(tmp_path, "a.tfstate", "b.tfstate") == expected
