"""The ways to name a state: a file, a directory, a glob, stdin, S3."""

import json

import boto3
import pytest
from moto.server import ThreadedMotoServer

from tests.support import builders as b
from tests.support import cli
from tests.support.builders import NEW, OLD

CLEAN = b.state(lineage="clean")


def statuses(result):
    return sorted(target["status"] for target in result.targets)


def test_the_current_directory_is_the_default(stale):
    assert cli.check(cwd=stale.parent).one("output.ip")["actual"] == NEW


def test_a_directory_gives_one_target_a_workspace(stale):
    b.write(stale.parent / "terraform.tfstate.d/staging/terraform.tfstate", CLEAN)

    result = cli.check(stale.parent)

    assert {"staging" in target["name"]: target["status"] for target in result.targets} == {
        True: "clean",
        False: "findings",
    }


def test_a_directory_needs_no_default_workspace(tmp_path):
    b.write(tmp_path / "terraform.tfstate.d/staging/terraform.tfstate", CLEAN)

    assert statuses(cli.check(tmp_path)) == ["clean"]


@pytest.mark.parametrize(("pattern", "count"), [("envs/*/terraform.tfstate", 2), ("envs/**/*.tfstate", 3)])
def test_a_glob_gives_one_target_a_match(tmp_path, pattern, count):
    for folder in ("a", "b", "b/deep"):
        b.write(tmp_path / "envs" / folder / "terraform.tfstate", CLEAN, backup=CLEAN)

    result = cli.check(pattern, cwd=tmp_path)

    assert len({target["name"] for target in result.targets}) == count


def test_a_file_whose_name_looks_like_a_glob_is_read(tmp_path):
    assert statuses(cli.check(b.write(tmp_path / "prod [old].tfstate", CLEAN))) == ["clean"]


def test_a_piped_state_is_read_by_the_installed_command(stale):
    result = cli.spawn("check", "-", "--format", "json", stdin=stale.read_bytes())

    assert (result.code, result.one("output.ip")["actual"], result.stderr) == (2, NEW, "")


def test_a_damaged_backup_does_not_stop_the_check(stale):
    stale.with_name("terraform.tfstate.backup").write_text('{"version": 4, "resou')

    assert cli.check(stale).code == 2


@pytest.fixture(scope="module")
def s3_url():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield "http://{}:{}".format(*server.get_host_and_port())
    server.stop()


@pytest.fixture
def bucket(aws, s3_url, monkeypatch, request):
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", s3_url)
    s3 = boto3.Session().resource("s3", region_name=b.REGION)
    created = s3.create_bucket(Bucket=b.ident("states", request.node.name))
    created.Versioning().enable()
    aws.put(b.live_instance("web", NEW))
    return created


def test_a_state_is_read_from_s3(bucket):
    state = b.state(b.instance("web", OLD), outputs={"ip": OLD})
    bucket.put_object(Key="prod/terraform.tfstate", Body=json.dumps(state))

    assert cli.check(f"s3://{bucket.name}/prod/terraform.tfstate").one("output.ip")["actual"] == NEW


def test_older_object_versions_are_the_past_of_a_state_in_s3(bucket):
    for serial, ip in enumerate([OLD, NEW]):
        state = b.state(b.instance("web", ip), outputs={"ip": OLD}, serial=serial)
        bucket.put_object(Key="terraform.tfstate", Body=json.dumps(state))

    assert cli.check(f"s3://{bucket.name}/terraform.tfstate").one("output.ip")["certainty"] == "confirmed"


def test_a_missing_object_is_an_error_that_names_it(bucket):
    result = cli.check(f"s3://{bucket.name}/nothing.tfstate")

    assert (result.code, result.target["status"]) == (1, "error")
    assert f"s3://{bucket.name}/nothing.tfstate" in result.stderr


def test_the_size_limit_holds_for_s3(bucket):
    bucket.put_object(Key="big.tfstate", Body=json.dumps(b.state(outputs={"pad": "x" * 2000})))

    assert cli.check(f"s3://{bucket.name}/big.tfstate", "--max-state-size", "1KiB").code == 1
