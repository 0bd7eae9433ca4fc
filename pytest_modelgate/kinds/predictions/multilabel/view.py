"""A model's labels and scores in the forms that metrics ask for."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.errors import GateError, some, suggest
from pytest_modelgate.inputs.categories import plain
from pytest_modelgate.kinds.predictions.multilabel.reading import LabelSets
from pytest_modelgate.kinds.predictions.scores import require_probabilities
from pytest_modelgate.kinds.rows.items import Items
from pytest_modelgate.kinds.rows.view import CannotScore, RowView
from pytest_modelgate.kinds.same_items import places_among
from pytest_modelgate.stats import sets
from pytest_modelgate.stats.design import Array, Terms


class NoLabelNamed(GateError):
    """A metric of one label was asked for without one."""


class LabelSetView(RowView):
    """One model's outputs beside the true labels of `today`."""

    table: LabelSets

    def __init__(self, table: LabelSets, today: LabelSets, before: Callable[[], LabelSetView]):
        super().__init__(table)
        self.today, self.before = today, before

    @cached_property
    def known(self) -> pd.Index:
        """The hashes of the labels that are listed, or else of the true ones by name."""
        names, listed = self.today.names, self.today.listed
        if listed is not None:
            hashes = {name: hashed for hashed, name in names.items()}
            return pd.Index(np.array([hashes[name] for name in listed], np.uint64))
        true = pd.unique(self.today.true.names).tolist()
        true.sort(key=lambda hashed: (isinstance(names[hashed], str), names[hashed]))
        return pd.Index(np.array(true, np.uint64))

    @cached_property
    def found(self) -> Items:
        if self.table.scores_only:
            fix = "Give y_pred=, or threshold= beside y_score=: 0.5 is never assumed."
            raise CannotScore.of("there are scores but no labels", fix)
        found = self.table.paired_items()
        if (
            len(found.names)
            and len(self.known)
            and not pd.Index(found.names).isin(self.known).any()
        ):
            cause = "no predicted label is among the true ones"
            if self.table.stored is None:
                ours = some(map(repr, map(self.today.names.get, self.known.tolist())), 6)
                theirs = some(map(repr, map(self.table.names.get, pd.unique(found.names))), 6)
                cause += f": y_true has [{ours}] and y_pred has [{theirs}]"
            raise CannotScore.of(cause, "Map one to the other, or list all labels in classes=.")
        return found

    def counts(self) -> Terms:
        """Each row's hits, true labels and found labels."""
        return self._hits.lengths, self.today.true.lengths, self.found.lengths

    def correct(self) -> Array:
        hits, true, found = self.counts()
        return np.asarray((hits == true) & (hits == found))

    def mistakes(self) -> Terms:
        """Each row's wrong labels, and how many it could have."""
        (hits, true, found), width = self.counts(), len(self.known)
        return np.minimum(true + found - 2 * hits, width), np.full(len(hits), width)

    def by_label(self) -> tuple[Any, ...]:
        return (self._labelled,)

    def tallies(self, weight: Array) -> Terms:
        """For each known label, the weight of its hits, true rows and found rows."""
        every, width = (self._hits, self.today.true, self.found), len(self.known) + 1
        return tuple(np.bincount(self._columns(x) + 1, weight[x.rows], width)[1:] for x in every)

    def one_class(self, label: str | None) -> tuple[Array, Array]:
        column = self._column(label)
        return self._members(self.today.true, column), self._members(self.found, column)

    def scores(
        self, label: str | None, *, probabilities: bool = False, **_: bool
    ) -> tuple[Array, Array]:
        column = self._column(label)
        score = self._scores[:, column].astype(float)
        if probabilities:
            require_probabilities(score, self.today)
        return self._members(self.today.true, column), score

    def all_scores(self) -> tuple[Array, Array]:
        """The true labels and the scores, with a column for each known label."""
        score = self._scores
        return self._matrix(self.today.true), score

    def as_given(self, output: str) -> tuple[Array, Array]:
        """Matrices, as a scikit-learn metric expects them."""
        if output == "y_score":
            given = self._scores.astype(float, copy=False)
        else:
            given = self._matrix(self.found).astype(np.int64)
        return self._matrix(self.today.true).astype(np.int64), given

    def _column(self, label: str | None) -> int:
        names = [str(self.today.names[hashed]) for hashed in self.known.tolist()]
        if label is None:
            raise NoLabelNamed(
                f"With multilabel=True, name a label, as in f1[{some(names[:1]) or 'cat'}], or an "
                "average: f1_micro, f1_macro or f1_samples."
            )
        if str(plain(label)) not in names:
            raise GateError(f"No row has the label {label!r}. {suggest(label, names)}")
        return names.index(str(plain(label)))

    def _columns(self, items: Items) -> Array:
        """Each item's place among the known labels, or -1."""
        return self.known.get_indexer(pd.Index(items.names))

    def _members(self, items: Items, column: int) -> Array:
        return items.only(items.names == np.uint64(self.known[column])).lengths > 0

    def _matrix(self, items: Items) -> Array:
        matrix, columns = np.zeros((self.today.size, len(self.known)), bool), self._columns(items)
        matrix[items.rows[columns >= 0], columns[columns >= 0]] = True
        return matrix

    @cached_property
    def _scores(self) -> Array:
        if (score := self.table.outputs.get("y_score")) is None:
            raise CannotScore.of("there is no y_score", "Pass it to predictions().")
        columns = pd.Index(self.table.column_classes["y_score"]).get_indexer(self.known)
        if (columns < 0).any():
            raise CannotScore.of("y_score has no column for some labels", "Give one for each.")
        score = np.asarray(score)
        return score if np.array_equal(columns, np.arange(score.shape[1])) else score[:, columns]

    @cached_property
    def _match(self) -> Array:
        """Each found label's place among the true ones, or -1."""
        return places_among(self.today.true, self.found)

    @cached_property
    def _hits(self) -> Items:
        return self.found.only(self._match >= 0)

    @cached_property
    def _labelled(self) -> sets.Labelled:
        true, found, wrong = self.today.true, self.found, self._match < 0
        flags = np.repeat([sets.TRUE, sets.FOUND], [len(true.names), int(wrong.sum())])
        flags[self._match[~wrong]] |= sets.FOUND
        rows = np.concatenate([true.rows, found.rows[wrong]])
        labels, names = pd.factorize(np.concatenate([true.names, found.names[wrong]]), sort=True)
        return sets.Labelled(rows, labels, flags, found.fingerprints(), names)
