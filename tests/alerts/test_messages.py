"""Size limits, and names that must stay text."""

import json
import re
import shlex

import pytest

from reconciler.alerts.message import compose
from reconciler.alerts.sinks.slack import Slack
from reconciler.model.actions import Action
from reconciler.model.findings import Prevention
from reconciler.model.incidents import Notice
from tests.alerts.samples import finding, incident
from tests.support import builders as b
from tests.support.builders import NEW, OLD


def assert_slack_takes(body):
    assert len(body["text"]) <= 4000
    assert len(body["blocks"]) <= 50
    assert all(0 < len(block["text"]["text"]) <= 3000 for block in body["blocks"])


def with_records(site, keys):
    records = (b.record(f"www[{json.dumps(key)}]", OLD, depends=["aws_instance.web"]) for key in keys)
    b.write(site.state, b.state(b.instance("web", OLD), *records))
    site.move(NEW)


def test_five_thousand_findings_fit_every_limit(site):
    site.settings["sinks"].append(site.chat)
    with_records(site, (f"{number}{'&' * 200}" for number in range(5000)))
    assert not site.cycle().errors
    (chat,), (page,), (feed,) = (site.receiver.at(path) for path in ("/chat", "/pager", "/feed"))
    assert_slack_takes(chat.json)
    assert "and 4,986 more" in chat.body.decode()
    assert len(page.json["payload"]["summary"]) <= 1024
    assert len(page.json["dedup_key"]) <= 255
    assert max(len(page.body), len(feed.body)) <= 512_000
    assert (feed.json["finding_count"], len(feed.json["findings"])) == (5002, 100)


@pytest.mark.parametrize("filler", ["&", "`", "\U0001f600", "\x1b"])
def test_the_longest_names_and_largest_digest_fit(receiver, filler):
    name = filler * 5000
    findings = tuple(
        finding(
            f"{n}{name}",
            step=f"{n}{name}",
            action=Action("run", arguments=("run", filler * 1400)),
            prevention=Prevention(f"{n}{name}"),
        )
        for n in range(30)
    )
    notice = Notice("opened", incident(root=name, targets=(name,), findings=findings))
    sink = Slack(type="slack", url=receiver.url)
    sink.send(notice, 10)
    sink.send_digest([Notice("opened", incident(root=name[:300]))] * 5000, 10)
    for body in receiver.bodies():
        assert_slack_takes(body)
    message = compose(notice)
    assert len(message.title) <= 1024
    assert len(message.body.encode()) < 250_000  # SNS takes 256 KiB


def test_names_ping_nobody(site):
    apprise = {"type": "apprise", "url": f"json://127.0.0.1:{site.receiver.port}/apprise"}
    site.settings["sinks"] = [site.chat, apprise]
    site.settings["targets"][0]["name"] = "<!here> @everyone"
    with_records(site, ["<!channel> <@U1> ``` <http://127.0.0.1|link>"])
    assert site.run().code == 2
    (chat,), (other,) = site.receiver.bodies("/chat"), site.receiver.bodies("/apprise")
    texts = [block["text"] for block in chat["blocks"]]
    assert "&lt;!channel&gt;" in json.dumps(chat)
    assert "<" not in json.dumps(chat)
    assert all(text["verbatim"] and text["text"].count("```") in (0, 2) for text in texts)
    assert not re.search(r"<[!@]|@everyone", other["title"] + other["message"])


@pytest.mark.parametrize("key", ["a b", "it's", "$(touch x); `id`", "two\nlines", "nul\0", "half\ud800"])
def test_an_address_in_a_command_is_one_shell_word(site, key):
    with_records(site, [key])
    result = site.run()
    assert result.code == 2, result.stderr
    (body,) = site.receiver.bodies("/feed")
    (command,) = (line for line in body["text"].splitlines() if "-target" in line)
    address = shlex.split(command)[-1].removeprefix("-target=aws_route53_record.www")
    assert json.loads(address) == [key]
    assert "'-target=" in command
