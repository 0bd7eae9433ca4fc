"""Seeded resampling for statistics that are only known as functions."""

import math
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pytest_modelgate.progress import counting
from pytest_modelgate.stats.design import Array, Design, Terms
from pytest_modelgate.stats.influence import Noise, unbounded_interval
from pytest_modelgate.stats.intervals import normal_quantile, student_quantile
from pytest_modelgate.stats.paired import differing, paired_change
from pytest_modelgate.stats.readings import Levels, Reading

Statistic = Callable[[Terms, Array | None], float]
"""Takes the terms and the weights of some rows."""

_ROW_BUDGET = 10_000_000
_FEWEST_DRAWS, _MOST_DRAWS = 30, 200
_BLOCKS, _UNITS_FOR_BLOCKS = 50, 50_000


@dataclass(frozen=True)
class Resampling:
    """The method for any statistic. One resample is in memory at a time."""

    statistic: Statistic

    def read(self, new: Terms, old: Terms | None, design: Design, alpha: float) -> Reading:
        models = [new] if old is None else [new, old]
        draws = int(np.clip(_ROW_BUDGET // max(design.size, 1), _FEWEST_DRAWS, _MOST_DRAWS))
        values = np.full((len(models), design.slices), np.nan)
        variances = np.full((3, design.slices), np.inf)
        support, why = np.zeros(design.slices), {}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for index, rows in enumerate(design.members):
                if not len(rows):
                    continue
                own = slice(None) if design.slice is None else rows
                support[index] = len(rows) * (new[0][own] != new[0][rows[0]]).any()
                try:
                    values[:, index] = self._values(models, design, rows)
                except Exception as error:
                    why[index] = f"it raised {type(error).__name__}: {error}"
                    continue
                if np.isfinite(values[:, index]).all():
                    variances[:, index] = self._noise(models, design, rows, values[:, index], draws)
        values[~np.isfinite(values)] = np.nan
        effective = design.units.effective(np.ones(()))
        noise = Noise(variances[0] * effective / (effective - 1), variances[2], effective - 1)
        interval, bounds = (
            unbounded_interval(values[0], noise, effective, a) for a in (alpha, 2 * alpha)
        )
        level = Levels(values[0], interval, bounds, design.rows, effective, support, why)
        if old is None:
            return Reading(level)
        change = values[0] - values[1]
        moments = (variances[1] + change**2 / effective, change / effective, 1 / effective)
        span, differs = (-math.inf, math.inf), differing(new[1:], old[1:])
        return Reading(
            level,
            paired_change(
                values[1], change, moments, alpha, span=span, design=design, differs=differs
            ),
        )

    def _values(self, models: list[Terms], design: Design, rows: Array) -> list[float]:
        weight = None if design.weight is None else design.weight[rows]
        return [self.statistic(tuple(term[rows] for term in terms), weight) for terms in models]

    def _noise(
        self, models: list[Terms], design: Design, rows: Array, values: Array, draws: int
    ) -> tuple[float, float, float]:
        """The variance of the value and of the change, and the skewness of the value."""
        digests, unit = _digests(models, design, rows)
        rank = np.empty(len(digests), np.intp)
        rank[np.argsort(digests)] = np.arange(len(digests))
        unit = rank[unit]
        if len(rank) >= _UNITS_FOR_BLOCKS:
            # Random blocks cost one pass in all. They serve if their mean is close to the whole's
            # value, as it is for a smooth statistic but not for a maximum.
            block = (
                np.random.default_rng(0).integers(_BLOCKS, size=len(rank)).astype(np.uint8)[unit]
            )
            parts = np.split(
                rows[np.argsort(block, kind="stable")], np.cumsum(np.bincount(block))[:-1]
            )
            drawn = self._drawn(models, design, parts)
            if len(drawn) == _BLOCKS:
                error = drawn.std(axis=0) / math.sqrt(_BLOCKS)
                if (np.abs(drawn.mean(axis=0) - values) <= error + 1e-12 * np.abs(values)).all():
                    return _moments(drawn, _BLOCKS)
        random = np.random.default_rng(0)
        times = (
            np.bincount(random.integers(len(rank), size=len(rank)), minlength=len(rank))
            for _ in counting("resampling", range(draws))
        )
        drawn = self._drawn(models, design, (np.repeat(rows, each[unit]) for each in times))
        return _moments(drawn, 1) if len(drawn) >= 0.95 * draws else (math.inf, math.inf, 0.0)

    def _drawn(self, models: list[Terms], design: Design, samples: Iterable[Array]) -> Array:
        """The models' values on each sample that has them."""
        results = []
        for rows in samples:
            with suppress(Exception):  # a sample may lack a class that the whole has
                results.append(self._values(models, design, rows))
        drawn = np.array(results).reshape(-1, len(models))
        return np.asarray(drawn[np.isfinite(drawn).all(axis=1)])


def _moments(drawn: Array, times_smaller: int) -> tuple[float, float, float]:
    centred = drawn[:, 0] - drawn[:, 0].mean()
    skew = np.nan_to_num((centred**3).mean() / centred.std() ** 3) / math.sqrt(times_smaller)
    # The variance is itself estimated, from a limited number of draws.
    doubt = float(student_quantile(np.array(len(drawn) - 1), 0.01)) / normal_quantile(0.01)
    scale = doubt**2 / times_smaller
    return centred.var(ddof=1) * scale, (drawn[:, 0] - drawn[:, -1]).var(ddof=1) * scale, skew


def _digests(models: list[Terms], design: Design, rows: Array) -> tuple[Array, Array]:
    """A hash of each unit's content, so that row order decides nothing, and each row's unit."""
    content = np.zeros(len(rows), np.uint64)
    weight = () if design.weight is None else (design.weight,)
    for term in (*models[0], *models[-1][1:], *weight):
        for column in term[rows].reshape(len(rows), -1).T:
            content *= np.uint64(1_000_003)
            content += pd.util.hash_array(column.astype("O" if column.dtype.kind in "OU" else "d"))
    if design.group is not None:
        group, names = pd.factorize(design.group[rows])
        if design.whole or len(names) > 1:
            digests = np.zeros(len(names), np.uint64)
            np.add.at(digests, group, pd.util.hash_array(content))
            return digests, group
    return content, np.arange(len(rows))
