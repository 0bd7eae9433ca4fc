"""Numbers written as text, with a decimal point or comma and with marks between thousands."""

import re
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pandas as pd

from pytest_modelgate.goals.units import number_pattern
from pytest_modelgate.inputs.categories import TRUTH_WORDS
from pytest_modelgate.stats.design import Array

_SPACES = " \u00a0\u202f'’"

GRAMMARS = {".": number_pattern(".", f",{_SPACES}"), ",": number_pattern(",", f".{_SPACES}")}
NO_NUMBER = r"\s*(?:[-+]?nan|<?na>?|nat|n/a|null|none|#[A-Z/0]{3,6}[!?]?|)\s*"
"""What programs write where a number is missing."""


@dataclass(frozen=True)
class Notation:
    """How a text file writes numbers."""

    decimal: str | None = None
    """None if nothing in the file shows it."""
    stated: bool = False
    """Whether the user gave it."""


class AmbiguousNumbers(Exception):
    """The cells read as numbers both ways, with different values."""

    def __init__(self, rows: Array) -> None:
        self.rows = rows


def is_missing_word(value: object) -> bool:
    return value is None or re.fullmatch(NO_NUMBER, str(value), re.IGNORECASE) is not None


def decimal_marks(cell: str) -> list[str]:
    """The decimal marks under which a cell is a number."""
    return [
        mark for mark, grammar in GRAMMARS.items() if re.fullmatch(f"(?:{grammar})(?: ?%)?", cell)
    ]


def read_numbers(texts: pd.Series, notation: Notation | None) -> Array | None:
    """Floats, with NaN where a value is missing; None unless every row reads as a number."""
    numbers = _cast(texts)
    if numbers is None and (bare := _without_percent_signs(texts)) is not None:
        numbers = read_numbers(bare, notation)
        # Dividing would not give the float that "0.07" does.
        return None if numbers is None else np.array([_hundredth(x) for x in numbers.tolist()])
    if notation is None or (numbers is not None and notation.decimal != ","):
        return numbers
    if texts.dtype.kind in "biuf" or texts.isna().all():
        return numbers
    words = texts.iloc[:100].dropna().tolist()
    if words and all(word.casefold() in TRUTH_WORDS for word in words):
        known = texts.str.lower().astype(object).map(TRUTH_WORDS)
        return _cast(known) if known.isna().equals(texts.isna()) else None
    readings = {
        mark: _read(texts, mark)
        for mark in ([notation.decimal] if notation.stated and notation.decimal else GRAMMARS)
        if _fits(texts.iloc[:100], mark).all() and _fits(texts, mark).all()
    }
    if len(readings) < 2:
        return next(iter(readings.values()), None if notation.stated else numbers)
    differ = (readings["."] != readings[","]) & ~np.isnan(readings["."])
    if not differ.any():
        return readings["."]
    # "1,234" goes by the rest of the file. "1.234" among decimal commas is too often 1.234.
    if notation.decimal is None or numbers is not None:
        raise AmbiguousNumbers(differ)
    return readings[notation.decimal]


def unreadable(texts: pd.Series, notation: Notation | None) -> Array:
    """The rows that keep `read_numbers` from reading the column."""
    texts = texts.astype(object)
    choices = [pd.to_numeric(texts, errors="coerce").isna().to_numpy() & texts.notna().to_numpy()]
    if notation is not None:
        marks = [notation.decimal] if notation.stated and notation.decimal else list(GRAMMARS)
        choices = [~_fits(texts, mark) for mark in marks]
        choices.append(~(texts.str.lower().isin(list(TRUTH_WORDS)) | texts.isna()).to_numpy())
    return np.asarray(min(choices, key=np.count_nonzero))


def _without_percent_signs(texts: pd.Series) -> pd.Series | None:
    """None unless all are percentages: beside "27%", a bare 30 could be either."""
    if not any(str(text).endswith("%") for text in texts.iloc[:100].tolist()):
        return None
    texts = texts.astype(object).map(str, na_action="ignore").astype(object)
    if not texts.str.fullmatch(r"[^%]+%|0", na=True).all():
        return None
    return texts.str.removesuffix("%").str.rstrip()


def _hundredth(number: float) -> float:
    return float(Decimal(repr(number)).scaleb(-2))


def _cast(texts: pd.Series) -> Array | None:
    try:
        if isinstance(texts.dtype, pd.ArrowDtype):
            texts = texts.astype("float64[pyarrow]")
        try:
            return np.array(texts.astype(np.float64))
        except TypeError:
            return np.array(texts.to_numpy(dtype=object, na_value=np.nan), dtype=np.float64)
    except ValueError, TypeError, OverflowError, NotImplementedError:
        return None


def _fits(texts: pd.Series, mark: str) -> Array:
    return np.asarray(texts.str.fullmatch(f"(?:{GRAMMARS[mark]})", na=True), dtype=bool)


def _read(texts: pd.Series, mark: str) -> Array:
    texts = texts.str.replace(f"[{',' if mark == '.' else '.'}{_SPACES}]", "", regex=True)
    numbers = _cast(texts.str.replace(",", ".", regex=False))
    assert numbers is not None
    return numbers
