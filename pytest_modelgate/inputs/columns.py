"""One column of user data, and the forms that it can take: numbers, categories or ids."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from pytest_modelgate.errors import GateError, some
from pytest_modelgate.inputs.arrays import objects
from pytest_modelgate.inputs.categories import factorize, gist, merged, typed
from pytest_modelgate.inputs.hashing import hash_each, hash_values
from pytest_modelgate.inputs.ids import Ids, id_hashes
from pytest_modelgate.inputs.numerals import AmbiguousNumbers, Notation, read_numbers, unreadable
from pytest_modelgate.stats.design import Array, tally

_MANY_ROWS = 10_000
_MOST_NAMES = 1000
"""More slice values than this are ids, which may well differ only in case."""


@dataclass(frozen=True, eq=False)
class Coded:
    """Categories: row i holds `names[codes[i]]`. A stored baseline knows only the names' hashes."""

    codes: Array
    names: Array
    stored_hashes: Array | None = None

    @cached_property
    def hashes(self) -> Array:
        return hash_each(self.names) if self.stored_hashes is None else self.stored_hashes

    def __getitem__(self, rows: Array) -> Coded:
        return Coded(self.codes[rows], self.names, self.stored_hashes)

    def __len__(self) -> int:
        return len(self.codes)

    def narrowed(self) -> Coded:
        """With codes in the smallest dtype. Arithmetic on them has to widen them first."""
        codes = self.codes.astype(np.min_scalar_type(len(self.names)), copy=False)
        return Coded(codes, self.names, self.stored_hashes)

    @classmethod
    def anonymous(cls, codes: Array, hashes: Array) -> Coded:
        return cls(codes, np.full(len(hashes), None), hashes)

    @classmethod
    def joined(cls, parts: Sequence[Coded]) -> Coded:
        number, names = merged([name for part in parts for name in part.names.tolist()])
        starts = np.cumsum([0, *(len(part.names) for part in parts)])
        codes = [number[at:][part.codes] for at, part in zip(starts, parts, strict=False)]
        return cls(np.concatenate(codes), names)


Column = Array | Coded


def as_coded(column: Column) -> Coded:
    """Numbers as categories, in rising order."""
    if isinstance(column, Coded):
        return column
    if column.dtype.kind in "biu":
        integers = column.view(np.uint8) if column.dtype == bool else column
        low, high = int(integers.min()), int(integers.max())
        if (low, high) == (0, 1):
            return Coded(integers, np.array([0, 1], dtype=object))
        if high - low < len(column) and high < 2**62:
            codes = (
                integers if integers.itemsize == 1 and not low else np.asarray(integers, np.intp)
            )
            codes = codes - low if low else codes
            used = tally(codes, high - low + 1) > 0
            codes = codes if used.all() else (np.cumsum(used) - 1)[codes]
            return Coded(codes, (np.flatnonzero(used) + low).astype(object))
    codes, distinct = pd.factorize(column, sort=True)
    names = distinct.astype(object)
    if distinct.dtype.kind == "f":
        whole = np.isfinite(distinct) & (distinct == np.trunc(distinct))
        names[whole] = objects([int(name) for name in distinct[whole].tolist()])
    return Coded(codes, names)


def row_hashes(column: Column) -> Array:
    return column.hashes[column.codes] if isinstance(column, Coded) else hash_values(column)


@dataclass(frozen=True)
class Origin:
    """Where a column's cells lie in a file."""

    column: str
    unit: str
    first: int = 1
    offsets: Array | None = None
    """Each row's distance from `first`, if the rows do not simply follow each other."""

    def of(self, rows: Array) -> str:
        offsets = rows if self.offsets is None else self.offsets[rows]
        return f"{self.column}, {place(self.unit, offsets + self.first)}"

    def __getitem__(self, rows: Array) -> Origin:
        return replace(self, offsets=rows if self.offsets is None else self.offsets[rows])


def place(unit: str, numbers: Array) -> str:
    """'line 3', 'lines 3, 8'."""
    return f"{unit}{'s' if len(numbers) > 1 else ''} {some(numbers)}"


@dataclass(frozen=True)
class Raw:
    """A column as the user gave it. Nothing that it returns shares the user's memory."""

    values: pd.Series
    argument: str
    notation: Notation | None = None
    """Given for a text file or a workbook."""
    origin: Origin | None = None
    ids: Ids | None = None

    @property
    def untyped(self) -> bool:
        """True for a text file, where "1" may be meant as a number."""
        return self.notation is not None

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype.kind in "biuf"

    def kept(self) -> Raw:
        """A copy to keep. Small whole numbers and repeated texts take a byte or so a row."""
        if not self.untyped and _is_repeated_text(self.values):
            with suppress(TypeError):  # a list in a row, which reading it explains
                return replace(self, values=_as_categorical([self.values]))
        if (
            self.values.dtype.kind == "i"
            and 0 <= np.bitwise_or.reduce(self.values.to_numpy()) < 256
        ):
            return replace(self, values=self.values.astype(np.uint8))
        return replace(self, values=self.values.copy())

    @classmethod
    def joined(cls, parts: Sequence[Raw], ids: Ids | None) -> Raw:
        """The parts end to end, to be read as one column."""
        if len(parts) == 1:
            return parts[0]
        columns = [part.values for part in parts]
        notations = [part.notation for part in parts if part.notation]
        shown = [notation for notation in notations if notation.decimal]
        if len(set(shown)) > 1 or (notations and any(part.is_numeric for part in parts)):
            # Parts that write numbers in different ways are each read in their own.
            numbers = [part.parsed() if part.untyped else part.values for part in parts]
            if not any(x is None for x in numbers):
                columns = [pd.Series(x) for x in numbers]
        values = _concatenated(columns)
        is_text = values.dtype.kind not in "biuf" and not any(part.is_numeric for part in parts)
        notation = (shown or notations)[0] if notations and is_text else None
        return cls(values, parts[0].argument, notation, None, ids)

    def locate(self, rows: Array) -> str:
        """Where rows are, for an error: by id, by line of a file, or else by position."""
        places = [f"ids {self.ids.examples(rows)}"] if self.ids else []
        places += [self.origin.of(rows[:4])] if self.origin else []
        return "; ".join(places) or f"rows {some(rows[:4])}"

    def refuse(self, bad: Array, problem: str, fix: str) -> None:
        """Raise if any row is `bad`."""
        if bad.any():
            rows = np.flatnonzero(bad)
            raise GateError(
                f"{self.argument}: {len(rows):,} of {len(bad):,} rows {problem} "
                f"({self.locate(rows)}). {fix}"
            )

    def refuse_missing(self, missing: Array) -> None:
        self.refuse(missing, "have no value", "Give every row one: no row is left out.")

    def numbers(self) -> Array:
        """Finite numbers, in the dtype that they came in."""
        numbers = np.array(self.values.to_numpy()) if self.is_numeric else self.parsed()
        if numbers is None:
            if self.values.dtype.kind not in "mM":
                bad = unreadable(self.values, self.notation)
                problem = f"are not numbers, such as {self._first(bad)}"
                self.refuse(bad, problem, "Give a plain number in every row.")
            raise GateError(f"{self.argument} holds {self.values.dtype}. Give numbers.")
        if numbers.dtype.kind == "f" and not np.isfinite(numbers).all():
            self.refuse_missing(np.isnan(numbers))
            self.refuse(np.isinf(numbers), "are infinite", "Give a finite number in every row.")
        return numbers

    def parsed(self) -> Array | None:
        """The values as floats, with NaN for a missing one, if all of them read as such."""
        if self.values.dtype.kind in "mM":
            return None
        try:
            return read_numbers(self.values, self.notation)
        except AmbiguousNumbers as ambiguous:
            self.refuse(
                ambiguous.rows,
                f"could hold a decimal or a thousands mark, such as {self._first(ambiguous.rows)}",
                "Say which the decimal mark is: decimal=',' or decimal='.'.",
            )
            raise

    def spellings(self) -> Coded:
        """The distinct values as written. All missing values become the last category, None."""
        try:
            return _spellings(self.values)
        except TypeError:
            raise self._nested() from None

    def categories(self) -> Coded:
        """As `spellings`, but a text file's column of whole numbers or booleans is read as such."""
        coded = self.spellings()
        if not self.untyped or (names := typed(coded.names.tolist())) is None:
            return coded
        number, distinct = merged(names)
        return Coded(number[coded.codes], distinct)

    def slices(self) -> Coded:
        """As `categories`, but a second spelling may not split a slice in two."""
        coded = self.categories()
        names = [x.replace("\u00a0", " ") if isinstance(x, str) else x for x in coded.names]
        if names != coded.names.tolist():
            number, distinct = merged(names)
            coded = Coded(number[coded.codes], distinct)
        if len(coded.names) > _MOST_NAMES:
            return coded
        usual: dict[str, str] = {}
        for code in np.argsort(-tally(coded.codes, len(coded.names)), kind="stable").tolist():
            name = coded.names[code]
            is_word = isinstance(name, str) and len(name) > 1 and gist(name)
            if is_word and (other := usual.setdefault(gist(name), name)) != name:
                self.refuse(
                    coded.codes == code,
                    f"have {some([repr(name)])} where others have {some([repr(other)])}",
                    "Spell each slice in one way, or give different slices names that differ more.",
                )
        return coded

    def complete_categories(self) -> Coded:
        coded = self.categories()
        if len(coded.names) and coded.names[-1] is None:
            self.refuse_missing(coded.codes == len(coded.names) - 1)
        return coded

    def hashes(self) -> Array:
        """Each row's hash as an id, which is the same from every container. Rows may share one."""
        try:
            hashes = id_hashes(self.values)
        except TypeError:
            raise self._nested() from None
        if hashes is None:
            self.refuse_missing(self.values.isna().to_numpy())
        assert hashes is not None
        return hashes

    def _nested(self) -> GateError:
        return GateError(f"{self.argument} has a list or dict in a row. Give one value for each.")

    def _first(self, bad: Array) -> str:
        return some(map(repr, self.values.iloc[[int(bad.argmax())]].tolist()))


def _is_repeated_text(values: pd.Series) -> bool:
    if len(values) < _MANY_ROWS or not isinstance(values.iloc[0], str):
        return False
    sample = values.iloc[:: len(values) // 1000 + 1].tolist()
    return all(isinstance(x, str) for x in sample) and 2 * len(set(sample)) < len(sample)


def _as_categorical(columns: Sequence[pd.Series]) -> pd.Series:
    """The columns end to end."""
    known: dict[object, int] = {}
    parts = []
    for column in columns:
        codes, distinct = pd.factorize(column)
        places = [known.setdefault(value, len(known)) for value in distinct.tolist()]
        parts.append(np.array([*places, -1], np.min_scalar_type(-len(known) - 1))[codes])
    categories = pd.Index(objects(list(known)), dtype=object)
    return pd.Series(pd.Categorical.from_codes(np.concatenate(parts), categories))


def _concatenated(columns: list[pd.Series]) -> pd.Series:
    """Categorical parts stay so, whatever the categories of each."""
    if any(isinstance(column.dtype, pd.CategoricalDtype) for column in columns):
        with suppress(TypeError):
            return _as_categorical(columns)
    return pd.concat(columns, ignore_index=True)


def _spellings(values: pd.Series) -> Coded:
    if values.dtype.kind not in "biu":
        return Coded(*factorize(values))
    coded = as_coded(values.to_numpy())
    names = coded.names.astype(bool).astype(object) if values.dtype == bool else coded.names
    return Coded(coded.codes.astype(np.intp), names)
