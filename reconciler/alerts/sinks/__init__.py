"""One file for each kind of sink."""

from reconciler.alerts.sinks.alertmanager import AlertmanagerSink
from reconciler.alerts.sinks.apprise import AppriseSink
from reconciler.alerts.sinks.base import Sink
from reconciler.alerts.sinks.pagerduty import PagerDutySink
from reconciler.alerts.sinks.slack import SlackSink
from reconciler.alerts.sinks.sns import SnsSink
from reconciler.alerts.sinks.webhook import WebhookSink
from reconciler.aws.clients import Clients
from reconciler.config import sinks


def build_sink(config: sinks.AnySink, clients: Clients) -> Sink:
    match config:
        case sinks.Slack():
            return SlackSink(config)
        case sinks.PagerDuty():
            return PagerDutySink(config)
        case sinks.Webhook():
            return WebhookSink(config)
        case sinks.Alertmanager():
            return AlertmanagerSink(config)
        case sinks.Sns():
            return SnsSink(config, clients)
        case sinks.Apprise():
            return AppriseSink(config)
