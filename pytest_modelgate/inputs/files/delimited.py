"""CSV and TSV files. Cells stay text, except in columns that are expected to hold numbers."""

import csv
import io
import re
import warnings
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.errors import GateError
from pytest_modelgate.inputs.arrays import objects
from pytest_modelgate.inputs.columns import Origin, place
from pytest_modelgate.inputs.files.base import File
from pytest_modelgate.inputs.files.layout import Layout, find_layout
from pytest_modelgate.inputs.files.options import Options
from pytest_modelgate.inputs.files.summaries import has_row_of_units, summary_row
from pytest_modelgate.inputs.numerals import Notation
from pytest_modelgate.stats.design import Array

_UNUSED = "S1"
"""A column that nobody needs is read as its first byte, which shows whether a row is empty."""


class Delimited(File):
    _unit = "line"

    def __init__(self, title: str, content: bytes, options: Options) -> None:
        super().__init__(title)
        self._content, self._options = content, options
        self._kept: Array | None = None
        """Which records are rows, if some are empty."""
        self._quoting: Any = csv.QUOTE_MINIMAL
        self._breaks: Array = np.zeros(0, np.intp)
        """For each line break inside a cell, the record that it is in."""

    @cached_property
    def _layout(self) -> Layout:
        return find_layout(self._content, self._wanted, self._options)

    @cached_property
    def notation(self) -> Notation:  # type: ignore[override]
        return self._layout.notation(self._options.decimal)

    @cached_property
    def names(self) -> list[str]:
        return [name for name in self._layout.names if name]

    def _load(self, texts: Collection[str], numbers: Collection[str]) -> Mapping[str, Any]:
        if self._content[-100:].rstrip().endswith(b"\n```"):
            raise GateError(
                f"{self.title} ends in ```, as text copied from Markdown does. Delete that line."
            )
        names = self._layout.names
        places = {name: at for at, name in enumerate(names) if name in texts or name in numbers}
        text = "large_string[pyarrow]" if find_spec("pyarrow") else "object"
        dtypes = dict.fromkeys(places.values(), text)
        table = None
        if numbers and self.notation.decimal != ",":
            # If a cell is no plain number, the text shows which, or reads another way.
            with suppress(ValueError):
                table = self._records(dtypes | {places[name]: "float64" for name in numbers})
        table = self._records(dtypes) if table is None else table
        for at in dtypes if self._has_spaces else ():
            table[at] = _stripped(table[at])
        table = self._without_empty_rows(table)
        if table.empty:
            raise GateError(f"{self.title} has no rows. Check the step that writes it.")
        for at in range(len(names), table.shape[1]):
            if len(rows := np.flatnonzero(_filled(table[at]))):
                raise self._too_many_cells(self._records_of(rows[:4]))
        columns = {name: table[at] for name, at in places.items()}
        self._refuse_second_header()
        self._refuse_summaries(columns)
        self._refuse_units(columns)
        return columns

    def _records(self, dtypes: Mapping[int, str]) -> pd.DataFrame:
        """A row for each record below the header, empty ones too."""
        try:
            table = self._parse(dtypes)
        except pd.errors.ParserError as error:
            if self._scan_quotes():
                return self._records(dtypes)
            line = re.search(r"in line (\d+)", str(error))
            if line is None:
                raise GateError(f"{self.title} cannot be parsed: {error}") from None
            record = np.array([int(line[1]) - 1])
            raise self._too_many_cells(record) from None
        if b'"' not in self._content:
            return table
        lines = self._content.count(b"\n") + (not self._content.endswith(b"\n"))
        spans_lines = len(table) != lines - self._layout.skipped
        return self._records(dtypes) if spans_lines and self._scan_quotes() else table

    def _parse(self, dtypes: Mapping[int, str]) -> pd.DataFrame:
        layout, stream = self._layout, io.BytesIO(self._content)
        for _ in range(layout.skipped):
            stream.readline()
        # With a column to spare, and no usecols=, a row with too many cells shows.
        fields = range(max(map(len, [layout.names, *layout.body])) + 1)
        empty: Any = {at: [""] for at in dtypes}
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            try:
                table: Any = pd.read_csv(
                    stream,
                    sep=layout.sep,
                    header=None,
                    names=list(fields),
                    index_col=False,
                    dtype={at: dtypes.get(at, _UNUSED) for at in fields},
                    keep_default_na=False,
                    skip_blank_lines=False,
                    skipinitialspace=True,
                    quoting=self._quoting,
                    na_values=empty,
                )
            except pd.errors.ParserWarning:
                raise self._too_many_cells(np.array([0])) from None
        return table  # type: ignore[no-any-return]

    def _scan_quotes(self) -> bool:
        """Note the cells that span lines. True if the file must be read again, without quoting.

        A stray quote would swallow the rows up to the next one. TSV often has no quoting at all.
        """
        if self._quoting == csv.QUOTE_NONE:
            return False
        content, sep = self._content, re.escape(self._layout.sep.encode())
        quoted = re.compile(rb'(?<![^\n%b]) *+"(?:[^"]++|"")*+(" *+(?![^\n%b]))?' % (sep, sep))
        breaks: list[int] = []
        line, counted = 0, 0
        for cell in quoted.finditer(content):
            inner = cell[0].count(b"\n")
            if not inner and cell.end() < len(content):
                continue
            line, counted = line + content.count(b"\n", counted, cell.start()), cell.start()
            if line < self._layout.skipped:
                continue
            if cell[1] is None and self._layout.sep == "\t":
                self._quoting, self._breaks = csv.QUOTE_NONE, np.zeros(0, np.intp)
                return True
            if cell[1] is None:
                raise GateError(
                    f"{self.title}, line {line + 1}: a quote opens a cell and is not closed where "
                    'the cell ends. Put the cell in quotes, and write its own quotes twice ("").'
                )
            breaks += [line - self._layout.skipped - len(breaks)] * inner
        self._breaks = np.array(breaks, dtype=np.intp)
        return False

    @cached_property
    def _has_spaces(self) -> bool:
        blanks = [blank for blank in (" ", "\t") if blank != self._layout.sep]
        return not self._content.isascii() or any(x.encode() in self._content for x in blanks)

    def _without_empty_rows(self, table: pd.DataFrame) -> pd.DataFrame:
        empty = np.ones(len(table), dtype=bool)
        for _, column in sorted(table.items(), key=lambda item: item[1].dtype == object):
            empty &= ~_filled(column)
            if not empty.any():
                return table
        if len(self._layout.names) == 1 and not empty.all():
            # In a lone column, an empty line above the last value is a missing value.
            empty[: np.flatnonzero(~empty)[-1]] = False
        self._kept = np.flatnonzero(~empty)
        return table.iloc[self._kept].reset_index(drop=True)

    def _refuse_second_header(self) -> None:
        stream = io.BytesIO(self._content)
        above = [stream.readline() for _ in range(self._layout.skipped)]
        if len(self.names) < 2 or not above:
            return
        if (start := self._content.find(b"\n" + above[-1], stream.tell() - 1)) >= 0:
            line = self._content.count(b"\n", 0, start) + 2
            raise GateError(
                f"{self.title}, line {line}: the header comes again, as when files are put "
                "together with cat. Delete it there."
            )

    def _refuse_summaries(self, columns: Mapping[str, pd.Series]) -> None:
        for name, values in columns.items():
            if (
                found := summary_row(values, self._content, self._layout, self.notation)
            ) is not None:
                row, what = found
                where = self.origin(name, len(values)).of(np.array([row]))
                raise GateError(
                    f"{where} is {what} of the rows, and no example. Delete the rows that sum up "
                    "the others. If it is an example, load the file yourself and pass the table."
                )

    def _refuse_units(self, columns: Mapping[str, pd.Series]) -> None:
        if has_row_of_units(self._layout):
            name, values = next(iter(columns.items()))
            where = self.origin(name, len(values)).of(np.array([0]))
            raise GateError(
                f"{where} is in a row with no number, above columns of numbers: units, or a second "
                "header. Delete that row."
            )

    def _too_many_cells(self, records: Array) -> GateError:
        sep = self._layout.sep
        where = place(self._unit, self._offsets(records) + self._layout.skipped + 1)
        return GateError(
            f"{self.title}, {where}: there are more cells than the {len(self._layout.names)} that "
            f"the header names. Put text that holds {sep!r} in quotes, or give the right sep=."
        )

    def origin(self, name: str, size: int) -> Origin:
        regular = self._kept is None and not len(self._breaks)
        offsets = None if regular else self._offsets(self._records_of(np.arange(size)))
        return Origin(
            f"{self.title}, column {name!r}", self._unit, self._layout.skipped + 1, offsets
        )

    def _records_of(self, rows: Array) -> Array:
        return rows if self._kept is None else self._kept[rows]

    def _offsets(self, records: Array) -> Array:
        """How many lines below the first record these start."""
        return np.asarray(records + self._breaks.searchsorted(records))


def _stripped(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "f":
        return column
    if column.dtype == object:
        cells = [cell.strip() or None if type(cell) is str else None for cell in column.tolist()]
        return pd.Series(objects(cells), dtype=object, copy=False)
    column = column.str.strip()
    empty = (column == "").to_numpy(bool, na_value=False)
    return column.mask(empty) if empty.any() else column


def _filled(column: pd.Series) -> Array:
    if column.dtype.kind == "S" or (len(column) and isinstance(column.iloc[0], bytes)):
        first = np.asarray(column).astype(_UNUSED, copy=False).view(np.uint8)
        return np.asarray((first != 0) & (first != ord(" ")) & (first != ord("\t")))
    return column.notna().to_numpy()
