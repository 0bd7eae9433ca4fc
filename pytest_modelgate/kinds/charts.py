"""The data of the charts that several kinds draw."""

import math
from collections.abc import Mapping

import numpy as np

from pytest_modelgate.kinds.metric import Metric
from pytest_modelgate.kinds.target import Target
from pytest_modelgate.results import Chart
from pytest_modelgate.stats.design import Array

_MOST_POINTS = 200
_REACH = 5
"""A rate is drawn up to this many times its limit: the rest would squeeze that part flat."""


def histogram(
    series: Mapping[str, Array], bins: int, reach: float = -math.inf
) -> tuple[list[float], dict[str, list[float]]]:
    """The middles of the bins, and each series' percentage in each.

    The outermost hundredths go into the bins at the ends, which else would squeeze the rest into
    one. The bins go on up to `reach` all the same.
    """
    finite = np.concatenate([x[np.isfinite(x)] for x in series.values()]).astype(float)
    low, high = np.quantile(finite, [0.01, 0.99]) if len(finite) else (0.0, 0.0)
    high = max(high, reach)
    step = (high / bins - low / bins) or abs(low) / 100 or 1.0
    if high - low < 1e6 and (finite == np.round(finite)).all():
        # Each bin holds equally many whole numbers.
        low, step = math.floor(low) - 0.5, math.ceil((high - low + 1) / bins)
        bins = int((high - low) // step) + 1
    percent = {}
    for name, x in series.items():
        places = np.clip((x.astype(float) - low) / step, 0, bins - 1).astype(int)
        percent[name] = (100 * np.bincount(places, minlength=bins) / len(x)).tolist()
    return (low + step * (np.arange(bins) + 0.5)).tolist(), percent


def trade_off(
    limited: Target, x: Array, metric: Metric, y: Array, point: tuple[float, float]
) -> list[Chart]:
    """The best `y` that each value of `x` allows. Empty where there is nothing to draw."""
    limit = None if limited.goal.relative else limited.limit()
    known = np.isfinite(x) & np.isfinite(y)
    x, y, sign = x[known], y[known], 1 if metric.higher_is_better else -1
    order = np.lexsort((-sign * y, -limited.sign * x))
    if limited.metric.dimension == "rate" and len(x):
        reach = max(_REACH * (limit or 0), 2 * point[0], np.unique(x)[:_REACH].max())
        near: Array = x[order] <= reach
        order = order[near]
    x, y = x[order], sign * np.maximum.accumulate(sign * y[order])
    x, firsts = np.unique(x, return_index=True)
    if len(x) < 2 or not np.isfinite(point).all():
        return []
    shown = np.unique(x.searchsorted(np.linspace(x[0], x[-1], _MOST_POINTS)))
    unit = limited.unit(point[0])
    name, across = metric.name, str(limited.goal.metric)
    return [
        Chart(
            "curve",
            f"{name} against {across}, by threshold",
            f"{across} ({unit.text})" if unit.text else across,
            name,
            (x[shown] / unit.scale).tolist(),
            {name: y[firsts][shown].tolist()},
            None if limit is None else limit / unit.scale,
            (point[0] / unit.scale, point[1]),
        )
    ]
