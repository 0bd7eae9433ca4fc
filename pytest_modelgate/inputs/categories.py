"""Finds the distinct values of a column, under names that do not depend on its container."""

import datetime
import re
import unicodedata
from decimal import Decimal
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.inputs.arrays import objects
from pytest_modelgate.inputs.hashing import WHOLE_NUMBER
from pytest_modelgate.stats.design import Array, tally

TRUTH_WORDS = {"true": True, "false": False}
_SORTED = 50_000
"""More names than this are transcripts or ids, whose order nobody sees."""


def plain(value: object) -> object:
    """A label, id or slice value as str, bool, int or float, with 2.0 as 2. Missing is None."""
    if isinstance(value, np.datetime64):
        value = pd.Timestamp(value)
    elif isinstance(value, np.generic) and value.dtype.kind != "m":
        value = value.item()
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value)
    if isinstance(value, bool | int):
        return value
    if value is None or value is pd.NA or value is pd.NaT or value != value:
        return None
    if isinstance(value, float | Decimal):
        return int(value) if float(value).is_integer() else float(value)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return value.as_posix() if isinstance(value, PurePath) else str(value)


def factorize(values: pd.Series) -> tuple[Array, Array]:
    """Each row's code, and the names in rising order. Missing values come last, as None."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes, names = values.array.codes + 1, [None, *values.dtype.categories.tolist()]
        used = np.flatnonzero(tally(codes, len(names)))
        number = np.zeros(len(names), np.intp)
        names = [plain(names[code]) for code in used.tolist()]
        number[used], merged_names = merged(names)
        return number[codes], merged_names
    codes, distinct = pd.factorize(values)
    names, missing = distinct.tolist(), [None] if codes.min() < 0 else []
    if len(names) > _SORTED and _is_composed_text(names):
        number, merged_names = np.arange(len(names + missing)), objects(names + missing)
    else:
        number, merged_names = merged([plain(name) for name in names] + missing)
    return number[codes], merged_names


def merged(names: list[Any]) -> tuple[Array, Array]:
    """The distinct ones among `names`, and each name's place among them."""
    kinds = set(map(type, names))
    if str in kinds and int in kinds:
        names = [int(x) if is_whole_number(x) else x for x in names]
    distinct = [name for name in dict.fromkeys(names) if name is not None]
    if len(distinct) <= _SORTED:
        distinct.sort(key=lambda name: (isinstance(name, str), name))
    if type(None) in kinds:
        distinct.append(None)
    place = {name: code for code, name in enumerate(distinct)}
    return np.array([place[name] for name in names], dtype=np.intp), objects(distinct)


def typed(texts: list[Any]) -> list[Any] | None:
    """A text file's values as whole numbers or as booleans, if all of them are."""
    if all(text is None or is_whole_number(text) for text in texts):
        return [None if text is None else int(text) for text in texts]
    if all(text is None or str(text).casefold() in TRUTH_WORDS for text in texts):
        return [None if text is None else TRUTH_WORDS[str(text).casefold()] for text in texts]
    return None


def gist(text: str) -> str:
    """What is left of a name without its case, spacing, width, unseen marks and full stop."""
    text = "".join(unicodedata.normalize("NFKC", text).casefold().split())
    return (text if text.isprintable() else "".join(filter(str.isprintable, text))).removesuffix(
        "."
    )


def is_whole_number(text: object) -> bool:
    return isinstance(text, str) and re.fullmatch(WHOLE_NUMBER, text) is not None


def _is_composed_text(names: list[Any]) -> bool:
    return set(map(type, names)) == {str} and unicodedata.is_normalized("NFC", "".join(names))
