"""Signals, timeouts and failed writes leave a valid state, no lock, no child and no plan file."""

import json
import shlex
import threading
import time

import pytest

from tests.real import small_root
from tests.support.cli import Result

SLOW_READ = 'data "external" "slow" { program = ["sh", "read.sh"] }\n'


def terminate_when(bench, reached, then=lambda: None):
    with bench.start() as process:
        try:
            deadline = time.monotonic() + 120
            while not reached():
                assert process.poll() is None, process.communicate()
                assert time.monotonic() < deadline
                time.sleep(0.02)
        finally:
            process.terminate()
            process.terminate()
            then()
        stdout, stderr = process.communicate(timeout=150)
    bench.assert_tidy()
    assert process.returncode == 1, stdout + stderr
    return Result(process.returncode, stdout, stderr)


@pytest.fixture
def hanging(lab, bench_for):
    """A root whose plan hangs in an external program."""
    root = lab.root(small_root.HCL + SLOW_READ)
    root.write("read.sh", "echo {}")
    small_root.apply_then_move(root).write("read.sh", "touch reading; sleep 600")
    return bench_for(root)


def test_sigterm_during_the_plan(hanging):
    before = hanging.root.state_bytes()
    result = terminate_when(hanging, (hanging.root.path / "reading").exists)
    assert result.target["refresh"]["outcome"] == "deferred"
    assert hanging.root.state_bytes() == before


@pytest.mark.parametrize("point", ["read", "lock", "locked read", "write", "unlock"])
def test_sigterm_at_each_step_of_the_backend(bench, backend, point):
    before = bench.root.state()
    reached, go_on = threading.Event(), threading.Event()

    def pause(step):
        if step == point and not reached.is_set():
            reached.set()
            go_on.wait(60)
            time.sleep(0.5)  # for the signal to get as far as Terraform

    backend.on_step = pause
    result = terminate_when(bench, reached.is_set, go_on.set)

    assert backend.lock is None
    after = bench.root.state()
    written = after != before
    assert after["lineage"] == before["lineage"]
    assert bench.root.attributes("terraform_data.database")
    assert bench.root.outputs() == {"name": "shop", "ssh": small_root.NEW if written else small_root.OLD}
    assert result.target["refresh"]["outcome"] == ("applied" if written else "deferred"), result.target["refresh"]
    assert not (bench.root.path / "errored.tfstate").exists()
    assert bench("run").code == 0
    assert bench.root.outputs()["ssh"] == small_root.NEW


def test_sigterm_that_fails_an_apply_after_its_write(bench):
    bench.before("apply", f'{shlex.quote(str(bench.root.binary))} "$@"; touch written; exec sleep 600')
    result = terminate_when(bench, (bench.root.path / "written").exists)
    assert (result.target["refresh"]["outcome"], bench.root.outputs()["ssh"]) == ("applied", small_root.NEW)


def test_a_timeout(hanging):
    hanging.refresh["timeout"] = "4s"
    hanging.expect("failed", "timed out after 4s")
    assert "timed out" in hanging.alerts


def test_a_state_that_could_not_be_saved_is_an_emergency_until_someone_deals_with_it(bench, backend, receiver):
    bench.settings["sinks"].append({"type": "pagerduty", "routing_key": "testing", "url": f"{receiver.url}/pager"})
    backend.writable = False
    result = bench.expect("failed", "errored.tfstate", "state push")
    assert "errored.tfstate" in result.stderr
    assert "errored.tfstate" in json.dumps(receiver.bodies("/pager"))
    assert backend.lock is None

    backend.writable = True
    bench.expect("refused", "errored.tfstate")
    assert [page["event_action"] for page in receiver.bodies("/pager")] == ["trigger"]
    (bench.root.path / "errored.tfstate").unlink()
    bench.expect("applied")


def test_an_apply_that_writes_nothing_is_not_applied(bench):
    bench.before("apply", "exit 0")
    bench.expect("failed", "did not get a new serial")


def test_an_error_is_bounded_and_scrubbed(hanging):
    hanging.root.write("read.sh", f"echo 'cannot log in with {small_root.PASSWORD}' >&2; seq 5000 >&2; exit 1")
    result = hanging.expect("failed", "cannot log in with [redacted]")
    assert len(result.target["refresh"]["reason"]) < 700
    assert small_root.PASSWORD not in result.stdout + result.stderr + hanging.alerts
