"""Intervals and tests where rows depend on each other in two ways, such as by series and by week.

The variance is that under the first grouping plus that under the second, less that under their
cells, which both hold (Cameron, Gelbach and Miller). It is never less than either grouping's own
(MacKinnon, Nielsen and Webb). The sum is taken on the squared arms of the three intervals, so each
grouping keeps its own allowance for having few groups, and any method can be read in this way.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from pytest_modelgate.stats.design import Array, Design, Terms
from pytest_modelgate.stats.intervals import normal_quantile
from pytest_modelgate.stats.readings import Changes, Interval, Levels, Method, Reading

Span = tuple[float, float]


@dataclass(frozen=True)
class TwoWay:
    """A method that knows one grouping, for designs that may have two."""

    method: Method
    span: Span

    def read(self, new: Terms, old: Terms | None, design: Design, alpha: float) -> Reading:
        if not design.is_two_way:
            return self.method.read(new, old, design, alpha)
        readings = [self.method.read(new, old, way, alpha) for way in design.one_way]
        level = joint_levels([reading.level for reading in readings], self.span)
        changes = [reading.change for reading in readings if reading.change is not None]
        return Reading(level, joint_changes(changes, self.span, alpha) if changes else None)


def joint_levels(ways: Sequence[Levels], span: Span) -> Levels:
    """From the levels under each of `Design.one_way`."""
    first, second, _ = ways
    return replace(
        first,
        interval=_interval(first.value, [way.interval for way in ways], span),
        bounds=_interval(first.value, [way.bounds for way in ways], span),
        effective=np.minimum(first.effective, second.effective),
    )


def joint_changes(ways: Sequence[Changes], span: Span, alpha: float) -> Changes:
    first, second, _ = ways
    change, widest = first.value, (span[0] - span[1], span[1] - span[0])
    interval = _interval(change, [way.interval for way in ways], widest)
    towards_zero = np.where(change > 0, change - interval.low, interval.high - change)
    p_value = 2 * special.ndtr(-normal_quantile(alpha) * np.abs(change) / towards_zero)
    return replace(
        first,
        interval=interval,
        bounds=_interval(change, [way.bounds for way in ways], widest),
        p_value=np.fmax(p_value, np.maximum(first.p_value, second.p_value)),
        error=_combined(*(way.error for way in ways)),
        blind=_greater(first.blind, second.blind),
        least=_greater(first.least, second.least),
    )


def _interval(value: Array, ways: Sequence[Interval], span: Span) -> Interval:
    below = _combined(*(value - way.low for way in ways))
    above = _combined(*(way.high - value for way in ways))
    return Interval(np.maximum(value - below, span[0]), np.minimum(value + above, span[1]))


def _combined(first: Array, second: Array, cells: Array) -> Array:
    variance = first**2 + second**2 - cells**2
    both, larger = np.sqrt(variance), np.maximum(first, second)
    return np.asarray(np.fmax(both, larger))


def _greater(first: Array | None, second: Array | None) -> Array | None:
    return None if first is None or second is None else np.maximum(first, second)
