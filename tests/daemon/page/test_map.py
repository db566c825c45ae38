"""The map and the order of applies, drawn from what other processes have stored."""

from itertools import combinations

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from reconciler.daemon.page.drawing import draw
from reconciler.report.map.picture import Arrow, Box, Picture
from tests.daemon.page.conftest import NO_SIDEWAYS_SCROLL
from tests.map.estates import BLUE, GREEN, MARKUP, TARGETS, switched
from tests.support import builders as b
from tests.support import cli
from tests.support.linked_states import copy_of, put, secret

FITS = """() => [...document.querySelectorAll('.box')].every(box => [...box.querySelectorAll('text')].every(
    text => text.getBBox().x + text.getBBox().width <= box.querySelector('rect').getBBox().width))"""


@pytest.fixture
def site(site, board):
    site.settings |= {"targets": TARGETS, "store": board.service.current.config.store_url}
    return site


def run(site, *options):
    """In another process, as the browser has a loop running."""
    result = cli.spawn("run", "--config", site.write(), *options)
    assert result.code != 1, result.stderr


def boxes(tab):
    return [" | ".join(box.locator("text").all_text_contents()) for box in tab.locator(".box").all()]


@pytest.mark.slow
def test_the_map_and_an_incident_across_shards(site, board, tab):
    switched(site.folder)
    put(site.folder, MARKUP, copy_of("app", lb=GREEN))
    for shard in ("0/2", "1/2") * 2:
        run(site, "--shard", shard)

    tab.goto(board.url)
    tab.get_by_text("map of hand-offs").click()
    assert tab.inner_text(".lede") == "5 hand-offs: 2 behind, 1 whose publisher no target watches"
    assert [tab.locator(f"path.{style}").count() for style in ("behind", "unwatched", "watched")] == [2, 1, 2]
    assert MARKUP in tab.locator(".box title").all_text_contents() and not tab.locator("main img").count()
    assert tab.evaluate(FITS) and "CANARY" not in tab.content()
    tab.locator(".box", has_text="cdn").click()
    assert sorted(boxes(tab)) == ["cdn", "edge"]

    (incident,) = board.service.store.incidents.latest().values()
    tab.goto(f"{board.url}/incident?key={incident.key}")
    assert sorted(boxes(tab)) == ["app | where it changed", "cdn | 2 of 2", "edge | 1 of 2"]
    assert board.get("map", name="nowhere").status_code == 404


@pytest.mark.slow
def test_two_hundred_states_open_on_the_worst_neighbourhood(site, board, tab):
    put(site.folder, "network", outputs={"lb": GREEN})
    for number in range(199):
        put(site.folder, f"service-{number}", copy_of("network", lb=BLUE if number in (70, 170) else GREEN))
    run(site)

    tab.goto(f"{board.url}/map")
    shown = boxes(tab)
    assert len(shown) == 13 and {"network", "service-70", "service-170", "188 more readers"} <= set(shown)
    tab.set_viewport_size({"width": 375, "height": 700})
    assert tab.evaluate(NO_SIDEWAYS_SCROLL)
    tab.fill("input", "service-99")
    tab.get_by_role("button", name="Show").click()
    tab.wait_for_url("**/map?name=service-99")
    assert sorted(boxes(tab)) == ["network", "service-99"]


def test_a_secret_that_is_behind_shows_though_the_store_lacks_it(site, board):
    put(site.folder, "app", secret("lb", GREEN, 2))
    record = b.record("api", BLUE, depends=["data.aws_secretsmanager_secret_version.lb"])
    put(site.folder, "edge", secret("lb", BLUE, mode="data"), record)
    run(site)
    page = board.get("map").text
    assert "1 hand-off: 1 behind" in page and "elb.amazonaws" not in page


@settings(max_examples=60, deadline=None)
@given(st.sets(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=30))
@example({(1, 2), (6, 5), (3, 2), (4, 5), (5, 2), (7, 6), (5, 6), (0, 8), (2, 8)})
def test_no_two_boxes_overlap_even_where_states_read_each_other(pairs):
    picture = Picture.of([Arrow(Box("s" * (a + 1)), Box("s" * (z + 1))) for a, z in sorted(pairs) if a != z])
    drawing = draw(picture)
    assert (len(drawing.boxes), len(drawing.arrows)) == (len(picture.boxes), len(picture.arrows))
    assert all(0 <= p.x <= drawing.width - p.width and 0 <= p.y <= drawing.height - p.height for p in drawing.boxes)
    for p, q in combinations(drawing.boxes, 2):
        assert p.x + p.width <= q.x or q.x + q.width <= p.x or p.y + p.height <= q.y or q.y + q.height <= p.y
    assert draw(picture) == drawing
