"""The change between the means of several training runs, allowing for how much runs differ."""

from typing import NamedTuple

import numpy as np
from scipy import special

from pytest_modelgate.stats.design import Array
from pytest_modelgate.stats.intervals import student_quantile
from pytest_modelgate.stats.readings import Changes, Interval


class Runs(NamedTuple):
    """One model's runs. Each array has a column for each slice."""

    values: Array
    """A row for each run."""
    by_rows: Array
    """The variance between the runs that the luck of the rows explains."""


def change_of_means(new: Runs, old: Runs, across: Array, alpha: float, *, vary: bool) -> Changes:
    """`across` is the rows' variance of the change from one old run to one new run.

    If runs `vary`, their variance beyond that of the rows is added, with Satterthwaite's degrees
    of freedom.
    """
    sides = [(len(x.values), x) for x in (new, old)]
    before = old.values.mean(axis=0)
    change = new.values.mean(axis=0) - before
    change[np.abs(change) <= 1e-11 * np.abs(before)] = 0
    share, degrees = sum(1 / k for k, _ in sides), sum(k - 1 for k, _ in sides)
    by_rows = sum((k - 1) * x.by_rows for k, x in sides) / degrees
    # Averaging takes out part of each run's own noise.
    left = across - sum((1 - 1 / k) * x.by_rows for k, x in sides)
    rows = np.maximum(left, across * share / 2)
    between = sum(k * x.values.var(axis=0) for k, x in sides) / degrees
    variance = rows + (np.fmax(between - by_rows, 0) * share if vary else 0)
    freedom = np.full(len(change), 1e9)
    if vary:
        freedom = np.fmin(degrees * (variance / (between * share)) ** 2, 1e9)
    error = np.sqrt(variance)
    interval, bounds = (
        Interval(change - reach, change + reach)
        for reach in (student_quantile(freedom, a) * error for a in (alpha, 2 * alpha))
    )
    p_value = np.where(change == 0, 1.0, 2 * special.stdtr(freedom, -np.abs(change) / error))
    return Changes(before, change, interval, bounds, p_value, error)
