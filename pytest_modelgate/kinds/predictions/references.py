"""Reads y_true and y_pred. Only y_true may have several values in a row: its references."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.errors import GateError
from pytest_modelgate.inputs.arrays import objects
from pytest_modelgate.inputs.cells import headers, is_list, read_cells
from pytest_modelgate.inputs.columns import Raw
from pytest_modelgate.inputs.source import Source

SEPARATOR = "\uffff"
"""Joins a row's references into one label. Unicode keeps it out of text."""
OTHER_TASKS = (
    "For multi-label data, pass multilabel=True. For lists of tags or spans use entities(), and "
    "for ranked lists rankings()."
)
_TAG = re.compile(r"[BIESLU]-.+")


def read_columns(
    source: Source, y_true: Any, y_pred: Any, even: Callable[[Any], Any] | None
) -> tuple[dict[str, Raw], bool]:
    """The columns, and whether y_true has lists of references. Each of those goes by `even`."""
    truth, several = _read(source, y_true, "y_true")
    given = {"y_true": truth}
    if several and (y_pred is None or not _are_texts(truth)):
        raise _not_one_value(truth)
    if y_pred is not None:
        try:
            given["y_pred"], nested = _read(source, y_pred, "y_pred")
        except GateError as error:
            if several and isinstance(y_pred, list) and len(y_pred) == len(truth.values.iloc[0]):
                raise GateError(
                    f"{error} y_true takes a list of references for each segment. From "
                    "sacrebleu's list for each translator, list(zip(*references)) makes that."
                ) from None
            raise
        if nested:
            raise _not_one_value(truth if several else given["y_pred"])
    if several:
        given["y_true"] = _joined(truth, even or str)
    return given, several


def read_one_value(source: Source, given: Any, argument: str) -> Raw:
    raw, several = _read(source, given, argument)
    if several:
        raise _not_one_value(raw)
    return raw


def _read(source: Source, given: Any, argument: str) -> tuple[Raw, bool]:
    """A column, and whether its rows hold lists."""
    if isinstance(given, Mapping):
        raise GateError(
            f"{argument} is of type {type(given).__name__}. Give a column's name, or a list or "
            "array with one value for each row. For each query's documents, use rankings()."
        )
    given = list(given) if isinstance(given, Iterator) else given
    if are_columns(source, given):
        columns = [source.column(name, argument) for name in given]
        rows = objects(list(zip(*(x.values.tolist() for x in columns), strict=True)))
        return replace(columns[0], values=pd.Series(rows), notation=None), True
    try:
        raw = source.column(given, argument)
    except GateError as error:
        try:
            raw = read_cells(source, given, argument)
        except GateError, TypeError:
            raise error from None
        if not any(map(is_list, raw.values)):
            raise
        return raw, True
    if raw.values.dtype == object and any(map(is_list, raw.values.iloc[:100])):
        return raw, True
    return raw.kept(), False


def are_columns(source: Source, given: Any) -> bool:
    """A list of labels may name columns too, but it repeats some."""
    if not isinstance(given, list | tuple | pd.Index) or headers(given[:1]) is None:
        return False
    few = 1 < len(given) <= len(source.names) and all(isinstance(x, str) for x in given)
    return few and len(set(given)) == len(given) and all(map(source.has, given))


def _items(raw: Raw) -> list[Any]:
    """Some of what the rows hold."""
    return [x for row in raw.values.iloc[:100] for x in (row if is_list(row) else [row])]


def _are_texts(raw: Raw) -> bool:
    return any(isinstance(item, str) for item in _items(raw))


def _not_one_value(raw: Raw) -> GateError:
    items, start = _items(raw), f"{raw.argument} has several values in a row."
    tags = any(isinstance(item, str) and _TAG.fullmatch(item) for item in items)
    if tags or any(is_list(item) or isinstance(item, Mapping) for item in items):
        return GateError(f"{start} For lists of tags or spans, use entities(y_true=, y_pred=).")
    if _are_texts(raw):
        return GateError(f"{start} {OTHER_TASKS}")
    return GateError(
        f"{start} {OTHER_TASKS} Turn one-hot rows into classes with argmax(axis=1), and pass "
        "probabilities as y_score=. Join batches with numpy.concatenate; flatten a batch of token "
        "labels, and give ignore=-100 for its padding."
    )


def _joined(raw: Raw, even: Callable[[Any], Any]) -> Raw:
    """A row may have fewer references than others, or gaps in their place."""
    rows = [list(row) if is_list(row) else [row] for row in raw.values]
    rows = [[x for x in row if isinstance(x, str) or pd.isna(x) is not True] for row in rows]
    raw.refuse(
        np.array([not row for row in rows]),
        "have no reference",
        f"Give each at least one. {OTHER_TASKS}",
    )
    raw.refuse(
        np.array([not all(isinstance(x, str) and SEPARATOR not in x for x in row) for row in rows]),
        "have a reference that is not text",
        "Give each as one string.",
    )
    texts = objects([SEPARATOR.join(map(even, row)) for row in rows])
    return replace(raw, values=pd.Series(texts, dtype=object), notation=None)
