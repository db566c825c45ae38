"""Someone else at work defers a refresh, and their lock is never touched."""

import json
import shlex
import subprocess
import sys
from contextlib import contextmanager

from tests.real import small_root

LOCK = json.dumps({"ID": "0f5c", "Operation": "OperationTypeApply", "Who": "maria@laptop", "Version": "1.15.5"})
LOCK_KEY = "terraform.tfstate.tflock"


@contextmanager
def apply_at_its_prompt(root):
    command = [root.binary, "apply", "-no-color", "-replace=terraform_data.database"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=root.path, env=root.env, text=True, **pipes) as colleague:
        assert any("Only 'yes'" in line for line in colleague.stdout)
        try:
            yield json.loads((root.path / ".terraform.tfstate.lock.info").read_text())["Who"]
        finally:
            colleague.communicate("no\n")


def test_a_held_local_lock(bench):
    with apply_at_its_prompt(bench.root) as holder:
        bench.expect("deferred", f"locked by {holder}")
    bench.expect("applied")


def test_s3_with_a_held_lock_file_and_then_without(bench):
    root, s3 = bench.root, bench.root.lab.client("s3")
    root.move_to_s3()
    bench.target["state"] = root.location
    s3.put_object(Bucket=root.bucket, Key=LOCK_KEY, Body=LOCK)
    bench.expect("deferred", "locked by maria@laptop")
    assert s3.get_object(Bucket=root.bucket, Key=LOCK_KEY)["Body"].read().decode() == LOCK

    s3.delete_object(Bucket=root.bucket, Key=LOCK_KEY)
    root.uninitialise()
    bench.expect("applied")
    assert root.outputs()["ssh"] == small_root.NEW
    assert [item["Key"] for item in s3.list_objects_v2(Bucket=root.bucket)["Contents"]] == ["terraform.tfstate"]


def test_an_s3_lock_taken_after_the_plan(bench):
    root = bench.root
    root.move_to_s3()
    bench.target["state"] = root.location
    take = f"import boto3; boto3.client('s3').put_object(Bucket={root.bucket!r}, Key={LOCK_KEY!r}, Body={LOCK!r})"
    bench.before("apply", shlex.join([sys.executable, "-c", take]))
    bench.expect("deferred", "locked by maria@laptop")
    assert root.lab.client("s3").get_object(Bucket=root.bucket, Key=LOCK_KEY)["Body"].read().decode() == LOCK


def test_a_lock_that_only_terraform_can_see(bench, backend):
    backend.lock = LOCK
    bench.expect("deferred", "locked by maria@laptop")
    assert backend.lock == LOCK


def test_only_the_apply_takes_the_lock(bench, backend):
    locked_by = []
    backend.on_step = lambda step: step == "lock" and locked_by.append(bench.commands()[-1].split()[0])
    bench.expect("applied")
    assert locked_by == ["apply"]


def test_a_colleague_applies_between_our_plan_and_our_apply(bench):
    root = bench.root
    theirs = f"{shlex.quote(str(root.binary))} apply -auto-approve -var name=theirs"
    bench.before("apply", f"{theirs} && cp terraform.tfstate theirs.json")
    refresh = bench("run").target["refresh"]
    assert (refresh["outcome"], "saved plan is stale" in refresh["reason"]) == ("deferred", True), refresh
    assert root.state_bytes() == (root.path / "theirs.json").read_bytes()
