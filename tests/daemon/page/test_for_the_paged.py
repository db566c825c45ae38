"""An incident's page has what its alert has: the change, paths from the repository's top, and the runbook."""

from reconciler.model.actions import Action, Location
from reconciler.model.findings import Summary, ValueChange
from reconciler.model.workdir import Repository, Workdir
from tests.daemon.page.conftest import finding, record


def test_it_names_the_repository_and_links_the_runbook(board):
    repository = Repository("acme/<infra>", "/srv/checkout")
    found = finding(
        action=Action("apply", Workdir(path="/srv/checkout/edge", repository=repository)),
        locations=(Location("/srv/checkout/edge/main.tf", 7),),
        repository=repository,
        recorded="54.1.2.3",
        summary=Summary("aws_route53_record.api holds ", "54.1.2.3", ".", change=ValueChange("the NAT gateway's IP")),
    )
    (incident,) = board.show(record("edge", found, runbook_url="https://wiki.example.com/edge?a=1&b=2"))
    page = board.get("incident", key=incident.key).text
    assert "/srv/checkout" not in page
    assert page.count("acme/&lt;infra&gt;") == 1
    for words in ("-chdir=edge", "<code>edge/main.tf:7", "IP changed from 54.1.2.3 to 52.9.9.9."):
        assert words in page
    assert '<a href="https://wiki.example.com/edge?a=1&amp;b=2" rel="noreferrer">Runbook for edge</a>' in page
