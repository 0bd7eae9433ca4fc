"""Counts in recordings: exact bounds, widened where the counts come in bursts.

The dispersion is how many times their variance exceeds that of chance. The exact Poisson or
binomial form is applied to the counts divided by it, which is about the number of bursts.
"""

import numpy as np

from pytest_modelgate.stats.design import Array, Design, Terms, compact
from pytest_modelgate.stats.intervals import (
    clopper_pearson,
    difference_reach,
    garwood,
    normal_quantile,
    sign_test,
    student_quantile,
)
from pytest_modelgate.stats.readings import Changes, Interval, Levels, Reading

_FEWEST_PAIRS = 10
"""Recordings with counts, for their net differences alone to show the variance of a change."""
_LEAST_FREEDOM = 2


class Rate:
    """The method for the terms (count, exposure, stretches), with one entry for each recording.

    `stretches` is a matrix: the count in each equal part of the recording. It is NaN for an old
    model of which only the counts are known.
    """

    def read(self, new: Terms, old: Terms | None, design: Design, alpha: float) -> Reading:
        counts, exposures, stretches = new
        count, exposure = design.add(counts), design.add(exposures)
        value = np.where(exposure > 0, count / exposure, np.nan)
        within = _dispersion_within(stretches, counts, design, alpha)
        burst = within * _dispersion_between(counts, exposures, within * count, design, alpha)
        interval, bounds = (
            Interval(*(end * burst / exposure for end in garwood(count / burst, a)))
            for a in (alpha, 2 * alpha)
        )
        level = Levels(value, interval, bounds, exposure, exposure)
        if old is None:
            return Reading(level)
        before, net, both = design.add(old[0]), counts - old[0], counts + old[0]
        if not np.isnan(old[2]).any():
            within = _dispersion_within(stretches - old[2], both, design, alpha)
        by_chance = within * (count + before)
        burst = within * _dispersion_between(net, exposures, by_chance, design, alpha)
        # What both models count in one recording cancels, which is the gain of pairing. It takes
        # enough recordings to be sure that they do not agree by chance.
        more, fewer = design.add(np.fmax(net, 0)), design.add(np.fmax(-net, 0))
        square, recordings = design.add(net, net), design.add(both) ** 2 / design.add(both, both)
        paired = (recordings >= _FEWEST_PAIRS) & (square < (count + before) * burst)
        ups, downs = np.where(paired, more, count), np.where(paired, fewer, before)
        mean_size = square / (more + fewer)
        burst = np.where(paired, np.fmax(mean_size, 1.0), burst)
        return Reading(level, _changes(before / exposure, ups, downs, burst, exposure, alpha))


class Share:
    """The method for one term of successes. The design's groups are the recordings."""

    def read(self, new: Terms, old: Terms | None, design: Design, alpha: float) -> Reading:
        assert design.group is not None
        groups = int(design.group.max()) + 1
        start = design.spread(np.arange(design.slices) * groups)
        recording, keys = compact(start + design.group, design.slices * groups)
        layout, sizes = Design(len(keys), design.slices, keys // groups), np.bincount(recording)
        n, count = design.rows, design.add(new[0])
        counts, by_chance = np.bincount(recording, new[0]), count * (n - count) / (n - 1)
        burst = _dispersion_between(counts, sizes, by_chance, layout, alpha)
        interval, bounds = (
            clopper_pearson(count / burst, n / burst, a) for a in (alpha, 2 * alpha)
        )
        level = Levels(count / n, interval, bounds, n, n)
        if old is None:
            return Reading(level)
        won, lost = new[0] & ~old[0], old[0] & ~new[0]
        ups, downs = design.add(won), design.add(lost)
        net = np.bincount(recording, won) - np.bincount(recording, lost)
        burst = _dispersion_between(net, sizes, (ups + downs) * n / (n - 1), layout, alpha)
        before = design.add(old[0]) / n
        return Reading(level, _changes(before, ups, downs, burst, n, alpha, widest=1.0))


def _dispersion_between(
    counts: Array, sizes: Array, by_chance: Array, design: Design, alpha: float
) -> Array:
    """From how the recordings differ. `by_chance` is the total's variance if they are alike."""
    share = np.nan_to_num(sizes / design.spread(design.add(sizes)))
    residual = counts - share * design.spread(design.add(counts))
    squares = np.where(share < 1 - 1e-9, residual**2 / (1 - share), 0.0)
    variance = design.add(squares)
    freedom = variance**2 / design.add(squares, squares)
    return _dispersion(variance, by_chance, freedom, alpha)


def _dispersion_within(stretches: Array, totals: Array, design: Design, alpha: float) -> Array:
    """From how the stretches of each recording differ, which holds `totals` counts in all."""
    parts = stretches.shape[1]
    squares = (stretches - stretches.mean(axis=1, keepdims=True)) ** 2 * parts / (parts - 1)
    variance = design.add(squares.sum(axis=1))
    freedom = variance**2 / design.add((squares**2).sum(axis=1))
    # One standard error of that variance is put down to luck, so lone counts keep their power.
    luck = np.sqrt(2 * design.add(totals, totals - 1) / (parts - 1))
    return _dispersion(variance - luck, design.add(totals), freedom, alpha)


def _dispersion(variance: Array, by_chance: Array, freedom: Array, alpha: float) -> Array:
    """At least 1. The part above 1 is an estimate, and counts for more if few bursts show it."""
    excess = np.where(by_chance > 0, variance / by_chance - 1, 0.0)
    quantile = student_quantile(np.fmax(freedom, _LEAST_FREEDOM), alpha)
    widening = (quantile / normal_quantile(alpha)) ** 2
    return np.asarray(1 + np.where(excess > 1e-9, excess * widening, 0.0))


def _changes(
    old: Array,
    ups: Array,
    downs: Array,
    burst: Array,
    size: Array,
    alpha: float,
    widest: float = np.inf,
) -> Changes:
    """The sign test on bursts, and the interval of a difference of two Poisson counts."""
    change, scale = (ups - downs) / size, burst / size
    ups, downs = ups / burst, downs / burst
    p_value = sign_test(ups, downs)

    def interval(alpha: float) -> Interval:
        below, above = difference_reach(ups, garwood(ups, alpha), downs, garwood(downs, alpha))
        low, high = change - scale * below, change + scale * above
        # The two all but agree on whether zero is excluded. Where they do not, the test is exact.
        near, sure = change * 1e-6, p_value < alpha
        low = np.where(sure & (change > 0), np.fmax(low, near), np.minimum(low, 0.0))
        high = np.where(sure & (change < 0), np.fmin(high, near), np.maximum(high, 0.0))
        return Interval(np.maximum(low, -widest), np.minimum(high, widest))

    error = np.sqrt(ups + downs) * scale
    return Changes(old, change, interval(alpha), interval(2 * alpha), p_value, error)
