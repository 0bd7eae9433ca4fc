"""The columns that `by=` and `where=` name, and the slices that they make."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pytest_modelgate.errors import GateError, suggest
from pytest_modelgate.goals.grammar import Filter
from pytest_modelgate.inputs.arrays import mostly_distinct
from pytest_modelgate.inputs.categories import plain
from pytest_modelgate.inputs.columns import Coded, Raw
from pytest_modelgate.inputs.source import Source
from pytest_modelgate.results import where_text
from pytest_modelgate.stats.design import Array, compact

MAX_SLICES = 50_000

Slice = Mapping[str, object]


@dataclass(frozen=True)
class _Part:
    columns: dict[str, Raw]
    source: Source
    released: bool = False
    """Whether its table has been let go, or stayed in another process."""

    def column(self, name: str) -> Raw:
        if name not in self.columns:
            if not self.source.has(name) and (self.columns or not self.source.names):
                known = list(dict.fromkeys([*self.columns, *self.source.names]))
                fix = suggest(name, known) if known else f"Pass slices={{{name!r}: values}}."
                if self.released:
                    fix += " Of data that was measured elsewhere, or in parts with millions of rows"
                    fix += " in all, only the columns in slices= and in goals declared before"
                    fix += " measuring are kept."
                raise GateError(f"There is no slice column {name!r}. {fix}")
            self.columns[name] = self.source.column(name, "by= or where=").kept()
        return self.columns[name]

    def without_table(self) -> _Part:
        return _Part(self.columns, Source(None, {}), released=True)

    def without_ids(self) -> _Part:
        """Once parts are joined, their own ids would only double the memory."""
        source = copy(self.source)
        source.ids = None
        columns = {name: replace(raw, ids=None) for name, raw in self.columns.items()}
        return replace(self, columns=columns, source=source)


class SliceColumns:
    """The `slices=` arrays and the table's columns that goals name, for each part of the rows.

    A column that is first named later is read from a snapshot, which is not pickled.
    """

    def __init__(self, parts: Sequence[_Part]) -> None:
        self._parts = parts
        self._coded: dict[str, Coded] = {}

    @classmethod
    def read(
        cls, source: Source, given: Mapping[str, Any] | None, wanted: Iterable[str] = ()
    ) -> SliceColumns:
        if given is not None and not isinstance(given, Mapping):
            raise GateError("slices= takes a dict of arrays, such as {'region': regions}.")
        arrays = (given or {}).items()
        part = _Part({k: source.column(x, f"slices[{k!r}]").kept() for k, x in arrays}, source)
        for name in filter(source.has, wanted):
            part.column(name)
        source.detach()
        return cls([part])

    @classmethod
    def joined(cls, parts: Iterable[SliceColumns]) -> SliceColumns:
        return cls([part.without_ids() for columns in parts for part in columns._parts])

    def __reduce__(self) -> tuple[Any, ...]:
        return SliceColumns, ([part.without_table() for part in self._parts],)

    def release(self) -> None:
        """Let go of the snapshots."""
        self._parts = [x.without_table() if x.source.holds_rows else x for x in self._parts]

    def column(self, name: str) -> Coded:
        if name not in self._coded:
            self._coded[name] = self.raw(name).slices().narrowed()
        return self._coded[name]

    def select(self, where: Filter) -> Array:
        """Which rows meet every condition."""
        selected = np.logical_and.reduce([self._matching(*condition) for condition in where])
        if not selected.any():
            raise GateError(f"No row meets all of where={where_text(dict(where))}. Loosen it.")
        return np.asarray(selected)

    def split(self, by: tuple[str, ...], rows: Array | None) -> tuple[Array, list[Slice]]:
        """Each row's slice, and the slices. Only slices that have rows are made."""
        codes, slices = np.zeros(0, np.intp), list[Slice]([{}])
        for position, name in enumerate(by):
            if name not in self._coded and _has_too_many(self.raw(name), rows):
                raise _too_many(by)
            column = self.column(name) if rows is None else self.column(name)[rows]
            width = len(column.names)
            codes = codes.astype(np.intp) * width + column.codes if position else column.codes
            used = np.arange(width)
            if position or rows is not None:
                codes, used = compact(codes, len(slices) * width)
            if len(used) > MAX_SLICES:
                raise _too_many(by)
            slices = [{**slices[k // width], name: column.names[k % width]} for k in used.tolist()]
        return codes, slices

    def raw(self, name: str) -> Raw:
        return Raw.joined([part.column(name) for part in self._parts], None)

    def _matching(self, name: str, values: tuple[object, ...]) -> Array:
        column = self.column(name)
        codes = {_text(known): code for code, known in enumerate(column.names.tolist())}
        chosen = np.zeros(len(column.names), dtype=bool)
        for value in map(plain, values):
            found = [codes[text] for text in _spellings(value) if text in codes]
            if not found:
                raise GateError(
                    f"where= asks for {name}={value!r}, which no row has. "
                    f"{suggest(str(value), map(str, column.names))}"
                )
            chosen[found[0]] = True
        return np.asarray(chosen[column.codes])


def _has_too_many(raw: Raw, rows: Array | None) -> bool:
    """A column of ids or measurements is refused on its first rows, before each is named."""
    first = slice(4 * MAX_SLICES)
    try:
        if len(raw.values) <= MAX_SLICES or not mostly_distinct(raw.values):
            return False
        return raw.values.iloc[first if rows is None else rows[first]].nunique() > MAX_SLICES
    except TypeError:  # lists in its rows, which reading it explains
        return False


def _too_many(by: tuple[str, ...]) -> GateError:
    return GateError(
        f"by={' x '.join(by)} makes more slices than the most, which is {MAX_SLICES:,}. "
        "Slice by a category, or put numbers into bins first (pandas.cut)."
    )


def _spellings(value: object) -> list[str | None]:
    """How a column may hold the value: 1 may be 1.0 in a text file, or True."""
    if isinstance(value, int):
        return [
            str(value),
            str(int(value)),
            f"{value:d}.0",
            *[str(bool(value))] * (value in (0, 1)),
        ]
    return [None if value is None else str(value).replace("\u00a0", " ")]


def _text(value: object) -> str | None:
    return None if value is None else str(value)
