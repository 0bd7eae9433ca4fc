"""The data sets themselves: train, dev, test and field."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.errors import GateError, closest, some, suggest, within
from pytest_modelgate.inputs.columns import Raw
from pytest_modelgate.inputs.files.base import folded
from pytest_modelgate.inputs.ids import Ids
from pytest_modelgate.inputs.source import Source, is_path
from pytest_modelgate.kinds.datasets.features import (
    Feature,
    SetColumn,
    align,
    joined_feature,
    read_feature,
)
from pytest_modelgate.kinds.datasets.metrics import SETS
from pytest_modelgate.kinds.rows.table import require_alike

MOST_COLUMNS = 50_000


@dataclass(frozen=True)
class Dataset:
    """Unlike the ids of predictions, its ids may repeat."""

    name: str
    size: int
    columns: Mapping[str, SetColumn]
    """The columns that are compared."""
    others: Sequence[str]
    """The names of its other columns."""
    ids: Ids | None
    groups: Ids | None


Datasets = Mapping[str, Dataset]
"""By name, in the order train, dev, test, field."""


def read_datasets(
    sets: Mapping[str, Any],
    id: Any,
    group: Any,
    columns: Sequence[str] | None,
    file_options: Mapping[str, Any],
) -> Datasets:
    if sets["dev"] is None:
        raise GateError("dev is None. Give the dev set: the other sets are compared with it.")
    if columns is not None:
        columns = [columns] if isinstance(columns, str) else [str(name) for name in columns]
    given = {name: sets[name] for name in SETS if sets[name] is not None}
    any_file = any(map(is_path, given.values()))
    read: dict[str, Dataset] = {}
    width = None
    for name in sorted(given, key=lambda name: name != "dev"):
        with within(f"In the {name} set"):
            options = file_options if is_path(given[name]) or not any_file else {}
            source = _opened(given[name], options, [id, group, *(columns or ())])
            if name == "dev":
                is_array = columns is None and all(map(str.isdigit, source.names))
                width = len(source.names) if is_array else None
                columns = _compared(source, columns, id, group)
            elif width not in (None, len(source.names)):
                raise GateError(
                    f"its rows have {len(source.names):,} values and those of dev {width:,}. "
                    "Give arrays of one shape."
                )
            read[name] = _read(name, source, id, group, columns or [])
    return {name: read[name] for name in given}


def joined_dataset(parts: Sequence[Dataset]) -> Dataset:
    first = parts[0]
    given = (
        {"columns": sorted(x.columns), "id=": not x.ids, "group=": not x.groups} for x in parts
    )
    require_alike(list(given))
    return replace(
        first,
        size=sum(part.size for part in parts),
        columns={k: joined_feature(k, [x.columns[k] for x in parts]) for k in first.columns},
        ids=first.ids and Ids.joined([part.ids for part in parts if part.ids]),
        groups=first.groups and Ids.joined([part.groups for part in parts if part.groups]),
    )


def common_features(a: Dataset, b: Dataset) -> tuple[list[Feature], list[str]]:
    """The columns that both sets have, and the names of those that only field lacks."""
    lacking = []
    for one, other in ((a, b), (b, a)):
        for name in (name for name in one.columns if name not in other.columns):
            if name.endswith("]") and f"{(vector := name.rpartition('[')[0])}[0]" in other.columns:
                raise GateError(
                    f"the vectors in {vector!r} are longer in {one.name} than in {other.name}. "
                    "Make both with the same model."
                )
            if match := closest(name, other.others[:100], cutoff=0.85):
                raise GateError(
                    f"{one.name} has the column {name!r} and {other.name} has {match!r}. "
                    "Give them one name, or leave it out of columns=[...]."
                )
            if other.name != "field":
                raise GateError(
                    f"{one.name} has the column {name!r} and {other.name} does not. "
                    "Add it, or name the columns to compare with columns=[...]."
                )
            lacking.append(name)
    shared = sorted(name for name in a.columns if name in b.columns)
    if not shared:
        raise GateError(
            f"{a.name} and {b.name} have no column in common, other than id and group. "
            "Give both the model's inputs, under the same names."
        )
    titles = {name: f"column {name}" if name.isdigit() else name for name in shared}
    return [align(titles[name], a.columns[name], b.columns[name]) for name in shared], lacking


def _opened(data: Any, file_options: Mapping[str, Any], expected: list[Any]) -> Source:
    if isinstance(shape := getattr(data, "shape", None), tuple) and len(shape) > 1:
        _check_width(math.prod(shape[1:]))
    source = Source(data, file_options)
    source.expect(*(name for name in expected if isinstance(name, str | list)))
    if not source.names:
        raise GateError("it has no columns. Give a table, a file's path or an array.")
    _check_width(len(source.names))
    return source


def _check_width(width: int) -> None:
    if width > MOST_COLUMNS:
        raise GateError(
            f"it has {width:,} columns, and at most {MOST_COLUMNS:,} are compared. "
            "Give embeddings or smaller images."
        )


def _compared(source: Source, columns: Sequence[str] | None, *keys: Any) -> list[str]:
    for name in columns or ():
        if not source.has(name):
            raise GateError(
                f"columns= names {name!r}, which it lacks. {suggest(name, source.names)}"
            )
    names = source.names if columns is None else columns
    for key in (name for given in keys for name in _names(given)):
        as_named = [key] if key in names else [x for x in names if folded(x) == folded(key)]
        names = [name for name in names if name not in as_named]
    return list(names)


def _read(name: str, source: Source, id: Any, group: Any, compared: Sequence[str]) -> Dataset:
    id, group = (_key(name, key, word, source) for key, word in ((id, "id"), (group, "group")))
    present = [column for column in compared if source.has(column)]
    raws = source.columns(present or source.names[:1])
    ids, groups = (
        None if key is None else source.keys(key, word)
        for key, word in ((id, "id"), (group, "group"))
    )
    columns = {
        part: read_feature(raw) for column in present for part, raw in _parts(column, raws[column])
    }
    size = len(next(iter(raws.values())).values)
    return Dataset(name, size, columns, sorted({*source.names} - {*present}), ids, groups)


def _key(name: str, given: Any, argument: str, source: Source) -> Any:
    """One set's id or group. Users' inputs often have neither."""
    if isinstance(given, Mapping):
        if unknown := [key for key in given if key not in SETS]:
            raise GateError(f"{argument}= has the keys {some(unknown)}. Use the names of the sets.")
        if name not in given and name != "field":
            raise GateError(f"{argument}= has no entry for it. Give one for each set.")
        return given.get(name)
    if given is not None and not _names(given):
        raise GateError(
            f"{argument}= is a column's name, a list of names, or an array for each set, as in "
            f"{argument}={{'dev': ..., 'test': ...}}."
        )
    return None if name == "field" and not all(map(source.has, _names(given))) else given


def _names(key: Any) -> list[str]:
    """The columns that an id or group names."""
    names = key if isinstance(key, list) else [key]
    return names if all(isinstance(name, str) for name in names) else []


def _parts(name: str, raw: Raw) -> list[tuple[str, Raw]]:
    """The column itself; or, if each row holds a vector, a column for each of its places."""
    values = raw.values
    present = values.notna().to_numpy() if values.dtype.kind == "O" else None
    first = None if present is None else values.iloc[present.argmax()]
    if present is None or not isinstance(first, list | tuple | dict | np.ndarray):
        return [(name, raw)]
    try:
        vectors = np.array(values[present].tolist())
    except ValueError:
        vectors = np.array(None)
    if vectors.dtype.kind not in "biuf" or not vectors.size:
        written = values.map(lambda row: str(np.array(row, object).tolist()), na_action="ignore")
        return [(name, replace(raw, values=written, notation=None))]
    _check_width(vectors[0].size)
    matrix = np.full((vectors[0].size, len(values)), np.nan, np.result_type(vectors, np.float32))
    matrix[:, present] = vectors.reshape(len(vectors), -1).T
    return [(f"{name}[{i}]", Raw(pd.Series(row), name)) for i, row in enumerate(matrix)]
