"""The reference graph: what an argument reads, and what reads an attribute. Pure."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from reconciler.code import syntax
from reconciler.code.configuration import Block, Configuration
from reconciler.code.declared_types import primitive_type
from reconciler.code.functions import RENDERED, through_call
from reconciler.code.guesses import Attributes, Guesses
from reconciler.code.sources import Path, Source, weakened
from reconciler.code.syntax import Expression, Literal, Reference, WrittenStep
from reconciler.model.addresses import Address, Key, mode_of
from reconciler.resources import WATCHED
from reconciler.state.copies import holds_any, values_in

MOST_DEPTH = 150  # of expressions, on the way from an argument to its source
MOST_STEPS = 100_000  # for one argument
_LONGEST_PATH = 16
_NO_VALUE = ("path", "terraform")


class _Element(NamedTuple):
    """What `each`, or a name that a `for` or a `dynamic` block introduces, stands for."""

    collection: Expression
    scope: "_Scope"
    key: str | int | None  # None: each in turn
    part: str  # "key" or "value"; "" if the reference's next step says which


class _Scope(NamedTuple):
    address: Address  # of the block that holds the expression
    names: tuple[tuple[str, _Element], ...] = ()
    hops: int = 0  # the resources that a guess has come through


class ReadingArgument(NamedTuple):
    address: Address
    argument: str
    source: Source


def _without_its_references(source: Source) -> Hashable:
    return source[:-2]


def _with_its_references(source: Source) -> Hashable:
    return source[:-2], source.via[:1], source.via[source.read_at :][:1]


class Graph:
    """`instances` are the addresses that a state or a plan has, which tell the keys of `count` and `for_each`.

    `attributes` helps to guess at a plan's configuration, which does not say what follows a splat.
    With `every_reference`, a source is given once for each reference that reads it, and not once in all.
    """

    def __init__(
        self,
        configuration: Configuration,
        instances: Iterable[Address] = (),
        attributes: Attributes = lambda _: (),
        *,
        every_reference: bool = False,
    ) -> None:
        self.configuration = configuration
        self._identity = _with_its_references if every_reference else _without_its_references
        self._keys: dict[tuple[str, ...], set[Key]] = {}
        for address in instances:
            for depth, key in enumerate(address.keys, 1):
                self._keys.setdefault(address.names[:depth], set()).add(key)
        self._traced: dict[tuple[Expression, _Scope, Path], list[Source]] = {}
        self._depth = self._steps = 0
        self._guesses = Guesses(configuration, self._keys, attributes, self._trace_at, self._variable)

    def block(self, address: Address) -> Block | None:
        return self.configuration.block(address.names)

    def sources(self, address: Address, argument: str = "value") -> list[Source]:
        """What an argument reads. An output's address is `output.NAME`. One that is not written has no sources."""
        block = self.block(address)
        return self.trace(address, block.arguments.get(argument)) if block else [Source(address, "unknown")]

    def trace(self, address: Address, expression: Expression | None, path: Path = ()) -> list[Source]:
        """The same for any expression of the block at the address."""
        self._steps = 0
        return self._trace(expression, _Scope(address), path) if expression else []

    def dependents(self, names: tuple[str, ...], attribute: str | None = None) -> list[ReadingArgument]:
        """The arguments of resources, data sources and root outputs that read a block, or one attribute of it."""
        return [
            d for d in self._dependents.get(names, ()) if attribute is None or d.source.attribute in (None, attribute)
        ]

    def blocks(self, *, variables_and_locals: bool = True) -> Iterator[tuple[Address, Block]]:
        """Every block, with its keys left open."""
        for path, module in self.configuration.modules.items():
            scope = Address()
            for name in path:
                scope = self._any_instance(scope, name)
            for name, block in module.items():
                if variables_and_locals or mode_of(name) not in ("var", "local"):
                    yield self._any_instance(scope, name), block

    @cached_property
    def _dependents(self) -> Mapping[tuple[str, ...], list[ReadingArgument]]:
        found: dict[tuple[str, ...], list[ReadingArgument]] = {}
        for address, block in self.blocks():
            if address.mode not in ("module", "var", "local") and (address.mode != "output" or len(address.names) == 1):
                for argument in ("value",) if address.mode == "output" else block.arguments:
                    for source in self.sources(address, argument):
                        if source.kind == "resource":
                            found.setdefault(source.address.names, []).append(
                                ReadingArgument(address, argument, source)
                            )
        return found

    def _any_instance(self, scope: Address, name: str) -> Address:
        block = self.configuration.block((*scope.names, name))
        repeats = block and mode_of(name) not in ("var", "local", "output") and (block.count or block.for_each)
        return scope.child(name, ... if repeats else None)

    def _trace(self, expression: Expression, scope: _Scope, path: Path) -> list[Source]:
        """`path` is the part of the expression's value that is wanted."""
        question, unknown = (expression, scope, path), [Source(scope.address, "unknown")]
        if question not in self._traced:
            self._steps += 1
            if self._depth > MOST_DEPTH or self._steps > MOST_STEPS or len(path) > _LONGEST_PATH:
                return unknown
            self._traced[question] = unknown  # the answer to a cycle
            levels = 2 if isinstance(expression, syntax.PlanReferences) else 1  # a guess takes more of Python's stack
            self._depth += levels
            try:
                found = self._expression(expression, scope, path)
            finally:
                self._depth -= levels
            # Of several ways to one source the first is kept, or they could multiply at each local.
            self._traced[question] = list({self._identity(s): s for s in reversed(found)}.values())[::-1]
        return self._traced[question]

    def _trace_at(self, expression: Expression, address: Address, path: Path, hops: int) -> list[Source]:
        return self._trace(expression, _Scope(address, (), hops), path)

    def _each(self, expressions: Iterable[Expression | None], scope: _Scope, path: Path = ()) -> list[Source]:
        return [source for each in expressions if each for source in self._trace(each, scope, path)]

    def _expression(self, expression: Expression, scope: _Scope, path: Path) -> list[Source]:  # noqa: C901
        match expression:
            case Literal(value=list() | dict() as value) if path:  # a plan's variable
                members = value.items() if isinstance(value, dict) else enumerate(value)
                taken = [Literal(expression.span, v) for k, v in members if path[0] is ... or str(k) == str(path[0])]
                return self._each(taken, scope, path[1:]) or self._trace(expression, scope, ())
            case Literal():
                return [Source(scope.address, "literal", literal=expression)]
            case syntax.PlanReferences():
                return self._guesses.sources(expression, scope.address, path, scope.hops)
            case Reference(steps=steps):
                whole, chosen = self._path(steps, scope, path)
                found = weakened(self._reference(expression, scope, whole), sure=not chosen)
                return [s._replace(via=(expression, *s.via), within=(scope.address, *s.within)) for s in found]
            case syntax.Access(base=base, steps=steps):
                whole, chosen = self._path(steps, scope, path)
                return weakened(self._trace(base, scope, whole), sure=not chosen)
            case syntax.Call(name="element" | "lookup", arguments=(base, key, *default)):
                whole, chosen = self._path((key,), scope, path)
                found = self._trace(base, scope, whole)
                if not found and expression.name == "element":  # it wraps around
                    found, chosen = self._trace(base, scope, (..., *path)), True
                return weakened([*found, *self._each(default, scope, path)], sure=not (chosen or default))
            case syntax.Call():
                found, complete = through_call(expression, path, lambda each, part: self._trace(each, scope, part))
                return found if complete else [*found, Source(scope.address, "unknown")]
            case syntax.Template(parts=parts):
                return weakened(self._each(parts, scope), "part")
            case syntax.Operation(operands=operands):
                return weakened(self._each(operands, scope), "derived")
            case syntax.Conditional(condition=condition, results=results):
                tested = weakened(self._trace(condition, scope, ()), "derived")
                return [*weakened(self._each(results, scope, path), sure=False), *tested]
            case syntax.Tuple():
                return self._tuple(expression, scope, path)
            case syntax.Object():
                return self._object(expression, scope, path)
            case syntax.For():
                return self._for(expression, scope, path)
        return [Source(scope.address, "unknown")]

    def _path(self, steps: tuple[WrittenStep, ...], scope: _Scope, wanted: Path) -> tuple[Path, bool]:
        """The steps and then the wanted part, and whether a key among them is not known."""
        keys = [self._constant(step, scope) if isinstance(step, Expression) else step for step in steps]
        if ... in steps and wanted and not isinstance(wanted[0], str):  # a position in a splat's result
            keys[steps.index(...)], wanted = wanted[0], wanted[1:]
        return (*(... if key is None else key for key in keys), *wanted), None in keys

    def _constant(self, expression: Expression, scope: _Scope) -> Any:
        match self._trace(expression, scope, ()):
            case [Source(literal=Literal(value=str() | int() as value), form="whole", sure=True)]:
                return value
        return None

    def _tuple(self, written: syntax.Tuple, scope: _Scope, path: Path) -> list[Source]:
        if not path:
            return weakened(self._each(written.items, scope), "part")
        if isinstance(path[0], int):
            return self._each(written.items[path[0] : path[0] + 1], scope, path[1:])
        # A name can meet a list only after `flatten`, and is then meant for its members.
        return self._each(written.items, scope, path[1:] if path[0] is ... else path)

    def _object(self, written: syntax.Object, scope: _Scope, path: Path) -> list[Source]:
        if not path:
            return weakened(self._each((part for pair in written.items for part in pair), scope), "part")
        found: list[Source] = []
        for key, value in written.items:
            name = key.value if isinstance(key, Literal) else self._constant(key, scope)
            if path[0] is ... or name is None or str(name) == str(path[0]):
                found += weakened(self._trace(value, scope, path[1:]), sure=path[0] is ... or name is not None)
        return found

    def _for(self, written: syntax.For, scope: _Scope, path: Path) -> list[Source]:
        step, rest = path[0] if path else ..., path[1:]
        if written.key is None and isinstance(step, str):  # after `flatten`
            step, rest = ..., path
        if written.key is None:
            keeps_keys = not written.condition and bool(
                written.key_name == "" and self._is_list(written.collection, scope)
            )
        else:
            keeps_keys = isinstance(written.key, Reference) and (written.key.name, written.key.steps) == (
                written.key_name,
                (),
            )
        element = _Element(written.collection, scope, step if keeps_keys and step is not ... else None, "")
        names = [(written.value_name, element if written.dynamic else element._replace(part="value"))]
        inner = _Scope(scope.address, (*scope.names, *names, (written.key_name, element._replace(part="key"))))
        found = self._trace(written.value, inner, rest)
        if not path:
            found = weakened([*found, *self._each([written.key], inner)], "part")
        tested = weakened(self._each([written.condition], inner), "derived")
        return [*weakened(found, sure=not written.condition and (step is ... or keeps_keys)), *tested]

    def _is_list(self, expression: Expression, scope: _Scope) -> bool:
        """Whether it has a first member. A map has none, though `for` makes a list of it."""
        return any(source.sure and source.kind != "unknown" for source in self._trace(expression, scope, (0,)))

    def _reference(self, written: Reference, scope: _Scope, path: Path) -> list[Source]:
        head, here, block = written.name, scope.address, self.block(scope.address)
        key = here.keys[-1] if here.keys and here.keys[-1] is not ... else None
        if element := dict(scope.names).get(head):
            return self._element(element, path, written)
        if head in _NO_VALUE:
            return [Source(here, "literal", literal=Literal(written.span, None), sure=False)]
        if head == "count":
            return [Source(here, "literal", literal=Literal(written.span, key), sure=key is not None)]
        if head == "each" and block and block.for_each:
            return self._element(
                _Element(block.for_each, _Scope(here.parent.child(here.names[-1], ...)), key, ""), path, written
            )
        if head == "self":
            return self._resource(here, path)
        length = 2 if head == "data" else 1
        if len(path) < length or not all(isinstance(step, str) for step in path[:length]):
            return [Source(here, "unknown")]
        name, path = ".".join(map(str, (head, *path[:length]))).removeprefix("module."), path[length:]
        address, path = self._instance(here.parent, name, path)
        if address is None:
            return []
        if head == "var":
            return self._variable(address, path)
        if not (block := self.block(address)):
            return [Source(address, "unknown")]
        if head == "local":
            return self._each(block.arguments.values(), _Scope(address), path)
        return self._outputs(address, path) if head == "module" else self._resource(address, path)

    def _instance(self, module: Address, name: str, path: Path) -> tuple[Address | None, Path]:
        """Takes the instance's key off the path. None: there is no such instance."""
        address, block = self._any_instance(module, name), self.configuration.block((*module.names, name))
        if block is None or mode_of(name) in ("var", "local") or not path:
            return address, path
        if address.keys[-1] is None:  # a splat makes a list of a single resource too
            return address, path if isinstance(path[0], str) else path[1:]
        keys: Collection[Key] = self._keys.get(address.names, ())
        if isinstance(path[0], str) and block.count:
            return address, path
        if path[0] is not ... and ((keys and path[0] not in keys) or (isinstance(path[0], int) and block.for_each)):
            return None, path
        return module.child(name, path[0]), path[1:]

    def _element(self, element: _Element, path: Path, written: Reference) -> list[Source]:
        part, path = (element.part, path) if element.part else (path[0] if path else "value", path[1:])
        collection, scope, key, _ = element
        is_set = isinstance(collection, syntax.Call) and collection.name == "toset"
        if part == "value" and not (is_set and key is not None):
            return self._trace(collection, scope, (... if key is None else key, *path))
        # A set's keys are its members, and a map's are written in it, or else made from what we cannot tell.
        inside = self._trace(collection, scope, ())
        if key is None:
            keys = [source for source in inside if source.kind != "resource" or source.attribute]
            return [*weakened(keys, "part", sure=is_set), *[Source(scope.address, "unknown")] * (not keys)]
        spelled = [s._replace(form="whole", sure=True) for s in inside if s.literal and s.literal.value == key][:1]
        computed = [s for s in inside if is_set and s.kind != "literal" and s.form != "derived"]
        if spelled and not computed:
            return spelled
        # A member may be made from a literal, as "${ip}/32" is.
        values = {token.value for token in values_in(key)} if is_set else set()
        typed = spelled or [s for s in inside if s.literal and values and holds_any(s.literal.value, values)]
        if typed or computed:
            return weakened([*typed, *computed], sure=False)
        return [Source(scope.address, "literal", literal=Literal(syntax.Span(), key))]

    def _variable(self, address: Address, path: Path, hops: int = 0) -> list[Source]:
        found, block = self._given(address, path, hops), self.block(address)
        declared = block and primitive_type(block.arguments.get("type"), path)
        return [s._replace(declared=declared) if s.literal else s for s in found] if declared else found

    def _given(self, address: Address, path: Path, hops: int) -> list[Source]:
        name, call, block = address.name, address.parent, self.block(address)
        if (caller := self.block(call)) and name in caller.arguments:
            return self._trace_at(caller.arguments[name], call, path, hops)
        given = None if call.names else self.configuration.variables.get(name)
        value = given or (block.arguments.get("default") if block else None)
        found = self._trace(value, _Scope(address), path) if value else []
        # At the root, a `-var` or the environment can give any value.
        settled = value if call.names else given and self.configuration.planned
        return found if settled else [*weakened(found, sure=False), Source(address, "unknown")]

    def _outputs(self, call: Address, path: Path) -> list[Source]:
        module = self.configuration.modules.get(call.names)
        names = [name for name in module or () if mode_of(name) == "output"]
        if path and path[0] is not ...:
            names = [name for name in names if name == f"output.{path[0]}"]
        found: list[Source] = [] if names else [Source(call, "unknown", path=path if module is None else ())]
        for name in names:
            found += self._each([(module or {})[name].arguments.get("value")], _Scope(call.child(name)), path[1:])
        return found if path else weakened(found, "part")

    def _resource(self, address: Address, path: Path) -> list[Source]:
        attribute = path[0] if path and isinstance(path[0], str) else None
        found, block = [Source(address, "resource", attribute, path[1:])], self.block(address)
        if attribute is None or block is None or address.type in WATCHED:
            return found
        managed, scope = address.mode != "data", _Scope(address)
        if not managed and attribute in RENDERED:
            behind = weakened(self._each(block.arguments.values(), scope), "part", sure=False)
        else:
            argument = "input" if (address.type, attribute) == ("terraform_data", "output") else attribute
            behind = self._each([block.arguments.get(argument)], scope, path[1:])
        return [*found, *(source._replace(indirect=source.indirect or managed) for source in behind)]
