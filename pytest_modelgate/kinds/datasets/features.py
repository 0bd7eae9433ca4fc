"""One column of two data sets, on one scale. Its content decides which, not its dtype."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain
from typing import Literal

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from pytest_modelgate.errors import GateError
from pytest_modelgate.inputs.arrays import objects
from pytest_modelgate.inputs.categories import TRUTH_WORDS
from pytest_modelgate.inputs.columns import Coded, Raw
from pytest_modelgate.inputs.hashing import hash_each, mix
from pytest_modelgate.inputs.numerals import NO_NUMBER, decimal_marks, is_missing_word
from pytest_modelgate.stats.design import Array

Scale = Literal["number", "date", "truth"]

MISSING = "(missing)"
A_VALUE = "(a value)"
_CODE = r"0[0-9]+|[0-9]{16,}"
"""Digits that a float would not keep."""
_DATE = re.compile(r"\s*(\d{4}-\d\d|\w{1,9}[-/. ]+\w{1,9}[-/., ]+\d{1,4}\b)")
_EPOCH = pd.Timestamp(0, unit="s", tz="UTC")


@dataclass(frozen=True)
class Numbers:
    values: Array
    """NaN where there is none. Dates are seconds since 1970."""
    scale: Scale = "number"


SetColumn = Numbers | Coded
"""One set's column."""


@dataclass(frozen=True)
class Feature:
    """A column of two sets, as pairs of arrays.

    Categories have only `codes`. Numbers have codes too if some rows hold none: code 0 is then
    `A_VALUE`, and the others say what stands in its place.
    """

    name: str
    numbers: tuple[Array, Array] | None = None
    scale: Scale = "number"
    codes: tuple[Array, Array] | None = None
    words: Array | None = None
    """The text of each code."""


def read_feature(raw: Raw) -> SetColumn:
    values = raw.values
    if values.dtype.kind == "M":
        return Numbers(_seconds(pd.to_datetime(values, utc=True)), "date")
    if values.dtype.kind == "m":
        return Numbers(values.dt.total_seconds().to_numpy(float, na_value=np.nan))
    if raw.is_numeric:
        scale: Scale = "truth" if values.dtype.kind == "b" else "number"
        if values.dtype.kind != "f" and not values.hasnans:
            exact = np.array(values.to_numpy())
            if scale == "truth" or max(int(exact.max()), -int(exact.min())) < 10**15:
                return Numbers(exact.view(np.uint8) if scale == "truth" else exact, scale)
            return raw.categories()
        narrow = values.dtype.kind == "f" and getattr(values.dtype, "itemsize", 8) <= 4
        dtype = np.float32 if narrow else np.float64
        return Numbers(values.to_numpy(dtype, na_value=np.nan, copy=True), scale)
    numbers = written_numbers(raw) if raw.untyped else None
    return raw.categories() if numbers is None else Numbers(numbers)


def joined_feature(name: str, parts: Sequence[SetColumn]) -> SetColumn:
    numbers = [part for part in parts if isinstance(part, Numbers)]
    scales = {part.scale for part in numbers if not np.isnan(part.values).all()}
    if len(numbers) == len(parts) and len(scales) <= 1:
        return Numbers(np.concatenate([part.values for part in numbers]), *scales)
    if "date" in scales:
        raise GateError(f"only some parts have dates in the column {name!r}. Convert the others.")
    return Coded.joined([_as_words(part) for part in parts])


def written_numbers(raw: Raw) -> Array | None:
    """A text file's column as numbers in the file's own notation, if it is one of numbers."""
    head = raw.values.iloc[:100].dropna().tolist()
    if not all(decimal_marks(x) or is_missing_word(x) or "inf" in x.casefold() for x in head):
        return None
    texts = raw.values.mask(raw.values.str.fullmatch(NO_NUMBER, case=False, na=True))
    if texts.isna().all() or texts.str.fullmatch(f"(?:{_CODE})").any():
        return None
    return replace(raw, values=texts).parsed()


def align(name: str, a: SetColumn, b: SetColumn) -> Feature:
    """Numbers or dates if most values of the two columns read as such, else categories."""
    columns = (a, b)
    if isinstance(a, Numbers) and isinstance(b, Numbers) and a.scale == b.scale:
        return _as_numbers(name, columns, a.values, b.values, a.scale)
    scales = {x.scale for x in columns if isinstance(x, Numbers) and not np.isnan(x.values).all()}
    if "date" in scales and len(scales) > 1:
        raise GateError(
            f"the column {name!r} holds dates in one set and plain numbers in the other. "
            "Write them as YYYY-MM-DD in both, or leave it out of columns=[...]."
        )
    for scale in ("number", "date"):
        if scales and ("date" in scales) != (scale == "date"):
            continue
        readings = _read_words(name, [x for x in columns if isinstance(x, Coded)], scale)
        if not scales and np.isnan(np.concatenate([[np.nan], *readings])).all():
            continue
        first, second = (
            x.values if isinstance(x, Numbers) else readings.pop(0)[x.codes] for x in columns
        )
        if isinstance(a, Numbers) and isinstance(b, Numbers):
            return _as_numbers(name, columns, first, second, scale)
        read = np.count_nonzero(first == first) + np.count_nonzero(second == second)
        if read and 2 * read >= _present(a) + _present(b):
            return _as_numbers(name, columns, first, second, scale)
    return Feature(name, None, "number", *_one_vocabulary(_as_words(a), _as_words(b)))


def hash_rows(
    features: list[Feature], precision: type[np.floating] = np.float64
) -> tuple[Array, Array]:
    """A hash of each row of the two sets, equal where rows are equal at that precision."""

    def hashed(side: int) -> Array:
        numbers = (_bits(x.numbers[side].astype(precision)) for x in features if x.numbers)
        coded = ((x.words, x.codes) for x in features if x.codes and x.words is not None)
        columns = chain(numbers, (hash_each(words)[codes[side]] for words, codes in coded))
        return mix(reduce(lambda total, bits: mix(total) ^ bits, columns))

    return hashed(0), hashed(1)


def _bits(numbers: Array) -> Array:
    canonical = np.add(numbers, 0.0, dtype=np.float64)  # -0.0 becomes 0.0
    canonical[np.isnan(canonical)] = np.nan
    return np.asarray(canonical.view(np.uint64))


def _present(column: SetColumn) -> int:
    if isinstance(column, Numbers):
        return int(np.count_nonzero(column.values == column.values))
    return int(np.count_nonzero(~_is_missing(column.names)[column.codes]))


def _is_missing(names: Array) -> Array:
    return np.array(list(map(is_missing_word, names)))


def _as_numbers(
    name: str, columns: tuple[SetColumn, SetColumn], first: Array, second: Array, scale: Scale
) -> Feature:
    if np.float32 in (first.dtype, second.dtype):
        first, second = (x.astype(np.float32, copy=False) for x in (first, second))
    if all(map(_holds_truth, columns)):
        scale = "truth"
    missing = [np.isnan(x) for x in (first, second)]
    if not any(hole.any() for hole in missing):
        return Feature(name, (first, second), scale)
    fillers = []
    for column, hole in zip(columns, missing, strict=True):
        filler = Coded(hole.view(np.uint8), objects([A_VALUE, None]))
        if isinstance(column, Coded):
            used, codes = np.unique(np.where(hole, column.codes, -1), return_inverse=True)
            names = np.where(_is_missing(column.names[used]), objects([None]), column.names[used])
            filler = Coded(codes, np.where(used < 0, A_VALUE, names))
        fillers.append(filler)
    return Feature(name, (first, second), scale, *_one_vocabulary(fillers[0], fillers[1], A_VALUE))


def _holds_truth(column: SetColumn) -> bool:
    if isinstance(column, Numbers):
        return column.scale == "truth"
    return all(x is None or str(x).casefold() in TRUTH_WORDS for x in column.names)


def _as_words(column: SetColumn) -> Coded:
    if isinstance(column, Coded):
        return column
    codes, values = pd.factorize(column.values, use_na_sentinel=False)
    coded = Raw(pd.Series(values), "").categories()
    return Coded(coded.codes[codes], coded.names)


def _one_vocabulary(
    a: Coded, b: Coded, first: str | None = None
) -> tuple[tuple[Array, Array], Array]:
    """Shared codes, in an order that depends on the words alone."""
    texts = objects([MISSING if x in (None, "") else str(x) for x in (*a.names, *b.names)])
    found, words = pd.factorize(texts)
    order = np.argsort(np.where(words == first, np.uint64(0), hash_each(words) | np.uint64(1)))
    codes = np.argsort(order).astype(np.min_scalar_type(len(words)))[found]
    return (codes[: len(a.names)][a.codes], codes[len(a.names) :][b.codes]), words[order]


def _read_words(name: str, columns: list[Coded], scale: Scale) -> list[Array]:
    """The number or date that each name of each column stands for, or NaN."""
    if not columns:
        return []
    texts = pd.Series([str(x).strip() for column in columns for x in column.names], dtype=object)
    ends = np.cumsum([len(column.names) for column in columns])[:-1]
    return np.split(_numbers(texts) if scale == "number" else _dates(name, texts), ends)


def _numbers(texts: pd.Series) -> Array:
    readable = pd.to_numeric(texts, errors="coerce").notna().to_numpy(copy=True)
    readable[readable] = ~texts[readable].str.fullmatch(_CODE).to_numpy(bool)
    numbers = texts.str.casefold().map(TRUTH_WORDS).to_numpy(float, copy=True)
    numbers[readable] = texts[readable].astype(float)
    return np.asarray(numbers)


def _dates(name: str, texts: pd.Series) -> Array:
    seconds = np.full(len(texts), np.nan)
    likely = np.array([len(x) < 50 and _DATE.match(x) is not None for x in texts])
    seconds[likely] = _parsed(texts[likely], "ISO8601")
    likely &= np.isnan(seconds)
    if not likely.any():
        return seconds
    rest = texts[likely]
    with warnings.catch_warnings(action="ignore"):
        guesses = {
            guess_datetime_format(x, dayfirst=day_first and not x[:4].isdigit())
            for x in (rest.min(), rest.max())
            for day_first in (False, True)
        }
    forms = sorted({*filter(None, guesses), "%m/%d/%y", "%d/%m/%y", "%d-%b-%y"})
    readings = sorted((_parsed(rest, form) for form in forms), key=lambda x: np.isnan(x).sum())
    best, other = readings[:2]
    differ = np.abs(best - other) > 0
    if differ.any() and np.isnan(best).sum() == np.isnan(other).sum():
        raise GateError(
            f"the column {name!r} has dates such as {rest[differ].min()!r}, where the day or the "
            "month may come first. Write them as YYYY-MM-DD, or leave it out of columns=[...]."
        )
    seconds[likely] = best
    return seconds


def _parsed(texts: pd.Series, form: str) -> Array:
    return _seconds(pd.to_datetime(texts, format=form, utc=True, errors="coerce"))


def _seconds(times: pd.Series) -> Array:
    microseconds = times.astype("datetime64[us, UTC]") - _EPOCH
    return np.asarray(microseconds.dt.total_seconds().to_numpy(float, na_value=np.nan))
