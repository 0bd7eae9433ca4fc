"""The names of millions of ids, compressed: a report shows only a few of them."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.inputs.hashing import Encoded, encoded_blocks
from pytest_modelgate.stats.blocks import blocks
from pytest_modelgate.stats.design import Array

_BLOCK = 1 << 14


@dataclass(frozen=True, eq=False)
class _Block:
    """Some thousands of numbers or texts."""

    size: int
    dtype: str
    numbers: Array
    """For text, each row's distance from the last, and then each row's length."""
    text: Array | None = None

    def __len__(self) -> int:
        return self.size

    @classmethod
    def of_numbers(cls, values: Array) -> _Block:
        return cls(len(values), values.dtype.str, _compressed(values.tobytes()))

    @classmethod
    def of_text(cls, encoded: Encoded) -> _Block:
        data, starts, lengths = encoded
        places = np.concatenate([np.diff(starts, prepend=0), lengths])
        places = places.astype(np.min_scalar_type(places.max()))
        return cls(len(starts), places.dtype.str, _compressed(places.tobytes()), _compressed(data))

    def opened(self) -> pd.Series:
        numbers = np.frombuffer(zlib.decompress(self.numbers.data), self.dtype)
        if self.text is None:
            return pd.Series(numbers)
        data, (gaps, lengths) = zlib.decompress(self.text.data), numbers.reshape(2, -1)
        spans = zip(np.cumsum(gaps).tolist(), lengths.tolist(), strict=True)
        texts = [data[at : at + length].decode(errors="surrogatepass") for at, length in spans]
        return pd.Series(texts, dtype=object)


Piece = _Block | pd.Series


class PackedColumns(Sequence[pd.Series]):
    """Columns that are unpacked when they are read."""

    def __init__(self, pieces: Iterable[Iterable[Piece]]) -> None:
        self._pieces = [list(column) for column in pieces]

    @classmethod
    def of(cls, columns: Sequence[pd.Series]) -> PackedColumns:
        return columns if isinstance(columns, PackedColumns) else cls(map(_pieces, columns))

    @classmethod
    def joined(cls, parts: Iterable[Sequence[pd.Series]]) -> PackedColumns:
        columns = zip(*(cls.of(part)._pieces for part in parts), strict=True)
        return cls((piece for part in column for piece in part) for column in columns)

    def __len__(self) -> int:
        return len(self._pieces)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return PackedColumns(self._pieces[at])
        return pd.concat(map(_opened, self._pieces[at]), ignore_index=True)

    def values_at(self, rows: Array) -> list[list[object]]:
        """Each column's values in a few rows."""
        return [_values_at(pieces, rows) for pieces in self._pieces]


def _pieces(column: pd.Series) -> list[Piece]:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iufM":
        return [_Block.of_numbers(column.to_numpy()[x]) for x in blocks(len(column), _BLOCK)]
    try:
        return list(map(_Block.of_text, encoded_blocks(column)))
    except TypeError:  # not every row is text
        return [column]


def _values_at(pieces: list[Piece], rows: Array) -> list[object]:
    starts = np.cumsum([0, *map(len, pieces)])
    owners = (starts.searchsorted(rows, "right") - 1).tolist()
    opened = {owner: _opened(pieces[owner]) for owner in set(owners)}
    return [opened[x].iloc[row - starts[x]] for x, row in zip(owners, rows, strict=True)]


def _opened(piece: Piece) -> pd.Series:
    return piece.opened() if isinstance(piece, _Block) else piece


def _compressed(data: bytes) -> Array:
    return np.frombuffer(zlib.compress(data, 1), np.uint8)
