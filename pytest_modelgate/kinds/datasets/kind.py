"""The data sets as a kind of measurement."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from pytest_modelgate.errors import GateError, counted, some
from pytest_modelgate.goals.grammar import Filter
from pytest_modelgate.kinds.base import BaselineStatus, Doubt, Explanation, MeasurementKind, Sample
from pytest_modelgate.kinds.datasets.leaks import Leak, Pairs, duplicate_rows, shared_keys
from pytest_modelgate.kinds.datasets.metrics import DATASETS, NAMES, SETS, SIZES, find, parts
from pytest_modelgate.kinds.datasets.reading import Datasets, joined_dataset
from pytest_modelgate.kinds.datasets.shift import Shift, measure_shift
from pytest_modelgate.kinds.metric import Metric
from pytest_modelgate.kinds.target import Target
from pytest_modelgate.results import Chart, Verdict
from pytest_modelgate.stats.design import Design, Terms
from pytest_modelgate.stats.readings import FaceValue, Interval, Levels, Reading

_COLUMNS_EXPLAINED = 4
_ADVICE = {
    "train": "Training data may differ, but expect a gap between the model's scores on the two.",
    "test": "Dev and test must be one distribution: pool them, shuffle and split again, as "
    "pytest_modelgate.split does.",
    "field": "Users send other data than you tune on: rebuild dev and test from field data.",
}


@dataclass(frozen=True)
class _LargestShift:
    """The method for the largest of some shifts."""

    shifts: list[Shift]

    def read(self, new: Terms, old: Terms | None, design: Design, alpha: float) -> Reading:
        value = np.array([max(shift.value for shift in self.shifts)])
        interval, bounds = (
            Interval(value, np.array([max(shift.ceiling(tail) for shift in self.shifts)]))
            for tail in (alpha / 2, alpha)
        )
        weakest = min(self.shifts, key=lambda shift: shift.effective_rows)
        rows, effective = np.array([[weakest.smaller.size], [weakest.effective_rows]])
        return Reading(Levels(value, interval, bounds, rows, effective))


@dataclass(frozen=True)
class _Undefined:
    why: str

    def read(self, new: Terms, old: Terms | None, design: Design, alpha: float) -> Reading:
        level = FaceValue().read((np.array([math.nan]),), None, design, alpha).level
        return Reading(replace(level, why={0: self.why}))


class DatasetsKind(MeasurementKind[Datasets]):
    name, call, metric_names, has_baseline = DATASETS.kind, "datasets(...)", NAMES, False

    def __init__(self, measured: Datasets, baseline: Datasets | None) -> None:
        super().__init__(measured, None)
        self._sets = measured
        self._shifts: dict[tuple[str, str], Shift] = {}
        self._leaks: dict[str, Leak | None] = {}

    @classmethod
    def built_in(cls, name: str, label: str | None) -> Metric | None:
        return find(name, label)

    @classmethod
    def merge(cls, parts: Sequence[Datasets]) -> Datasets:
        found = {name: [part[name] for part in parts if name in part] for name in SETS}
        return {name: joined_dataset(x) if x[1:] else x[0] for name, x in found.items() if x}

    def baseline_status(self, metric: Metric) -> BaselineStatus:
        raise GateError(
            "data sets have no baseline. Set a fixed limit, such as 'shift <= 0.1', "
            "'shared_ids == 0' or 'dev_rows >= 1000'."
        )

    def sample(self, metric: Metric, where: Filter, by: tuple[str, ...], compare: bool) -> Sample:
        if where or by:
            raise GateError("data sets have no slices. Leave out by= and where=.")
        name, chosen = parts(metric.name)
        blank = Sample(FaceValue(), (), None, Design(1), [])
        if name in SIZES:
            dataset = self._sets.get(name.removesuffix("_rows"))
            return replace(blank, new=(np.array([float(dataset.size if dataset else 0)]),))
        if not self._pairs(metric):
            absent = [x for x in chosen or ("test", "field") if x not in self._sets] or ["test"]
            wanted = " or ".join(f"{x}=" for x in absent)
            return replace(blank, method=_Undefined(f"it takes two sets; give datasets() {wanted}"))
        if name == "shift":
            return replace(blank, method=_LargestShift(self._shifts_of(metric)))
        if (leak := self._leak(metric)) is None:
            key = name.removeprefix("shared_").removesuffix("s")
            return replace(blank, method=_Undefined(f"it takes two sets that have {key}="))
        return replace(blank, new=(np.array([float(leak.count)]),))

    def doubt(self, target: Target) -> Doubt | None:
        """Subtracting the noise hides a real shift as well, unless the rows are enough."""
        if parts(target.metric.name)[0] != "shift" or not _must_rule_out(target):
            return None
        for shift in self._shifts_of(target.metric):
            if probe := shift.suspect(target.limit()):
                rows = shift.rows_to_settle(probe, target.limit())
                return Doubt(
                    f"the difference in {probe.name} may be over the limit; needs about "
                    f"{counted(rows, 'rows')} in both {' and '.join(shift.names)}"
                )
        return None

    def explain(self, target: Target, verdict: Verdict) -> Explanation:
        name = parts(target.metric.name)[0]
        if verdict.value is None or name in SIZES:
            absent = name == "test_rows" and "test" not in self._sets
            lines = ["datasets() was given no test set"] if absent else []
        elif name == "shift":
            shifts = self._shifts_of(target.metric)
            lines = [line for shift in shifts for line in _explained(shift, target, verdict)]
        else:
            leak = self._leak(target.metric)
            lines = leak.lines if leak and leak.count and not verdict.passed else []
        return Explanation(lines)

    def charts(self, target: Target) -> list[Chart]:
        if parts(target.metric.name)[0] != "shift":
            return []
        charts = []
        for shift in self._shifts_of(target.metric):
            for difference in shift.past(target.limit())[:_COLUMNS_EXPLAINED]:
                _, axis, x, percent = difference.probe.description()
                title = f"{difference.name} in {' and '.join(shift.names)}"
                charts.append(Chart("bars", title, axis, "% of rows", x, percent))
        return charts

    def _pairs(self, metric: Metric) -> Pairs:
        name, chosen = parts(metric.name)
        pairs = [pair for pair in combinations(self._sets, 2) if set(chosen) <= set(pair)]
        if name == "shift" and len(chosen) < 2:
            pairs = [x for x in pairs if "dev" in x and (chosen or "train" not in x)]
        return [(self._sets[a], self._sets[b]) for a, b in pairs]

    def _shifts_of(self, metric: Metric) -> list[Shift]:
        pairs = self._pairs(metric)
        for a, b in pairs:
            if (a.name, b.name) not in self._shifts:
                self._shifts[a.name, b.name] = measure_shift(a, b)
        return [self._shifts[a.name, b.name] for a, b in pairs]

    def _leak(self, metric: Metric) -> Leak | None:
        if metric.name not in self._leaks:
            name, pairs = parts(metric.name)[0], self._pairs(metric)
            self._leaks[metric.name] = (
                duplicate_rows(pairs)
                if name == "duplicate_rows"
                else shared_keys(pairs, name.removeprefix("shared_"))
            )
        return self._leaks[metric.name]


def _must_rule_out(target: Target) -> bool:
    """Whether a pass says that the true shift is small, and not only that none was found."""
    return target.operator[0] == "<" and target.limit() > 0 and target.evidence != "measured"


def _explained(shift: Shift, target: Target, verdict: Verdict) -> list[str]:
    lines = [f"not in field, so not compared: {some(shift.lacking)}"] if shift.lacking else []
    found = shift.past(target.limit()) if verdict.status == "fail" else []
    if not found:
        return [*_raw_distance(shift, target, verdict), *lines]
    shown, rest = found[:_COLUMNS_EXPLAINED], found[_COLUMNS_EXPLAINED:]
    descriptions = [
        f"{x.name}: {x.probe.description().text} "
        f"(shift {x.excess:.2f}, raw distance {x.probe.distance.observed:.2f})"
        for x in shown
    ]
    if rest:
        descriptions.append(
            f"and {counted(len(rest), 'more columns')}: {some(x.name for x in rest)}"
        )
    advice = _ADVICE["train" if "train" in shift.names else shift.names[1]]
    return [
        *descriptions,
        *lines,
        f"{advice} To ignore a column, list the others in columns=[...].",
    ]


def _raw_distance(shift: Shift, target: Target, verdict: Verdict) -> list[str]:
    """For sets that did not fail: their largest distance before the noise is subtracted."""
    largest = max(shift.primary or shift.probes, key=lambda x: x.coverage * x.distance.observed)
    pair, lines = " and ".join(shift.names), []
    if verdict.status == "inconclusive" and _must_rule_out(target):
        if suspect := shift.suspect(target.limit()):
            lines.append(f"{suspect.name}: {suspect.description().text}")
        if (needed := shift.rows_needed(target.limit())) > shift.smaller.size:
            lines.append(
                f"{shift.smaller.name} has {counted(shift.smaller.size, 'rows')}; with these "
                f"columns, sets that are alike need about {needed:,} each to pass 19 times in 20"
            )
    raw = f"largest raw distance of {pair}: {largest.distance.observed:.2f}, in {largest.name}"
    return [raw, *lines]
