"""Ids: one value is one id, whatever its neighbours, its container and the platform."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import reduce

import numpy as np
import pandas as pd

from pytest_modelgate.errors import GateError, some
from pytest_modelgate.inputs.arrays import objects
from pytest_modelgate.inputs.categories import factorize, plain
from pytest_modelgate.inputs.hashing import (
    encoded_blocks,
    hash_encoded,
    hash_text,
    hash_values,
    mix,
)
from pytest_modelgate.inputs.packed import PackedColumns
from pytest_modelgate.stats.design import Array

_WHOLE_FLOAT = re.compile(r"(0|-?[1-9][0-9]*)\.0")
_TIME = re.compile(
    r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d)?(\.\d+)?(Z|[-+]\d\d(?::?\d\d)?)?", re.ASCII
)


@dataclass(eq=False)
class Ids:
    """Each row's id. A stored baseline has hashes and no names."""

    hashes: Array
    names: Sequence[pd.Series] = ()
    """A column for each part of the id."""
    pairings: list[tuple[object, Array, Array, Array]] = field(default_factory=list, repr=False)
    """What has been found out against stored ids, which takes slow one-way hashes."""
    _order: Array | None = field(default=None, repr=False)

    @property
    def order(self) -> Array:
        """The rows by rising hash. Packed ids work it out each time, to save memory."""
        order = np.argsort(self.hashes).astype(np.int32) if self._order is None else self._order
        self._order = None if self.is_packed else order
        return order

    @property
    def is_packed(self) -> bool:
        return isinstance(self.names, PackedColumns)

    def pack(self) -> None:
        """Keep the names compressed from now on."""
        self.names = PackedColumns.of(self.names)

    def texts(self, rows: Array) -> list[str]:
        if isinstance(self.names, PackedColumns):
            parts = self.names.values_at(rows)
        else:
            parts = [column.iloc[rows].tolist() for column in self.names]
        return ["/".join(str(plain(x)) for x in row) for row in zip(*parts, strict=True)]

    def examples(self, rows: Array) -> str:
        return some(self.texts(rows[:4]))

    def repeats(self) -> Array:
        """The rows whose id an earlier row has."""
        ordered = np.sort(self.hashes)
        if (ordered[1:] != ordered[:-1]).all():
            return np.zeros(0, np.intp)
        return np.flatnonzero(pd.Index(self.hashes).duplicated())

    def repeat_error(self, argument: str, repeats: Array, where: str) -> GateError:
        return GateError(
            f"{argument}: {len(repeats):,} of {len(self.hashes):,} rows repeat an id "
            f"({some(dict.fromkeys(self.texts(repeats[:100])))}), in {where}. Give each row its "
            "own id; rows that belong together share a group=, and draws of one score a sample=."
        )

    @classmethod
    def joined(cls, parts: Sequence[Ids]) -> Ids:
        if len({len(part.names) for part in parts}) > 1:
            raise GateError(
                "the parts make their ids of different columns. Give each the same id=."
            )
        hashes = np.concatenate([part.hashes for part in parts])
        if any(part.is_packed for part in parts):
            return cls(hashes, PackedColumns.joined(part.names for part in parts))
        columns = zip(*(part.names for part in parts), strict=True)
        return cls(hashes, tuple(pd.concat(column, ignore_index=True) for column in columns))


def combined(parts: Sequence[Array]) -> Array:
    """The hashes of ids that are made of several columns. Their order counts."""
    return reduce(lambda first, second: mix(mix(first) ^ second), parts)


def id_hashes(values: pd.Series) -> Array | None:
    """Each row's hash as an id. None if a row has no value."""
    kind = values.dtype.kind
    if kind in "biu":
        return hash_values(values)
    if kind in "OU":
        with suppress(TypeError):
            return _text_hashes(values)
    if values.isna().any():
        return None
    if kind == "f" and ((values == values.round()) & (values.abs() < 1e18)).all():
        return hash_values(values)
    codes, distinct = pd.factorize(values) if kind in "fM" else factorize(values)
    if isinstance(distinct, pd.DatetimeIndex):
        texts = (distinct.tz_convert(None) if distinct.tz else distinct).astype(str).to_numpy()
    else:
        texts = objects([_text(value) for value in np.asarray(distinct)])
    return np.asarray(_text_hashes(pd.Series(texts, dtype=object))[codes])


def _text(value: object) -> str:
    if isinstance(value, np.floating) and not float(value).is_integer():
        value = float(np.format_float_scientific(value))  # float32's 0.1 is 0.1
    value = plain(value)
    return str(int(value) if isinstance(value, bool) else value)


def _text_hashes(values: pd.Series) -> Array:
    blocks = [(hash_encoded(*x), _may_be_unusual(*x)) for x in encoded_blocks(values)]
    hashes, unusual = (np.concatenate(arrays) for arrays in zip(*blocks, strict=True))
    if unusual.any():
        hashes[unusual] = hash_text(objects([_usual(x) for x in values[unusual].tolist()]))
    return hashes


def _may_be_unusual(data: bytes, starts: Array, lengths: Array) -> Array:
    """The rows that `_usual` may change, going by a few of their bytes."""
    text = np.frombuffer(data + bytes(20), np.uint8)

    def has(place: Array | int, character: str) -> Array:
        return np.asarray(text.take(np.add(starts, place)) == ord(character))

    times = (lengths >= 16) & has(13, ":")
    if times.any():
        first_hour = has(11, "0") & has(12, "0")
        times &= has(4, "-") & ((lengths != 19) | ~has(10, " ") | first_hour)
    return np.asarray(times | has(lengths - 2, "."))


def _usual(text: str) -> str:
    """A whole number with no ".0", and a time in UTC with no trailing zeros."""
    if whole := _WHOLE_FLOAT.fullmatch(text):
        return whole[1]
    if not (match := _TIME.fullmatch(text)):
        return text
    day, minute, second, fraction, zone = match.groups("")
    time = f"{day} {minute}{second or ':00'}"
    if zone not in ("", "Z"):
        try:
            time = str(datetime.fromisoformat(time + zone).astimezone(UTC))[:19]
        except ValueError, OverflowError:
            return text
    return (time + fraction.rstrip("0").rstrip(".")).removesuffix(" 00:00:00")
