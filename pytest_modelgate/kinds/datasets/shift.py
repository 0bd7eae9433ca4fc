"""The shift between two sets: the largest distance that any probe finds beyond sampling noise."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from pytest_modelgate.kinds.datasets.joint import joint_probes
from pytest_modelgate.kinds.datasets.probes import Probe, SetPair, column_probes
from pytest_modelgate.kinds.datasets.reading import Dataset, common_features
from pytest_modelgate.stats.distances import Distance
from pytest_modelgate.stats.readings import ALPHA

_CLEARLY_MORE = 1.25
"""How much a later probe must add to be the better explanation."""
_PASSES_AT_TWICE = 0.18
"""How often a column at twice the limit may pass: under 1 in 5, with room for whole counts."""


class Difference(NamedTuple):
    name: str
    excess: float
    """The distance beyond sampling noise."""
    probe: Probe
    """The one that explains it best."""
    joint: bool


@dataclass(frozen=True)
class Shift:
    names: tuple[str, str]
    differences: list[Difference]
    """One for each column and each combination, the largest first."""
    probes: list[Probe]
    smaller: Dataset
    larger: Dataset
    lacking: list[str]
    """The columns that could not be compared."""

    @property
    def value(self) -> float:
        return self.differences[0].excess

    @property
    def effective_rows(self) -> float:
        """What the smaller set is worth, in the column where groups matter most."""
        whole = (probe.distance.inflation for probe in self.probes if probe.coverage == 1)
        return self.smaller.size / max(whole)

    def ceiling(self, alpha: float) -> float:
        """An upper bound for every single column, and for whatever else was found to differ."""
        differing = {x.name for x in self.differences if x.excess}
        bounds = (
            (1 if probe.name in differing else probe.coverage) * probe.distance.ceiling(alpha)
            for probe in self.probes
        )
        return max(self.value, *bounds)

    @property
    def primary(self) -> list[Probe]:
        return [probe for probe in self.probes if probe.primary]

    def suspect(self, limit: float) -> Probe | None:
        """The column whose raw distance is furthest above what may pass, if any is."""

        def overshoot(probe: Probe) -> float:
            return probe.distance.observed - _most_allowed(probe.distance, limit / probe.coverage)

        worst = max(self.primary, key=overshoot, default=None)
        return worst if worst and overshoot(worst) > 0 else None

    def rows_needed(self, limit: float) -> int:
        """The rows in each set at which one distribution has no suspect 19 times in 20."""
        rows, primary = 1, self.primary
        now = 2 / (1 / self.smaller.size + 1 / self.larger.size)

        def too_noisy(probe: Probe) -> bool:
            distance = probe.distance.with_rows(rows / now)
            allowed = _most_allowed(distance, limit / probe.coverage)
            return distance.noise(ALPHA / len(primary)) > allowed

        for probe in primary:
            while too_noisy(probe):
                rows = math.ceil(rows * 1.02)
        return rows

    def rows_to_settle(self, suspect: Probe, limit: float) -> int:
        """Enough for one distribution to pass; with so many already, for this distance to fail."""
        if (needed := self.rows_needed(limit)) > self.smaller.size:
            return needed
        noise = suspect.distance.noise(ALPHA / len(self.probes))
        times = (noise / (suspect.distance.observed - limit)) ** 2
        return math.ceil(self.smaller.size * max(times, 2))

    def past(self, limit: float) -> list[Difference]:
        """What exceeds the limit. A combination counts only if it beats every column."""
        found = [x for x in self.differences if x.excess >= limit and x.excess > 0]
        columns = [x for x in found if not x.joint]
        if not found or not found[0].joint:
            return columns
        names = {x.name for x in columns}
        distances = (probe.distance for probe in self.probes if probe.name in names)
        explained = max((_CLEARLY_MORE * (x.observed - x.mean) for x in distances), default=0)
        place = 0 if found[0].excess > explained else 1
        return [*columns[:place], found[0], *columns[place:]]


def _most_allowed(distance: Distance, limit: float) -> float:
    """A raw distance passes if it is unlikely at twice the limit, and not rare at the limit."""
    return min(distance.quantile(2 * limit, _PASSES_AT_TWICE), distance.quantile(limit, 1 - ALPHA))


def measure_shift(a: Dataset, b: Dataset) -> Shift:
    features, lacking = common_features(a, b)
    sets = SetPair(a, b, features)
    single = [probe for feature in features for probe in column_probes(feature, sets)]
    joint = list(joint_probes(sets))
    # Between sets of one distribution, the shift is above 0 with a chance of at most ALPHA.
    budget = ALPHA / 2 if joint else ALPHA
    found: dict[str, Difference] = {}
    for probes in (single, joint):
        for probe in probes:
            excess = probe.distance.excess(budget / len(probes) / probe.tries)
            known = found.get(probe.name, Difference(probe.name, 0, probe, probes is joint))
            best = probe if excess > _CLEARLY_MORE * known.excess else known.probe
            found[probe.name] = known._replace(excess=max(excess, known.excess), probe=best)
    differences = sorted(found.values(), key=lambda difference: -difference.excess)
    smaller, larger = sorted((a, b), key=lambda x: x.size)
    return Shift(sets.names, differences, single + joint, smaller, larger, lacking)
