"""Metrics of forecasts: scaled errors, bias, and the loss and coverage of quantiles."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pytest_modelgate.errors import GateError, counted, some
from pytest_modelgate.kinds.metric import ANY, POSITIVE, Metric, share_metric
from pytest_modelgate.kinds.predictions.forecasts import QUANTILE, quantile_name, scale_name
from pytest_modelgate.kinds.predictions.metrics.targets import each_target, of_one_target, row_means
from pytest_modelgate.kinds.rows.table import Table
from pytest_modelgate.kinds.rows.view import CannotScore
from pytest_modelgate.stats.design import Array, Design, Terms, compact
from pytest_modelgate.stats.influence import Fit, Influence, ratio

if TYPE_CHECKING:
    from pytest_modelgate.kinds.predictions.views import View

NAMES = ("mase", "rmsse", "smape", "bias", "pinball[0.9]", "coverage[80%]")

_ZERO_SCALE = "a scale is 0, as that of a flat history is"
_SHARE = re.compile(r"\s*([0-9]*\.?[0-9]+)\s*(%?)\s*")


def find(name: str, label: str | None) -> Metric | None:
    if label is None:
        return _OF_POINTS.get(name)
    if name not in ("pinball", "coverage"):
        return of_one_target(find, name, label)
    match = _SHARE.fullmatch(label)
    share = float(match[1]) / (100 if match[2] else 1) if match else 0
    if not 0 < share < 1:
        raise GateError(
            f"{name}[{label}] needs a share between 0 and 1, as in pinball[0.9] or coverage[80%]."
        )
    if name == "pinball":
        return _mean(name, lambda view: _pinball(view, share))
    metric = share_metric(name, True, lambda view: _covered(view, share))
    # Intervals can be too wide as well as too narrow.
    return replace(metric, higher_is_better=None)


def is_of_quantiles(metric: Metric) -> bool:
    return metric.name in ("pinball", "coverage") and metric.evaluate is None


def zero_scales(name: str, table: Table, chosen: Array) -> list[str]:
    """Names the `chosen` rows that leave a scaled metric undefined."""
    if (scale := table.covariates.get(scale_name(name))) is None or scale.all():
        return []
    rows = np.flatnonzero(chosen & ~scale.reshape(table.size, -1).all(axis=1))
    listed = f"{counted(len(rows), table.counts)} ({table.examples(rows)})"
    return [f"the scale is 0 in {listed}: leave out such series, or use wape"] if len(rows) else []


def _mean(
    name: str, of_each: Callable[[View], Array], span: tuple[float, float] = POSITIVE
) -> Metric:
    return Metric(
        name,
        False,
        lambda view: (row_means(of_each(view)),),
        Influence(ratio, span),
        span,
        undefined="it overflows",
    )


def _errors(view: View) -> Array:
    truth, forecast = view.numbers()
    return np.asarray(forecast - truth)


def _scaled_errors(view: View, name: str) -> Array:
    if (scale := view.today.covariates.get(scale_name(name))) is None:
        error = "mean absolute" if name == "mase" else "root mean square"
        raise GateError(
            f"{name} needs scale=: for each row, the {error} error of the naive forecast on its "
            "series' history. Pass it to predictions()."
        )
    errors = _errors(view)
    errors /= scale[:, None] if scale.ndim < errors.ndim else scale
    return np.abs(errors, out=errors)


def _symmetric_errors(view: View) -> Array:
    """A forecast of 0 for a true 0 has no error."""
    truth, forecast = view.numbers()
    size, errors = np.abs(truth), np.abs(forecast - truth)
    size += np.abs(forecast)
    size *= 0.5
    return np.asarray(np.divide(errors, size, out=errors, where=size > 0))


def _squares_by_series(view: View) -> Terms:
    """Each row's squared scaled error, and its series. In a matrix, that is what has a scale."""
    squares, table = np.square(_scaled_errors(view, "rmsse")), view.today
    scale = table.covariates[scale_name("rmsse")]
    if scale.ndim < squares.ndim:
        return row_means(squares), np.arange(table.size)
    if scale.ndim == 1:
        return squares, _series(table, scale)
    return squares, np.column_stack([_series(table, own) for own in scale.T])


def _series(table: Table, scale: Array) -> Array:
    """The grouping in which each group has one scale; failing that, the rows that share a scale."""
    for group in filter(None, (table.group, table.second_group)):
        own = np.empty(len(group.names))
        own[group.codes] = scale
        if np.array_equal(own[group.codes], scale):
            return group.codes
    return np.asarray(pd.factorize(scale)[0])


def _mean_of_roots(terms: Terms, design: Design) -> Fit:
    """The mean over the rows of the root mean square of their series."""
    squares, series = terms
    if design.slice is not None:
        count = int(series.max()) + 1
        keys = design.slice.astype(np.intp) * count + series
        series = compact(keys, design.slices * count, sort=False)[0]
    by_series = Design(design.size, int(series.max()) + 1, series, design.weight)
    root = np.sqrt(by_series.total(squares) / by_series.mass)[series]
    fit = ratio((root,), design)
    within = np.where(root > 0, (squares / root - root) / 2, 0.0)
    return replace(fit, influence=fit.influence + within * fit.share)


def _quantile(view: View, level: float) -> tuple[Array, Array]:
    """The true values, and the forecasts of one quantile."""
    if (name := quantile_name(level)) not in view.table.outputs:
        given = [x.removeprefix(QUANTILE) for x in view.table.outputs if x.startswith(QUANTILE)]
        raise CannotScore.of(
            f"there is no {level:.6g} quantile" + (f", only {some(given, 9)}" if given else ""),
            f"Pass it to predictions(), as in quantiles={{{level:.6g}: forecasts}}.",
        )
    return view.numbers(name)


def _pinball(view: View, level: float) -> Array:
    """Where neither model has quantiles=, y_pred is the quantile, as in scikit-learn."""
    outputs = [*view.table.outputs, *view.today.outputs]
    has_quantiles = any(name.startswith(QUANTILE) for name in outputs)
    truth, forecast = _quantile(view, level) if has_quantiles else view.numbers()
    short = truth - forecast
    return np.asarray(np.maximum(level * short, (level - 1) * short))


def _covered(view: View, share: float) -> Terms:
    """Whether the true value lies in the central interval, ends included."""
    (truth, low), (_, high) = (_quantile(view, (1 + side * share) / 2) for side in (-1, 1))
    inside = (low <= truth) & (truth <= high)
    if inside.ndim == 1:
        return (inside,)
    return inside.sum(axis=1), np.full(len(inside), inside.shape[1])


_OF_POINTS = {
    "mase": replace(_mean("mase", lambda x: _scaled_errors(x, "mase")), undefined=_ZERO_SCALE),
    "rmsse": Metric(
        "rmsse",
        False,
        _squares_by_series,
        Influence(each_target(_mean_of_roots), POSITIVE),
        POSITIVE,
        undefined=_ZERO_SCALE,
    ),
    "smape": replace(_mean("smape", _symmetric_errors, (0.0, 2.0)), fraction=True),
    "bias": replace(_mean("bias", _errors, ANY), higher_is_better=None),
}
