"""One file a rule. Every file in this package is found, so a new rule is a new file."""

import pkgutil
from functools import cache
from importlib import import_module

from reconciler.checks.rule import Rule
from reconciler.util.errors import ReconcilerError


@cache
def rules() -> dict[str, Rule]:
    modules = (import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__))
    found: dict[str, Rule] = {}
    for rule in (each for module in modules for each in vars(module).values() if isinstance(each, Rule)):
        if found.setdefault(rule.name, rule) is not rule:
            raise ReconcilerError(f"two rules are named {rule.name}", fix="rename the new one")
    return found
