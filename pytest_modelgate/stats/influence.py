"""The engine: intervals and paired tests for any statistic that knows its rows' influences.

A row's influence is the derivative of the statistic by that row's weight. Influences add up within
a group and subtract between two models, so weights, groups, slices and pairing are handled here,
once, in linear time.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pytest_modelgate.stats.design import Array, Design, Terms
from pytest_modelgate.stats.intervals import clopper_pearson, normal_quantile, student_quantile
from pytest_modelgate.stats.paired import Flips, differing, paired_change
from pytest_modelgate.stats.readings import Changes, Interval, Levels, Reading
from pytest_modelgate.stats.signflips import MOST_GROUPS, SignFlips
from pytest_modelgate.stats.two_way import joint_changes, joint_levels


@dataclass(frozen=True)
class Fit:
    """A statistic on every slice. Arrays by entry are per unit of weight, and may be scalars."""

    value: Array
    influence: Array
    share: Array
    """Each entry's part in the statistic's denominator. Weighted, a slice's shares add up to 1."""
    basis: Array | None = None
    """The entries that count as its sample size, if not those with a share."""
    support: Array | None = None
    """See `Levels.support`."""
    bias: Array | None = None
    """How far noise alone may lift the value."""


Fitter = Callable[[Terms, Design], Fit]


def ratio(terms: Terms, design: Design) -> Fit:
    """The weighted sum of the first term over that of the second; of one term, its mean."""
    numerator, *rest = terms
    total = design.total(rest[0]) if rest else design.mass
    value = design.total(numerator) / total
    inverse = design.spread(1 / total)
    share = rest[0] * inverse if rest else inverse
    influence = numerator - design.spread(value) * (rest[0] if rest else 1.0)
    influence *= inverse
    return Fit(np.where(np.isfinite(value), value, np.nan), influence, share)


@dataclass(frozen=True)
class Influence:
    """The method for a statistic with influences."""

    fit: Fitter
    span: tuple[float, float] = (-math.inf, math.inf)
    """The values that the statistic can take."""
    discrete: bool = False
    """Whether the terms are small integers, so that a model changes by whole rows flipping."""
    proportion: bool = False
    """Whether the statistic is a count of rows over a count of rows, or an average of such."""

    def read(self, new: Terms, old: Terms | None, design: Design, alpha: float) -> Reading:
        if self.discrete and not design.is_two_way:
            cells, design = design.collapse(new + (old or ()))
            new, old = cells[: len(new)], cells[len(new) :] or None
        fit = self.fit(new, design)
        level = self._levels(fit, design, alpha)
        if old is None:
            return Reading(level)
        return Reading(level, self._changes(fit, new, old, design, alpha))

    def _levels(self, fit: Fit, design: Design, alpha: float) -> Levels:
        if design.is_two_way:
            return joint_levels([self._levels(fit, x, alpha) for x in design.one_way], self.span)
        units = design.units
        basis = fit.share if fit.basis is None else fit.basis
        n, effective = design.add(basis > 0, design.count), units.effective(basis)
        bounded = math.isfinite(self.span[1] - self.span[0])
        if self.proportion and design.plain and np.allclose(n, effective, rtol=1e-9):
            bottom, width = self.span[0], self.span[1] - self.span[0]
            interval, bounds = (
                Interval(
                    *(bottom + width * x for x in _binomial((fit.value - bottom) / width, n, a))
                )
                for a in (alpha, 2 * alpha)
            )
        elif bounded:
            rows = design.row_units.effective(basis) if design.grouped else effective
            variance = _noise(fit, design, effective, skewed=False).variance
            spread = _Bounded(self, design, fit.value, variance, effective, rows)
            interval, bounds = spread.interval(alpha), spread.interval(2 * alpha)
        else:
            noise = _noise(fit, design, effective, skewed=True)
            interval, bounds = (
                unbounded_interval(fit.value, noise, effective, a) for a in (alpha, 2 * alpha)
            )
        interval, bounds = self._clipped(interval, fit.bias), self._clipped(bounds, fit.bias)
        return Levels(fit.value, interval, bounds, n, effective, fit.support)

    def _clipped(self, interval: Interval, bias: Array | None) -> Interval:
        low = interval.low if bias is None else interval.low - bias
        return Interval(np.fmax(low, self.span[0]), np.fmin(interval.high, self.span[1]))

    def _changes(self, fit: Fit, new: Terms, old: Terms, design: Design, alpha: float) -> Changes:
        if design.is_two_way:
            ways = [self._changes(fit, new, old, way, alpha) for way in design.one_way]
            return joint_changes(ways, self.span, alpha)
        before = self.fit(old, design)
        change = fit.value - before.value
        share = mean_share(fit, before)
        before = Fit(before.value, before.influence, share)  # which frees the rest of it
        flips = effects = None
        if self.discrete:
            # Influences at the two models' pooled counts: the effect of swapping a row's outputs.
            both = tuple(np.concatenate(pair) for pair in zip(new, old, strict=True))
            pooled = self.fit(both, design.doubled()).influence
            swap = 2 * (pooled[: design.size] - pooled[design.size :])
            flips = Flips.of(swap, share, design)
            if self.proportion:
                flips = replace(flips, unseen=flips.unseen * (self.span[1] - self.span[0]))
        else:
            swap = row_effects(fit, before, share, design)
            effects = swap if design.slice is None else None
        units = design.units
        swap, share = units.of(swap), units.of(share)
        by_group = design.grouped and design.slices == 1 and units.copies is None
        few = by_group and np.count_nonzero((swap != 0) | (share != 0)) <= MOST_GROUPS
        changes = paired_change(
            before.value,
            change,
            (units.dot(swap, swap), units.dot(swap, share), units.dot(share, share)),
            alpha,
            span=self.span,
            design=design,
            differs=differing(new, old),
            flips=flips,
            signs=SignFlips(swap, share) if few else None,
        )
        return replace(changes, effects=effects)


def row_effects(new: Fit, old: Fit, share: Array, design: Design) -> Array:
    """Each entry's part in the change from one fit to the other, per unit of weight."""
    return np.asarray(design.spread(new.value - old.value) * share + new.influence - old.influence)


def mean_share(new: Fit, old: Fit) -> Array:
    return new.share if np.array_equal(new.share, old.share) else (new.share + old.share) * 0.5


@dataclass(frozen=True)
class _Bounded:
    """Clopper-Pearson at the number of trials that has the observed variance (Korn-Graubard)."""

    method: Influence
    design: Design
    value: Array
    variance: Array
    units: Array
    rows: Array

    def interval(self, alpha: float) -> Interval:
        bottom, top = self.method.span
        width = top - bottom
        share = np.clip((self.value - bottom) / width, 0, 1)
        # Two more units of the greatest variance stand for what a small sample has not met.
        noise = self.variance / width**2 / (share * (1 - share)) + 2 / self.units**2
        trials = np.fmin(1 / noise, self.rows) if self.method.proportion else 1 / noise
        if self.design.grouped:
            trials *= (normal_quantile(alpha) / student_quantile(self.units - 1, alpha)) ** 2
            trials = np.fmax(trials, np.fmin(self.units, 1 / noise))
        flawless = (share < 1e-12) | (share > 1 - 1e-12) | ~(trials > 0)
        low, high = _binomial(share, np.where(flawless, self.units, trials), alpha)
        if not self.method.discrete:
            # However alike the units are, a share of others may lie at either end of the span.
            seen = (alpha / 2) ** (1 / self.units)
            low, high = np.minimum(low, share * seen), np.maximum(high, 1 - (1 - share) * seen)
        return Interval(bottom + width * low, bottom + width * high)


def _binomial(share: Array, trials: Array, alpha: float) -> Interval:
    return clopper_pearson(share * trials, trials, alpha)


class Noise(NamedTuple):
    """How a statistic varies from sample to sample."""

    variance: Array
    skew: Array
    freedom: Array
    """The degrees of freedom of `variance`."""


def _noise(fit: Fit, design: Design, effective: Array, *, skewed: bool) -> Noise:
    units, freedom = design.units, effective - 1
    influence, correction = units.of(fit.influence), effective / freedom
    if not design.plain:
        # The jackknife's form: a heavy unit pulls the value to itself and hides its residual.
        share = units.of(fit.share)
        influence, correction = influence / np.fmax(1 - share, 1e-6), 1 - 1 / effective
        if skewed:
            # Satterthwaite's count: the largest units decide the variance.
            square = share * share
            freedom = np.fmin(freedom, units.dot(share, share) ** 2 / units.dot(square, square))
    variance = units.dot(influence, influence)
    skew = units.dot(influence * influence, influence) / variance**1.5 if skewed else 0 * variance
    variance = variance * correction
    if design.weight is not None and design.weight is not design.count:
        # A few heavy rows may all look calm by luck, so they vary at least as the others do.
        rows = design.row_units
        typical_weight = rows.dot(rows.of(fit.share), rows.of(np.ones(())))
        square = fit.influence * fit.influence
        pooled = design.total(square) * typical_weight
        if skewed:
            weight = rows.of(np.ones(()))
            third = design.total(square * fit.influence) * rows.dot(rows.of(fit.share), weight**2)
            skew = np.where(np.abs(skew) > np.abs(third / pooled**1.5), skew, third / pooled**1.5)
        variance = np.fmax(variance, pooled)
    return Noise(variance, np.nan_to_num(skew), freedom)


def unbounded_interval(value: Array, noise: Noise, effective: Array, alpha: float) -> Interval:
    """Student's interval, longer on the side of a long tail by the Cornish-Fisher term."""
    error = np.sqrt(noise.variance)
    quantile = student_quantile(noise.freedom, alpha)
    tail = noise.skew * (2 * normal_quantile(alpha) ** 2 + 1) / 6
    # Rows that all agree leave room for a share of others, by the rule of three.
    unseen = -math.log(alpha / 2) / effective * np.where(np.abs(value) < 1e-15, 1.0, np.abs(value))
    constant = error <= 1e-12 * np.abs(value)
    below, above = (
        np.where(constant, unseen, error * (quantile + np.fmax(side * tail, 0))) for side in (-1, 1)
    )
    return Interval(np.fmax(value - below, -np.inf), np.fmin(value + above, np.inf))
