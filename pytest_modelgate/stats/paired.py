"""The paired test of a change, and the interval that inverts it.

The variance is taken under the hypothesis being tested, as a sign-flip test takes it. That keeps
false alarms down when a few groups or heavy rows carry most of the data.
"""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy import special

from pytest_modelgate.stats.design import Array, Design, Terms
from pytest_modelgate.stats.intervals import normal_quantile, sign_test
from pytest_modelgate.stats.readings import Changes, Interval
from pytest_modelgate.stats.signflips import SignFlips


@dataclass(frozen=True)
class Flips:
    """The rows on which two models disagree, for a statistic that moves a row at a time."""

    count: Array
    step: Array
    """The mean effect of one."""
    even: Array
    """Whether all are independent and have the same effect, so that the sign test is exact."""
    unseen: Array
    """The effect that a typical row would have if it flipped."""

    @classmethod
    def of(cls, swap: Array, share: Array, design: Design) -> Flips:
        rows = design.row_units
        size = np.abs(rows.of(swap))
        count = rows.dot(size > 1e-15, np.ones(()))
        step = np.nan_to_num(rows.dot(size, np.ones(())) / count)
        even = np.abs(rows.dot(size, size) - count * step**2) <= 1e-9 * count * step**2
        return cls(count, step, even & design.plain, 1 / rows.effective(share))


FEWEST_UNITS = 6
"""With fewer independent units, not even all of them moving one way is significant."""


def differing(new: Terms, old: Terms) -> Array:
    """The entries on which two models differ."""
    unequal = [ours != theirs for ours, theirs in zip(new, old, strict=True) if ours is not theirs]
    by_entry = [x if x.ndim == 1 else x.any(axis=1) for x in unequal]
    return reduce(np.logical_or, by_entry) if by_entry else np.zeros(len(new[0]), dtype=bool)


def paired_change(
    old: Array,
    change: Array,
    moments: tuple[Array, Array, Array],
    alpha: float,
    *,
    span: tuple[float, float],
    design: Design,
    differs: Array,
    flips: Flips | None = None,
    signs: SignFlips | None = None,
) -> Changes:
    """Test and bound a change.

    With u the effect of swapping the two models on a unit and s the unit's share, `moments` holds
    the sums of u*u, u*s and s*s. If the true change were d, its variance would be the sum of
    (u - d*s) squared. `signs` replaces the normal approximation.
    """
    change = np.where(np.abs(change) <= 1e-11 * np.abs(old), 0.0, change)
    size, error = np.abs(change), np.sqrt(moments[0])
    slack = np.zeros_like(change)
    if flips is not None:
        # A continuity correction; where the sign test applies, the one that reproduces it.
        net = np.minimum(size / flips.step, flips.count)
        exact = sign_test((flips.count + net) / 2, (flips.count - net) / 2)
        matching = size + special.ndtri(exact / 2) * error
        usable = flips.even & (exact < 1) & (np.abs(matching) < 2 * flips.step)
        slack = np.where(usable, matching, flips.step)
    p_value = np.where(size > slack, 2 * special.ndtr((slack - size) / error), 1.0)
    if flips is not None:
        p_value = np.where(flips.even & (flips.count > 0), exact, p_value)
    if signs is not None:
        p_value = np.where(change * signs.total > 0, signs.p_value, 1.0)

    units = design.units
    # No test can beat all the units that differ at all having moved the same way.
    moved = units.count(differs)
    least = np.exp2(1 - np.minimum(moved, 1000))
    p_value = np.minimum(np.maximum(p_value, least), 1.0)

    def interval(alpha: float) -> Interval:
        z, widest = normal_quantile(alpha), span[1] - span[0]
        if signs is None:
            ends = [_far_end(side * change, side, slack, moments, z) for side in (-1, 1)]
        else:
            ends = [side * end for side, end in zip((-1, 1), signs.interval(alpha), strict=True)]
        low, high = (
            side * np.fmin(_with_unseen(end, side * change, moments[2], z, flips), widest)
            for side, end in zip((-1, 1), ends, strict=True)
        )
        inside = np.where(least >= alpha, 0.0, change)
        low, high = (
            np.minimum(low, np.fmin(change, inside)),
            np.maximum(high, np.fmax(change, inside)),
        )
        if flips is None and math.isfinite(widest):
            # Two perfect rankings of a small sample may still differ: the rule of three.
            unseen = np.fmin(-math.log(alpha / 2) * moments[2], 1) * widest
            flat = (error <= 1e-12) & (moved > 0)
            low, high = np.where(flat, -unseen, low), np.where(flat, unseen, high)
        return Interval(low, high)

    # A group with none of the statistic's rows, such as no positives, is no evidence on it.
    telling = units.count(np.ones((), dtype=bool)) if signs is None else np.array([signs.groups])
    blind = telling < FEWEST_UNITS
    return Changes(old, change, interval(alpha), interval(2 * alpha), p_value, error, blind, least)


def _far_end(
    change: Array,
    side: int,
    slack: Array,
    moments: tuple[Array, Array, Array],
    z: float,
) -> Array:
    """The d at which (d - change - slack) squared grows past z*z times its variance."""
    uu, us, ss = moments
    start = change + slack
    a, b, c = 1 - z * z * ss, start - z * z * side * us, start * start - z * z * uu
    room = b * b - a * c
    end: Array = (b + np.sqrt(np.fmax(room, 0))) / a
    # With under four units' worth of data, one side or both are open.
    return np.where((a > 0) | ((a < 0) & (c > 0) & (start <= end) & (end < 0)), end, np.inf)


def _with_unseen(end: Array, change: Array, ss: Array, z: float, flips: Flips | None) -> Array:
    """Units that all moved alike show no spread, but leave room for others that would not."""
    end = np.where(change < 0, np.fmax(end, change / (1 + 2 * z * z * ss)), end)
    if flips is None:
        return end
    # A change of d takes flips worth at least d, seen or not, and they have a variance too.
    half = z * z * flips.unseen / 2
    return np.asarray(np.fmax(end, change + half + np.sqrt(half * (2 * change + half))))
