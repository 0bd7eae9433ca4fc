"""One model's measurements beside its baseline's: finds each goal's metric and measurement."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from pytest_modelgate.errors import GateError, within
from pytest_modelgate.goals.grammar import Evidence, Filter, Goal, MetricName
from pytest_modelgate.judge.correction import significant
from pytest_modelgate.judge.estimates import MetricEstimate, estimates
from pytest_modelgate.judge.evaluator import GoalEvaluator
from pytest_modelgate.judge.moving_data import with_data_moved
from pytest_modelgate.judge.runs import RunComparison
from pytest_modelgate.judge.stored import against_both
from pytest_modelgate.kinds.base import BaselineStatus, MeasurementKind, Measurements
from pytest_modelgate.kinds.catalog import find_metric, how_to_measure
from pytest_modelgate.kinds.metric import Key, Metric
from pytest_modelgate.kinds.registry import KINDS
from pytest_modelgate.kinds.target import Target
from pytest_modelgate.results import Chart, Verdict


@dataclass(frozen=True)
class StoredSide:
    """What only a stored baseline brings to a comparison."""

    keys: Collection[Key] = ()
    """The baseline's measurements that were stored, and not made in this run."""
    earlier: Measurements = field(default_factory=dict)
    """An earlier model that the baseline has not wholly caught up with."""
    rolling: bool = False
    data_accepted: bool = False


class ModelComparison:
    """The goals that are put to one comparison share their work."""

    def __init__(
        self,
        measured: Measurements,
        baseline: Measurements,
        custom: Collection[Metric] = (),
        stored: StoredSide | None = None,
    ) -> None:
        self.measured, self.baseline, self.custom = measured, baseline, custom
        self.stored = stored or StoredSide()
        self._metrics: dict[tuple[str, str | None], Metric | None] = {}
        self._runs: dict[Key, RunComparison] = {}

    def against(self, baseline: Measurements) -> ModelComparison:
        return ModelComparison(self.measured, baseline, self.custom)

    @cached_property
    def against_earlier(self) -> ModelComparison:
        """The data that has changed since the earlier model was accepted along the way."""
        side = StoredSide(self.stored.earlier.keys(), data_accepted=True)
        return ModelComparison(self.measured, self.stored.earlier, self.custom, side)

    def metric(self, name: MetricName) -> Metric | None:
        key = (name.name, name.label)
        if key not in self._metrics:
            self._metrics[key] = find_metric(name, self.measured, self.baseline, self.custom)
        return self._metrics[key]

    def measured_metric(self, name: MetricName) -> Metric | None:
        """The metric, if what it reads was measured."""
        metric = self.metric(name)
        return metric if metric and metric.key in self.measured else None

    def kind(self, metric: Metric) -> MeasurementKind[Any]:
        """The first run of the measurement that a metric reads, beside the baseline's."""
        return self._runs_of(metric).first

    def baseline_status(self, metric: Metric) -> BaselineStatus:
        with _working_on(metric.name):
            return self._status(metric)

    def judge(self, goal: Goal, evidence: Evidence) -> list[Verdict]:
        """The verdicts of a goal as if it were the gate's only one."""
        return self.judge_all([goal], evidence)[goal]

    def judge_all(
        self, goals: Sequence[Goal], evidence: Evidence, rivals: Mapping[Goal, int] | None = None
    ) -> dict[Goal, list[Verdict]]:
        """One correction covers all goals and slices, against both stored models.

        `rivals` counts, for each goal, the candidates that are about as good as this one.
        """
        own = {g: self._evaluator(g, evidence, (rivals or {}).get(g, 1)) for g in goals}
        earlier = {goal: self._earlier_evaluator(one) for goal, one in own.items() if one}
        every = [one for one in (*own.values(), *earlier.values()) if one]
        leading = next((one for one in own.values() if one and one.target.goal.optimizing), None)
        judged = {}
        for one, flags in zip(every, significant(every, leading), strict=True):
            with _working_on(f"In the goal {one.target.text!r}"):
                judged[one] = one.verdicts(flags)
        verdicts = {}
        for goal, found in own.items():
            verdicts[goal] = judged[found] if found else [self._never_measured(goal)]
            if other := earlier.get(goal):
                verdicts[goal] = against_both(verdicts[goal], judged[other])
        return verdicts

    def charts(self, goal: Goal) -> list[Chart]:
        metric = self.measured_metric(goal.metric)
        with _working_on(str(goal.metric)):
            return self.kind(metric).charts(Target(goal, metric)) if metric else []

    def estimate(self, name: MetricName, where: Filter, *, compare: bool) -> MetricEstimate:
        """The metric's value, and its change if `compare`. What cannot be known is an error."""
        if (metric := self.measured_metric(name)) is None:
            raise GateError(f"{name} was never measured. {self._how_to_measure(name)}")
        if name.aggregate:
            raise GateError(f"{name} needs by=. Declare it as a goal, and read its verdict.")
        runs, compare = self._runs_of(metric), compare or metric.needs_baseline
        with _working_on(str(name)):
            if compare and (status := self._status(metric)).status != "ready":
                raise GateError(
                    f"the baseline is stale: {status.reason}."
                    if status.status == "stale"
                    else "there is no baseline. Measure one with gate.baseline, or in a test "
                    "store one with pytest --modelgate-update."
                )
            runs.check(metric)
            found = runs.estimates(metric, where, (), compare, partial(estimates, metric))[0]
        if np.isnan(found.level.value):
            raise GateError(f"{name} is undefined: {found.why}.")
        return found

    def _runs_of(self, metric: Metric) -> RunComparison:
        if (key := metric.key) not in self._runs:
            new, old = self.measured[key], self.baseline.get(key, {})
            self._runs[key] = RunComparison(KINDS[key.kind], new, old)
        return self._runs[key]

    def _status(self, metric: Metric) -> BaselineStatus:
        status = self._runs_of(metric).baseline_status(metric)
        status = replace(status, stored=metric.key in self.stored.keys)
        return with_data_moved(status, self.stored.rolling, self.stored.data_accepted)

    def _evaluator(self, goal: Goal, evidence: Evidence, rivals: int) -> GoalEvaluator | None:
        if (metric := self.measured_metric(goal.metric)) is None:
            return None
        target, runs = Target(goal, metric, evidence), self._runs_of(metric)
        with _working_on(f"In the goal {target.text!r}"):
            runs.first.check(target)
            runs.check(metric)
            status = self._status(metric) if target.compares else BaselineStatus()
            return GoalEvaluator(target, runs, status, rivals)

    def _earlier_evaluator(self, own: GoalEvaluator) -> GoalEvaluator | None:
        """A model that is the baseline has been put to the earlier one already."""
        target, key = own.target, own.target.metric.key
        if not (own.tests and key in self.stored.keys and key in self.stored.earlier):
            return None
        return self.against_earlier._evaluator(target.goal, target.evidence, 1)

    def _never_measured(self, goal: Goal) -> Verdict:
        metric = self.metric(goal.metric)
        text = f"{goal.metric} {goal.operator or 'against'} {goal.value_text}"
        return Verdict(
            text if metric is None else Target(goal, metric).text,
            str(goal.metric),
            "fail",
            "never_measured",
            f"never measured. {self._how_to_measure(goal.metric)}",
            optimizing=goal.optimizing,
        )

    def _how_to_measure(self, name: MetricName) -> str:
        return how_to_measure(name, self.metric(name), self.measured, self.custom)


@contextmanager
def _working_on(what: str) -> Iterator[None]:
    """Errors name their goal. Undefined values travel as NaN, so numpy need not warn of them."""
    with within(what), np.errstate(all="ignore"):
        yield
