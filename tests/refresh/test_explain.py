"""Which changes to an output follow from known changes."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconciler.refresh.explain import KnownChanges
from tests.support.builders import EIP, NEW, OLD, public_dns
from tests.support.properties import seeded

STAYS = "198.51.100.50"  # sorts between OLD and NEW


def knowing(before, after):
    explanation = KnownChanges()
    explanation.learn(before, after)
    return explanation


@pytest.fixture
def restart():
    explanation = KnownChanges()
    explanation.learn_address(OLD, [NEW])
    return explanation


@pytest.mark.parametrize(
    "build",
    [
        lambda ip: ip,
        lambda ip: f"https://{ip}:8443/health",
        lambda ip: f"{ip}/32",
        lambda ip: f"ssh {public_dns(ip)} # {ip}",
        lambda ip: f"{ip} and still {OLD}",
        lambda ip: [STAYS, ip],
        lambda ip: sorted([STAYS, ip]),
        lambda ip: ",".join(sorted([STAYS, ip])),
        lambda ip: {"hosts": [{"ip": ip, "port": 22}]},
        lambda ip: {ip: "web", STAYS: "db"},
        lambda ip: json.dumps({ip: "web", STAYS: "db"}, sort_keys=True),
        lambda ip: f"[web]\n{ip} ansible_user=admin\n",
    ],
    ids=lambda build: str(build("IP")),
)
def test_the_same_text_around_a_new_address(restart, build):
    assert restart.explains(build(OLD), build(NEW))
    assert not KnownChanges().explains(build(OLD), build(NEW))
    assert not restart.explains(build(OLD), build(EIP))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"http://{OLD}", f"https://{NEW}"),
        (f"{OLD}:80", f"{NEW}:8080"),
        (OLD, f"{NEW}/32"),
        ([OLD], [f"{NEW}/32"]),
        (f"{OLD},{STAYS}", f"{STAYS};{NEW}"),
        (f"{OLD},{STAYS}", f"{STAYS}/32,{NEW}/32"),
        (f"{OLD}0", f"{NEW}0"),
        (NEW, OLD),
        (OLD, [NEW]),
        ([OLD], [NEW, EIP]),
        ([OLD, STAYS], [NEW]),
        (["a", "b"], ["b", "a"]),
        ({"ip": OLD}, {"address": NEW}),
        ({"ip": OLD, "port": 22}, {"ip": NEW, "port": 2222}),
        ({"ip": OLD}, {"ip": NEW, "user": "admin"}),
        ({OLD: "web"}, {NEW: "db"}),
        (True, False),
    ],
)
def test_anything_else_that_differs(restart, before, after):
    assert not restart.explains(before, after)


def test_empty_values_are_all_alike():
    assert KnownChanges().explains({"tags": None, "ips": [], "name": ""}, {"tags": {}, "ips": None})


def test_an_address_that_is_gained_or_lost():
    assert knowing({"public_ip": ""}, {"public_ip": NEW}).explains("http://:80", f"http://{NEW}:80")
    assert knowing({"public_ip": OLD}, {"public_ip": ""}).explains([OLD, STAYS], [STAYS])
    assert knowing({"ips": [OLD]}, {"ips": [OLD, NEW]}).explains([f"{OLD}/32"], [f"{OLD}/32", f"{NEW}/32"])


def test_a_joined_list_can_grow_and_shrink():
    assert knowing({"public_ip": ""}, {"public_ip": NEW}).explains(f"to {STAYS}/32.", f"to {STAYS}/32, {NEW}/32.")
    assert knowing({"public_ip": OLD}, {"public_ip": ""}).explains(f"{OLD} {STAYS}", STAYS)


def test_one_instance_does_not_explain_the_address_of_another(restart):
    restart.learn_address(STAYS, [EIP])
    assert not restart.explains(f"ssh {OLD}", f"ssh {EIP}")


def test_a_change_explains_only_whole_tokens():
    explanation = knowing({"count": 1}, {"count": 2})
    assert explanation.explains("1 host", "2 host")
    assert not explanation.explains("v1", "v2")


words = st.text("abc xyz:/=\n", max_size=12).map(lambda text: f" {text} ")


@seeded
@given(st.lists(words, min_size=2, max_size=6), st.integers(0, 5))
def test_any_template_is_explained_and_no_edit_to_it_is(pieces, edited):
    explanation = knowing({"public_ip": OLD}, {"public_ip": NEW})
    before = OLD.join(pieces)
    assert explanation.explains(before, NEW.join(pieces))
    pieces[edited % len(pieces)] += "q "
    assert not explanation.explains(before, NEW.join(pieces))
