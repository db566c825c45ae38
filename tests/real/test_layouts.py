"""The ways in which teams run Terraform."""

import pytest

from tests.real import small_root
from tests.support import builders, toolchain

TERRAGRUNT = """
terraform {{
  source = "./module"
}}

remote_state {{
  backend  = "local"
  generate = {{ path = "backend.tf", if_exists = "overwrite" }}
  config   = {{ path = "{state}" }}
}}

inputs = {{ name = "outlet" }}
"""


def files(root):
    found = (path for path in root.path.rglob("*") if path.is_file() and "terraform.tfstate" not in path.name)
    return {path: path.read_bytes() for path in found}


def test_a_workspace_other_than_the_selected_one(bench):
    root = bench.root
    default_file, default = root.state_file, root.state_bytes()
    root.run("workspace", "new", "blue")
    small_root.apply_then_move(root).run("workspace", "select", "default")
    root.state_file = root.path / "terraform.tfstate.d/blue/terraform.tfstate"
    bench.target["state"] = root.location
    before = files(root)
    bench.expect("applied")
    assert root.outputs()["ssh"] == small_root.NEW
    assert (default_file.read_bytes(), files(root)) == (default, before)


def test_var_files(bench):
    bench.root.write("prod env.tfvars", 'name = "outlet"\n')
    small_root.apply_then_move(bench.root, "-var-file=prod env.tfvars")
    bench.expect_refusal("output.name would change")
    bench.refresh["var_files"] = ["prod env.tfvars"]
    bench.expect("applied")
    assert bench.root.outputs() == {"name": "outlet", "ssh": small_root.NEW}


@pytest.mark.parametrize("form", ["map", "file"])
def test_backend_config(bench, backend, form):
    if form == "file":
        bench.root.write("prod.tfbackend", "".join(f'{key} = "{value}"\n' for key, value in backend.settings.items()))
        bench.refresh["backend_config"] = ["prod.tfbackend"]
    before = files(bench.root)
    bench.expect("applied")
    assert (bench.root.outputs()["ssh"], files(bench.root)) == (small_root.NEW, before)


def test_a_binary_chosen_by_the_version_of_the_state(small, bench_for):
    root = small(binary=toolchain.terraform("1.5.7"))
    bench_for(root, binary=f"{toolchain.TOOLS}/terraform-{{terraform_version}}/bin/terraform").expect("applied")
    assert root.state()["terraform_version"] == "1.5.7"


def test_a_missing_binary_fails_and_the_finding_is_still_told(bench):
    bench.refresh["binary"] = "./absent/terraform"
    bench.expect("failed", "cannot run").one("output.ssh")
    assert "output.ssh" in bench.alerts


def test_a_lock_file_is_never_written(small, bench_for):
    root = small('resource "random_id" "suffix" { byte_length = 4 }\n').uninitialise()
    (root.path / ".terraform.lock.hcl").unlink()
    before = files(root)
    bench_for(root).expect("failed", "init")
    assert files(root) == before


@pytest.mark.parametrize("version", ["0.67.16", "1.0.6"])
def test_terragrunt(lab, bench_for, version):
    root = lab.root(small_root.HCL + 'resource "random_id" "suffix" { byte_length = 4 }\n')
    root.edit('"network.json"', f'"{root.path}/network.json"')
    small_root.apply_then_move(root, "-var=name=outlet").uninitialise()
    (root.path / "module").mkdir()
    for name in ("main.tf", "providers.tf"):
        (root.path / name).rename(root.path / "module" / name)
    root.state_file = root.state_file.rename(root.path.with_suffix(".tfstate"))
    (root.path / "terraform.tfstate.backup").unlink(missing_ok=True)
    root.write("terragrunt.hcl", TERRAGRUNT.format(state=root.state_file))
    bench = bench_for(root, binary=str(toolchain.terragrunt(version)))
    bench.env |= dict.fromkeys(("TG_TF_PATH", "TERRAGRUNT_TFPATH"), str(root.binary))
    before = files(root)
    bench.expect("applied")
    assert root.outputs() == {"name": "outlet", "ssh": small_root.NEW}
    assert files(root) == before


def test_terraform_gets_the_role_and_none_of_our_secrets(bench, receiver):
    bench.env |= {"HOOK": f"{receiver.url}/feed/s3cret", "TF_VAR_unused": "kept", "TF_CLI_ARGS_plan": "-destroy"}
    bench.settings["sinks"] = [{"type": "webhook", "url": "${HOOK}"}]
    bench.target["aws"] = {"role_arn": f"arn:aws:iam::{builders.ACCOUNT}:role/reconciler"}
    bench.before("apply", 'env > environment; for plan; do :; done; ls -ld "$plan" "${plan%/*}" > modes')
    bench.expect("applied")
    seen = (bench.root.path / "environment").read_text()
    assert "s3cret" not in seen
    assert "TF_VAR_unused=kept" in seen
    assert "AWS_SESSION_TOKEN=" in seen
    assert "AWS_ACCESS_KEY_ID=testing" not in seen
    modes = sorted(line[:10] for line in (bench.root.path / "modes").read_text().splitlines())
    assert modes == ["-rw-------", "drwx------"]
