"""What a metric is."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from pytest_modelgate.goals.units import Dimension
from pytest_modelgate.stats.design import Array, Terms
from pytest_modelgate.stats.influence import Influence, ratio
from pytest_modelgate.stats.operating_points import OperatingPoint
from pytest_modelgate.stats.quantiles import Quantile
from pytest_modelgate.stats.readings import Method
from pytest_modelgate.stats.sizes import RULE_OF_THUMB, flawless_trials

UNIT_SPAN = (0.0, 1.0)
POSITIVE = (0.0, math.inf)
ANY = (-math.inf, math.inf)
PROPORTION = Influence(ratio, UNIT_SPAN, discrete=True, proportion=True)


class Key(NamedTuple):
    """Which measurement of a model. `name` tells apart several of one kind."""

    kind: str
    name: str = ""

    def __str__(self) -> str:
        return self.name or self.kind


PREDICTIONS = Key("predictions")


def trials_needed(limit: float, higher: bool) -> float:
    """Enough data for a limit on a share of rows."""
    if not 0 < limit < 1:
        return 1
    return flawless_trials(min(limit if higher else 1 - limit, 1 - 1e-15))


def rule_of_thumb(limit: float, higher: bool) -> float:
    return RULE_OF_THUMB


@dataclass(frozen=True, eq=False)
class Metric:
    """A metric: the terms that it takes from each row, and the method that sums them up."""

    name: str
    higher_is_better: bool | None
    terms: Callable[[Any], Terms]
    """Takes its kind's view of one model's outputs."""
    method: Method
    span: tuple[float, float] = ANY
    key: Key = PREDICTIONS
    """The measurement that it reads."""
    needed: Callable[[float, bool], float] = rule_of_thumb
    """Enough data for a limit, given the limit and whether values must lie above it."""
    counts: str = "rows"
    """What its denominator counts."""
    undefined: str = "it has no rows"
    """Why its value can be undefined."""
    dimension: Dimension = "number"
    unit: str = ""
    """For a number, the user's word for what it is an amount of, such as "USD"."""
    period: float = 1.0
    """For a rate, the seconds that it is stated per."""
    fraction: bool = False
    """Whether people often state it in percent, so that a bare limit above 1 is a slip."""
    needs_baseline: bool = False
    is_mean: bool = False
    """Whether it is the mean of a score that may lie anywhere in `span` on any row."""
    evaluate: Callable[[Terms, Array | None], float] | None = None
    """For a user's own function, its value on some terms and weights."""
    columns: tuple[str, ...] = ()
    """The further columns of the data that it reads."""
    seen: tuple[float, float] | None = None
    """For a mean with no declared range, the range of the values that it is the mean of."""
    namesake: Metric | None = None
    """For a measurement that the user named, the built-in metric of that name."""
    also_needs: str = ""
    """Data that it needs besides what it `counts`. Without that, its effective size is 0."""


def share_metric(
    name: str,
    higher_is_better: bool,
    terms: Callable[[Any], Terms],
    method: Method = PROPORTION,
    *,
    key: Key = PREDICTIONS,
    counts: str = "rows",
    undefined: str = "it has no rows",
) -> Metric:
    """A metric from 0 to 1 whose limits need as many rows as a flawless result would."""
    return Metric(
        name,
        higher_is_better,
        terms,
        method,
        UNIT_SPAN,
        key,
        trials_needed,
        counts,
        undefined,
        fraction=True,
    )


def point_metric(
    name: str,
    terms: Callable[[Any], Terms],
    method: OperatingPoint,
    *,
    key: Key = PREDICTIONS,
    counts: str,
    undefined: str,
) -> Metric:
    """A share at the best threshold that meets a limit."""
    metric = share_metric(name, True, terms, method, key=key, counts=counts, undefined=undefined)
    return replace(metric, also_needs=method.needs)


def percentile_metric(
    name: str, prefix: str, key: Key, column: str, counts: str, *, serial: bool = False
) -> Metric | None:
    """The metric `<prefix>_p95`, for any percentile of a column of times."""
    match = re.fullmatch(rf"{prefix}_p([0-9]{{1,2}}(?:\.[0-9]{{1,4}})?)", name)
    if not match or float(match[1]) == 0:
        return None
    share = float(match[1]) / 100
    return Metric(
        name,
        False,
        lambda outputs: (outputs.column(column),),
        Quantile(share, serial),
        POSITIVE,
        key,
        lambda limit, higher: flawless_trials(1 - share if higher else share),
        counts,
        f"there are no {counts}",
        "time",
    )
