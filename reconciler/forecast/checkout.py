"""A checkout need not be what was planned. Its blocks are used only where the plan's configuration agrees."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import takewhile

from reconciler.code import syntax
from reconciler.code.configuration import Block, Configuration, Module
from reconciler.code.order import Names
from reconciler.code.syntax import Expression, Literal, Reference, references
from reconciler.model.addresses import Address, mode_of


def combined(planned: Configuration, code: Configuration) -> tuple[Configuration, list[Names]]:
    """The plan's blocks and variables, with the code's locals and agreeing blocks; and the blocks that differ."""
    modules: dict[Names, Module] = {}
    differing: list[Names] = []
    for path, module in planned.modules.items():
        modules[path] = dict(module)
        written = code.modules.get(path, {})
        for name in sorted(written.keys() | module.keys()):
            theirs, ours = module.get(name), written.get(name)
            if ours and (_agree(name, theirs, ours, module) if theirs else mode_of(name) == "local"):
                modules[path][name] = ours
            elif ours or mode_of(name) not in ("data", "ephemeral"):  # a `check` block has data sources of its own
                differing.append((*path, name))
    return replace(planned, modules=modules, working_directory=code.working_directory), differing


def missing_reads(code: Configuration, relevant: Iterable[tuple[Address, str]]) -> list[Names]:
    """The resources of which the plan reads an attribute and the code does not. No more of a local shows in a plan."""
    wanted = [(addr, attribute) for addr, attribute in relevant if addr.names[:-1] in code.modules]
    written = {
        (path, _static(reference)[:length])
        for path in {addr.names[:-1] for addr, _ in wanted}
        for block in code.modules[path].values()
        for reference in references(block.provisioners, *_expressions(block).values())
        for length in (3, 4, 5)
    }
    return sorted(
        {
            addr.names
            for addr, attribute in wanted
            for key in [() if addr.keys[-1] is None else (str(addr.keys[-1]),)]
            if (addr.names[:-1], (*addr.names[-1].split("."), *key, attribute)) not in written
        }
    )


def _agree(name: str, planned: Block, written: Block, module: Collection[str]) -> bool:
    theirs, ours = _expressions(planned), _expressions(written)
    # A plan leaves out the rest of an output or a variable, and the connections of provisioners.
    names = theirs.keys() if mode_of(name) in ("output", "var") else theirs.keys() | ours.keys()
    return _covers(written.provisioners, planned.provisioners) and all(
        _same(theirs.get(argument), ours.get(argument), module) for argument in names
    )


def _expressions(block: Block) -> dict[str, Expression | None]:
    return {**block.arguments, "count": block.count, "for_each": block.for_each}


def _same(planned: Expression | None, written: Expression | None, module: Collection[str]) -> bool:
    if written is None:
        return planned is None or (isinstance(planned, Literal) and planned.value is None)
    if isinstance(planned, Literal) and isinstance(written, Literal):
        return type(planned.value) is not type(written.value) or planned.value == written.value
    within = _blocks_read(written, module) <= _blocks_read(planned, module)
    return _covers(written, planned) and (within or _has_dynamic_block(written))


def _covers(written: Expression | None, planned: Expression | None) -> bool:
    """The code has each reference that the plan lists, or a longer one."""
    starts = {steps[:end] for steps in map(_static, references(written)) for end in range(1, len(steps) + 1)}
    return all(_static(reference) in starts for reference in references(planned))


def _static(reference: Reference) -> tuple[str, ...]:
    """As much of it as a plan lists."""
    return reference.name, *map(str, takewhile(lambda step: isinstance(step, str | int), reference.steps))


def _blocks_read(expression: Expression | None, module: Collection[str]) -> set[str]:
    """Other names are those that a `for` introduces."""
    steps = map(_static, references(expression))
    names = {".".join(each[: 3 if each[0] == "data" else 2]).removeprefix("module.") for each in steps if each[1:]}
    return {name for name in names if name in module or mode_of(name) == "local"}


def _has_dynamic_block(expression: Expression) -> bool:
    for each in (parts := [expression]):
        parts += syntax.children(each)
    return any(isinstance(each, syntax.For) and each.dynamic for each in parts)
