"""True and predicted labels, read so that equal labels compare equal."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pytest_modelgate.errors import GateError, some, suggest
from pytest_modelgate.goals.units import number_pattern
from pytest_modelgate.inputs.arrays import mostly_distinct, objects
from pytest_modelgate.inputs.categories import TRUTH_WORDS, gist, merged, plain
from pytest_modelgate.inputs.columns import Coded, Column, Raw, as_coded
from pytest_modelgate.inputs.numerals import decimal_marks, is_missing_word, read_numbers
from pytest_modelgate.stats.design import Array

_NUMBER = re.compile(rf"(?![-+]?(?:0[0-9]|[0-9]{{19}})){number_pattern()}")
"""Leading zeros, or more digits than an integer holds, make a code."""
_DECLARE = "If they are different classes, list them in classes=."
_PADDING = -100
"""The label that PyTorch's losses skip."""


@dataclass(frozen=True)
class _Read:
    raw: Raw
    column: Column
    """Numbers, or text as it is written. An empty cell of a text file is the empty text."""
    numbers: list[object] | None = None
    """What each text is as a number, or None where it is none; unset if the first ones are none."""

    @property
    def is_numbers(self) -> bool:
        return not isinstance(self.column, Coded) or None not in (self.numbers or [None])

    @property
    def as_numbers(self) -> Column:
        if not isinstance(self.column, Coded) or self.numbers is None:
            return self.column
        if None not in self.numbers:
            return np.asarray(np.array(self.numbers)[self.column.codes])
        pairs = zip(self.column.names, self.numbers, strict=True)
        number, names = merged([name if x is None else x for name, x in pairs])
        return Coded(number[self.column.codes], names)


@dataclass
class LabelChecks:
    """What is wrong with classes may be right for transcripts, so these wait for a metric."""

    raw_truth: Raw
    truth: Column
    texts: list[_Text]
    declared: set[object]
    numeric: bool = False
    unreadable: str = ""
    """Why the text can only be transcripts, such as an empty cell among numbers."""
    passed: bool = False

    def as_values(self) -> None:
        if self.unreadable:
            raise GateError(self.unreadable)

    def as_classes(self) -> None:
        """Refuse padding, and one class in two spellings, such as "Cat" and "cat"."""
        self.as_values()
        if not self.passed:
            (_check_numerals if self.numeric else _check_spellings)(self.texts, self.declared)
            _check_padding(self.raw_truth, self.truth, self.declared)
            self.passed = True


def read_labels(
    truth: Raw, prediction: Raw | None, classes: Iterable[object] = ()
) -> tuple[Column, Column | None, LabelChecks]:
    """Both columns, and their checks. Text stands for numbers where every true label is one."""
    declared = {plain(name) for name in classes}
    try:
        both = [_read(raw, declared) for raw in (truth, prediction) if raw is not None]
    except GateError as error:
        if prediction is None or not (_is_text(truth) and _is_text(prediction)):
            raise
        written = as_written(truth)
        checks = LabelChecks(truth, written, [], declared, unreadable=str(error))
        return written, as_written(prediction), checks
    as_numbers = [_number(name) for name in declared if isinstance(name, str)]
    spelt_apart = None not in as_numbers and len(set(as_numbers)) < len(as_numbers)
    numeric = both[0].is_numbers and not (spelt_apart and not truth.is_numeric)
    if prediction is not None and not _comparable(both[0], both[1], numeric):
        raise GateError(
            f"y_true has the labels {_examples(truth)} and y_pred has {_examples(prediction)}: "
            "text never equals a number. Convert one of them."
        )
    columns = [read.as_numbers if numeric else read.column for read in both]
    checked = both[:1] if numeric else both
    texts = [_Text(r.raw, r.column) for r in checked if isinstance(r.column, Coded)]
    checks = LabelChecks(truth, columns[0], texts, declared, numeric)
    return columns[0], None if prediction is None else columns[1], checks


def as_written(raw: Raw) -> Coded:
    """A column's text. An empty cell of a text file is the empty text."""
    coded = raw.spellings()
    if coded.names[-1] is not None:
        return coded
    if not raw.untyped:
        raw.refuse_missing(coded.codes == len(coded.names) - 1)
    return Coded(coded.codes, objects([*coded.names[:-1], ""]))


def rows_labelled(raw: Raw, labels: set[object]) -> Array:
    """Which rows have one of `labels`. A number matches however it is written."""
    if raw.is_numeric:
        labels = labels | set(map(_number, labels)) - {None}
    coded, numbers = raw.spellings(), {x for x in labels if isinstance(x, int | float)}
    found = [name in labels or _number(name) in numbers for name in coded.names]
    return np.asarray(np.array(found)[coded.codes])


def positive_class(positive: object, names: Array) -> object:
    """The class given, or 1 where the labels leave no doubt."""
    known = set(names.tolist())
    if positive is None and (known <= {0, 1} or known <= {-1, 1}):
        return 1
    if positive is None and len(known) > 2:
        raise GateError(
            f"The labels have {len(known):,} classes, so a binary metric needs one of them, as in "
            f"f1[{names[0]}] or positive={names[0]!r}. For all classes use an average: f1_macro."
        )
    if positive is None:
        raise GateError(
            f"Which of {some(map(repr, names))} is the positive class? "
            "Pass it as predictions(..., positive=...)."
        )
    if positive not in known and len(known) > 1:
        raise GateError(
            f"No row has the class {positive!r}. {suggest(str(positive), map(str, names))}"
        )
    return positive


def read_class(name: object, labels: Column) -> object:
    """A class named in a goal or an argument, read as the labels were."""
    name = plain(name)
    if not isinstance(labels, Coded):
        if _is_percentage(name) and (shares := read_numbers(pd.Series([name]), None)) is not None:
            return plain(shares[0])
        return name if (number := _number(name)) is None else number
    return str(name) if type(name) is int and str(name) in labels.names else name


def _read(raw: Raw, declared: set[object]) -> _Read:
    if raw.values.dtype in (np.uint8, bool):  # as `Raw.kept` makes them, so they need no copy
        return _Read(raw, raw.values.to_numpy())
    if raw.is_numeric:
        return _Read(raw, raw.numbers())
    if raw.untyped and _are_measurements(raw) and raw.parsed() is not None:
        return _Read(raw, raw.numbers())
    coded = as_written(raw).narrowed()
    is_blank = raw.untyped and coded.names[-1] == ""
    if is_blank and all(_number(name) is not None for name in coded.names[:-1]):
        raw.refuse_missing(coded.codes == len(coded.names) - 1)
    if any(map(_is_percentage, coded.names[:2])) and raw.parsed() is not None:
        return _Read(raw, raw.numbers())
    if not any(_number(name) is not None or decimal_marks(name) for name in coded.names[:1000]):
        return _Read(raw, coded)
    numbers = [_number(name) for name in coded.names]
    words = [name for name, x in zip(coded.names, numbers, strict=True) if x is None]
    if words and raw.untyped:
        if all(_is_no_number(word) and word not in declared for word in words):
            raw.refuse(
                np.array([x is None for x in numbers])[coded.codes],
                f"have {some(map(repr, words))} in place of a number",
                "Give every row a value. If that is a class, list it in classes=.",
            )
        marked = all(decimal_marks(word) and not word.isdigit() for word in words if word)
        if marked and raw.parsed() is not None:
            each = np.empty(len(numbers))
            each[coded.codes] = raw.numbers()
            numbers = [plain(number) for number in each.tolist()]
    return _Read(raw, coded, numbers)


def _is_text(raw: Raw) -> bool:
    distinct = np.asarray(raw.values.unique())
    return raw.untyped or pd.api.types.infer_dtype(distinct, skipna=False) == "string"


def _is_percentage(name: object) -> bool:
    return isinstance(name, str) and name.endswith("%")


def _is_no_number(word: str) -> bool:
    """Among numbers, "none" is more often a class than a gap."""
    if word.casefold() in ("", "none"):
        return False
    return is_missing_word(word) or word.casefold().lstrip("+-") in ("inf", "infinity")


def _are_measurements(raw: Raw) -> bool:
    """Whether a text column holds too many different fractions to look at each."""
    start = [str(text) for text in raw.values.iloc[:20].tolist()]
    fractions = any(len(decimal_marks(text)) == 1 for text in start)
    return fractions and mostly_distinct(raw.values)


def _comparable(truth: _Read, prediction: _Read, numeric: bool) -> bool:
    if numeric and isinstance(prediction.column, Coded) and prediction.numbers is None:
        return not truth.raw.is_numeric
    if truth.raw.is_numeric == prediction.raw.is_numeric:
        return True
    text = prediction if truth.raw.is_numeric else truth
    if text.raw.untyped or not isinstance(text.column, Coded):
        return numeric
    return numeric and not any(isinstance(name, str) for name in text.column.names)


def _examples(raw: Raw) -> str:
    return f"[{some(map(repr, pd.unique(raw.values)[:7].tolist()), 6)}]"


def _number(name: object) -> object:
    if not isinstance(name, str):
        return name
    if not _NUMBER.fullmatch(name):
        return None if (word := TRUTH_WORDS.get(name.casefold())) is None else int(word)
    return int(name) if name.lstrip("+-").isdigit() else plain(float(name))


@dataclass(frozen=True)
class _Text:
    raw: Raw
    coded: Coded


def _gist(name: object) -> object:
    """The gist of a label, or the number that it is."""
    text = gist(str(name))
    return (text or name) if (number := _number(text.replace(",", "."))) is None else number


def _twins(names: Iterable[object], declared: set[object]) -> dict[object, list[object]]:
    """The labels that are spelt in several ways, by their gist."""
    families: dict[object, dict[str, object]] = {}
    for name in names:
        families.setdefault(_gist(name), {})[str(name)] = name
    return {
        key: list(family.values())
        for key, family in families.items()
        if len(set(family.values())) > 1 and not declared.issuperset(family.values())
    }


def _check_padding(raw: Raw, truth: Column, declared: set[object]) -> None:
    """-100 is no class, unless it is listed or other classes are negative too."""
    if _PADDING in map(_number, declared) or (not isinstance(truth, Coded) and truth.min() >= 0):
        return
    coded = as_coded(truth)
    numbers = {at: _number(x) for at, x in enumerate(coded.names) if str(x).startswith("-")}
    negative = {at: number for at, number in numbers.items() if number is not None}
    if set(negative.values()) == {_PADDING}:
        raw.refuse(
            np.isin(coded.codes, list(negative)),
            f"have the label {_PADDING}, which marks padding",
            f"Leave them out with ignore={_PADDING}. If it is a class, list all in classes=.",
        )


def _check_numerals(texts: list[_Text], declared: set[object]) -> None:
    """The codes 1.1 and 1.10 are equal only as numbers."""
    for text in texts:
        twins = _twins(text.coded.names, declared)
        if not set(twins) <= {0, 1} or (twins and len(set(map(_gist, text.coded.names))) > 2):
            _refuse_twins(texts, next(iter(twins.values())), "are one number")


def _check_spellings(texts: list[_Text], declared: set[object]) -> None:
    for text in texts:
        if text.raw.untyped and text.coded.names[-1] == "":
            text.raw.refuse_missing(text.coded.codes == len(text.coded.names) - 1)
    twins = _twins((name for text in texts for name in text.coded.names), declared)
    truth = texts[0].coded if texts else None
    if twins and truth is not None and len(truth.names) > max(1000, len(truth) // 2):
        # Free-form answers: it only matters where a row's own two differ in that way.
        prediction = texts[-1].coded
        rows = np.flatnonzero(truth.hashes[truth.codes] != prediction.hashes[prediction.codes])
        pairs = zip(truth.names[truth.codes[rows]], prediction.names[prediction.codes[rows]])  # noqa: B905
        twins = {_gist(a): [a, b] for a, b in pairs if _gist(a) == _gist(b) and _gist(a) in twins}
    if twins:
        _refuse_twins(texts, next(iter(twins.values())), "differ only in case, spacing or form")


def _refuse_twins(texts: list[_Text], family: list[object], how: str) -> None:
    """Point to the rows of the rarest spelling, and to predictions before true labels."""
    found = [
        (text.raw, name, text.coded.codes == text.coded.names.tolist().index(name))
        for text in reversed(texts)
        for name in family
        if name in text.coded.names.tolist()
    ]
    totals = {name: sum(int(x.sum()) for _, own, x in found if own == name) for name in family}
    raw, name, rows = min(found, key=lambda place: totals[place[1]])
    other = next(twin for twin in family if twin != name)
    raw.refuse(
        rows,
        f"have the label {some([repr(name)])} where others have {some([repr(other)])}",
        f"The two {how}: spell each class in one way. {_DECLARE}",
    )
