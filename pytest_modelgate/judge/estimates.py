"""Reads a metric on the whole or on slices, as plain numbers for the rules."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pytest_modelgate.inputs.slicing import Slice
from pytest_modelgate.judge.constants import ALPHA
from pytest_modelgate.kinds.base import Sample
from pytest_modelgate.kinds.metric import Metric
from pytest_modelgate.stats.readings import Changes, Reading


class Spread(NamedTuple):
    """A number with its two-sided interval and its one-sided bounds."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    floor: float = math.nan
    ceiling: float = math.nan

    def towards(self, sign: int) -> Spread:
        """Turned so that more is better."""
        if sign > 0:
            return self
        return Spread(-self.value, -self.high, -self.low, -self.ceiling, -self.floor)


UNKNOWN = Spread()


@dataclass(slots=True)
class MetricEstimate:
    """A metric on the whole or on one slice. NaN stands for what is undefined or unknown."""

    level: Spread = UNKNOWN
    n: float = math.nan
    effective: float = math.nan
    support: float = 0.0
    why: str = ""
    """Why the value is undefined, or how it came about."""
    slice: Slice | None = None
    change: Spread = UNKNOWN
    old: float = math.nan
    p_value: float = math.nan
    error: float = math.nan
    blind: bool = False
    """Whether the data is too thin for any change to be significant."""
    least: float = 0.0
    """The smallest p-value that its change could have had."""


def estimates(metric: Metric, sample: Sample, alpha: float = ALPHA) -> list[MetricEstimate]:
    """One estimate for each slice of the sample, or one for the whole."""
    if alpha == ALPHA:
        return unpacked(sample.read(), metric, sample.slices)
    reading = sample.method.read(sample.new, sample.old, sample.design, alpha)
    return unpacked(reading, metric, sample.slices)


def unpacked(reading: Reading, metric: Metric, slices: list[Slice]) -> list[MetricEstimate]:
    level, change = reading.level, reading.change
    support = np.zeros(len(level.value)) if level.support is None else level.support
    columns = (level.value, *level.interval, *level.bounds, level.n, level.effective, support)
    found = [
        MetricEstimate(Spread(*row[:5]), *row[5:], slice=slices[index] if slices else None)  # type: ignore[misc]
        for index, row in enumerate(np.column_stack(columns).tolist())
    ]
    for index in np.flatnonzero(~np.isfinite(level.value)).tolist():
        found[index].level, found[index].why = UNKNOWN, metric.undefined
    for index, why in level.why.items():
        found[index].why = why
    if change is not None:
        add_changes(found, change)
    return found


def add_changes(found: list[MetricEstimate], change: Changes) -> None:
    rest = (change.old, change.p_value, change.error)
    rows = np.column_stack((change.value, *change.interval, *change.bounds, *rest)).tolist()
    for estimate, row in zip(found, rows, strict=True):
        estimate.old, estimate.p_value, estimate.error = row[5:]
        estimate.change = UNKNOWN if math.isnan(row[0]) else Spread(*row[:5])
    if change.blind is not None and change.least is not None:
        for estimate, blind, least in zip(
            found, change.blind.tolist(), change.least.tolist(), strict=True
        ):
            estimate.blind, estimate.least = blind, least
