"""Statistics of statistics: the mean, the gap and the ratio across slices."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from pytest_modelgate.stats.design import Array, Design, Terms
from pytest_modelgate.stats.influence import Fit, Influence
from pytest_modelgate.stats.intervals import difference_reach, normal_quantile
from pytest_modelgate.stats.readings import Changes, Interval, Levels, Method, Reading
from pytest_modelgate.stats.sizes import RULE_OF_THUMB


def mean_across(
    method: Method, new: Terms, old: Terms | None, design: Design, alpha: float, kept: Array
) -> Reading:
    """The unweighted average of the values of the `kept` slices."""
    if not isinstance(method, Influence):
        return _mean_of_readings(method.read(new, old, design, alpha), alpha, kept)

    def averaged(terms: Terms, whole: Design) -> Fit:
        sliced = replace(whole, slices=design.slices, slice=terms[-1])
        fit = method.fit(terms[:-1], sliced)

        def part(by_entry: Array) -> Array:
            share: Array = np.where(sliced.spread(kept), by_entry / kept.sum(), 0.0)
            return share

        basis = fit.basis
        return Fit(
            fit.value[kept].mean(keepdims=True),
            part(fit.influence),
            part(fit.share),
            None if basis is None else part(basis / sliced.spread(sliced.total(basis))),
            bias=None if fit.bias is None else fit.bias[kept].mean(keepdims=True),
        )

    assert design.slice is not None
    return replace(method, fit=averaged).read(
        (*new, design.slice),
        old and (*old, design.slice),
        replace(design, slices=1, slice=None, whole=True),
        alpha,
    )


def _between_extremes(
    of: Callable[[Array, Array], Array],
    method: Method,
    new: Terms,
    old: Terms | None,
    design: Design,
    alpha: float,
    kept: Array,
) -> Reading:
    """A function `of` the lowest and the highest value among the `kept` slices.

    Its bounds follow from intervals that hold for all those slices at once, so they allow for the
    extremes having been picked by their noise.
    """
    reading = method.read(new, old, design, alpha / kept.sum())
    level, change = reading.level, reading.change

    def between(lowest: Array, highest: Array) -> Array:
        return of(lowest[kept].min(keepdims=True), highest[kept].max(keepdims=True))

    def widest(interval: Interval, start: Array | float = 0.0) -> Interval:
        low, high = (start + end for end in interval)
        if of is _ratio:
            worst, best = between(np.fmax(low, 0), high), between(high, np.fmax(low, 0))
            return Interval(np.fmax(worst, 0), np.fmin(best, 1))
        return Interval(np.fmax(between(high, low), 0), between(low, high))

    n = level.n[kept].sum(keepdims=True)
    value, interval = between(level.value, level.value), widest(level.interval)
    levels = Levels(value, interval, interval, n, np.fmax(n, RULE_OF_THUMB))
    if change is None:
        return Reading(levels)
    before = between(change.old, change.old)
    moved = Interval(*(end - before for end in widest(change.interval, change.old)))
    return Reading(levels, change_from_interval(before, value - before, moved, moved, alpha))


def _ratio(lowest: Array, highest: Array) -> Array:
    return np.where(lowest >= 0, lowest / highest, np.nan)


gap_across = partial(_between_extremes, lambda lowest, highest: highest - lowest)
ratio_across = partial(_between_extremes, _ratio)


def unpaired_change(new: Levels, old: Levels, alpha: float) -> Changes:
    """The change from two models' own intervals, which gives up what pairing would gain."""
    change = new.value - old.value

    def combined(ours: Interval, theirs: Interval) -> Interval:
        below, above = difference_reach(new.value, ours, old.value, theirs)
        return Interval(change - below, change + above)

    interval, bounds = combined(new.interval, old.interval), combined(new.bounds, old.bounds)
    return change_from_interval(old.value, change, interval, bounds, alpha)


def _mean_of_readings(reading: Reading, alpha: float, kept: Array) -> Reading:
    def combined(values: Array, *intervals: Interval) -> list[Interval]:
        middle = values[kept].mean(keepdims=True)
        return [
            Interval(
                middle - np.linalg.norm((values - low)[kept]) / kept.sum(),
                middle + np.linalg.norm((high - values)[kept]) / kept.sum(),
            )
            for low, high in intervals
        ]

    level, change = reading.level, reading.change
    interval, bounds = combined(level.value, level.interval, level.bounds)
    effective = kept.sum() ** 2 / (1 / level.effective[kept]).sum(keepdims=True)
    value, n = level.value[kept].mean(keepdims=True), level.n[kept].sum(keepdims=True)
    levels = Levels(value, interval, bounds, n, effective)
    if change is None:
        return Reading(levels)
    interval, bounds = combined(change.value, change.interval, change.bounds)
    before = change.old[kept].mean(keepdims=True)
    return Reading(levels, change_from_interval(before, value - before, interval, bounds, alpha))


def change_from_interval(
    old: Array, change: Array, interval: Interval, bounds: Interval, alpha: float
) -> Changes:
    """Add the normal p-value that agrees with the end of the interval that faces zero."""
    reach = np.where(change > 0, change - interval.low, interval.high - change)
    error = reach / normal_quantile(alpha)
    p_value = np.where(change == 0, 1.0, 2 * special.ndtr(-np.abs(change) / error))
    return Changes(old, change, interval, bounds, p_value, error)
