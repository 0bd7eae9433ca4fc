"""Textbook intervals. `alpha` is two-sided, and counts may be fractional."""

import numpy as np
from scipy import special

from pytest_modelgate.stats.design import Array
from pytest_modelgate.stats.readings import Interval


def normal_quantile(alpha: float) -> float:
    return float(special.ndtri(1 - alpha / 2))


def student_quantile(freedom: Array, alpha: float) -> Array:
    return np.where(freedom > 0.5, special.stdtrit(np.fmax(freedom, 0.5), 1 - alpha / 2), np.inf)


def clopper_pearson(successes: Array, trials: Array, alpha: float) -> Interval:
    """The exact interval of a proportion."""
    failures = trials - successes
    low = special.betaincinv(successes, failures + 1, alpha / 2)
    high = special.betaincinv(successes + 1, failures, 1 - alpha / 2)
    return Interval(np.where(successes > 1e-9, low, 0.0), np.where(failures > 1e-9, high, 1.0))


def garwood(count: Array, alpha: float) -> Interval:
    """The exact interval of a Poisson mean."""
    low = np.where(count > 0, special.gammaincinv(count, alpha / 2), 0.0)
    return Interval(low, special.gammaincinv(count + 1, 1 - alpha / 2))


def difference_reach(
    new: Array, ours: Interval, old: Array, theirs: Interval
) -> tuple[Array, Array]:
    """How far the interval of `new - old` goes below and above it, from each one's own."""
    below = np.hypot(new - ours.low, theirs.high - old)
    above = np.hypot(ours.high - new, old - theirs.low)
    return below, above


def sign_test(ups: Array, downs: Array) -> Array:
    """The exact two-sided p-value that ups and downs are equally likely."""
    more, fewer = np.maximum(ups, downs), np.minimum(ups, downs)
    tail = special.betainc(more, fewer + 1, 0.5)
    p_value: Array = np.where(more > fewer, np.minimum(2 * tail, 1.0), 1.0)
    return p_value
