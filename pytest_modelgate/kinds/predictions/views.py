"""A table's outputs in the forms that metrics ask for, each worked out once."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.errors import GateError, some, suggest
from pytest_modelgate.inputs.arrays import mostly_distinct, objects
from pytest_modelgate.inputs.columns import Coded, Column, as_coded
from pytest_modelgate.inputs.hashing import hash_each
from pytest_modelgate.kinds.predictions import edits, ngrams
from pytest_modelgate.kinds.predictions.labels import positive_class, read_class
from pytest_modelgate.kinds.predictions.reading import Predictions
from pytest_modelgate.kinds.predictions.references import SEPARATOR
from pytest_modelgate.kinds.predictions.scores import require_comparable_rows, require_probabilities
from pytest_modelgate.kinds.rows.view import CannotScore, RowView
from pytest_modelgate.stats.design import Array

MAX_CLASSES = 1_000_000


class Labels:
    """Today's true labels, shared by the views of the candidate and of the baseline."""

    def __init__(self, table: Predictions) -> None:
        self.table = table
        self._members: dict[int, Array] = {}
        self._lengths: dict[str, Array] = {}

    @property
    def column(self) -> Column:
        assert self.table.truth is not None
        return self.table.truth

    @cached_property
    def classes(self) -> Coded:
        self.table.check_classes()
        column = self.column
        floats = not isinstance(column, Coded) and column.dtype.kind == "f"
        if isinstance(column, Coded) or not (floats and mostly_distinct(column)):
            coded = as_coded(column)
            count = len(coded.names)
            continuous = count > max(20, self.table.size // 2) and any(
                isinstance(name, float) for name in coded.names[:1000]
            )
            if not continuous and count <= MAX_CLASSES:
                return coded
        raise GateError(
            "y_true has too many different values, which are not classes. "
            "For numbers use mae, rmse or r2; for text, wer, cer, bleu or chrf."
        )

    def class_hash(self, label: str | None) -> int:
        """The class that a goal names, or the positive one."""
        name = self.table.positive if label is None else read_class(label, self.column)
        return int(hash_each(objects([positive_class(name, self.classes.names)]))[0])

    def members(self, class_hash: int) -> Array:
        if class_hash not in self._members:
            self._members[class_hash] = _members(self.classes, class_hash)
        return self._members[class_hash]

    @cached_property
    def transcripts(self) -> Array:
        return edits.transcripts(self.table.written("y_true"))

    @cached_property
    def references(self) -> list[list[str]]:
        if not self.table.given or self.table.given["y_true"].is_numeric:
            raise GateError("y_true holds numbers. Give the references as text.")
        return [x.split(SEPARATOR) if self.table.references else [x] for x in self.transcripts]

    @cached_property
    def tokenize(self) -> Callable[[str], str]:
        return ngrams.tokenizer(self.table.tokenize or ngrams.TOKENIZERS[0])

    @cached_property
    def tokenized(self) -> list[list[str]]:
        return [[self.tokenize(text.strip()) for text in row] for row in self.references]

    def lengths(self, unit: str) -> Array:
        self.table.check_one_label()
        if unit not in self._lengths:
            self._lengths[unit] = edits.lengths(self.transcripts, unit)
        return self._lengths[unit]


class View(RowView):
    """One model's outputs beside today's labels. A form that they cannot take is a GateError."""

    table: Predictions

    def __init__(
        self,
        table: Predictions,
        labels: Labels,
        baseline: Callable[[], View] | None = None,
        unpaired: Predictions | None = None,
    ) -> None:
        """`unpaired` is the table with its rows in their own order, if that is not today's."""
        super().__init__(table)
        self._labels, self._baseline, self._unpaired = labels, baseline, unpaired or table
        self._members: dict[int, Array] = {}

    def before(self) -> View:
        """The baseline's outputs on the same rows."""
        assert self._baseline is not None
        return self._baseline()

    @property
    def today(self) -> Predictions:
        """The table whose labels, groups and further columns apply to both models."""
        return self._labels.table

    def target(self, name: str) -> View:
        """The outputs for one of several targets."""
        today = self.today
        if name not in today.targets:
            fix = suggest(name, today.targets) if today.targets else "Confine the goal with where=."
            raise GateError(f"y_true has no column {name!r}. {fix}")
        self._check_targets(*self.table.outputs)
        at = today.targets.index(name)

        def own(columns: Mapping[str, Any]) -> dict[str, Any]:
            return {key: x[:, at] if x.ndim == 2 else x for key, x in columns.items()}

        truth = np.asarray(today.truth)[:, at]
        today = replace(today, truth=truth, covariates=own(today.covariates), targets=())
        return View(replace(self.table, outputs=own(self.table.outputs)), Labels(today))

    def labels(self) -> tuple[Array, Array]:
        """The true and the predicted class, as small integers."""
        return self._labels.classes.codes, self._predicted_codes

    def correct(self) -> Array:
        return self._correct

    def one_class(self, label: str | None) -> tuple[Array, Array]:
        """Whether each row is of the class, and is predicted so. None is the positive class."""
        predicted, chosen = self._predicted, self._labels.class_hash(label)
        if chosen not in self._members:
            self._members[chosen] = _members(predicted, chosen)
        return self._labels.members(chosen), self._members[chosen]

    def scores(
        self,
        label: str | None,
        *,
        probabilities: bool = False,
        symmetric: bool = False,
        ranked: bool = False,
    ) -> tuple[Array, Array]:
        """Membership and score of one class; else the true class's column and the matrix.

        A metric is `symmetric` if either of two classes gives the same value. Scores that are only
        `ranked` may stay float32.
        """
        score, columns = self._scores
        check = require_probabilities if probabilities else require_comparable_rows
        check(score, self._labels.table)
        if label is None and len(columns) > 2:
            return self.class_scores()
        if symmetric and score.ndim == 2 and label is None and self._labels.table.positive is None:
            chosen = int(self._labels.classes.hashes[-1])
        else:
            chosen = self._labels.class_hash(label)
        if np.uint64(chosen) not in columns:
            raise CannotScore.of(
                "y_score is for another class", "Give a matrix, or change positive=."
            )
        own = score if score.ndim == 1 else score[:, columns.tolist().index(chosen)].astype(float)
        own = own if ranked or score.ndim == 2 else self.column("y_score")
        return self._labels.members(chosen), own

    def class_scores(self) -> tuple[Array, Array]:
        """The true class's column and the matrix; for one score a row, whether it is its class."""
        (score, columns), truth = self._scores, self._labels.classes
        if score.ndim == 1:
            return self._labels.members(int(columns[0])), self.column("y_score")
        column = pd.Index(columns).get_indexer(pd.Index(truth.hashes))
        if (column < 0).any():
            raise GateError("y_score has no column for some classes.")
        return column[truth.codes], score

    def numbers(self, output: str = "y_pred") -> tuple[Array, Array]:
        self._check_values()
        if "normalize" in self.table.settings:
            raise GateError("normalize= is for text, and would change numbers. Leave it out.")
        truth, prediction = self._labels.column, self._output(output)
        self._check_targets(output)
        if isinstance(truth, Coded) or isinstance(prediction, Coded):
            name, text = ("y_true", truth) if isinstance(truth, Coded) else ("y_pred", prediction)
            assert isinstance(text, Coded)
            words = pd.to_numeric(pd.Series(text.names), errors="coerce").isna().to_numpy()
            raise GateError(
                f"{name} holds text, such as {some(map(repr, text.names[words | ~words.any()]))}. "
                "Give numbers, or use a metric of labels, such as accuracy."
            )
        return truth.astype(float, copy=False), prediction.astype(float, copy=False)

    def edits(self, unit: str) -> tuple[Array, Array]:
        """The edit distance in "words" or "characters", and the length of the reference."""
        lengths = self._labels.lengths(unit)
        if self.table.stored is not None:
            if f"{unit}_edits" not in self.table.outputs:
                cause = "it was stored with no goal on wer or cer, and text is not stored"
                raise CannotScore.of(cause, "Store it again.")
            return self.column(f"{unit}_edits"), lengths
        return edits.distances(self._labels.transcripts, self._transcripts, unit), lengths

    def ngrams(self, metric: str) -> Array:
        """A row of counts for each segment, for "bleu" or "chrf"."""
        labels = self._labels
        if self.table.stored is not None:
            if f"{metric}_counts" not in self.table.outputs:
                raise GateError(f"it was stored with no goal on {metric}, and text is not stored")
            return self.column(f"{metric}_counts")
        if metric == "chrf":
            return ngrams.chrf_counts(self._transcripts, labels.references)
        references = labels.tokenized
        return ngrams.bleu_counts(
            objects(list(map(labels.tokenize, self._transcripts))), references
        )

    def as_given(self, output: str) -> tuple[Array, Array]:
        """y_true and y_pred or y_score, as a scikit-learn metric expects them."""
        self._check_values()
        truth, given = self._labels.column, self._output(output)
        if output == "y_pred":
            self._check_targets(output)
        if isinstance(given, Coded) and given.stored_hashes is not None:
            known = as_coded(truth)
            found = pd.Index(known.hashes).get_indexer(pd.Index(given.hashes))
            if (found < 0).any():
                raise CannotScore.of(
                    "y_pred has text that is no label, and text is not stored", "Use statistics()."
                )
            given = Coded(given.codes, known.names[found])
        return native(truth), native(given)

    def _check_values(self) -> None:
        self._labels.table.check_values()
        self.table.check_values()

    def _check_targets(self, *outputs: str) -> None:
        columns = [self._labels.column, *map(self._output, outputs)]
        if len({getattr(column, "shape", ())[1:] for column in columns}) > 1:
            raise CannotScore.of("it has another number of targets", "Give both the same.")

    def _output(self, name: str) -> Column:
        if name in self.table.outputs:
            return self.table.outputs[name]
        if name == "y_pred" and "y_score" in self.table.outputs:
            fix = "Give y_pred=, or threshold= beside y_score=: 0.5 is never assumed."
            raise CannotScore.of("there are scores but no labels", fix)
        raise CannotScore.of(f"there is no {name}", "Pass it to predictions().")

    @cached_property
    def _scores(self) -> tuple[Array, Array]:
        """y_score, and the hash of each column's class. Float32 is not copied."""
        score = self._output("y_score")
        assert not isinstance(score, Coded)
        if score.dtype != np.float32:
            score = self.column("y_score")
        return score, self.table.column_classes["y_score"]

    @cached_property
    def _predicted(self) -> Coded:
        self.table.check_classes()
        truth, output = self._labels.classes, self._output("y_pred")
        fractions = not isinstance(output, Coded) and output.dtype.kind == "f"
        if fractions and not any(isinstance(name, float) for name in truth.names):
            assert not isinstance(output, Coded)
            if (rows := np.flatnonzero(output % 1)).size:
                raise GateError(
                    f"y_pred holds {output[rows[0]]:g} ({self._labels.table.examples(rows)}), "
                    "which is no class. Pass scores as y_score=, with a threshold=."
                )
        predicted = as_coded(output)
        if "y_score" not in self.table.outputs or "y_pred" in self.table.given:
            self._check_overlap(truth, predicted)
        return predicted

    def _check_overlap(self, truth: Coded, predicted: Coded) -> None:
        """Refuse outputs that name their classes in another way than the labels do."""
        known = self._labels.table.declared
        for binary in ({0, 1}, {-1, 1}):
            known += binary if binary.issuperset(truth.names[:3]) else []
        hashes = np.concatenate(
            [truth.hashes, hash_each(objects(known))] if known else [truth.hashes]
        )
        if pd.Index(predicted.hashes).isin(hashes).any():
            return
        cause = "no prediction is among the labels"
        if predicted.stored_hashes is None:
            ours, theirs = (some(map(repr, x.names), 6) for x in (truth, predicted))
            cause += f": y_true has [{ours}] and y_pred has [{theirs}]"
        fix = "Map one to the other. If all of them are classes, list them in classes=."
        raise CannotScore.of(cause, fix)

    @cached_property
    def _predicted_codes(self) -> Array:
        """The predicted classes, numbered as the true ones; any others come after those."""
        truth, predicted = self._labels.classes, self._predicted
        if np.array_equal(truth.hashes, predicted.hashes):
            return predicted.codes
        number = pd.Index(truth.hashes).get_indexer(pd.Index(predicted.hashes))
        unknown = number < 0
        number[unknown] = len(truth.names) + np.arange(unknown.sum())
        return np.asarray(number[predicted.codes])

    @cached_property
    def _transcripts(self) -> Array:
        own, today = self._unpaired, self._labels.table
        if "y_pred" not in own.given:
            raise CannotScore.of("there is no y_pred", "Pass the transcripts as y_pred=.")
        texts = edits.transcripts(own.written("y_pred"))
        if own.ids is None or today.ids is None or own.ids is today.ids:
            return texts
        return np.asarray(texts[pd.Index(own.ids.hashes).get_indexer(pd.Index(today.ids.hashes))])

    @cached_property
    def _correct(self) -> Array:
        return np.asarray(self._labels.classes.codes == self._predicted_codes)


def _members(coded: Coded, class_hash: int) -> Array:
    found = np.flatnonzero(coded.hashes == np.uint64(class_hash))
    if found.tolist() == [1] and len(coded.hashes) == 2 and coded.codes.itemsize == 1:
        return coded.codes.view(bool)
    return coded.codes == int(found[0]) if len(found) else np.zeros(len(coded), dtype=bool)


def native(column: Column) -> Array:
    if isinstance(column, Coded):
        return np.asarray(column.names[column.codes])
    return column.astype(float if column.dtype.kind == "f" else np.int64, copy=False)
