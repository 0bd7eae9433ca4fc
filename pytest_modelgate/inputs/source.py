"""The one way in for tables: each column argument is a column's name, or an array."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.errors import GateError, counted, suggest
from pytest_modelgate.inputs.arrays import to_values
from pytest_modelgate.inputs.cache import ColumnCache
from pytest_modelgate.inputs.columns import Raw
from pytest_modelgate.inputs.files import open_file
from pytest_modelgate.inputs.files.options import read_options
from pytest_modelgate.inputs.frames import Frame, open_frame
from pytest_modelgate.inputs.ids import Ids, combined
from pytest_modelgate.inputs.numerals import decimal_marks
from pytest_modelgate.stats.design import Array

_OUTPUTS = ("y_pred", "y_score", "quantiles")
"""How the arguments that hold a model's outputs start."""
_MOST_EXPECTED = 100_000


@dataclass
class _Part:
    frame: Frame
    identity: object
    """Equal for a file or table that is given twice."""
    rows: Array | None = None
    """For a joined table, its row for each row of the first."""


class Source:
    """`data` and the arrays given beside it, held to one length and one index.

    A tuple of tables is joined by id. The first has the labels and sets the rows.
    """

    def __init__(
        self, data: Any, file_options: Mapping[str, Any], cache: ColumnCache | None = None
    ) -> None:
        tables = data if type(data) is tuple else () if data is None else (data,)
        files = [is_path(table) for table in tables]
        options = read_options(file_options)
        if file_options and not any(files):
            raise GateError(f"{next(iter(file_options))}= needs a file, but data is not a path.")
        self._parts = [
            _Part(open_file(table, options), Path(table).resolve())
            if is_file
            else _Part(open_frame(table), id(table))
            for table, is_file in zip(tables, files, strict=True)
        ]
        self._cache = cache or ColumnCache()
        self._first: tuple[str, int] | None = None
        self._index: tuple[str, pd.Index] | None = None
        self._truth: set[tuple[object, str]] = set()
        self._kept: Array | None = None
        self.ids: Ids | None = None

    @property
    def names(self) -> list[str]:
        """The columns of `data`."""
        return list(dict.fromkeys(name for part in self._parts for name in part.frame.names))

    def has(self, name: str) -> bool:
        """Whether `name` names a column. In a file, its case and spacing do not matter."""
        return any(part.frame.find(name) is not None for part in self._parts)

    def expect(self, *columns: Any, numbers: Iterable[Any] = ()) -> None:
        """Say which arguments will be read, so that a file is parsed once for all of them."""
        for part in self._parts:
            if part.frame.is_file:
                part.frame.expect(column_names(columns), column_names(numbers))

    def keep(self, rows: Array) -> None:
        """From now on, read only these rows of every column and array."""
        self._kept = rows
        if self.ids is not None:
            self.ids = Ids(self.ids.hashes[rows], tuple(x.iloc[rows] for x in self.ids.names))

    @property
    def is_emptied(self) -> bool:
        """Whether `keep` left no row."""
        return self._kept is not None and not len(self._kept)

    def detach(self) -> None:
        """Let go of what has been read. Columns that are asked for later are as they are now."""
        self._cache = ColumnCache()
        for part in self._parts:
            part.frame.detach()

    @property
    def holds_rows(self) -> bool:
        """Whether `data` stays in memory after `detach`."""
        return any(part.frame.is_in_memory for part in self._parts)

    def columns(self, names: Iterable[str]) -> dict[str, Raw]:
        """Whole columns, in which a row may also hold a list, such as an embedding."""
        names = list(names)
        self.expect(names)
        return {name: self._raw(*self._values(name, name, cells=True), name) for name in names}

    def take(self, rows: Array) -> Any:
        """Some rows of `data`, in its own kind of container. A file gives a DataFrame."""
        if len(self._parts) != 1:
            raise GateError("Give one table or file to take rows from.")
        return self._parts[0].frame.take(np.flatnonzero(rows) if rows.dtype == bool else rows)

    def column(self, given: Any, argument: str) -> Raw:
        return self._raw(*self._values(given, argument), argument)

    def number_block(self, given: Any, argument: str) -> Array:
        """Finite numbers: one a row, or a matrix from a 2-D array or a list of columns."""
        if isinstance(given, list | tuple | pd.Index) and len(given) and isinstance(given[0], str):
            columns = [self.column(name, argument).numbers() for name in given]
            return np.column_stack(columns) if len(columns) > 1 else columns[0]
        values, origin = self._values(given, argument)
        if values.ndim != 2 or not values.shape[1]:
            return self._raw(values, origin, argument).numbers()
        if values.dtype.kind not in "biuf":
            cells = np.asarray(values).T
            series = [to_values(column, argument) for column in cells]
            return np.column_stack([self._raw(x, origin, argument).numbers() for x in series])
        matrix = np.array(values, dtype=None if values.dtype.kind == "f" else float, order="C")
        if not np.isfinite([matrix.min(), matrix.max()]).all():
            self._raw(pd.Series(np.abs(matrix).max(axis=1)), origin, argument).numbers()
        return matrix

    def read_ids(self, given: Any) -> Ids | None:
        """Read the ids, and join the tables by them. Later errors name rows by them."""
        if len(self._parts) > 1:
            self.ids = self._join(given)
        elif given is not None:
            self.ids = self._distinct(self._id_columns(given, "id"))
        return self.ids

    def keys(self, given: Any, argument: str) -> Ids:
        """Ids or groups, which rows may share."""
        return _as_ids(self._id_columns(given, argument))

    def _id_columns(self, given: Any, argument: str) -> list[Raw]:
        """The parts of an id: from a list of names or arrays, a table, or a tuple in each row."""
        if isinstance(given, pd.DataFrame):
            given = [column for _, column in given.items()]
        if isinstance(given, list) and given and all(map(self._is_column, given)):
            return [self.column(part, argument) for part in given]
        values, origin = self._values(given, argument)
        columns = [to_values(x, argument) for x in values.T] if values.ndim == 2 else [values]
        return [self._raw(column, origin, argument) for column in columns]

    def _is_column(self, given: Any) -> bool:
        if isinstance(given, str):
            return self.has(given)
        return getattr(given, "ndim", 0) == 1 and len(given) > 1

    def _distinct(self, columns: list[Raw]) -> Ids:
        if (ids := self._cache.find([raw.values for raw in columns])) is None:
            ids = _as_ids(columns)
            if len(repeats := ids.repeats()):
                raise ids.repeat_error(columns[0].argument, repeats, columns[0].locate(repeats))
            self._cache.add(ids)
        return ids

    def _values(
        self, given: Any, argument: str, *, cells: bool = False
    ) -> tuple[Array | pd.Series, tuple[_Part, str] | None]:
        """The values in the order of the rows, and the table and column that they are from."""
        values, origin = self._all_values(given, argument, cells)
        if values.ndim:
            self._check_length(len(values), argument)
        return (values if self._kept is None else values.take(self._kept, axis=0)), origin

    def _all_values(
        self, given: Any, argument: str, cells: bool
    ) -> tuple[Array | pd.Series, tuple[_Part, str] | None]:
        if not isinstance(given, str):
            if isinstance(given, pd.Series | pd.DataFrame):
                self._check_index(given.index, argument)
            return to_values(given, argument), None
        if len(self._parts) > 1 and self._parts[1].rows is None:
            self._join(None)
        part, name = self._find(given, argument, self._parts_for(argument))
        if argument == "y_true":
            self._truth.add((part.identity, name))
        elif argument.startswith(_OUTPUTS) and (part.identity, name) in self._truth:
            raise GateError(
                f"{argument}={given!r} and y_true are the same column of {part.frame.title}, which "
                "would make any model perfect. Name the column that holds the model's outputs."
            )
        column = part.frame.column(name)
        index = column.index if isinstance(column, pd.Series) else part.frame.index
        if index is not None and part.rows is None:
            self._check_index(index, argument)
        values = to_values(column, argument, cells=cells)
        if part.rows is not None:
            values = values.take(part.rows, axis=0)
        return values, (part, name)

    def _raw(
        self, values: Array | pd.Series, origin: tuple[_Part, str] | None, argument: str
    ) -> Raw:
        if not isinstance(values, pd.Series):
            raise GateError(f"{argument} has shape {values.shape}. Give one value for each row.")
        if origin is None:
            return Raw(values, argument, ids=self.ids)
        part, name = origin
        place = part.frame.origin(name, self._first[1] if self._first else len(values))
        for rows in (part.rows, self._kept):
            place = place if place is None or rows is None else place[rows]
        return Raw(values, argument, part.frame.notation, place, self.ids)

    def _parts_for(self, argument: str) -> list[_Part]:
        """Outputs never come from the labels' table, which may well have a column of that name."""
        if len(self._parts) > 1 and argument.startswith(_OUTPUTS):
            return self._parts[1:]
        if argument == "values":
            return [*self._parts[1:], *self._parts[:1]]
        return self._parts[:1] if argument == "y_true" else self._parts

    def _find(self, name: str, argument: str, parts: list[_Part]) -> tuple[_Part, str]:
        if not parts:
            raise GateError(
                f"{argument}={name!r} names a column, but there is no table. "
                "Pass the table as the first argument, or give an array."
            )
        for part in parts:
            if (found := part.frame.find(name)) is not None:
                return part, found
        titles = " or ".join(map(self._title, parts))
        where = f" in {titles}" if len(self._parts) > 1 or parts[0].frame.is_file else ""
        known = [known for part in parts for known in part.frame.names]
        fix = suggest(name, known) if known else "The data is empty."
        if parts[0].frame.notation and any(map(decimal_marks, known)):
            fix += " If the file has no header, name its columns with names=[...]."
        raise GateError(f"{argument}: there is no column {name!r}{where}. {fix}")

    def _title(self, part: _Part) -> str:
        number = next(number for number, known in enumerate(self._parts) if known is part)
        return part.frame.title if part.frame.is_file else f"data[{number}]"

    def _join(self, given: Any) -> Ids:
        names = (given,) * len(self._parts) if isinstance(given, str | list) else given
        if not isinstance(names, tuple) or len(names) != len(self._parts):
            raise GateError(
                f"data is {len(self._parts)} tables, which are joined by id. Name the column, as "
                "in id='image', or one for each table, as in id=('image', 'file')."
            )
        each = []
        for part, own in zip(self._parts, names, strict=True):
            self._first, columns = None, []
            for name in own if isinstance(own, list) else [own]:
                origin = self._find(str(name), "id", [part])
                values = to_values(part.frame.column(origin[1]), "id")
                self._check_length(len(values), f"id of {self._title(part)}")
                columns.append(self._raw(values, origin, f"id of {self._title(part)}"))
            each.append(self._distinct(columns))
        first, wanted = each[0], each[0].hashes[each[0].order]
        for part, ids in zip(self._parts[1:], each[1:], strict=True):
            if not np.array_equal(wanted, ids.hashes[ids.order]):
                raise _mismatch(first, ids, self._title(self._parts[0]), self._title(part))
            part.rows = np.empty_like(ids.order)
            part.rows[first.order] = ids.order
        self._first = ("id", len(wanted))
        if (index := self._parts[0].frame.index) is not None:
            self._index = ("id", index)
        return first

    def _check_length(self, length: int, argument: str) -> None:
        if length == 0:
            raise GateError(f"{argument} has no rows. Check the data that it was taken from.")
        first, expected = self._first = self._first or (argument, length)
        if length != expected:
            raise GateError(
                f"{argument} has {counted(length, 'rows')} and {first} has {expected:,}. "
                "Give one value for each row."
            )

    def _check_index(self, index: pd.Index, argument: str) -> None:
        first, expected = self._index = self._index or (argument, index)
        if len(index) == len(expected) and not index.equals(expected):
            raise GateError(
                f"{argument} and {first} have different indexes, so their rows may not pair up. "
                "Align them with .reindex(), or pass .to_numpy() to pair by position."
            )


def is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike)


def _as_ids(columns: list[Raw]) -> Ids:
    hashes = combined([raw.hashes() for raw in columns])
    return Ids(hashes, tuple(raw.values.copy() for raw in columns))


def column_names(arguments: Iterable[Any]) -> set[str]:
    """The names among arguments that are names, collections of names, or arrays."""
    names = set()
    for given in arguments:
        if isinstance(given, Mapping):
            given = list(given.values())
        if isinstance(given, str):
            names.add(given)
        elif isinstance(given, list | tuple | set | pd.Index) and len(given) <= _MOST_EXPECTED:
            names.update(name for name in given if isinstance(name, str))
            names |= column_names(given[:2]) if isinstance(given, tuple) else set()
    return names


def _mismatch(first: Ids, other: Ids, first_title: str, other_title: str) -> GateError:
    problems = []
    for ids, title, rest, verb in (
        (first, first_title, other, f"missing from {other_title}"),
        (other, other_title, first, f"not in {first_title}"),
    ):
        if len(rows := np.flatnonzero(~pd.Index(ids.hashes).isin(rest.hashes))):
            problems.append(
                f"{len(rows):,} of the {len(ids.hashes):,} ids in {title} "
                f"{'is' if len(rows) == 1 else 'are'} {verb} ({ids.examples(rows)})"
            )
    return GateError(
        f"id: {', and '.join(problems)}. Give one row of outputs for each labelled row: "
        "no row is left out."
    )
