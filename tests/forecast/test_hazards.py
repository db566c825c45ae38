"""`replacement_risk` and `address_order`."""

import pytest

from tests.forecast.plans import EIP, FLAG, UNKNOWN, Plan, constant, refs

SET = "aws_network_interface.a.private_ips"
IPS = ["10.0.1.10", "10.0.1.9"]


def test_false_meets_an_eip():
    plan = Plan().instance(after={FLAG: False}, **{FLAG: constant(False)})
    assert plan.verdicts() == {}
    finding = plan.eip().forecast().one("aws_instance.web", kind="replacement_risk", certainty="suspected")
    assert f"ignore_changes = [{FLAG}]" in finding["advice"]


@pytest.mark.parametrize(
    ("expression", "variable", "flagged"),
    [(None, None, False), (constant(False), None, True), (refs("var.a"), False, True), (refs("var.a"), None, False)],
)
def test_an_instance_that_exists_is_at_risk_only_if_the_flag_is_configured(expression, variable, flagged):
    plan = Plan().instance(ip="", **({FLAG: expression} if expression else {})).eip(to="i-1")
    plan.variables["a"] = variable
    assert bool(plan.verdicts()) == flagged


@pytest.mark.parametrize(("paths", "expected"), [([[FLAG]], ["critical"]), ([["ami"], [FLAG]], []), ([["ami"]], [])])
def test_a_replacement_for_the_flag_alone(paths, expected):
    plan = Plan().instance(ip=EIP, after={FLAG: False}, actions=["delete", "create"], replace_paths=paths)
    assert [finding["severity"] for finding in plan.forecast().find(kind="replacement_risk")] == expected


def interface(written=IPS, *, new=True):
    values = {"private_ips": sorted(written)}
    before, after = (None, values) if new else (values, {})
    return Plan().add("aws_network_interface.a", before, after, private_ips=constant(written))


@pytest.mark.parametrize(
    ("plan", "expected"),
    [
        (interface(), "info"),
        (interface(IPS[::-1]), "suspected"),
        (interface(IPS[::-1], new=False), None),
        (interface(IPS[:1]).output("a", IPS[0], SET), None),
        (interface(new=False).output("a", IPS[0], SET), "confirmed"),
        (interface(new=False).output("a", IPS, SET, type_=["list", "string"]), "confirmed"),
        (interface(new=False).output("a", IPS, SET, type_=["set", "string"]), None),
        (interface(new=False).output("a", IPS[0], "aws_network_interface.a.private_ip"), None),
        (interface(new=False).reader("terraform_data.unchanged", IPS[0], SET), None),
        (interface().reader("aws_eip.a", IPS[0], SET, argument="associate_with_private_ip"), "confirmed"),
    ],
)
def test_the_order_of_private_ips(plan, expected):
    assert plan.verdicts().get("aws_network_interface.a") == expected


@pytest.mark.parametrize(("attribute", "expected"), [("private_ips", "suspected"), ("private_ip_list", None)])
def test_addresses_that_are_not_known_yet(attribute, expected):
    plan = Plan().add("aws_network_interface.a", None, {"private_ips": UNKNOWN, "private_ips_count": 2})
    plan.output("a", UNKNOWN, f"aws_network_interface.a.{attribute}")
    assert plan.verdicts().get("aws_network_interface.a") == expected


def test_an_index_behind_count_index():
    values = {"private_ips": IPS, "private_ip": UNKNOWN, "private_ip_list": UNKNOWN}
    plan = Plan().add("aws_network_interface.a[0]", None, values)
    assert plan.output("a", UNKNOWN, "aws_network_interface.a").verdicts() == {}
    assert plan.output("b", [IPS[0]], "aws_network_interface.a").verdicts() == {
        "aws_network_interface.a[0]": "confirmed"
    }
