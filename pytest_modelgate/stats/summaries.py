"""Percentiles, extremes and totals of scores on rows that two models share."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from pytest_modelgate.stats.across import change_from_interval
from pytest_modelgate.stats.design import Array, Design, Terms
from pytest_modelgate.stats.influence import Fit, Influence, ratio
from pytest_modelgate.stats.intervals import normal_quantile
from pytest_modelgate.stats.paired import FEWEST_UNITS
from pytest_modelgate.stats.readings import Changes, Interval, Levels, Reading


def chance_of_all(hits: Array, counts: Array, k: int) -> Array:
    """The chance that k of a row's `counts` samples, taken at random, are all among its `hits`."""
    chance = np.ones(len(hits))
    for taken in range(k):
        chance *= np.fmax(hits - taken, 0) / (counts - taken)
    return chance


class Total(Influence):
    """The method for the sum of one term. A total is what it is, so weights do not count."""

    @classmethod
    def within(cls, span: tuple[float, float]) -> Total:
        return cls(_total, span)

    def read(self, new: Terms, old: Terms | None, design: Design, alpha: float) -> Reading:
        return super().read(new, old, replace(design, weight=None), alpha)


def _total(terms: Terms, design: Design) -> Fit:
    mean = ratio(terms, design)
    return Fit(design.total(terms[0]), mean.influence * design.spread(design.mass), mean.share)


@dataclass(frozen=True)
class Extreme:
    """The method for the highest or the lowest of one term. Its level has no interval.

    Between equal models, the m units with the most extreme values are all one model's with a
    chance of 1 in 2**m. The interval of a change inverts that.
    """

    highest: bool

    def read(self, new: Terms, old: Terms | None, design: Design, alpha: float) -> Reading:
        sign = 1 if self.highest else -1
        ours = list(self._ranked(sign * new[0], design))
        value, unknown = sign * np.array([x[0] for x in ours]), np.full(design.slices, np.nan)
        nowhere = Interval(unknown, unknown)
        level = Levels(value, nowhere, nowhere, design.rows, design.rows)
        if old is None:
            return Reading(level)
        pairs = list(zip(ours, self._ranked(sign * old[0], design), strict=True))

        def ends(alpha: float) -> Interval:
            m = math.ceil(math.log2(2 / alpha))
            found = [
                (x[m - 1] - y[0], x[0] - y[m - 1]) if len(x) >= m else (-np.inf, np.inf)
                for x, y in pairs
            ]
            return Interval(*np.sort(sign * np.array(found), axis=1).T)

        before = sign * np.array([y[0] for _, y in pairs])
        change = change_from_interval(before, value - before, ends(alpha), ends(2 * alpha), alpha)
        # More rows do not steady an extreme, so it has no standard error to plan by.
        return Reading(level, _blind_where_few(replace(change, error=unknown), design))

    def _ranked(self, values: Array, design: Design) -> Iterator[Array]:
        """For each slice, the highest value of each unit, in falling order."""
        for rows, units in _slices(design):
            highest = np.full(units.max() + 1, -np.inf)
            np.maximum.at(highest, units, values[rows])
            yield np.sort(highest)[::-1]


@dataclass(frozen=True)
class Percentile:
    """The method for a quantile of a matrix that has each row's samples, and then NaN.

    A row's weight is divided among its samples. The bounds are those of order statistics, with
    each unit as one trial, so they hold however alike its samples and rows are.
    """

    share: float
    span: tuple[float, float] = (-math.inf, math.inf)

    def read(self, new: Terms, old: Terms | None, design: Design, alpha: float) -> Reading:
        levels, changes = [], []
        for rows, units in _slices(design):
            weight = np.ones(len(rows)) if design.weight is None else design.weight[rows]
            ours = _Distribution(new[0][rows], weight / weight.sum(), units)
            bounds = [x for a in (alpha, 2 * alpha) for x in ours.bounds(self.share, a)]
            levels.append((ours.quantile(self.share), *np.clip(bounds, *self.span), ours.trials))
            if old is not None:
                theirs = _Distribution(old[0][rows], ours.row_weight, units)
                ends = [x for a in (alpha, 2 * alpha) for x in self._change(ours, theirs, a)]
                changes.append((theirs.quantile(self.share), *ends))
        value, *limits, trials = np.array(levels).T
        level = Levels(value, Interval(*limits[:2]), Interval(*limits[2:]), design.rows, trials)
        if old is None:
            return Reading(level)
        before, *limits = np.array(changes).T
        intervals = Interval(*limits[:2]), Interval(*limits[2:])
        change = change_from_interval(before, value - before, *intervals, alpha)
        return Reading(level, _blind_where_few(change, design))

    def _change(self, new: _Distribution, old: _Distribution, alpha: float) -> tuple[float, float]:
        """Inverts a test on each unit's share of samples that lie past their model's quantile.

        What a unit does to both models cancels. The doubt that is left moves each quantile by
        half. Where one model's values are steeper there, the doubt that they share is added.
        """
        share, z = self.share, normal_quantile(alpha)
        ours, theirs = (x.units_past(x.quantile(share)) for x in (new, old))
        unseen = max(new.weights.max(), old.weights.max())
        step = z * math.hypot(np.linalg.norm(ours - theirs), unseen) / 2
        change = new.quantile(share) - old.quantile(share)
        down = change - (new.quantile(share - step) - old.quantile(share + step))
        up = new.quantile(share + step) - old.quantile(share - step) - change
        shared = z * math.sqrt(max(float(ours @ theirs), 0))
        reach = max(share - shared, 0), min(share + shared, 1)
        steeper = np.diff([new.quantile(x) - old.quantile(x) for x in reach])[0] / 2
        return change - math.hypot(down, steeper), change + math.hypot(up, steeper)


class _Distribution:
    """One model's samples in one slice, in rising order. Weights add up to 1."""

    def __init__(self, samples: Array, row_weight: Array, units: Array) -> None:
        present = ~np.isnan(samples)
        counts, order = present.sum(axis=1), np.argsort(samples[present])
        self.row_weight, self._unit_weight = row_weight, np.bincount(units, row_weight)
        self.values, self._units = samples[present][order], np.repeat(units, counts)[order]
        self.weights = np.repeat(row_weight / counts, counts)[order]
        self.trials = 1 / float(self._unit_weight @ self._unit_weight)
        self._edges = np.concatenate([[0.0], np.cumsum(self.weights)])
        self._width = float(self.weights @ self.weights)

    def quantile(self, share: float) -> float:
        """The mean over a typical sample's width: with equal weights, numpy's quantile."""
        if not 0 <= share <= 1:
            return math.copysign(math.inf, share)
        start = share * (1 - self._width)
        window = np.array([start, start + self._width])
        inner = window + np.array([1e-6, -1e-6]) * self._width  # rounding lets no neighbour in
        first, last = np.clip(self._edges.searchsorted(inner), 1, len(self.values))
        values, parts = (
            self.values[first - 1 : last],
            np.clip(self._edges[first - 1 : last + 1], *window),
        )
        return float(values[0] + (values - values[0]) @ np.diff(parts) / self._width)

    def bounds(self, share: float, alpha: float) -> tuple[float, float]:
        n, size, value = self.trials, len(self.values), self.quantile(share)

        def at_most(count: float) -> float:
            """The chance that no more than `count` trials lie under the true quantile."""
            count = min(max(count, 0), n - 1)
            return float(special.betainc(n - count, count + 1, 1 - share))

        low = bisect_right(
            range(size), alpha / 2, key=lambda i: at_most(self._edges[i + 1] * n - 1)
        )
        high = bisect_left(range(size), 1 - alpha / 2, key=lambda i: at_most(self._edges[i] * n))
        return (
            min(self.values[low - 1], value) if low else -math.inf,
            max(self.values[high], value) if high < size else math.inf,
        )

    def units_past(self, value: float) -> Array:
        """Each unit's weight above `value`, less what it would have if all units were alike."""
        start = self.values.searchsorted(value, side="right")
        past = np.bincount(self._units[start:], self.weights[start:], len(self._unit_weight))
        return np.asarray(past - past.sum() * self._unit_weight)


def _slices(design: Design) -> Iterator[tuple[Array, Array]]:
    """Each slice's rows, and their independent units numbered from 0."""
    index = design.units.index
    for rows in design.members:
        yield (
            rows,
            np.arange(len(rows)) if index is None else np.unique(index[rows], False, True)[1],
        )


def _blind_where_few(change: Changes, design: Design) -> Changes:
    units = design.units.count(np.ones((), dtype=bool))
    least = np.exp2(1 - np.minimum(units, 1000))
    p_value = np.fmax(change.p_value, least)
    return replace(change, p_value=p_value, blind=units < FEWEST_UNITS, least=least)
