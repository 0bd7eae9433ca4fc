"""Lays the rows of verdicts out in columns that fit a terminal."""

from typing import NamedTuple

from pytest_modelgate.reports.cells import Cells
from pytest_modelgate.reports.rows import Row, tag
from pytest_modelgate.reports.text import display_width, inert, paint, wrap
from pytest_modelgate.results import HOURS

MARGIN = len("FAIL  ")
_GAP = 2
_ARROW = " -> "


class _Stops(NamedTuple):
    """Where a row's parts begin. The baseline ends at `value`, the size at `end`."""

    label: int
    value: int
    change: int
    interval: int
    end: int


class _Piece(NamedTuple):
    stop: int
    text: str
    style: str = ""
    gap: int = _GAP


def grid(rows: list[Row], width: int, colour: bool) -> list[str]:
    """A heading, and the rows with their remarks. A goal that takes several lines stands apart."""
    figures, stops = _fitted(rows, width)
    blocks: list[list[str]] = []
    for row, own in zip(rows, figures, strict=True):
        if not row.is_slice:
            blocks.append([])
        indent = stops.label + _indent(row)
        blocks[-1] += _row(row, own, stops, width, colour)
        blocks[-1] += [x for text in row.remarks for x in wrap(text, width, indent, indent + 2)]
    lines = [paint(text, "quiet", colour) for text in _heading(figures, stops, width)]
    for before, block in zip([None, *blocks], blocks, strict=False):
        apart = before is not None and len(before) + len(block) > 2
        lines += ["", *block] if apart else block
    return lines


def _fitted(rows: list[Row], width: int) -> tuple[list[Cells], _Stops]:
    """The layout with the fewest lines. It may drop what a size counts, or narrow the margin."""
    full = [row.figures for row in rows]
    bare = [
        own if row.verdict.counts == HOURS else own._replace(size=own.size.partition(" ")[0])
        for row, own in zip(rows, full, strict=True)
    ]
    widest = max(len(row.status) for row in rows) + _GAP
    layouts = [(x, _stops(rows, x, edge, width)) for edge in (widest, MARGIN) for x in (full, bare)]

    def cost(layout: tuple[list[Cells], _Stops]) -> tuple[int, int]:
        figures, stops = layout
        lines = (_row(row, own, stops, width) for row, own in zip(rows, figures, strict=True))
        return max(stops.end, width), sum(map(len, lines))

    return min(layouts, key=cost)


def _stops(rows: list[Row], figures: list[Cells], margin: int, width: int) -> _Stops:
    """Columns that clear every label, or else lie as far right as the width allows."""
    change = max((len(own.value) + _GAP for own in figures if own.change), default=0)
    interval = max(
        change + len(own.change) + 1 if own.change else max(len(own.value), len("value")) + _GAP
        for own in figures
    )
    end = max(interval + len(own.interval) + len(own.size and "  " + own.size) for own in figures)
    least = margin + max(len(_before(own)) for own in figures)
    starts = (
        margin + _indent(row) + display_width(row.label) + _GAP + len(_before(own))
        for row, own in zip(rows, figures, strict=True)
        if own.value
    )
    value = max(least, min(max(starts, default=0), width - end))
    return _Stops(margin, value, value + change, value + interval, value + end)


def _indent(row: Row) -> int:
    return 2 if row.is_slice else 0


def _before(figures: Cells) -> str:
    return figures.baseline and figures.baseline + _ARROW


def _name(row: Row, stops: _Stops) -> list[_Piece]:
    label = " " * _indent(row) + inert(row.label)
    stress = "" if row.status in ("pass", "not_judged") else "heading"
    return [_Piece(0, tag(row.status), row.status), _Piece(stops.label, label, stress)]


def _figures(row: Row, own: Cells, stops: _Stops) -> list[_Piece]:
    status = row.verdict.status
    stress = "fail" if status == "fail" else "pass" if row.verdict.improved else ""
    pieces = (
        _Piece(stops.value - len(_before(own)), _before(own)),
        _Piece(stops.value, own.value, "" if own.change else stress, 0 if own.baseline else _GAP),
        _Piece(stops.change, own.change, stress),
        _Piece(stops.interval, own.interval, gap=1 if own.change else _GAP),
        _Piece(stops.end - len(own.size), own.size, "quiet"),
    )
    return [piece for piece in pieces if piece.text]


def _line(pieces: list[_Piece], colour: bool = False) -> str:
    """Each piece at its stop, or after the one before if that is in the way."""
    line, used = "", 0
    for stop, text, style, gap in pieces:
        start = max(stop, used + gap if used else 0)
        line += " " * (start - used) + paint(text, style, colour)
        used = start + display_width(text)
    return line


def _row(row: Row, own: Cells, stops: _Stops, width: int, colour: bool = False) -> list[str]:
    """A part that would be pushed out of its column starts a new line."""
    (status, label), figures = _name(row, stops), _figures(row, own, stops)
    indent, lines = stops.label + _indent(row), []
    if len(status.text) + _GAP > stops.label:
        lines, status = [_line([status], colour)], _Piece(0, "")
    room = figures[0].stop - _GAP if figures else width
    if stops.label + display_width(label.text) <= room and stops.end <= width:
        return [*lines, _line([status, label, *figures], colour)]
    first, *rest = wrap(row.label, width, indent, indent + 2)
    lines += [_line([status], colour) + first[len(status.text) :], *rest]
    if len(_line(figures)) > width:
        return lines + wrap(" ".join(_line(figures).split()), width, indent + 2)
    return [*lines, _line(figures, colour)] if figures else lines


def _heading(figures: list[Cells], stops: _Stops, width: int) -> list[str]:
    if not any(own.baseline or own.interval for own in figures):
        return []
    sizes = [own.size for own in figures if own.size]
    titles = (
        _Piece(
            stops.value - len("baseline   "), "baseline" if any(f.baseline for f in figures) else ""
        ),
        _Piece(stops.value, "value"),
        _Piece(stops.change, "change" if any(own.change for own in figures) else ""),
        _Piece(stops.interval, "95% interval" if any(f.has_bounds for f in figures) else "", gap=1),
        _Piece(stops.end - 1, "n" if any(" " not in size for size in sizes) else ""),
    )
    line = _line([title for title in titles if title.text])
    return [line] if len(line) <= width else []
