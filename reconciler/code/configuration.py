"""A root module and the modules that it calls, as blocks by name."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import PurePath
from typing import NamedTuple

from reconciler.code import syntax
from reconciler.code.syntax import Body, Expression, Literal, Span, WrittenBlock, constant
from reconciler.util.errors import CodeError

PROVISIONER = "provisioner"  # stands for all the provisioners of a block, as if they were one argument
_META_ARGUMENTS = ("count", "for_each", "depends_on", "provider", "providers")
_META_BLOCKS = ("lifecycle", "provisioner", "connection")
_PREFIXES = {"resource": (), "data": ("data",), "module": (), "output": ("output",), "variable": ("var",)}


class Block:
    """A resource, data source, module call, output, variable or local. A local has one argument, `value`."""

    def __init__(self, span: Span, body: Callable[[], Body]) -> None:
        self.span, self._body = span, body

    @cached_property
    def body(self) -> Body:
        return self._body()

    @cached_property
    def arguments(self) -> dict[str, Expression]:
        """Nested blocks are lists of objects here, as they are in a state."""
        return {name: value for name, value in arguments_of(self.body).items() if name not in _META_ARGUMENTS}

    @property
    def count(self) -> Expression | None:
        return self.body.attributes.get("count")

    @property
    def for_each(self) -> Expression | None:
        return self.body.attributes.get("for_each")

    @property
    def depends_on(self) -> Expression | None:
        return self.body.attributes.get("depends_on")

    @cached_property
    def enabled(self) -> Expression | None:
        """OpenTofu's. Where it is false, the resource or the module is null."""
        lifecycles = (block.body() for block in reversed(self.body.blocks) if block.type == "lifecycle")
        return next((body.attributes["enabled"] for body in lifecycles if "enabled" in body.attributes), None)

    @cached_property
    def provisioners(self) -> Expression | None:
        """With their connections."""
        written = [block for block in self.body.blocks if block.type in ("provisioner", "connection")]
        written += [inner for block in written for inner in block.body().blocks]
        return syntax.Tuple(written[0].span, tuple(map(_nested, written))) if written else None

    @cached_property
    def conditions(self) -> list[Expression]:
        """What its `lifecycle` reads, in `replace_triggered_by` and in its pre- and postconditions."""
        lifecycles = (arguments_of(block.body()) for block in self.body.blocks if block.type == "lifecycle")
        return [value for each in lifecycles for name, value in each.items() if name != "ignore_changes"]

    def expression(self, name: str) -> Expression | None:
        """An argument, or else `count`, `for_each` or `provisioner`."""
        return self.arguments.get(name) or (
            self.provisioners if name == PROVISIONER else self.body.attributes.get(name)
        )

    @cached_property
    def ignored(self) -> list[Expression]:
        """The entries of `ignore_changes`."""
        lifecycles = (block.body() for block in self.body.blocks if block.type == "lifecycle")
        listed = [body.attributes["ignore_changes"] for body in lifecycles if "ignore_changes" in body.attributes]
        return [item for each in listed[-1:] for item in (each.items if isinstance(each, syntax.Tuple) else [each])]

    def ignores(self, argument: str) -> bool:
        """Whether `ignore_changes` covers the argument, or a part of it."""
        items = self.ignored
        names = {re.split(r"[.\[]", i.name if isinstance(i, syntax.Reference) else str(constant(i)))[0] for i in items}
        return not names.isdisjoint((argument, "all", "*"))


# By name: `aws_eip.web`, `data.aws_eip.web`, `output.ip`, `var.ip`, `local.ip`, and a module call's bare name.
Module = dict[str, Block]


class Dependency(NamedTuple):
    """A Terragrunt unit's `dependency` block."""

    block: Block
    folder: str | None  # of the unit that it reads, if the files tell
    mock_outputs: Expression | None


@dataclass(eq=False)
class Configuration:
    modules: dict[
        tuple[str, ...], Module
    ]  # by the names of the calls that lead to each; one that is missing is unknown
    variables: dict[str, Expression] = field(default_factory=dict)  # the root's, from its var files
    errors: list[CodeError] = field(default_factory=list)  # what could not be read
    planned: bool = False  # `variables` are a plan's, which no `-var` can change
    working_directory: PurePath | None = None
    folders: dict[tuple[str, ...], str] = field(default_factory=dict)  # the real path of each module
    sources: dict[str, bytes] = field(default_factory=dict)  # the text of each file, as its spans count it
    tofu: bool | None = None  # whether it is OpenTofu's; None: nothing tells, and it was read as Terraform's
    left_out: list[str] = field(default_factory=list)  # the files that only the other program reads
    # The blocks of each module that leave nothing in a state: `provider.aws`, `provider.aws.ALIAS`, `ephemeral.a.b`.
    stateless: dict[tuple[str, ...], Module] = field(default_factory=dict)
    # Of a Terragrunt unit: its blocks by `dependency.NAME`, and the maps that make up its `inputs`.
    dependencies: dict[str, Dependency] = field(default_factory=dict)
    inputs: list[Expression] = field(default_factory=list)

    def shown(self, file: str) -> str:
        """A file's path for a report: relative if it is under the working directory, and always valid text."""
        path, base = PurePath(file), self.working_directory
        relative = path.relative_to(base) if base and path.is_relative_to(base) else path
        return str(relative).encode(errors="backslashreplace").decode()

    @property
    def may_be_overridden(self) -> bool:
        """An override file that was not read can change any block, so that nothing here is sure."""
        return any(re.search(r"override\.(tf|tofu)", str(error)) for error in self.errors)

    def below(self, call: tuple[str, ...]) -> "Configuration":
        """A module as a root of its own, so that nothing is known of its variables."""
        inside = {names[len(call) :]: module for names, module in self.modules.items() if names[: len(call)] == call}
        return Configuration(inside, sources=self.sources)

    def block(self, names: tuple[str, ...]) -> Block | None:
        if len(names) == 1 and names[0] in self.dependencies:
            return self.dependencies[names[0]].block
        return self.modules.get(names[:-1], {}).get(names[-1]) if names else None


def module_of(files: Iterable[Body]) -> tuple[Module, Module]:
    """With its stateless blocks. A later block of the same name overrides the earlier one, argument by argument."""
    module: Module = {}
    stateless: Module = {}
    for written in (written for body in files for written in body.blocks):
        blocks = stateless if written.type in ("provider", "ephemeral") else module
        for name, block in _named(written):
            earlier = blocks.get(name)
            blocks[name] = Block(earlier.span, partial(_overridden, earlier, block)) if earlier else block
    return module, stateless


def arguments_of(body: Body) -> dict[str, Expression]:
    nested: dict[str, list[Expression]] = {}
    for block in body.blocks:
        if block.type not in _META_BLOCKS:
            nested.setdefault(_argument_name(block), []).append(_nested(block))
    return body.attributes | {name: syntax.Tuple(items[0].span, tuple(items)) for name, items in nested.items()}


def _named(written: WrittenBlock) -> Iterator[tuple[str, Block]]:
    if written.type == "locals":
        for name, value in written.body().attributes.items():
            yield f"local.{name}", Block(value.span, partial(Body, {"value": value}, []))
    elif written.type in ("provider", "ephemeral"):
        alias = constant(written.body().attributes.get("alias")) if written.type == "provider" else None
        yield ".".join((written.type, *written.labels, *[str(alias)] * bool(alias))), Block(written.span, written.body)
    elif written.type in _PREFIXES and len(written.labels) == (2 if written.type in ("resource", "data") else 1):
        yield ".".join((*_PREFIXES[written.type], *written.labels)), Block(written.span, written.body)


def _argument_name(block: WrittenBlock) -> str:
    return block.labels[0] if block.type == "dynamic" and block.labels else block.type


def _nested(block: WrittenBlock) -> Expression:
    body = block.body()
    if block.type != "dynamic":
        pairs = ((Literal(value.span, name), value) for name, value in arguments_of(body).items())
        return syntax.Object(block.span, tuple(pairs))
    if not (body.blocks and "for_each" in body.attributes):
        return Expression(block.span)
    iterator = body.attributes.get("iterator")
    name = iterator.name if isinstance(iterator, syntax.Reference) else str(constant(iterator) or _argument_name(block))
    return syntax.For(block.span, "", name, body.attributes["for_each"], None, _nested(body.blocks[0]), dynamic=True)


def _overridden(block: Block, override: Block) -> Body:
    replaced = {_argument_name(inner) for inner in override.body.blocks} - {"lifecycle"}
    kept = [inner for inner in block.body.blocks if _argument_name(inner) not in replaced]
    return Body(block.body.attributes | override.body.attributes, [*kept, *override.body.blocks])
