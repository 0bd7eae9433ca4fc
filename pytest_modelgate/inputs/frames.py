"""Tables in memory, of any library, as named columns."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.errors import GateError, some
from pytest_modelgate.inputs.arrays import to_array
from pytest_modelgate.inputs.columns import Origin
from pytest_modelgate.inputs.numerals import Notation
from pytest_modelgate.stats.design import Array

Record = dict[str, Any]


class Frame(ABC):
    """A table whose columns are fetched by name."""

    title = "the table"
    is_file = False
    is_in_memory = True
    notation: Notation | None = None
    """Given where cells are text that may be meant as numbers."""
    index: pd.Index | None = None

    @property
    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def column(self, name: str) -> Any:
        """The values of a name that `find` gave."""

    @abstractmethod
    def take(self, rows: Array) -> Any: ...

    def find(self, name: str) -> str | None:
        """The column that a user means by `name`."""
        return self._only([known for known in self.names if known == name], name)

    def expect(self, texts: Collection[str], numbers: Collection[str]) -> None:  # noqa: B027
        """Hear which columns will be asked for, as written or as numbers."""

    def detach(self) -> None:  # noqa: B027
        """Keep what later requests need, safe from changes that the user makes meanwhile."""

    def origin(self, name: str, size: int) -> Origin | None:
        """Where the cells of a column of `size` rows lie in a file."""
        return None

    def _only(self, found: list[str], name: str) -> str | None:
        if len(found) > 1:
            raise GateError(
                f"In {self.title}, {len(found)} columns go by the name {name!r} "
                f"({some(map(repr, found))}). Give each its own name."
            )
        return found[0] if found else None


def open_frame(data: Any) -> Frame:
    if isinstance(data, Frame):
        return data
    if not hasattr(data, "column_names") and not isinstance(data, pd.DataFrame | pd.Series):
        for method in ("collect", "read_all", "compute"):
            if hasattr(type(data), method) and not hasattr(type(data), "get_column"):
                return open_frame(getattr(data, method)())
    if isinstance(data, pd.DataFrame | pd.Series):
        return _Pandas(data, pd.DataFrame(data))
    if (
        type(data).__module__.startswith("pyarrow")
        and hasattr(data, "flatten")
        and hasattr(data, "schema")
    ):
        flat = without_structs(data)
        return _Columns(flat, flat.column_names, data)
    if hasattr(data, "column_names"):
        return _Columns(data, data.column_names)
    if hasattr(data, "get_column"):
        return _Columns(data.clone(), data.columns)
    if isinstance(data, Mapping):
        return _Columns(
            {key: list(x) if isinstance(x, Iterator) else x for key, x in data.items()}, data
        )
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _Pandas(data, pd.DataFrame(data))
    if hasattr(data, "read") or isinstance(data, bytes) or not isinstance(data, Iterable):
        raise GateError(
            f"data is of type {type(data).__name__}. Give a table, a dict of columns, "
            "a list of records or a file's path."
        )
    if hasattr(data, "shape"):
        if (array := to_array(data, "data")).ndim > 2:
            array = array.reshape(len(array), -1)
        return _Pandas(data, pd.DataFrame(array, copy=False))
    records = list(data)
    rows = flattened(records) if set(map(type, records)) == {dict} else records
    return _Pandas(records, pd.DataFrame(rows, dtype=object))


def flattened(records: list[Record]) -> list[Record]:
    """The records with nested keys as "meta.region"."""
    nested = dict in set(map(type, chain.from_iterable(map(dict.values, records))))
    return [_flat(record) for record in records] if nested else records


def _flat(record: Record, prefix: str = "") -> Record:
    flat: Record = {}
    for name, value in record.items():
        nested = isinstance(value, dict)
        flat |= _flat(value, f"{prefix}{name}.") if nested else {f"{prefix}{name}": value}
    return flat


def without_structs(table: Any) -> Any:
    """An Arrow table with nested fields as "meta.region"."""
    while any(str(kind).startswith("struct") for kind in table.schema.types):
        table = table.flatten()
    return table


class _Pandas(Frame):
    def __init__(self, data: Any, table: pd.DataFrame) -> None:
        self._data, self._table = data, table
        self._names = [str(name) for name in table.columns.tolist()]
        self._places = {name: place for place, name in enumerate(self._names)}
        self._own_index = isinstance(data, pd.DataFrame | pd.Series)
        self.index = table.index if self._own_index else None

    @property
    def names(self) -> list[str]:
        return self._names

    def find(self, name: str) -> str | None:
        if name in self._places:
            return name if len(self._places) == len(self._names) else super().find(name)
        return name if name in self._table.index.names else None

    def column(self, name: str) -> Any:
        if name not in self._places:
            return self._table.index.get_level_values(name)
        return self._table[self._table.columns[self._places[name]]]

    def take(self, rows: Array) -> Any:
        return _take(self._data, rows)

    def detach(self) -> None:
        # pandas copies a frame when it is written to, but not the array under one.
        self._table = self._table.copy(deep=not self._own_index)


class _Columns(Frame):
    """A dict, or a Polars or Arrow table."""

    def __init__(self, table: Any, keys: Iterable[Any], nested: Any = None) -> None:
        self._table, self._nested = table, nested
        self._keys = list(keys)

    @property
    def names(self) -> list[str]:
        return [str(key) for key in self._keys]

    def column(self, name: str) -> Any:
        return self._table[self._keys[self.names.index(name)]]

    def take(self, rows: Array) -> Any:
        if isinstance(self._table, dict):
            return {key: _take(values, rows) for key, values in self._table.items()}
        return _take(self._table if self._nested is None else self._nested, rows)

    def detach(self) -> None:
        if isinstance(self._table, dict):
            self._table = {key: _kept(values) for key, values in self._table.items()}


def _take(values: Any, rows: Array) -> Any:
    if isinstance(values, pd.DataFrame | pd.Series):
        return values.iloc[rows]
    if isinstance(values, Sequence):
        return [values[row] for row in rows.tolist()]
    if type(values).__module__.startswith("pyarrow"):
        return values.take(rows)
    return values.select(rows) if hasattr(values, "column_names") else values[rows]


def _kept(values: Any) -> Any:
    """A copy of what could serve as a slice column. Of images and the like, only the shape."""
    if getattr(values, "ndim", 1) > 1 and values.shape[1:] != (1,):
        return np.broadcast_to(0, values.shape)
    return values.copy() if hasattr(values, "copy") else getattr(values, "clone", lambda: values)()
