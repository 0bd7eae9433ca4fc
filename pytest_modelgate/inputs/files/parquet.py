"""Parquet files, and folders of them. Each file is read with the types that it was written with."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd

from pytest_modelgate.errors import GateError
from pytest_modelgate.inputs.categories import typed
from pytest_modelgate.inputs.files.base import File, library
from pytest_modelgate.inputs.frames import without_structs
from pytest_modelgate.stats.design import Array

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_TABLE_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi"}


class Parquet(File):
    is_in_memory = False

    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self._path, self._parquet = path.absolute(), library("pyarrow.parquet", "parquet", path)
        self._opened = self._stamp()
        with self._reading(), self._parquet.ParquetFile(self._path) as file:
            self.size, schema = file.metadata.num_rows, file.schema_arrow
        self._outer = schema.names
        self._own = without_structs(schema.empty_table()).column_names
        self.constants: dict[str, object] = {}
        """The columns of its folder that it lacks, each with one value for all its rows."""

    @property
    def names(self) -> list[str]:
        names = dict.fromkeys([*self._own, *self.constants])
        return [name for name in names if not name.startswith("__index_level_")]

    def table(self, names: Collection[str]) -> Any:
        pa = library("pyarrow", "parquet", self._path)
        outer = [x for x in self._outer if any(f"{y}.".startswith(f"{x}.") for y in names)]
        with self._reading(), self._parquet.ParquetFile(self._path) as file:
            table = without_structs(file.read(outer))
        return pa.table(
            {
                name: table[name]
                if name in self._own
                else pa.repeat(self.constants[name], self.size)
                for name in names
            }
        )

    def frame(self) -> pd.DataFrame:
        with self._reading():
            frame = self._parquet.ParquetFile(self._path).read().to_pandas()
        known = {x: y for x, y in self.constants.items() if x not in self._own and y is not None}
        return pd.DataFrame(frame.assign(**known))

    def take(self, rows: Array) -> pd.DataFrame:
        return self.frame().iloc[rows]

    def _load(self, texts: Collection[str], numbers: Collection[str]) -> Mapping[str, Any]:
        return _columns(self.table([*texts, *numbers]))

    def _stamp(self) -> tuple[int, int] | None:
        status = self._path.stat() if self._path.exists() else None
        return status and (status.st_size, status.st_mtime_ns)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        if self._stamp() != self._opened:
            raise GateError(
                f"{self.title} has changed since it was measured, and another of its columns is "
                "needed. Declare goals before measuring, or keep the file until the gate is judged."
            )
        try:
            yield
        except (OSError, ValueError, NotImplementedError) as error:
            raise GateError(
                f"{self.title} is not a readable Parquet file ({error}). Export it again, or "
                "if it is kept in Git LFS, run: git lfs pull"
            ) from None


class ParquetFolder(File):
    """Its files that have rows, as one table. Subfolders such as `region=KR` give columns."""

    is_in_memory = False

    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        for kind in (kind for log, kind in _TABLE_LOGS.items() if (path / log).is_dir()):
            raise GateError(
                f"{path} is a {kind} table, whose folder also holds rows that were deleted. Load "
                "it with that library, and pass the table."
            )
        every = {place: Parquet(path / place) for place in _places(path, Path())}
        if not (files := {place: file for place, file in every.items() if file.size}):
            raise GateError(f"{path} has no rows. Check the step that writes it.")
        self.files = list(files.values())
        partitions = _partitions(list(files))
        lacking = dict.fromkeys(name for file in self.files for name in file.names)
        for number, file in enumerate(self.files):
            file.constants = lacking | {name: x[number] for name, x in partitions.items()}

    @cached_property
    def names(self) -> list[str]:
        return self.files[0].names

    def take(self, rows: Array) -> pd.DataFrame:
        frames = [file.frame() for file in self.files]
        return pd.concat(frames, ignore_index=not any(frames[0].index.names)).iloc[rows]

    def _load(self, texts: Collection[str], numbers: Collection[str]) -> Mapping[str, Any]:
        pa = library("pyarrow", "parquet", Path(self.title))
        tables = [file.table([*texts, *numbers]) for file in self.files]
        try:
            return _columns(pa.concat_tables(tables, promote_options="permissive"))
        except pa.ArrowException as error:
            raise GateError(
                f"The files of {self.title} do not fit together ({error}). Write each column with "
                "one type."
            ) from None


def _places(root: Path, folder: Path) -> Iterator[Path]:
    """The files from `root`, through links too, but for such as Spark's `_SUCCESS`."""
    for name in sorted(path.name for path in (root / folder).iterdir()):
        if name.startswith(".") or (name.startswith("_") and "=" not in name):
            continue
        place = folder / name
        yield from _places(root, place) if (root / place).is_dir() else [place]


def _partitions(places: list[Path]) -> dict[str, list[Any]]:
    """For each key in the names of subfolders, every file's value."""
    each = [dict(x.split("=", 1) for x in place.parts[:-1] if "=" in x) for place in places]
    columns = {}
    for key in dict.fromkeys(key for own in each for key in own):
        texts = [
            None if own.get(key, _NO_VALUE) == _NO_VALUE else unquote(own[key]) for own in each
        ]
        columns[unquote(key)] = typed(texts) or texts
    return columns


def _columns(table: Any) -> dict[str, Any]:
    return dict(zip(table.column_names, table.columns, strict=True))
