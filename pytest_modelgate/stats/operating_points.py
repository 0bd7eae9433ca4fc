"""The best value among the thresholds that meet a limit, with the noise of that threshold.

Two noises add up. One is that of the value at a fixed threshold, which an ordinary method reads.
The other is how far the value moves when the limit moves by its own sampling error (Woodruff's
interval). They are combined as the ends of two intervals are (Zou and Donner's MOVER).
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from pytest_modelgate.stats.across import change_from_interval
from pytest_modelgate.stats.design import Array, Design, Terms
from pytest_modelgate.stats.intervals import normal_quantile
from pytest_modelgate.stats.readings import ALPHA, Changes, Interval, Levels, Reading
from pytest_modelgate.stats.two_way import TwoWay


@dataclass(frozen=True, eq=False)
class Curve:
    """One slice at falling thresholds, of which the first flags nothing.

    A threshold meets the limit if its errors are at most `limit` times its trials.
    """

    thresholds: Array
    values: Array
    errors: Array
    trials: Array | float
    limit: float
    is_share: bool = True
    """False for a rate, whose errors are Poisson counts."""

    @cached_property
    def point(self) -> int:
        """The highest of the best thresholds."""
        return self._best(self.limit * self.trials)

    def trials_at(self, position: int) -> float:
        return float(self.trials[position] if isinstance(self.trials, np.ndarray) else self.trials)

    def moved(self, z: float, unit: float) -> int:
        """The best threshold under a limit that is `z` standard errors more lenient.

        `unit` is how many errors count as one independent error.
        """
        allowed = self.limit * self.trials
        variance = np.fmax(allowed * (1 - self.limit * self.is_share), unit) * unit
        return self._best(np.fmax(allowed + z * np.sqrt(variance) + unit * (z > 0), 0))

    def reach(self, alpha: float, unit: float) -> tuple[float, float]:
        """How far the noise of the threshold may take the value down, and up."""
        z = normal_quantile(alpha)
        ends = [self.moved(-z, unit), self.point, self.moved(z, unit)]
        strict, value, lenient = self.values[ends].tolist()
        down = value - strict + self._beyond_first_error(alpha, unit, lenient - strict)
        return min(max(down, 0), value), max(lenient - value, 0)

    def _beyond_first_error(self, alpha: float, unit: float, rise: float) -> float:
        """With few errors allowed, the true threshold may lie beyond them all.

        The curve is taken to go on there as it rises elsewhere, with the log of the errors.
        """
        allowed = max(self.limit * self.trials_at(self.point) / unit, 1)
        fewest, most = special.gammaincinv([allowed, allowed + 1], [alpha / 2, 1 - alpha / 2])
        return rise * max(-math.log(fewest), 0) / math.log(most)

    def _best(self, allowed: Array | float) -> int:
        meets = self.errors <= allowed * (1 + 1e-9)
        return int(np.where(meets, self.values, -1.0).argmax())


class Noise(NamedTuple):
    """How the errors that a limit counts vary, on each slice."""

    effective: Sequence[Array]
    """For each model, the independent trials that its trials are worth."""
    shared: Array
    """The correlation of the two models' errors."""
    with_value: Array
    """The correlation of the value with the room under the limit."""
    with_change: Array
    """The same for the differences between the two models."""


class OperatingPoint(ABC):
    """The method for a share at the best threshold. Each slice and model has its own threshold."""

    @abstractmethod
    def curves(self, terms: Terms, design: Design) -> list[Curve | None]:
        """Each slice's curve; None where the value is undefined."""

    @abstractmethod
    def read_at(
        self, models: list[Terms], thresholds: list[Array], design: Design, alpha: float
    ) -> Reading:
        """The value and its change, as if the thresholds had been fixed beforehand."""

    @abstractmethod
    def noise_at(self, models: list[Terms], thresholds: list[Array], design: Design) -> Noise: ...

    @property
    @abstractmethod
    def needed(self) -> float:
        """The trials that place the threshold: those that, with no error, prove the limit."""

    @abstractmethod
    def amount(self, trials: float) -> str:
        """So many trials, in words."""

    @property
    def needs(self) -> str:
        return f"{self.amount(self.needed)} to place the threshold" if self.needed else ""

    def counted(self, trials: Array, unit: Array) -> Array:
        """What the trials count for towards `needed`, if `unit` of them are one independent."""
        return np.asarray(trials / unit)

    def threshold(self, terms: Terms, design: Design) -> float:
        """The threshold of a sample with no slices. Infinite if none finds anything."""
        return float(_Points(design.once(self.curves, terms)).thresholds[0])

    def read(self, new: Terms, old: Terms | None, design: Design, alpha: float) -> Reading:
        if design.is_two_way:
            return TwoWay(self, (0.0, 1.0)).read(new, old, design, alpha)
        models = [new] if old is None else [new, old]
        points = [_Points(design.once(self.curves, terms)) for terms in models]
        fixed = self.read_at(models, [x.thresholds for x in points], design, alpha)
        # More errors say more about how they vary, so that is read at the lenient end.
        noise = self.noise_at(models, [x.lenient_thresholds for x in points], design)
        for own, effective in zip(points, noise.effective, strict=True):
            own.weigh(effective)
        level = self._levels(points[0], fixed.level, noise, alpha)
        if fixed.change is None:
            return Reading(level)
        change = _changes(points[0], points[1], fixed.change, noise, alpha)
        blind = level.effective == 0
        if fixed.change.blind is not None:
            blind |= fixed.change.blind
        least = np.zeros(design.slices) if fixed.change.least is None else fixed.change.least
        return Reading(level, replace(change, blind=blind, least=least))

    def _levels(self, points: _Points, fixed: Levels, noise: Noise, alpha: float) -> Levels:
        """On too few trials, the rows are worth nothing and the value has no lower bound."""
        trials = self.counted(points.trials, points.units)
        enough = trials >= self.needed * (1 - 1e-9)

        def widened(ends: Interval, alpha: float) -> Interval:
            down, up = _arms(fixed.value, ends, points.reach, noise.with_value, alpha)
            low, high = points.values - down, points.values + up
            return Interval(np.maximum(low, 0) * enough, np.minimum(high, 1))

        return Levels(
            points.values,
            widened(fixed.interval, alpha),
            widened(fixed.bounds, 2 * alpha),
            fixed.n,
            fixed.effective * enough,
            why={
                index: self._note(points.thresholds[index], trials[index])
                for index in np.flatnonzero(~np.isnan(points.values)).tolist()
            },
        )

    def _note(self, threshold: float, trials: float) -> str:
        if math.isinf(threshold):
            return "no threshold within the limit finds anything"
        basis = f", which rests on {self.amount(trials)}" if self.needed else ""
        return f"at a threshold of {threshold:.6g}{basis}"


class _Points:
    """One model's operating point on each slice."""

    def __init__(self, curves: list[Curve | None]) -> None:
        self.curves, self.units, z = curves, np.ones(len(curves)), normal_quantile(ALPHA)
        found = np.tile([np.nan, np.inf, 0, 0, np.inf, 0], (len(curves), 1))
        for row, curve in zip(found, curves, strict=True):
            if curve is not None:
                point, lenient = curve.point, curve.moved(z, 1.0)
                row[:3] = curve.values[point], curve.thresholds[point], curve.trials_at(point)
                row[3:] = curve.limit, curve.thresholds[lenient], curve.trials_at(lenient)
        self.values, self.thresholds, self.trials, self._limits = found.T[:4]
        self.lenient_thresholds, self._lenient_trials = found.T[4:]
        self._reaches: dict[float, Array] = {}

    def weigh(self, effective: Array) -> None:
        self.units = np.where(
            effective * self._lenient_trials > 0, self._lenient_trials / effective, 1
        )

    @property
    def allowed(self) -> Array:
        """The independent errors that the limit allows, counted as at least one."""
        return np.asarray(np.fmax(self._limits * self.trials / self.units, 1))

    def reach(self, alpha: float) -> Array:
        """A row for down and a row for up."""
        if alpha not in self._reaches:
            pairs = zip(self.curves, self.units.tolist(), strict=True)
            each = [curve.reach(alpha, unit) if curve else (np.nan,) * 2 for curve, unit in pairs]
            self._reaches[alpha] = np.array(each).T
        return self._reaches[alpha]


def _changes(new: _Points, old: _Points, fixed: Changes, noise: Noise, alpha: float) -> Changes:
    change = new.values - old.values
    change[np.abs(change) <= 1e-11] = 0
    same = (fixed.error == 0) & np.array(list(map(_alike, new.curves, old.curves, strict=True)))
    # A few errors can be the same ones in both models by luck, so one more is taken to differ.
    allowed = np.fmin(new.allowed, old.allowed)
    shared = np.where(same, 1, _positive(noise.shared) * allowed / (allowed + 1))

    def reach(alpha: float) -> Array:
        """What the models share moves both thresholds one way; the rest, opposite ways."""
        ours, theirs = new.reach(alpha), old.reach(alpha)
        together, apart = ((ours - theirs) ** 2).max(axis=0), ours**2 + theirs[::-1] ** 2
        return np.asarray(np.sqrt(shared * together + (1 - shared) * apart))

    def widened(ends: Interval, alpha: float) -> Interval:
        down, up = _arms(fixed.value, ends, reach, noise.with_change, alpha)
        return Interval(np.maximum(change - down, -1), np.minimum(change + up, 1))

    interval, bounds = widened(fixed.interval, alpha), widened(fixed.bounds, 2 * alpha)
    found = change_from_interval(old.values, change, interval, bounds, alpha)
    return replace(
        found, p_value=np.maximum(found.p_value, fixed.p_value), error=found.error * ~same
    )


def _alike(new: Curve | None, old: Curve | None) -> bool:
    if new is None or old is None:
        return False
    return np.array_equal(new.values, old.values) and np.array_equal(new.errors, old.errors)


def _positive(correlation: Array) -> Array:
    return np.asarray(np.clip(np.nan_to_num(correlation), 0, 1))


def _arms(
    value: Array, ends: Interval, reach: Callable[[float], Array], correlation: Array, alpha: float
) -> Array:
    """How far both noises together reach, down and up. That they may cancel is not relied on."""
    fixed, moved = np.array([value - ends.low, ends.high - value]), reach(alpha)
    smooth = np.sqrt(fixed**2 + moved**2 + 2 * _positive(correlation) * fixed * moved)
    # Where scores tie, half the luck of the threshold may bring its whole jump. That leaves three
    # quarters of the variance to the value.
    jump = reach(2 * float(special.ndtr(-normal_quantile(alpha) / 2))) + fixed * math.sqrt(3 / 4)
    return np.asarray(np.maximum(smooth, jump))
