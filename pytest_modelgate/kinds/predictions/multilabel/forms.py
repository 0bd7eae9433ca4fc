"""The forms that y_true and y_pred take: a matrix of 0 and 1, or a list of labels for each row."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.errors import GateError, some
from pytest_modelgate.inputs.arrays import objects, to_array
from pytest_modelgate.inputs.categories import factorize
from pytest_modelgate.inputs.cells import headers, is_list, read_cells, read_positions
from pytest_modelgate.inputs.columns import Coded, Raw
from pytest_modelgate.inputs.source import Source
from pytest_modelgate.kinds.predictions.labels import read_labels
from pytest_modelgate.stats.design import Array


@dataclass(frozen=True)
class Marks:
    """The row and the code of every label that was given. A matrix's codes are its columns."""

    raw: Raw
    rows: Array
    codes: Array
    names: list[object] | None = None
    """Each code's label. For a matrix, the names of its columns if they have any."""
    width: int | None = None
    """None for lists."""
    as_matrix: Marks | None = None
    """For lists such as [[0, 1], [1, 0]], which could be either, their other reading."""

    def refuse(self, bad: Array, problem: str, fix: str) -> None:
        rows = np.bincount(self.rows[bad], minlength=len(self.raw.values)) > 0
        self.raw.refuse(rows, problem, fix)


def read_marks(source: Source, given: dict[str, Any], width: int | None) -> dict[str, Marks]:
    """What could take either form takes the other argument's, or else goes by its width."""
    read = {argument: _read(source, x, argument) for argument, x in given.items()}
    sure = [x.width is not None for x in read.values() if x.as_matrix is None]
    fit = all(x.as_matrix.width == (width or 2) for x in read.values() if x.as_matrix)
    matrices = sure[0] if sure else fit
    return {name: x.as_matrix if matrices and x.as_matrix else x for name, x in read.items()}


def _read(source: Source, given: Any, argument: str) -> Marks:
    names = headers(given)
    if hasattr(given, "tocsr") and given.ndim == 2:
        cells = given.tocsr(copy=True)
        cells.sum_duplicates()
        cells.eliminate_zeros()
        raw, cells = read_positions(source, given, cells.shape[0], argument), cells.tocoo()
        rows, columns = cells.row.astype(np.intp), cells.col.astype(np.intp)
        return _ones(Marks(raw, rows, columns, None, cells.shape[1]), cells.data)
    if names is not None and not hasattr(given, "columns") and source.names:
        raws = [source.column(name, argument) for name in names]
        return _matrix(raws[0], np.column_stack(list(map(_numbers, raws))), names)
    if len(getattr(given, "shape", ())) == 2 or hasattr(given, "column_names"):
        array = to_array(given, argument)
        if not any(isinstance(x, str) for x in array[:1].ravel().tolist()):
            return _matrix(read_positions(source, given, len(array), argument), array, names)
    return _lists(read_cells(source, given, argument))


def _numbers(raw: Raw) -> Array:
    column = read_labels(raw, None)[0]
    return raw.numbers() if isinstance(column, Coded) else column


def _matrix(raw: Raw, values: Array, names: list[object] | None = None) -> Marks:
    if values.dtype.kind not in "biuf":
        cells = pd.to_numeric(pd.Series(values.ravel()), errors="coerce")
        values = cells.to_numpy(float, na_value=np.nan).reshape(values.shape)
    if not values.shape[1]:
        raise GateError(f"{raw.argument} has no columns. Give one for each label.")
    rows, columns = np.divmod(np.flatnonzero(values != 0), values.shape[1])
    return _ones(Marks(raw, rows, columns, names, values.shape[1]), values[rows, columns])


def _ones(marks: Marks, values: Array) -> Marks:
    marks.refuse(values != values, "have a label with no value", "Give 0 or 1 in every cell.")
    marks.refuse(
        values != 1,
        f"hold more than 0 and 1, such as {some(values[values != 1][:1].tolist())}",
        "Pass scores as y_score=, with a threshold=. Give lists of labels as lists, not arrays.",
    )
    return marks


def _lists(raw: Raw) -> Marks:
    cells = raw.values.tolist()
    kinds = set(map(type, cells))
    if not kinds <= {list, tuple}:
        raw.refuse(raw.values.isna().to_numpy(), "have no value", "Give [] for no labels.")
        raw.refuse(
            ~np.fromiter(map(is_list, cells), bool),
            "are no lists",
            "Give a list of labels for each row, or a column of 0 and 1 for each label. In a "
            "file, lists take JSON Lines or Parquet.",
        )
    lengths = np.fromiter(map(len, cells), np.intp, len(cells))
    items = objects(list(chain.from_iterable(cells)))
    rows = np.repeat(np.arange(len(cells)), lengths)
    try:
        codes, names = factorize(pd.Series(items, dtype=object)) if len(items) else (rows, items)
        nested = any(isinstance(x, tuple) for x in items[:1])
    except TypeError:
        nested = True
    if nested:
        raise GateError(
            f"{raw.argument} has lists or dicts among its labels. For spans, use entities()."
        )
    marks = Marks(raw, rows, codes, names.tolist())
    marks.refuse(pd.isna(names)[codes], "have a label with no value", "Leave it out of the list.")
    if not len(names) or any(isinstance(name, str) for name in names):
        return marks
    # Only the cells of a matrix repeat in a row, or are fractions.
    repeats = pd.Index(rows * len(names) + codes).duplicated()
    repeats |= np.array([isinstance(name, float) for name in names])[codes]
    if np.ptp(lengths) or not kinds <= {list, tuple}:
        fix = "Give each row of a matrix a 0 or 1 for every label, or list each label once."
        marks.refuse(repeats, "repeat a number or hold a fraction, in rows of unequal length", fix)
        return marks
    if not repeats.any() and not set(names) <= {0, 1}:
        return marks
    matrix = _matrix(raw, names.astype(float)[codes].reshape(len(cells), -1))
    return matrix if repeats.any() else replace(marks, as_matrix=matrix)
