"""moto in a process of its own, where no other test can reset it or slow it down."""

import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path


@contextmanager
def cloud():
    """Yield the URL of an empty simulated account."""
    with subprocess.Popen(
        [sys.executable, "-m", __name__],
        cwd=Path(__file__).resolve().parents[2],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        url = server.stdout.readline().strip()
        assert url, "moto did not start"
        yield url


def _skip_provider_waits():
    """The provider sleeps before it first polls for a change. Spare it the changes that it can do without."""
    from flask import has_request_context, request
    from moto.ec2.models.subnets import SubnetBackend
    from moto.route53.responses import Route53

    from reconciler.demo.corrections import wrap

    def create_subnet(original, *args, **kwargs):
        # Terraform changes this flag, and then sleeps 10 s, only if the configuration wants the other value.
        subnet = original(*args, **kwargs)
        if has_request_context() and "Terraform" in request.user_agent.string:
            subnet.map_public_ip_on_launch = True
        return subnet

    def without_change_info(client):
        # With no change to follow, the provider skips its wait for INSYNC.
        def answer(original, *args, **kwargs):
            response = original(*args, **kwargs)
            if client in request.user_agent.string:
                response.result.pop("ChangeInfo")
            return response

        return answer

    wrap(SubnetBackend, "create_subnet", create_subnet)
    wrap(Route53, "create_hosted_zone", without_change_info("Terraform"))
    # Provider 4, on the older SDK, needs the element for a record.
    wrap(Route53, "change_resource_record_sets", without_change_info("aws-sdk-go-v2"))


def _act_once_on_a_retried_call():
    """moto would launch or allocate again. The provider's SDK gives every attempt at a call the same id."""
    from moto.moto_server.werkzeug_app import DomainDispatcherApplication
    from werkzeug import Response

    from reconciler.demo.corrections import wrap

    answered = {}

    def dispatch(original, dispatcher, environ, start_response):
        call = environ.get("HTTP_AMZ_SDK_INVOCATION_ID")
        response = answered.get(call) or Response.from_app(partial(original, dispatcher), environ, buffered=True)
        if call and response.status_code < 300:
            answered[call] = response
        return response(environ, start_response)

    wrap(DomainDispatcherApplication, "__call__", dispatch)


if __name__ == "__main__":
    from reconciler.demo.ec2 import simulated_aws

    _skip_provider_waits()
    _act_once_on_a_retried_call()
    with simulated_aws() as address:
        print(address, flush=True)
        sys.stdin.read()  # ends with the tests, however they end
