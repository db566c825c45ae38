import pytest

from tests.support import builders, cli


@pytest.fixture
def check(aws, tmp_path):
    """Check a state against the `aws` fixture. `live`, when given, is all that the default region holds."""

    def run(document, *args, live=None, backup=None):
        if live is not None:
            aws.put(*live)
        return cli.check(builders.write(tmp_path, document, backup), *args)

    return run


@pytest.fixture
def stale(aws, tmp_path):
    """The path of a state whose instance has restarted, leaving one output and one DNS record behind."""
    aws.put(builders.live_instance("web", builders.NEW))
    web = builders.instance("web", builders.OLD)
    api = builders.record("api", builders.OLD, depends=["aws_instance.web"])
    return builders.write(tmp_path, builders.state(web, api, outputs={"ip": builders.OLD}))
