"""COCO's average precision and recall of matched detections, with each image's influence."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pytest_modelgate.stats.class_means import ClassCells, ClassFit
from pytest_modelgate.stats.design import Array, Design

RECALLS = np.linspace(0, 1, 101)


@dataclass(frozen=True, eq=False)
class Matches:
    """A term whose rows are images. Like an array, it takes rows and compares row by row.

    Detections come by class, and then from the best score down. `hit` and `miss` have a bit for
    each overlap threshold; a detection with neither is ignored there.
    """

    size: int
    thresholds: int
    object_rows: Array
    object_classes: Array
    rows: Array
    classes: Array
    hit: Array
    miss: Array
    hashes: Array
    """Equal for two models' detections that count alike."""

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, rows: Array) -> Matches:
        place = np.full(self.size, -1)
        place[rows] = np.arange(len(rows))
        objects, found = place[self.object_rows] >= 0, place[self.rows] >= 0
        return Matches(
            len(rows),
            self.thresholds,
            place[self.object_rows[objects]],
            self.object_classes[objects],
            place[self.rows[found]],
            *(x[found] for x in (self.classes, self.hit, self.miss, self.hashes)),
        )

    def __ne__(self, other: Any) -> Any:
        return self._fingerprints != other._fingerprints

    @cached_property
    def _fingerprints(self) -> Array:
        sums = np.zeros(self.size, np.uint64)
        np.add.at(sums, self.rows, self.hashes)
        return sums

    def cells(self, design: Design) -> ClassCells:
        sizes = np.ones(len(self.object_rows))
        return ClassCells(self.object_rows, self.object_classes, sizes, design)


def average_recall(terms: tuple[Any, ...], design: Design) -> ClassFit:
    matches: Matches = terms[0]
    cells, found = matches.cells(design), np.flatnonzero(matches.hit)
    rows, hit = matches.rows[found], matches.hit[found]
    hits = np.mean([hit >> bit & 1 for bit in range(matches.thresholds)], axis=0)
    return cells.fit(rows, cells.find(rows, matches.classes[found]), hits)


def average_precision(terms: tuple[Any, ...], design: Design) -> ClassFit:
    """Most detections miss at every threshold, so only the others are gone through for each."""
    matches: Matches = terms[0]
    cells = matches.cells(design)
    cell = cells.find(matches.rows, matches.classes)
    order = np.flatnonzero(cell >= 0)
    if design.slice is not None:
        order = order[stable_order(cell[order])]
    rows, cell, hit, miss = (x[order] for x in (matches.rows, cell, matches.hit, matches.miss))
    weight, stray = cells.weight(rows), miss == 2**matches.thresholds - 1
    near = np.flatnonzero(~stray)
    curves = _Curves(cells, cell[near], weight[near], _above(weight * stray, cell)[near])
    for bit in range(matches.thresholds):
        curves.add(hit[near] >> bit & 1 > 0, miss[near] >> bit & 1 > 0)
    costs = np.zeros(len(rows))
    costs[near] = curves.costs
    gains = -_below(costs, cell)
    gains[near] = curves.gains
    return cells.fit(rows, cell, gains / matches.thresholds, curves.values / matches.thresholds)


class _Curves:
    """Sums over thresholds. `strays` is the weight of the left-out misses above each detection."""

    def __init__(self, cells: ClassCells, cell: Array, weight: Array, strays: Array) -> None:
        self._cells, self._cell, self._weight, self._strays = cells, cell, weight, strays
        self.values = np.zeros(len(cells.total))
        self.gains = np.zeros(len(cell))
        """What each detection adds to the area under its curve, times the number of objects."""
        self.costs = np.zeros(len(cell))
        """What a miss above each detection takes from it."""

    def add(self, hit: Array, miss: Array) -> None:
        if not len(at := np.flatnonzero(hit)):
            return
        flagged = (self._strays + _above(self._weight * (hit | miss), self._cell))[at]
        cell, weight = self._cell[at], self._weight[at]
        found = _above(weight, cell)
        precision = found / flagged
        peak = _next_peak(precision - 2 * cell)
        # Rounded, so that sums of weights reach the same recall points as counts do.
        reached = RECALLS.searchsorted(np.round(found / self._cells.total[cell], 9), "right")
        points = np.where(np.diff(cell, prepend=-1) > 0, reached, np.diff(reached, prepend=0))
        self.values += self._cells.add(cell, points * precision[peak]) / len(RECALLS)
        # The effect of leaving a detection out, which near the top is more than the slope shows.
        pull = np.bincount(peak, weight, len(at)) / np.fmax(flagged - weight.mean(), flagged / 2)
        costs = np.zeros(len(hit))
        costs[at] = pull * precision
        self.gains[at] += precision[peak] + _below(pull * (1 - precision), cell)
        self.gains -= miss * _below(costs, self._cell)
        self.costs += costs


def stable_order(codes: Array) -> Array:
    """numpy sorts narrow integers in linear time."""
    return np.argsort(codes.astype(np.min_scalar_type(codes.max(initial=0))), kind="stable")


def _above(values: Array, cell: Array) -> Array:
    """The sum of each value and those before it in its cell. Cells come in rising order."""
    sums = np.concatenate([[0.0], np.cumsum(values)])
    sizes = np.bincount(cell)
    starts = np.cumsum(sizes) - sizes
    before = np.repeat(sums[starts], sizes)
    return np.asarray(sums[1:] - before)


def _below(values: Array, cell: Array) -> Array:
    """The sum of each value and those after it in its cell."""
    return np.asarray(np.bincount(cell, values)[cell] - _above(values, cell) + values)


def _next_peak(values: Array) -> Array:
    """For each place, where the highest value from there on is."""
    peaks = np.flatnonzero(values >= np.maximum.accumulate(values[::-1])[::-1])
    return np.repeat(peaks, np.diff(peaks, prepend=-1))
