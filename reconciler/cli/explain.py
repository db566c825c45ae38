"""`reconciler explain`."""

import json
from dataclasses import asdict, replace
from enum import StrEnum
from typing import Annotated

import typer

from reconciler.cli.common import ConfigOption, StatesArgument, configured_to_check, wants_config
from reconciler.cli.impact import SubjectArgument
from reconciler.cli.output import complain, progress
from reconciler.util.errors import StoreError
from reconciler.util.units import count


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


def explain(
    subject: SubjectArgument,
    states: StatesArgument = None,
    config: ConfigOption = None,
    offline: Annotated[bool, typer.Option("--offline", help="Use only the state and its past, not EC2.")] = False,
    form: Annotated[Format, typer.Option("--format", case_sensitive=False, help="How to print it.")] = Format.TEXT,
) -> int:
    """Show why something is reported, or is not.

    It prints the facts, the rule and its verdict, and writes nothing.

    $ reconciler explain aws_route53_record.api
    """
    import asyncio

    from reconciler.app import App
    from reconciler.explain.text import render_text
    from reconciler.impact.question import Question
    from reconciler.scan.discovery import find_targets
    from reconciler.scan.explain import explain_targets

    question = Question(subject)
    with progress() as show:
        settings = configured_to_check(config) if wants_config(config, states) else None
        app = App(settings, offline=offline)
        show("Finding states")
        found, memories, alerting, faults = find_targets(app.entries(states or ())), {}, None, []
        try:
            if settings and not states:
                memories, alerting = app.recall(settings, found.targets), app.alerting(settings)
        except StoreError as error:
            faults.append(f"checked without the address history and the open findings: {error}")
        show(f"Checking {count(len(found.targets), 'state')}")
        answer = asyncio.run(explain_targets(question, found, memories, alerting, app.scanner))
    answer = replace(answer, errors=[*faults, *answer.errors])
    if form is Format.JSON:
        print(json.dumps({"schema_version": 1, **asdict(answer)}, indent=2))
    elif answer.targets:
        print("\n\n".join(map(render_text, answer.targets)))
    for problem in answer.errors:
        complain(problem)
    return 1 if answer.errors else 0
