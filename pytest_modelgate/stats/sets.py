"""Precision, recall and F-scores where each row has a true set of labels and a found one.

Each divides the hits by `mix` of the true labels and the rest of those found.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.stats.design import Array, Design, Terms, compact
from pytest_modelgate.stats.influence import Fit, Influence, ratio
from pytest_modelgate.stats.readings import Reading

TRUE, FOUND = 1, 2


@dataclass(frozen=True, eq=False)
class Labelled:
    """A term with the labels of each row. Its rows can be taken, compared and concatenated."""

    rows: Array
    labels: Array
    """Places in `names`."""
    marks: Array
    """How each occurs in its row: as flags, TRUE, FOUND or both, or as a few counts."""
    fingerprints: Array
    """Equal for two models' rows that count alike."""
    names: Array
    ndim = 1

    def __len__(self) -> int:
        return len(self.fingerprints)

    def __getitem__(self, rows: Array) -> Labelled:
        place = np.full(len(self), -1)
        place[rows] = np.arange(len(rows))
        kept = place[self.rows] >= 0
        own = place[self.rows[kept]], self.labels[kept], self.marks[kept]
        return Labelled(*own, self.fingerprints[rows], self.names)

    def __ne__(self, other: Any) -> Any:
        return self.fingerprints != other.fingerprints

    def __array_function__(self, fn: object, types: object, given: Any, options: object) -> Any:
        if fn is not np.concatenate:
            return NotImplemented
        first, second = given[0]
        codes, names = pd.factorize(np.append(first.names, second.names))
        return Labelled(
            np.append(first.rows, second.rows + len(first)),
            np.append(first.labels, codes[len(first.names) :][second.labels]),
            np.concatenate([first.marks, second.marks]),
            np.append(first.fingerprints, second.fingerprints),
            names,
        )

    def by_row(self, *values: Array) -> Terms:
        return tuple(np.bincount(self.rows, x, len(self)).astype(float, copy=False) for x in values)

    def keys(self, design: Design) -> tuple[Array, Design]:
        """A number for each label in each slice, and the layout of those numbers."""
        key, width = self.labels, max(len(self.names), 1)
        key = key if design.slice is None else design.slice[self.rows].astype(np.intp) * width + key
        key, used = compact(key, design.slices * width)
        return key, Design(len(used), design.slices, used // width)


@dataclass(frozen=True)
class OnSets(Influence):
    """The method for these statistics. Only rows of a few counts can be merged into cells."""

    counts: bool = True
    undefined: str = "there are no true labels"

    def read(self, new: Terms, old: Terms | None, design: Design, alpha: float) -> Reading:
        if self.counts:
            reading = super().read(new, old, design, alpha)
        else:
            fit = self.fit(new, design)
            change = None if old is None else self._changes(fit, new, old, design, alpha)
            reading = Reading(self._levels(fit, design, alpha), change)
        why = dict.fromkeys(np.flatnonzero(np.isnan(reading.level.value)).tolist(), self.undefined)
        return replace(reading, level=replace(reading.level, why=why))


def pooled(mix: float, terms: Terms, design: Design) -> Fit:
    """Over all labels together. The terms are each row's hits, true labels and found labels."""
    hits, true, found = terms
    fit = ratio((hits, mix * true + (1 - mix) * found), design)
    if not mix:
        return replace(fit, support=design.add(true > 0, design.count))
    return replace(fit, value=np.where(design.total(true) > 0, fit.value, np.nan), basis=true)


def mean_of_rows(mix: float, terms: Terms, design: Design) -> Fit:
    """From the same terms. A row with nothing to find, and nothing found, is right."""
    hits, true, found = terms
    score = over(hits, mix * true + (1 - mix) * found)
    return ratio((np.where(true + found == 0, 1.0, score),), design)


def mean_of_labels(mix: float, by_support: bool, terms: tuple[Any, ...], design: Design) -> Fit:
    """The mean over a slice's labels, or that weighted by their true rows.

    A label that is found and never true scores 0, except for recall, where it does not count.
    """
    labelled: Labelled = terms[0]
    row, (key, layout) = labelled.rows, labelled.keys(design)
    # The tables from here on have a line for each value of the flags, and a column for each key.
    cell, flags = labelled.marks * layout.size + key, np.arange(4)[:, None]
    true, found = flags & TRUE > 0, flags & FOUND > 0
    hits, size = true & found, mix * true + (1 - mix) * found
    count = np.bincount(cell, minlength=4 * layout.size).reshape(4, -1)
    mass: Array = count
    if design.weight is not None:
        mass = np.bincount(cell, design.weight[row], count.size).reshape(4, -1)
    all_hits, all_true, all_size = ((x * mass).sum(axis=0) for x in (hits, true, size))
    score, inverse = over(all_hits, all_size), over(np.ones(()), all_size)
    importance = all_true if by_support else all_true + all_size > 0
    total = layout.add(importance)
    part = over(importance, layout.spread(total))
    value = np.where(layout.add(all_true) > 0, layout.add(part * score), np.nan)
    # A label in few rows could as well be in none, and score 0: a jump that no slope shows.
    steady = 1 - np.exp2(1 - np.fmax((count * (size > 0)).sum(axis=0), 1))
    effect = (hits - score * steady * size) * (part * inverse)
    if by_support:
        effect += true * over(score - layout.spread(value), layout.spread(total))
    else:  # so is the 0 with which a label that is only found joins the mean
        effect -= size * ((all_true == 0) * inverse * part * layout.spread(value) / 2)
    # With no found rows to stand on, a label's precision rests on its true ones.
    rests = size * (part * inverse) + true * over(part * (all_size == 0), all_true)
    by_entry = effect.take(cell), rests.take(cell), labelled.marks & TRUE
    influence, share, basis = labelled.by_row(*by_entry)
    return Fit(np.where(value > 1 - 1e-11, 1.0, value), influence, share, basis)


def over(numerator: Array, denominator: Array) -> Array:
    """The quotient, with 0 where the denominator is."""
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.inf))
