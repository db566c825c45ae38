"""A root that holds the old address of an instance in another watched state."""

import pytest

from tests.real import small_root
from tests.support import builders, toolchain
from tests.support.lab import REGION

READS_THE_NETWORK = small_root.HCL.partition('output "ssh"')[0]


@pytest.fixture
def downstream(lab, bench_for):
    """`downstream(more_hcl, binary=)`: applied before the other state recorded the instance's new address."""
    (live,) = lab.client("ec2").run_instances(ImageId="ami-03cf127a", MinCount=1, MaxCount=1)["Instances"]

    def network(ip, serial):
        web = builders.instance("web", ip, id=live["InstanceId"], private_ip=live["PrivateIpAddress"], in_region=REGION)
        document = builders.state(web, outputs={"ip": ip}, serial=serial, lineage="network")
        return document | {"terraform_version": "1.5.7"}

    def build(more="", **options):
        root = lab.root(READS_THE_NETWORK + more, **options)
        upstream = builders.write(root.path / "network.json", network(builders.OLD, 1))
        root.apply()
        builders.write(upstream, network(live["PublicIpAddress"], 2), backup=network(builders.OLD, 1))
        bench = bench_for(root)
        bench.settings["targets"].append({"name": "network", "state": str(upstream)})
        return bench

    return build


@pytest.mark.parametrize("version", ["1.5.7", toolchain.TERRAFORM])
def test_a_stale_copy_that_no_output_shows(downstream, version):
    bench = downstream(binary=toolchain.terraform(version))
    if version != "1.5.7":
        bench.expect_refusal("changes only data sources", "terraform refresh")
        bench.refresh["allow_unjudged_refresh"] = True
    result = bench.expect("applied", "refreshed data.terraform_remote_state.network")
    assert not result.find(kind="stale_dependent")
    assert builders.OLD.encode() not in bench.root.state_bytes()


def test_an_address_spelled_out_in_the_configuration_ends_in_giving_up(downstream):
    bench = downstream(f'output "ip" {{ value = "{builders.OLD}" }}\n', binary=toolchain.terraform("1.5.7"))
    bench.expect("applied").one("output.ip", certainty="confirmed")
    for _ in range(2):
        bench.expect("skipped", "may be spelled out in the configuration")
    plans = bench.commands("plan")
    bench.expect("skipped", "gave up", "output.ip")
    assert "gave up" in bench.alerts
    assert bench.commands("plan") == plans
