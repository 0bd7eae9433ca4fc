"""Parquet files, and folders of them."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from pytest_modelgate.errors import GateError
from pytest_modelgate.inputs.files.base import File, library
from pytest_modelgate.inputs.frames import without_structs
from pytest_modelgate.stats.design import Array


class Parquet(File):
    is_in_memory = False

    def __init__(self, path: Path, fragment: Any = None, schema: Any = None) -> None:
        """A file of a folder is a `fragment`, and has the folder's `schema`."""
        super().__init__(str(path))
        self._path, self._parquet = path.absolute(), library("pyarrow.parquet", "parquet", path)
        self._opened, self._fragment, self._folder_schema = self._stamp(), fragment, schema

    def files(self) -> list["Parquet"]:
        with self._reading():
            folder = self._parquet.ParquetDataset(self._path)
            return [
                Parquet(Path(x.path), x, folder.schema) for x in folder.fragments if x.count_rows()
            ]

    @cached_property
    def names(self) -> list[str]:
        with self._reading():
            names = without_structs(self._schema.empty_table()).column_names
        return [name for name in names if not name.startswith("__index_level_")]

    @cached_property
    def _schema(self) -> Any:
        return self._folder_schema or self._parquet.ParquetDataset(self._path).schema

    def take(self, rows: Array) -> pd.DataFrame:
        with self._reading():
            return pd.read_parquet(self._path).iloc[rows]

    def _load(self, texts: Collection[str], numbers: Collection[str]) -> Mapping[str, Any]:
        with self._reading():
            names = [*texts, *numbers]
            outer = [
                x for x in self._schema.names if any(f"{y}.".startswith(f"{x}.") for y in names)
            ]
            table = without_structs(
                self._fragment.to_table(self._schema, columns=outer)
                if self._fragment
                else self._parquet.read_table(self._path, columns=outer)
            )
        return {name: table[name] for name in names}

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
