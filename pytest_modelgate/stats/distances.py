"""Distances from 0 to 1 between two samples, and how much of each is sampling noise."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from pytest_modelgate.stats.design import Array, compact
from pytest_modelgate.stats.intervals import normal_quantile

_STRIDE = 64


@dataclass(frozen=True)
class Draw:
    """One sample's values. Rows with the same `group`, a small integer, are not independent."""

    values: Array
    group: Array | None = None

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Array) -> Draw:
        return Draw(self.values[rows], None if self.group is None else self.group[rows])

    def with_values(self, values: Array) -> Draw:
        return replace(self, values=values)

    @cached_property
    def group_sizes(self) -> Array:
        assert self.group is not None
        return np.bincount(self.group).astype(float)


@dataclass(frozen=True)
class Distance:
    observed: float
    variance: float
    """Of a difference in shares between the samples, at its largest."""
    inflation: float
    """How many times the groups enlarge that variance."""
    mean: float = 0.0
    """For total variation, the most that two samples of one distribution show on average."""
    scatter: float | None = None
    """For total variation, the variance about that mean."""
    deviation: float = 0.0
    """For total variation, half the summed standard errors of the categories' differences."""

    def noise(self, alpha: float) -> float:
        """What two samples of one distribution exceed with a chance of at most `alpha`."""
        if self.scatter is None:
            return math.sqrt(2 * self.variance * math.log(2 / alpha))
        # Nakagami's distribution is exact for two large categories, and for very many.
        shape = self.mean**2 / (4 * self.scatter + 1e-18) + 1 / 16
        square = (self.mean**2 + self.scatter) / shape
        return math.sqrt(square * float(special.gammainccinv(shape, alpha)))

    def excess(self, alpha: float) -> float:
        return max(0.0, self.observed - self.noise(alpha))

    def quantile(self, true: float, chance: float) -> float:
        """What the observed distance stays under with that chance, at a true distance.

        Of all ways to differ by so much, this is for the one that shows least: in a single share,
        or for total variation in every category a little. That makes a folded normal.
        """
        expected, variance = true, self.variance
        if self.deviation:
            ratio = true / self.deviation
            folded = math.sqrt(2 / math.pi) * math.exp(-(ratio**2) / 2)
            expected = self.deviation * folded + true * math.erf(ratio / math.sqrt(2))
            variance *= 1 + (true**2 - expected**2) / self.deviation**2
        return expected + float(special.ndtri(chance)) * math.sqrt(variance)

    def with_rows(self, times: float) -> Distance:
        """With the noise of samples that are `times` as large."""
        return replace(
            self,
            variance=self.variance / times,
            mean=self.mean / math.sqrt(times),
            scatter=self.scatter and self.scatter / times,
            deviation=self.deviation / math.sqrt(times),
        )

    def ceiling(self, alpha: float) -> float:
        """A bound that the true distance exceeds with a chance of about `alpha`."""
        reach = normal_quantile(2 * alpha) * math.sqrt(self.variance)
        return min(1.0, max(0.0, self.observed - self.mean) + reach)


def kolmogorov_smirnov(a: Draw, b: Draw, *, one_sided: bool = False) -> Distance:
    """The largest gap between two cumulative distributions; if one-sided, with `a` the lower."""
    observed = _largest_gap(a.values, b.values, one_sided=one_sided)
    inflation = 1.0
    if a.group is not None or b.group is not None:
        cuts = np.unique([np.quantile(x.values, (0.25, 0.5, 0.75), method="lower") for x in (a, b)])
        halves = ((a.with_values(a.values <= cut), b.with_values(b.values <= cut)) for cut in cuts)
        inflation = max(total_variation(*half, 2).inflation for half in halves)
    return Distance(observed, inflation * (1 / len(a) + 1 / len(b)) / 4, inflation)


def total_variation(a: Draw, b: Draw, categories: int) -> Distance:
    """Half the summed differences in the shares of categories, which are numbered from 0."""
    first, second = (np.bincount(x.values, minlength=categories) for x in (a, b))
    observed = float(np.abs(first / len(a) - second / len(b)).sum() / 2)
    scale = 1 / len(a) + 1 / len(b)
    share = (first + second) / (len(a) + len(b))
    if share.max() == 1:
        return Distance(0.0, scale / 4, 1.0, scatter=0.0)
    plain = share * (1 - share) * scale
    variance = np.fmax(plain, _share_variance(a, share) + _share_variance(b, share))
    inflation = float(variance.sum() / plain.sum())
    used = share > 0
    share, variance = share[used], variance[used]
    # The mean absolute difference of each category: a normal one, corrected for small counts.
    units = 4 * share**2 / variance
    factor = np.fmin(math.sqrt(2 / math.pi) * (1 + 1 / (4 * units)), 1)
    mean = np.fmin(factor * np.sqrt(variance), 2 * share)
    own = np.fmax(variance - mean**2, 0)
    shared = np.sqrt(own) * share / (1 - share)
    scatter = float(own.sum() + shared.sum() ** 2 - shared @ shared) / 4
    deviation = float(np.fmin(np.sqrt(variance), 2 * share).sum() / 2)
    return Distance(
        observed, inflation * scale / 4, inflation, float(mean.sum() / 2), scatter, deviation
    )


def _share_variance(draw: Draw, share: Array) -> Array:
    """The variance of each category's share in a sample, if its true share is `share`."""
    if draw.group is None:
        return np.asarray(share * (1 - share) / len(draw))
    sizes, categories = draw.group_sizes, len(share)
    cells, keys = compact(draw.group * categories + draw.values, len(sizes) * categories)
    count, (group, category) = np.bincount(cells), np.divmod(keys, categories)
    own = count * (count - 2 * sizes[group] * share[category])
    total = np.bincount(category, own, categories) + share**2 * (sizes @ sizes)
    return np.asarray(total / len(draw) ** 2)


def _largest_gap(a: Array, b: Array, *, one_sided: bool) -> float:
    a, b = np.sort(a), np.sort(b)
    return max(0.0, _largest_lead(a, b), 0.0 if one_sided else _largest_lead(b, a))


def _largest_lead(a: Array, b: Array) -> float:
    """How far the cumulative share of `a` gets ahead of that of `b`. Both are sorted."""

    def lead(rows: Array) -> Array:
        return np.asarray((rows + 1) / len(a) - b.searchsorted(a[rows], side="right") / len(b))

    # The lead grows by at most 1 / len(a) a row, so only rows after a near-best one can beat it.
    starts = np.arange(0, len(a), _STRIDE)
    coarse = lead(starts)
    rows = starts[coarse + _STRIDE / len(a) > coarse.max(), None] + np.arange(_STRIDE)
    return float(lead(rows[rows < len(a)]).max())
