"""Findings, incidents and deliveries for the tests that need no state."""

from datetime import UTC, datetime, timedelta

from reconciler.model.actions import Action
from reconciler.model.findings import Finding, Summary
from reconciler.model.incidents import Delivery, Incident, incident_key

START = datetime(2030, 1, 7, 12, tzinfo=UTC)  # a Monday
WEB = "aws_instance.web"
KEY = incident_key("prod", WEB)


def at(minutes):
    return START + timedelta(minutes=minutes)


def finding(address="output.ip", severity="warning", **fields):
    defaults = {
        "kind": "stale_output",
        "source": WEB,
        "remedy": "refresh",
        "cause": "restarted",
        "summary": Summary(f"{address} holds an old address."),
        "action": Action("apply"),
        "step": "Apply",
    }
    return Finding(address=address, severity=severity, **defaults | fields)


def incident(severity="warning", **fields):
    defaults = {"key": KEY, "root": WEB, "targets": ("prod",), "opened_at": START, "id": 1}
    return Incident(severity=severity, **defaults | {"findings": (finding(severity=severity),)} | fields)


def delivery(event="opened", severity="warning", **fields):
    defaults = {"key": KEY, "incident_id": 1, "sink": "feed", "at": START}
    return Delivery(event=event, severity=severity, **defaults | fields)
