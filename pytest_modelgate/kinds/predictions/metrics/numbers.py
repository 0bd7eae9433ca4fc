"""Metrics of predicted numbers."""

import math
from collections.abc import Callable

import numpy as np

from pytest_modelgate.kinds.metric import POSITIVE, Metric
from pytest_modelgate.kinds.predictions.metrics.targets import each_target, of_one_target, row_means
from pytest_modelgate.stats.design import Array, Design, Terms
from pytest_modelgate.stats.influence import Fit, Fitter, Influence, ratio


def _root(terms: Terms, design: Design) -> Fit:
    mean = ratio(terms, design)
    root = np.sqrt(mean.value)
    slope = np.where(root > 0, 0.5 / root, 0.0)
    return Fit(root, mean.influence * design.spread(slope), mean.share)


def _explained(terms: Terms, design: Design) -> Fit:
    square_error, truth = terms
    mean = design.total(truth) / design.mass
    variation = np.square(truth - design.spread(mean))
    unexplained = ratio((square_error, variation), design)
    varies = design.total(variation) / design.mass > (1e-12 * mean) ** 2
    value = np.where(varies, 1 - unexplained.value, np.nan)
    return Fit(value, -unexplained.influence, unexplained.share, basis=np.ones(()))


# name: (terms of (true, predicted), fit, why it can be undefined)
_METRICS: dict[str, tuple[Callable[[Array, Array], Terms], Fitter, str]] = {
    "mae": (lambda y, p: (np.abs(y - p),), ratio, "it overflows"),
    "mse": (lambda y, p: (np.square(y - p),), ratio, "it overflows"),
    "rmse": (lambda y, p: (np.square(y - p),), _root, "it overflows"),
    "r2": (lambda y, p: (np.square(y - p), y), _explained, "the labels are all equal"),
    "mape": (lambda y, p: (np.abs((y - p) / y),), ratio, "a label is 0 (wape allows that)"),
    "wape": (lambda y, p: (np.abs(y - p), np.abs(y)), ratio, "the labels are all 0"),
}

NAMES = tuple(_METRICS)


def find(name: str, label: str | None) -> Metric | None:
    if name not in _METRICS:
        return None
    if label is not None:
        return of_one_target(find, name, label)
    terms, fit, undefined = _METRICS[name]
    span = (-math.inf, 1.0) if name == "r2" else POSITIVE
    # A ratio of sums is taken over all targets at once, and a root or a fit for each in turn.
    pooled = row_means if fit is ratio else lambda values: np.asarray(values)
    return Metric(
        name,
        name == "r2",
        lambda outputs: tuple(map(pooled, terms(*outputs.numbers()))),
        Influence(each_target(fit), span),
        span,
        undefined=undefined,
        fraction=name in ("r2", "mape", "wape"),
    )
