"""Where each box and arrow of a picture goes, from left to right. grandalf lays them out."""

import threading
import unicodedata
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from reconciler.report.map.picture import Arrow, Box, Picture
from reconciler.util.logs import redact
from reconciler.util.units import printable

Point = tuple[float, float]
_LETTER, _NOTE_LETTER, _PADDING = 7.9, 6.4, 13  # in pixels, for the fonts in page.css
_COLUMN_GAP, _ROW_GAP, _MARGIN = 84, 14, 10
_LONGEST_LABEL = 30
_LAYING_OUT = threading.Lock()  # grandalf keeps a counter on a class


class PlacedBox(NamedTuple):
    box: Box
    label: str
    x: int
    y: int
    width: int
    height: int


class PlacedArrow(NamedTuple):
    arrow: Arrow
    path: str


class Drawing(NamedTuple):
    width: int
    height: int
    boxes: list[PlacedBox]
    arrows: list[PlacedArrow]


@dataclass
class _View:
    """As grandalf wants it. It draws downwards, so its x and `w` are our y and height."""

    w: float = 0
    h: float = 0
    xy: Point = (0, 0)
    points: list[Point] = field(default_factory=list)

    def setpath(self, points: list[Point]) -> None:
        self.points = points


def draw(picture: Picture) -> Drawing:
    """Parts that no arrow joins go one below the other."""
    boxes, arrows, top = list[PlacedBox](), list[PlacedArrow](), float(_MARGIN)
    for part in _laid_out(picture):
        views: dict[Box, _View] = {vertex.data: vertex.view for vertex in part.sV}
        across = [view.xy[0] + side * view.w / 2 for view in views.values() for side in (-1, 1)]
        across += [y for edge in part.sE for y, _ in edge.view.points]
        down = top - min(across)
        columns: dict[float, float] = {}  # the width of each, by its middle
        for view in views.values():
            columns[view.xy[1]] = max(view.h, columns.get(view.xy[1], 0))
        for box, view in views.items():
            (y, x), width = view.xy, columns[view.xy[1]]
            place = (x - width / 2 + _MARGIN, y - view.w / 2 + down, width, view.w)
            boxes.append(PlacedBox(box, _label(box), *map(round, place)))
        for edge in part.sE:
            stops = [(x + _MARGIN, y + down, columns.get(x, 0) / 2) for y, x in edge.view.points]
            arrows.append(PlacedArrow(edge.data, _path(stops)))
        top = max(across) + down + 2 * _ROW_GAP
    width = max((each.x + each.width for each in boxes), default=0) + _MARGIN
    arrows.sort(key=lambda each: each.arrow.style == "behind")  # on top
    return Drawing(width, round(top - 2 * _ROW_GAP + _MARGIN), boxes, arrows)


def _laid_out(picture: Picture) -> list[Any]:
    from grandalf.graphs import Edge, Graph, Vertex
    from grandalf.layouts import SugiyamaLayout

    numbers = {arrow: number for number, arrow in enumerate(picture.arrows)}

    class NumberedEdge(Edge):  # type: ignore[misc]
        def __hash__(self) -> int:
            """It keeps edges in a set. Hashed by address, they would move the boxes at each update of the page."""
            return numbers[self.data]

    vertices = {box: Vertex(box) for box in picture.boxes}
    for box, vertex in vertices.items():
        letters = sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in _label(box))
        vertex.view = _View(46 if box.note else 32, max(letters * _LETTER, len(box.note) * _NOTE_LETTER) + 2 * _PADDING)
    edges = [NumberedEdge(vertices[arrow.start], vertices[arrow.end], data=arrow) for arrow in picture.arrows]
    for edge in edges:
        edge.view = _View()
    with _LAYING_OUT:
        parts: list[Any] = Graph(list(vertices.values()), edges).C
        for part in parts:
            layout = SugiyamaLayout(part)
            layout.xspace, layout.yspace, layout.dw, layout.dh = _ROW_GAP, _COLUMN_GAP, 4, 4
            layout.init_all(optimize=True)
            layout.draw()
            for layer in layout.layers:
                _keep_apart([vertex.view for vertex in layer])
            layout.draw_edges()
    return parts


def _keep_apart(column: list[_View]) -> None:
    """grandalf sometimes puts two boxes of a column too close."""
    for above, below in pairwise(sorted(column, key=lambda view: view.xy[0])):
        below.xy = max(below.xy[0], above.xy[0] + (above.w + below.w) / 2 + _ROW_GAP), below.xy[1]


def _label(box: Box) -> str:
    """Paths and ARNs differ most at their ends."""
    name = printable(redact(box.name))
    name = name if len(name) <= _LONGEST_LABEL else name.removesuffix("/terraform.tfstate")
    return name if len(name) <= _LONGEST_LABEL else f"{name[:8]}…{name[9 - _LONGEST_LABEL :]}"


def _path(stops: list[tuple[float, float, float]]) -> str:
    """Each stop is a column's middle, a height and half the column's width. It bends only between columns."""
    way = 1 if stops[0][0] < stops[-1][0] else -1
    lower = 9 * (way < 0)  # clear of an arrow that goes the other way
    path = ""
    for (x1, y1, half1), (x2, y2, half2) in pairwise(stops):
        start, end, y1, y2 = x1 + way * half1, x2 - way * half2, y1 + lower, y2 + lower
        middle = (start + end) / 2
        path += f"{'L' if path else 'M'}{start:.0f} {y1:.0f}C{middle:.0f} {y1:.0f} {middle:.0f} {y2:.0f} "
        path += f"{end - way * 9:.0f} {y2:.0f}"
    return path
