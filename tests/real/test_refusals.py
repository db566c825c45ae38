"""Each refusal gives its reason in the report and the alert, and leaves the state's bytes alone."""

import json

import pytest

from tests.real import small_root
from tests.support import builders, toolchain


def test_another_lineage(small, bench_for):
    bench_for(small(), workdir=str(small().path)).expect_refusal("another lineage")


def test_another_serial(bench):
    checkout = bench.root.copy()
    serial = checkout.state()["serial"]
    checkout.edit_state(serial=serial + 1)
    bench.refresh["workdir"] = str(checkout.path)
    bench.expect_refusal(f"has serial {serial + 1}", f"checked serial {serial}")


def test_a_working_directory_with_no_state(bench):
    checkout = bench.root.copy()
    checkout.state_file.unlink()
    bench.refresh["workdir"] = str(checkout.path)
    bench.expect_refusal("leads to no state")


def test_another_account(eip_attached, bench_for):
    role = 'assume_role { role_arn = "arn:aws:iam::210987654321:role/other" }'
    eip_attached.edit('provider "aws" {', f'provider "aws" {{\n  {role}', "providers.tf")
    bench_for(eip_attached).expect_refusal("would leave the state", "aws_instance.web")


def test_another_region(eip_attached, bench_for):
    # Provider 6 reads each resource in the region recorded with it. A state from before it records none.
    resources = eip_attached.state()["resources"]
    for resource in resources:
        resource["instances"][0]["attributes"].pop("region", None)
        for key in ("identity", "identity_schema_version"):
            resource["instances"][0].pop(key, None)
    eip_attached.edit_state(resources=resources)
    eip_attached.edit('provider "aws" {', 'provider "aws" {\n  region = "eu-west-1"', "providers.tf")
    bench_for(eip_attached).expect_refusal("would leave the state", "aws_instance.web")


def test_more_changes_than_allowed(eip_attached, bench_for):
    bench_for(eip_attached, max_changes=0).expect_refusal("1 resource would change", "refresh.max_changes is 0")


@pytest.mark.parametrize("version", ["1.5.7", toolchain.TERRAFORM])
def test_an_unapplied_moved_block(small, bench_for, version):
    root = small(binary=toolchain.terraform(version))
    root.edit('"database"', '"db"')
    root.write("moved.tf", "moved {\n  from = terraform_data.database\n  to = terraform_data.db\n}\n")
    bench_for(root).expect_refusal("terraform_data.database would move")


def test_an_unapplied_provider_upgrade(small, bench_for):
    root = small('resource "random_string" "suffix" { length = 8 }\n')
    resources = root.state()["resources"]
    (suffix,) = (resource["instances"][0] for resource in resources if resource["name"] == "suffix")
    suffix["schema_version"] = 1
    del suffix["attributes"]["numeric"]
    root.edit_state(resources=resources)
    bench_for(root).expect_refusal("schema_version of random_string.suffix")


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ('output "name"', 'output "extra" { value = 1 }\noutput "name"', "output.extra would be added"),
        ('output "name" { value = var.name }', "", "output.name would be removed"),
        ('"shop"', '"staging"', "output.name would change"),
        ('"ssh ec2-', '"ssh -p 2222 ec2-', "output.ssh would change"),
    ],
    ids=["added", "removed", "other variable", "other text around the new address"],
)
def test_another_checkout(bench, old, new, reason):
    bench.root.edit(old, new)
    bench.expect_refusal(reason, "not those that were applied")


def test_an_output_that_would_lose_its_sensitive_mark(small, bench_for):
    root = small('output "token" {\n  value = "hunter2"\n  sensitive = true\n}\n')
    root.edit("sensitive = true", "")
    bench_for(root).expect_refusal("output.token would no longer be sensitive")


def test_an_output_that_a_vanished_local_file_would_turn_to_null(small, bench_for):
    file = 'resource "local_file" "key" {\n  filename = "key.pem"\n  content = "key"\n}\n'
    root = small(file + 'output "key" { value = local_file.key.filename }\n')
    (root.path / "key.pem").unlink()
    bench_for(root).expect_refusal("output.key would get a value that the plan cannot show")


def test_another_minor_version_unless_allowed(small, bench_for):
    root = small(binary=toolchain.terraform("1.5.7"))
    root.binary = toolchain.terraform()
    bench = bench_for(root)
    bench.expect_refusal("version 1.5.7 wrote the state", f"Terraform {toolchain.TERRAFORM}")
    bench.refresh["allow_version_mismatch"] = True
    bench.expect("applied")
    assert root.state()["terraform_version"] == toolchain.TERRAFORM


def test_terraform_on_a_state_of_opentofu(small, bench_for):
    root = small('resource "random_id" "suffix" { byte_length = 4 }\n', binary=toolchain.opentofu())
    root.edit_state(terraform_version=toolchain.TERRAFORM)
    root.binary = toolchain.terraform()
    bench_for(root).expect_refusal("OpenTofu wrote the state")


def test_opentofu_on_a_state_of_terraform(small, bench_for):
    root = small('resource "random_id" "suffix" { byte_length = 4 }\n')
    root.binary = toolchain.opentofu()
    bench = bench_for(root)
    bench.expect_refusal(f"the binary is OpenTofu {toolchain.OPENTOFU}")

    # The two products have had versions in common.
    root.init().edit_state(terraform_version=toolchain.OPENTOFU)
    bench.expect("refused", "another product wrote the state", "random_id.suffix")


def test_format_3(bench):
    module = {"path": ["root"], "outputs": {"ssh": {"type": "string", "value": small_root.OLD}}, "resources": {}}
    old = {"version": 3, "terraform_version": "0.11.14", "serial": 1, "lineage": builders.LINEAGE, "modules": [module]}
    bench.root.state_file.write_text(json.dumps(old))
    bench.refresh["allow_version_mismatch"] = True
    bench.expect_refusal("format 3")
    assert not bench.commands()


def test_a_local_state_that_init_would_empty(bench, backend):
    leftover = bench.root.path / "terraform.tfstate"
    leftover.write_bytes(bench.root.state_bytes())
    bench.expect_refusal("terraform.tfstate lies beside another backend")
    assert leftover.read_bytes() == bench.root.state_bytes()


def test_an_unknown_workspace_is_not_created(bench):
    bench.refresh["workspace"] = "typo"
    bench.expect_refusal("no workspace typo")
    assert not (bench.root.path / "terraform.tfstate.d").exists()


def test_a_pulled_state_hides_the_version_that_wrote_it(bench):
    bench.root.edit_state(terraform_version="1.5.7")
    bench.target["state"] = f"pull://{bench.root.path}"
    bench.expect_refusal("`state pull` hides it")
    bench.refresh["allow_version_mismatch"] = True
    bench.expect("applied")
