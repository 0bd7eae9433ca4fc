"""Spares a gate the work of hashing the same ids again for each of its models."""

from collections import deque
from collections.abc import Sequence

import pandas as pd

from pytest_modelgate.inputs.ids import Ids

_WORTHWHILE_ROWS = 10_000


class ColumnCache:
    """The last few columns of ids. They are matched by their content."""

    def __init__(self) -> None:
        self._recent: deque[Ids] = deque(maxlen=4)

    def find(self, columns: Sequence[pd.Series]) -> Ids | None:
        for ids in tuple(self._recent):  # another thread may add to it
            alike = not ids.is_packed and len(ids.names) == len(columns)
            if alike and all(map(_same, ids.names, columns, strict=True)):
                return ids
        return None

    def add(self, ids: Ids) -> None:
        if len(ids.hashes) >= _WORTHWHILE_ROWS:
            self._recent.append(ids)


def _same(known: pd.Series, values: pd.Series) -> bool:
    if len(known) != len(values) or known.dtype != values.dtype:
        return False
    return all(known.array[rows].equals(values.array[rows]) for rows in (slice(64), slice(None)))
