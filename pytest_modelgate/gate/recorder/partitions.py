"""Tables that are stored in parts are measured in parts: Parquet folders and Dask DataFrames."""

import inspect
import pickle
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import wraps
from typing import Any, cast

from pytest_modelgate.gate.recorder.base import Shared, measuring
from pytest_modelgate.gate.recorder.entities import EntitiesRecorder
from pytest_modelgate.gate.recorder.predictions import PredictionsRecorder
from pytest_modelgate.gate.recorder.scores import ScoresRecorder
from pytest_modelgate.inputs.files import parts_of_folder
from pytest_modelgate.inputs.source import column_names, is_path
from pytest_modelgate.kinds.metric import Key
from pytest_modelgate.progress import counting

Method = Callable[..., None]
Keywords = Mapping[str, Any]
Measured = Iterator[tuple[Key, Any]]

_COLUMNS = (
    *("y_true", "y_pred", "y_score", "values", "labels", "scale", "quantiles"),
    *("id", "sample", "weight", "group", "slices"),
)


def _in_parts[F: Callable[..., None]](method: F) -> F:
    """An array beside the table cannot be cut to its parts, so such a call reads it whole."""
    own = inspect.signature(method).parameters.keys()

    @wraps(method)
    def measure(self: PartitionsRecorder, /, data: Any = None, **keywords: Any) -> None:
        __tracebackhide__ = True
        measured: Measured = iter(())
        if self._reads_parts and keywords.keys() <= own and is_path(data):
            measured = _from_folder(self._sliced, method, data, keywords)
        elif self._reads_parts and type(data).__module__.startswith("dask"):
            measured = _on_cluster(self._sliced, method, data, keywords)
        if not self._parts.add_all(measured, keywords.get("append", False), keywords.get("run")):
            method(self, data, **keywords)

    return measuring(cast(F, measure))


def _all_by_name(keywords: Keywords, columns: Collection[str]) -> bool:
    def by_name(given: Any) -> bool:
        if isinstance(given, Mapping):
            return all(map(by_name, given.values()))
        if isinstance(given, list):
            return all(isinstance(name, str) and name in columns for name in given)
        return given is None or isinstance(given, str)

    return all(by_name(keywords.get(argument)) for argument in _COLUMNS)


def _from_folder(sliced: set[str], method: Method, path: Any, keywords: Keywords) -> Measured:
    files = parts_of_folder(path)
    if files and _all_by_name(keywords, files[0].names):
        for file in counting("reading files", files):
            yield from _one_part(sliced, method, file, keywords)


def _on_cluster(sliced: set[str], method: Method, data: Any, keywords: Keywords) -> Measured:
    """Only the columns that the call and the goals name are computed."""
    import dask

    if not hasattr(data, "columns") or not _all_by_name(keywords, set(map(str, data.columns))):
        return
    names = column_names([*map(keywords.get, _COLUMNS), sliced])
    if wanted := [column for column in data.columns if str(column) in names]:
        data = data[wanted] if names <= {*map(str, wanted), data.index.name} else data
    task = dask.delayed(_Remote(sliced, method, keywords))  # type: ignore[attr-defined]
    done = [*dask.compute(*map(task, data.to_delayed()))]  # type: ignore[attr-defined,no-untyped-call]
    while done:
        yield from pickle.loads(done.pop(0))


class _Remote:
    """Not a tuple or a partial, whose contents Dask would search for the keys of its tasks."""

    def __init__(self, sliced: set[str], method: Method, keywords: Keywords) -> None:
        self.sliced, self.method, self.keywords = sliced, method, keywords

    def __call__(self, table: Any) -> bytes:
        """Pickling leaves the table behind, also where the workers are threads."""
        measured = _one_part(self.sliced, self.method, table, self.keywords) if len(table) else []
        for _, part in measured:
            part.shrink()
        return pickle.dumps(measured)


def _one_part(
    sliced: set[str], method: Method, table: Any, keywords: Keywords
) -> list[tuple[Key, Any]]:
    recorder = _OnePart(sliced)
    method(recorder, table, **{**keywords, "append": True})
    return [(key, part) for key, _, part in recorder._parts.each()]


class _Methods(PredictionsRecorder, ScoresRecorder, EntitiesRecorder):
    pass


class _OnePart(_Methods):
    def __init__(self, sliced: set[str]) -> None:
        super().__init__(Shared(()))
        self._columns = sliced

    @property
    def _sliced(self) -> set[str]:
        return self._columns


class PartitionsRecorder(_Methods):
    _reads_parts = True

    predictions = _in_parts(PredictionsRecorder.predictions)
    scores = _in_parts(ScoresRecorder.scores)
    entities = _in_parts(EntitiesRecorder.entities)
