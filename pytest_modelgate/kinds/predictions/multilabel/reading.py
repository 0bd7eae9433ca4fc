"""Reads the arguments of `predictions(multilabel=True)`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from pytest_modelgate.errors import GateError, some
from pytest_modelgate.inputs.arrays import objects
from pytest_modelgate.inputs.categories import plain
from pytest_modelgate.inputs.cells import headers
from pytest_modelgate.inputs.hashing import hash_each
from pytest_modelgate.inputs.source import Source
from pytest_modelgate.kinds.predictions.multilabel.forms import read_marks
from pytest_modelgate.kinds.predictions.normalizing import normalizer_of
from pytest_modelgate.kinds.predictions.reading import check_outputs, class_names, read_threshold
from pytest_modelgate.kinds.rows.items import Items, ItemTable, places
from pytest_modelgate.stats.design import Array

SETTING = "multilabel"


@dataclass(frozen=True, eq=False)
class LabelSets(ItemTable):
    """An item is a label. `outputs` may also have y_score, with a column for each of `listed`."""

    names: Mapping[int, object] = field(default_factory=dict)
    """Each label by its hash."""
    listed: list[object] | None = None
    """All the labels, if a matrix or classes= gives them."""
    threshold: list[float] | None = None
    scores_only: bool = False
    converted_twice: bool = False

    def class_hashes(self) -> list[Array]:
        return [np.array([*self.names, 0], np.uint64)]


def read_label_sets(
    source: Source,
    *,
    y_true: Any,
    y_pred: Any,
    y_score: Any,
    threshold: Any,
    classes: Sequence[object] | None,
    logits: bool,
    normalize: bool | Callable[[str], str] | None,
) -> LabelSets:
    check_outputs(y_pred, y_score, threshold, logits)
    normalizer, settings = normalizer_of(normalize), {SETTING: "True"}
    settings |= {"normalize": normalizer.setting} if normalizer else {}

    def even(names: Sequence[object]) -> list[object]:
        return [plain(normalizer.text(name) if normalizer else name) for name in names]

    given = {"y_true": y_true} | ({} if y_pred is None else {"y_pred": y_pred})
    declared = class_names(classes)
    marks = read_marks(source, given, None if declared is None else len(declared))
    size = len(marks["y_true"].raw.values)
    columns = {k: (x.width, x.names and even(x.names)) for k, x in marks.items() if x.width}
    if y_score is not None:
        score = source.number_block(y_score, "y_score").reshape(size, -1)
        columns["y_score"] = (score.shape[1], (titles := headers(y_score)) and even(titles))
    listed = _listed(declared and even(declared), columns, even(marks["y_true"].names or ()))
    of_column = {k: _of_columns(k, *x, listed or []) for k, x in columns.items()}
    labels = {k: of_column[k] if x.width else even(x.names or ()) for k, x in marks.items()}
    if listed is not None and not marks["y_true"].width:
        truth, names = marks["y_true"], objects(labels["y_true"])
        unlisted = ~np.isin(_hashes(labels["y_true"]), _hashes(listed))
        problem = f"have {some(map(repr, names[unlisted]))}, which classes= lacks"
        truth.refuse(unlisted[truth.codes], problem, "List every label.")
    sets = {k: _items(size, x.rows, x.codes, labels[k]) for k, x in marks.items()}
    outputs, column_classes, limits, twice = places(size), {}, None, False
    if y_score is not None:
        assert listed is not None
        if of_column["y_score"] != listed:
            score = score[:, pd.Index(of_column["y_score"]).get_indexer(pd.Index(listed))]
        twice = logits and bool(score.min() >= 0 and score.max() <= 1)
        score = special.expit(score.astype(float, copy=False)) if logits else score
        outputs["y_score"], column_classes = score, {"y_score": _hashes(listed)}
        if threshold is not None:
            limits = _thresholds(threshold, listed, even)
            above = score >= np.array(limits, score.dtype if score.dtype.kind == "f" else float)
            sets["y_pred"] = _items(size, *np.divmod(np.flatnonzero(above), len(listed)), listed)
    every = [x for own in reversed(labels.values()) if own is not listed for x in own]
    every += listed or ()
    return LabelSets(
        size,
        outputs,
        truth=sets["y_true"].fingerprints(),
        settings=settings,
        column_classes=column_classes,
        found=sets.get("y_pred") or _items(size, np.zeros(0, np.intp), np.zeros(0, np.intp), []),
        true=sets["y_true"],
        names=dict(zip(_hashes(every).tolist(), every, strict=True)),
        listed=listed,
        threshold=limits,
        scores_only="y_pred" not in sets,
        converted_twice=twice,
    )


def _listed(
    classes: list[object] | None,
    columns: Mapping[str, tuple[int, list[object] | None]],
    true_names: list[object],
) -> list[object] | None:
    """All the labels: those of classes=, or the names or the numbers of a matrix's columns."""
    if classes is None and columns:
        numbers = list[object](range(next(iter(columns.values()))[0]))
        guesses = [*(names for _, names in columns.values() if names and names != numbers), numbers]
        wanted = set() if "y_true" in columns else set(true_names)
        if (classes := next((x for x in guesses if wanted <= set(x)), None)) is None:
            raise GateError(
                f"Which label is each column of {next(iter(columns))} for? Pass them in order, as "
                "in classes=binarizer.classes_."
            )
    if classes and (repeats := pd.Index(_hashes(classes)).duplicated()).any():
        raise GateError(
            f"The label {classes[repeats.argmax()]!r} is listed twice. Give each its own name."
        )
    return classes


def _of_columns(
    argument: str, width: int, names: list[object] | None, listed: list[object]
) -> list[object]:
    """The label of each column: by name if they are named after the labels, else by position."""
    if width != len(listed):
        raise GateError(
            f"{argument} has {width:,} columns, and there are {len(listed):,} labels "
            f"({some(map(repr, listed), 6)}). Give one column for each label."
        )
    if names is None or names == list(range(width)):
        return listed
    if (known := set(listed)) == set(names):
        return names
    if any(name in known and name != label for name, label in zip(names, listed, strict=True)):
        raise GateError(
            f"{argument} has the columns {some(map(repr, names), 6)}, but the labels are "
            f"{some(map(repr, listed), 6)}. Name the columns after the labels."
        )
    return listed


def _thresholds(
    given: Any, listed: list[object], even: Callable[[Sequence[object]], list[object]]
) -> list[float]:
    if isinstance(given, pd.Series) and not given.index.equals(pd.RangeIndex(len(given))):
        given = given.to_dict()
    if isinstance(given, Mapping):
        by_label = dict(zip(even(list(given)), given.values(), strict=True))
        if odd := set(by_label) ^ set(listed):
            raise GateError(
                f"threshold= and the labels differ in {some(sorted(map(repr, odd)))}. "
                "Give one threshold for each label."
            )
        given = [by_label[label] for label in listed]
    if not isinstance(given, list | tuple) and not getattr(given, "ndim", 0):
        given = [given] * len(listed)
    if len(given) != len(listed):
        raise GateError(
            f"threshold= has {len(given):,} numbers, and there are {len(listed):,} labels. "
            "Give one number, or one for each label."
        )
    return [read_threshold(number) for number in given]


def _hashes(names: list[object]) -> Array:
    return hash_each(objects(names)) if names else np.zeros(0, np.uint64)


def _items(size: int, rows: Array, codes: Array, names: list[object]) -> Items:
    """A label that a row lists twice counts once."""
    hashes, number = np.unique(_hashes(names), return_inverse=True)
    bits = len(hashes).bit_length()
    keys = rows << bits | number[codes]
    keys.sort()
    keys = np.delete(keys, np.flatnonzero(keys[1:] == keys[:-1]))
    lengths, codes = np.bincount(keys >> bits, minlength=size), keys & (1 << bits) - 1
    return Items(lengths, hashes[codes], np.zeros((len(keys), 0), int))
