"""The threshold that is best on the optimizing metric among those that meet every limit."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from pytest_modelgate.errors import GateError, GateFailed
from pytest_modelgate.goals.grammar import Filter, Goal
from pytest_modelgate.judge.comparison import ModelComparison
from pytest_modelgate.judge.constants import UNBOUNDED_CAP
from pytest_modelgate.kinds.base import first_run
from pytest_modelgate.kinds.charts import trade_off
from pytest_modelgate.kinds.metric import PREDICTIONS, Key, Metric
from pytest_modelgate.kinds.predictions.thresholds import ScoreSweep, turns_on_y_score
from pytest_modelgate.kinds.target import Target, holds
from pytest_modelgate.kinds.triggers.metrics import EVENTS, RECORDINGS
from pytest_modelgate.kinds.triggers.peaks import DEPTHS, MOST_INSIDE
from pytest_modelgate.kinds.triggers.thresholds import FrameSweep
from pytest_modelgate.kinds.triggers.timeline import TriggerTable
from pytest_modelgate.results import Chart, Verdict, slice_text
from pytest_modelgate.selection.criteria import Criteria, obstacle_text, whole_only
from pytest_modelgate.selection.search import Obstacles, first_allowed
from pytest_modelgate.stats.design import Array
from pytest_modelgate.stats.operating_points import OperatingPoint
from pytest_modelgate.stats.resampling import Resampling

_MOST_ONE_BY_ONE = 1_000
_ROWS_TO_SPARE = 2_000_000


class ThresholdSweep(Protocol):
    """A model's metrics as functions of its threshold."""

    thresholds: Array
    """Falling, and each a score that the model gave."""

    def values(self, metric: Metric, where: Filter) -> Array | None:
        """The metric at every threshold, NaN where undefined; None if no sweep gives it."""

    def measurements(self, position: int) -> Mapping[Key, Any]:
        """What would have been measured at one of the thresholds."""


class Choice(NamedTuple):
    threshold: float
    charts: list[Chart]


def best_threshold(comparison: ModelComparison, criteria: Criteria) -> Choice:
    """Goals that no threshold can change, such as latency, play no part."""
    goal = criteria.optimizing
    if (metric := comparison.measured_metric(goal.metric)) is None:
        comparison.estimate(goal.metric, (), compare=False)  # refuses, and says how to measure it
    assert metric is not None
    if len(comparison.measured[metric.key]) > 1:
        raise GateError("Each run has its own best threshold. Pick it on a Gate with one run.")
    found = ((goal, comparison.metric(goal.metric)) for goal in criteria.goals)
    targets = [Target(goal, own) for goal, own in found if own is not None]
    with np.errstate(all="ignore"):
        if isinstance(metric.method, OperatingPoint) and not goal.metric.aggregate:
            return _of_operating_point(comparison, metric.method, targets)
        if metric.key in (RECORDINGS, EVENTS):
            targets = [target for target in targets if target.metric.key in (RECORDINGS, EVENTS)]
            return _on_frames(
                comparison, criteria, targets, first_run(comparison.measured[RECORDINGS])
            )
        table = first_run(comparison.measured[PREDICTIONS]) if metric.key == PREDICTIONS else None
        if table is not None and "y_score" not in table.outputs:
            raise GateError("A threshold needs scores. Give predictions(..., y_score=...).")
        if table is None or not turns_on_y_score(metric, table):
            raise GateError(
                f"No threshold changes {goal.metric}. Optimize a metric of labels or triggers, "
                "such as recall, f1 or detection_rate."
            )
        targets = [t for t in targets if t.metric.key == PREDICTIONS]
        targets = [t for t in targets if turns_on_y_score(t.metric, table)]
        return _Search(comparison, criteria, targets, ScoreSweep(table)).choice()


def _of_operating_point(
    comparison: ModelComparison, method: OperatingPoint, targets: list[Target]
) -> Choice:
    """The metric has its limit in it, and so its own threshold."""
    own, *others = targets
    goal, metric = own.goal, own.metric
    table = first_run(comparison.measured[metric.key])
    for other in others:
        if metric.key == PREDICTIONS:
            moves = other.metric.key == PREDICTIONS and turns_on_y_score(other.metric, table)
        else:
            moves = other.metric.key in (RECORDINGS, EVENTS)
        if moves:
            raise GateError(
                f"{goal.metric} fixes the threshold, so {other.text} cannot move it. Optimize "
                "recall, precision or detection_rate, and give each limit to satisfice()."
            )
    comparison.estimate(goal.metric, goal.where, compare=False)  # refuses an undefined value
    sample = comparison.kind(metric).sample(metric, goal.where, (), False)
    if math.isinf(threshold := method.threshold(sample.new, sample.design)):
        raise GateFailed(f"No threshold within the limit of {goal.metric} finds anything.")
    return Choice(threshold, [])


def _on_frames(
    comparison: ModelComparison, criteria: Criteria, targets: list[Target], table: TriggerTable
) -> Choice:
    if table.timeline and (name := table.timeline.without.get("scores")):
        raise GateError(f"A threshold needs scores=, and the recording {name!r} has detections=.")
    for depth in DEPTHS:
        sweep = FrameSweep(table, depth, MOST_INSIDE)
        search = _Search(comparison, criteria, targets, sweep)
        if sweep.floor == -math.inf or _settled(search, sweep, sure=depth < DEPTHS[-1]):
            return search.choice()
    unswept = f"At {sweep.floor:.6g} or lower, too many frames fire to try every threshold."
    if search.best is None:
        raise GateFailed(f"{search.failure()}\n{unswept}")
    if search.value(targets[0], search.best) == targets[0].metric.span[targets[0].sign > 0]:
        return search.choice()
    raise GateError(f"{unswept} Rule those out with a tighter limit on false_triggers.")


def _settled(search: _Search, sweep: FrameSweep, *, sure: bool) -> bool:
    """Whether all thresholds below the sweep have too many false triggers to be chosen."""
    for target in search.targets if len(sweep.thresholds) else ():
        goal = target.goal
        if target.metric.name != "false_triggers" or target.sign > 0 or goal.metric.aggregate:
            continue
        if goal.optimizing:
            most = math.inf if search.best is None else search.value(target, search.best)
        else:
            unmet = search.obstacles(len(sweep.thresholds) - 1, [target])
            most = next((v.limit or 0 for v in unmet if v.slice is None), math.inf)
            most *= 1 + UNBOUNDED_CAP * goal.relative
        if sweep.fewest_below(target.metric, goal.where, sure=sure) > most:
            return True
    return False


class _Search:
    """The search of one sweep, under the goals that it moves, the optimizing one first."""

    def __init__(
        self,
        comparison: ModelComparison,
        criteria: Criteria,
        targets: list[Target],
        sweep: ThresholdSweep,
    ) -> None:
        self._comparison, self._criteria, self.targets, self._sweep = (
            comparison,
            criteria,
            targets,
            sweep,
        )
        self._swept: dict[Goal, Array] = {}
        self._meets: list[tuple[Target, Array]] = []
        possible = np.ones(len(sweep.thresholds), bool)
        for target in targets:
            goal = target.goal
            values = None if goal.metric.aggregate else sweep.values(target.metric, goal.where)
            if values is None:
                continue
            self._swept[goal] = values
            possible &= np.isfinite(values)
            if not goal.relative:
                self._meets.append((target, meets := _meets(values, target)))
                possible &= meets
        self._possible = np.flatnonzero(possible)
        self.best = self._best_of(self._possible)

    def choice(self) -> Choice:
        if self.best is None:
            raise GateFailed(self.failure())
        optimizing, *limits = self.targets
        limited = next((target for target in limits if target.goal in self._swept), None)
        charts = []
        if limited and optimizing.goal in self._swept and optimizing.metric.dimension == "number":
            x, y = self._swept[limited.goal], self._swept[optimizing.goal]
            metric = replace(optimizing.metric, name=str(optimizing.goal.metric))
            charts = trade_off(limited, x, metric, y, (float(x[self.best]), float(y[self.best])))
        return Choice(float(self._sweep.thresholds[self.best]), charts)

    def failure(self) -> str:
        thresholds, lines = self._sweep.thresholds, ["No threshold meets every limit."]
        for target, meets in self._meets if len(thresholds) else ():
            values = self._swept[target.goal]
            if meets.any():
                low, high = thresholds[meets][[-1, 0]]
                lines.append(f"{target.text} holds at thresholds from {low:.6g} to {high:.6g}")
            elif np.isfinite(values).any():
                closest = target.show(values[np.nanargmin(np.abs(values - target.limit()))])
                lines.append(f"{target.text} holds at none: the closest is {closest}")
        for target in self.targets if len(thresholds) else ():
            if np.isnan(self._swept.get(target.goal, 0)).all():
                lines.append(f"{target.goal.metric} is undefined: {target.metric.undefined}")
        if len(self._possible):
            merits = self._swept.get(self.targets[0].goal, thresholds) * self.targets[0].sign
            position = int(self._possible[merits[self._possible].argmax()])
            unmet = obstacle_text(self.obstacles(position, self.targets))
            lines.append(f"at {thresholds[position]:.6g}, {unmet}")
        return "\n  ".join(lines)

    def value(self, target: Target, position: int) -> float:
        """A goal's metric on the whole, with none of the work that its interval takes."""
        goal, metric = target.goal, target.metric
        if goal in self._swept:
            return float(self._swept[goal][position])
        comparison = self._at(position, compare=metric.needs_baseline)
        if isinstance(metric.method, Resampling) and not goal.metric.aggregate:
            sample = comparison.kind(metric).sample(metric, goal.where, (), False)
            try:
                with warnings.catch_warnings(action="ignore"):
                    value = metric.method.statistic(sample.new, sample.design.weight)
            except Exception:  # undefined at this threshold; the judge gives the reason
                return math.nan
            return value if math.isfinite(value) else math.nan
        whole = comparison.judge(whole_only(goal), self._criteria.evidence)[0]
        return math.nan if whole.value is None else whole.value

    def obstacles(self, position: int, targets: list[Target]) -> list[Verdict]:
        comparison, criteria, unmet = self._at(position), self._criteria, []
        for target in targets:
            goal = target.goal
            if goal.optimizing and goal in self._swept:
                continue
            if isinstance(target.metric.method, Resampling) and not goal.relative:
                value = self.value(target, position)
                if not (math.isnan(value) or holds(value, target.operator, target.limit())):
                    unmet.append(_missed(target, value))
                    continue
            verdicts = comparison.judge(
                whole_only(goal) if goal.optimizing else goal, criteria.evidence
            )
            unmet += criteria.obstacles(goal, comparison, verdicts)
        return unmet

    def _at(self, position: int, *, compare: bool = True) -> ModelComparison:
        given = self._comparison
        measured = {
            **given.measured,
            **{k: {"": x} for k, x in self._sweep.measurements(position).items()},
        }
        return ModelComparison(measured, given.baseline if compare else {}, given.custom)

    def _best_of(self, positions: Array) -> int | None:
        optimizing, *limits = self.targets
        if optimizing.goal in self._swept:
            return self._first_allowed(positions, self._swept[optimizing.goal][positions], limits)
        # With no sweep, try evenly spaced thresholds, and then those around the best of them.
        step = -(-len(positions) // _MOST_ONE_BY_ONE) or 1
        tried = np.union1d(positions[::step], positions[-1:])
        values = np.array([self.value(optimizing, position) for position in tried.tolist()])
        best = self._first_allowed(tried[~np.isnan(values)], values[~np.isnan(values)], limits)
        if best is None or step == 1:
            return best
        middle = int(positions.searchsorted(best))
        near = self._best_of(positions[max(middle - step, 0) : middle + step + 1])
        return best if near is None else near

    def _first_allowed(self, positions: Array, values: Array, limits: list[Target]) -> int | None:
        """A tie goes to the threshold with more room under the limits, and then to the higher."""
        keys = [self.targets[0].sign * values]
        keys += [t.sign * self._swept[t.goal][positions] for t in limits if t.goal in self._swept]
        rank = np.empty(len(positions), np.intp)
        rank[np.lexsort([-_rounded(key) for key in reversed(keys)])] = np.arange(len(positions))

        def obstacles(index: int) -> Obstacles:
            unmet = self.obstacles(int(positions[index]), limits)
            return {(v.goal, slice_text(v.slice)): v.room for v in unmet}

        rows = max(getattr(first_run(x), "size", 1) for x in self._comparison.measured.values())
        index = first_allowed(rank, obstacles, int(np.clip(_ROWS_TO_SPARE // rows, 16, 300)))
        return None if index is None else int(positions[index])


def _missed(target: Target, value: float) -> Verdict:
    """A limit that a custom metric misses, without the resampling that the judge would do."""
    reason = f"it is {target.show(value)}"
    verdict = Verdict(target.text, str(target.goal.metric), "fail", "limit_missed", reason)
    return replace(verdict, value=value, limit=target.limit(), higher_is_better=target.sign > 0)


def _meets(values: Array, target: Target) -> Array:
    """Where a limit may hold. The judge has the last word on values at the limit itself."""
    limit = target.limit()
    close = np.isclose(values, limit, rtol=1e-9, atol=0)
    if target.operator == "==":
        return close
    met = target.sign * (values - limit) > 0
    return np.asarray(met | close if target.operator.endswith("=") else met)


def _rounded(values: Array) -> Array:
    """Values that differ only by the rounding of sums are a tie."""
    largest = np.abs(values).max(initial=0) or 1
    rounded: Array = np.round(values / largest, 12)
    return rounded
