"""Make botocore parse EC2's replies faster. Parsing is most of the cost of a large listing."""

import gc
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import cache, partial
from typing import Any, cast
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from botocore.parsers import EC2QueryParser, ResponseParserError, ResponseParserFactory
from botocore.utils import parse_timestamp

_CHUNK_BYTES = 1 << 16


class ParserFactory(ResponseParserFactory):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.set_parser_defaults(timestamp_parser=read_timestamp)

    def create_parser(self, protocol_name: str) -> Any:
        if protocol_name == "ec2":
            return _Ec2Parser(timestamp_parser=read_timestamp)
        return super().create_parser(protocol_name)


class _Ec2Parser(EC2QueryParser):  # type: ignore[misc]
    def parse(self, response: Any, shape: Any) -> Any:
        """What is read from a page has no cycles, but its size sets off collections of all that we hold."""
        self._lists = [each for each in shape.members.values() if each.type_name == "list"] if shape else []
        self._items: dict[Element, list[Any]] = {}  # those that have been read, by their list's element
        gc.disable()
        try:
            return super().parse(response, shape)
        finally:
            gc.enable()

    def _parse_xml_string_to_dom(self, text: bytes) -> Element:
        """Reads each item and drops its elements as soon as it is whole, as a page's tree takes tens of megabytes."""
        builder = TreeBuilder()
        document, parser = builder.start("document", {}), XMLParser(target=builder, encoding=self.DEFAULT_ENCODING)
        reader = cache(self._reader)
        try:
            for start in range(0, len(text), _CHUNK_BYTES):
                parser.feed(text[start : start + _CHUNK_BYTES])
                for shape in self._lists:
                    for node in document.iterfind(f"*/{{*}}{shape.serialization.get('name')}"):
                        self._items.setdefault(node, []).extend(map(reader(shape.member, _namespace(node)), node[:-1]))
                        del node[:-1]
            parser.close()
        except ParseError as error:
            raise ResponseParserError(f"the reply is not XML ({error})") from None
        return document[0]

    def _handle_list(self, shape: Any, node: Element) -> Any:
        return self._items.pop(node, []) + self._reader(shape, _namespace(node))(node)

    def _reader(self, shape: Any, namespace: str) -> Callable[[Element], Any]:
        """Works out once for a whole list what botocore works out for every field of every item."""
        if shape.type_name == "string":
            return lambda node: node.text or ""
        if shape.type_name == "boolean":
            return lambda node: node.text == "true"
        if shape.type_name == "integer":
            return lambda node: int(node.text or "")
        if shape.type_name == "list":
            item = self._reader(shape.member, namespace)
            return lambda node: list(map(item, node))
        if shape.type_name != "structure":
            return partial(self._parse_shape, shape)
        fields = [
            (name, namespace + member.serialization.get("name", name), self._reader(member, namespace))
            for name, member in shape.members.items()
        ]
        return lambda node: {name: read(child) for name, tag, read in fields if (child := node.find(tag)) is not None}


def _namespace(node: Element) -> str:
    return node.tag[: node.tag.find("}") + 1]


def read_timestamp(value: Any) -> datetime:
    """botocore's own parser tries every format there is, which takes a third of the time of an EC2 listing."""
    with suppress(TypeError, ValueError):
        if (moment := datetime.fromisoformat(value)).tzinfo and value[4] == "-":  # not seconds since the epoch
            return moment
    return cast("datetime", parse_timestamp(value))
