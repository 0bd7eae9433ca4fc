"""Goals, candidates and the live baseline of one gate."""

import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

from pytest_modelgate.errors import GateError, GateFailed, suggest
from pytest_modelgate.gate.recorder import Recorder
from pytest_modelgate.gate.recorder.base import Shared, guarded, with_progress
from pytest_modelgate.goals import grammar
from pytest_modelgate.goals.grammar import By, Evidence, Goal, MetricName, Where
from pytest_modelgate.judge.comparison import ModelComparison, StoredSide
from pytest_modelgate.judge.estimates import MetricEstimate, Spread
from pytest_modelgate.kinds.base import Measurements, first_run
from pytest_modelgate.kinds.candidates import RANK_FLIPS
from pytest_modelgate.kinds.catalog import check_goal
from pytest_modelgate.kinds.custom import CustomMetric
from pytest_modelgate.kinds.metric import PREDICTIONS
from pytest_modelgate.kinds.rows.table import Table
from pytest_modelgate.reports.terminal import render
from pytest_modelgate.results import Change, Chart, Estimate, Result
from pytest_modelgate.selection.candidates import CandidateSelection
from pytest_modelgate.selection.criteria import Criteria, named
from pytest_modelgate.selection.threshold import best_threshold


class BaseGate(Recorder):
    """All of a gate but its stored baseline."""

    def __init__(self, *, evidence: Evidence = "enough") -> None:
        self._declared: list[Goal] = []
        self._evidence = grammar.parse_evidence(evidence)
        super().__init__(Shared(self._declared, self._evidence))
        self.baseline = Recorder(self._shared, self._shared.baseline)
        self._candidates: dict[str, Recorder] = {}
        self._last_selection: CandidateSelection | None = None
        self._curves: list[Chart] = []
        self._unjudged_in = os.environ.get("PYTEST_CURRENT_TEST")

    def __del__(self) -> None:
        test = getattr(self, "_unjudged_in", None)
        measured = test and any(x._parts for x in (self, *self._candidates.values()))
        if measured and self._declared and not self._shared.failed_call:
            warnings.warn(
                f"A Gate() in {test} has goals and measurements but was never judged, so it stops "
                "nothing. Use the modelgate fixture, or assert gate.judge().passed.",
                stacklevel=2,
            )

    @guarded
    def satisfice(
        self, *goals: str, by: By = None, where: Where = None, evidence: Evidence | None = None
    ) -> None:
        """Add limits, such as `"recall >= 0.9"` or `"f1 >= baseline - 0.01"`."""
        self._declare(*grammar.satisficing(*goals, by=by, where=where, evidence=evidence))

    @guarded
    def optimize(
        self,
        metric: str,
        *,
        tolerance: float | str | None = None,
        by: By = None,
        where: Where = None,
        evidence: Evidence | None = None,
    ) -> None:
        """Name the one metric to optimize. It must be no worse than the baseline's."""
        goal = grammar.optimizing(
            metric, tolerance=tolerance, by=by, where=where, evidence=evidence
        )
        self._declare(goal)

    @guarded
    def metric(
        self,
        name: str,
        fn: Callable[..., Any],
        *,
        higher_is_better: bool,
        uses: Literal["y_pred", "y_score"] = "y_pred",
        columns: Sequence[str] = (),
    ) -> None:
        """Add a metric `fn(y_true, y_pred)`. With weights, it also gets `sample_weight=`.

        Each of `columns`, a column of the table or a key of `slices=`, is passed under its name.
        """
        custom = CustomMetric(
            name, fn, higher_is_better=higher_is_better, uses=uses, columns=columns
        )
        self._shared.custom[name, PREDICTIONS] = custom.as_metric()

    def candidate(self, name: str) -> Recorder:
        """One of several models to choose from. It has the gate's measuring methods.

        Only the winner's verdicts decide the gate, and `estimate` and `change` read the winner.
        """
        if not isinstance(name, str) or not name.strip():
            raise GateError(f"A candidate's name is text, such as 'small', not {name!r}.")
        return self._candidates.setdefault(str(name), Recorder(self._shared))

    @with_progress("choosing a candidate")
    def best(self) -> str:
        """The candidate that is best on the optimizing metric among those that meet every limit.

        A tie goes to the first declared. If none qualifies, this raises `GateFailed`.
        """
        winner = self._won().winner
        assert winner is not None
        return winner

    @with_progress("choosing a threshold")
    def best_threshold(self, candidate: str | None = None) -> float:
        """The threshold that is best on the optimizing metric among those that meet every limit.

        It is one of the scores, from `y_score` or from frames, and applies as `score >= threshold`.
        It changes no verdict. If none qualifies, this raises `GateFailed`. With candidates, it is
        that of the one named, or else of the winner.
        """
        if candidate is None:
            comparison = self._won().comparison if self._candidates else self._comparison()
        elif candidate in self._candidates:
            comparison = self._candidate_comparison(candidate, self._measurements())
        else:
            known = suggest(str(candidate), self._candidates)
            raise GateError(f"There is no candidate {candidate!r}. {known}")
        choice = best_threshold(comparison, self._criteria())
        if candidate is None:
            self._curves = choice.charts
        return choice.threshold

    def estimate(self, metric: str, where: Where = None) -> Estimate:
        """The metric's value, with a two-sided 95% interval."""
        found = self._read(grammar.parse_metric(metric), where, compare=False)
        return Estimate(*found.level[:3], int(found.n) if found.n.is_integer() else found.n)

    def change(self, metric: str, where: Where = None) -> Change:
        """This model minus the baseline, with a paired two-sided 95% interval and p-value."""
        found = self._read(grammar.parse_metric(metric), where, compare=True)
        if found.old != found.old:
            raise GateError(f"{metric} is undefined for the baseline, so it has no change.")
        return Change(*found.change[:3], found.p_value)

    @with_progress("judging")
    def judge(self) -> Result:
        """Judge every goal at once."""
        if not self._declared:
            raise GateError(
                "This gate has no goal, so it would pass any model. Declare one with "
                "satisfice('accuracy >= 0.9') or optimize('accuracy')."
            )
        return self._judge(self._comparison())

    def _declare(self, *goals: Goal) -> None:
        for goal in goals:
            check_goal(goal)
            if goal.metric.name == RANK_FLIPS and (goal.relative or goal.metric.aggregate):
                raise GateError("rank_flips takes a plain limit: satisfice('rank_flips == 0').")
            if goal.optimizing and (
                first := next((g for g in self._declared if g.optimizing), None)
            ):
                raise GateError(grammar.second_optimize(first, goal))
        self._declared += [goal for goal in dict.fromkeys(goals) if goal not in self._declared]

    def _criteria(self) -> Criteria:
        goals = sorted(self._declared, key=lambda goal: not goal.optimizing)
        return Criteria(goals, self._evidence, self._waived)

    def _comparison(self) -> ModelComparison:
        """That of the model that decides the gate: with candidates, the winner's."""
        return (
            self._selection().comparison
            if self._candidates
            else self._comparison_of(self._measurements())
        )

    def _comparison_of(self, measured: Measurements) -> ModelComparison:
        self._unjudged_in = None
        if self._shared.failed_call:
            raise GateError(
                "This gate cannot be judged, as part of its goals or data is missing. Mend the "
                f"call that failed, and run it all again on a new gate: {self._shared.failed_call}"
            )
        live = self.baseline._measurements()
        stored, side = self._stored(measured, live)
        return ModelComparison(measured, {**stored, **live}, self._shared.custom.values(), side)

    def _candidate_comparison(self, name: str, common: Measurements) -> ModelComparison:
        with named(name):
            own = self._candidates[name]._measurements()
            for key in own.keys() & common.keys():
                raise GateError(
                    f"{key} is measured on the gate too, where it counts for every candidate. "
                    "Measure it on the gate or on the candidates, not on both."
                )
            return self._comparison_of({**common, **own})

    def _selection(self) -> CandidateSelection:
        common = self._measurements()
        comparisons = {name: self._candidate_comparison(name, common) for name in self._candidates}
        self._last_selection = CandidateSelection(comparisons, common, self._criteria())
        return self._last_selection

    def _won(self) -> CandidateSelection:
        if not self._candidates:
            raise GateError("There are no candidates. Measure each on gate.candidate('name').")
        if (selection := self._selection()).winner is None:
            raise GateFailed(render(selection.result()))
        return selection

    def _stored(
        self, measured: Measurements, live: Measurements
    ) -> tuple[Measurements, StoredSide]:
        """The stored baseline. This gate has none."""
        return {}, StoredSide()

    def _waived(self, goal: Goal, comparison: ModelComparison) -> bool:
        """Whether this run passes `goal` whatever its verdict, so that it rules no choice out."""
        return False

    @with_progress("estimating")
    def _read(self, name: MetricName, where: Where, *, compare: bool) -> MetricEstimate:
        rows = grammar.parse_where(where)
        if not self._candidates:
            return self._comparison().estimate(name, rows, compare=compare)
        selection = self._won()
        if name.name != RANK_FLIPS:
            return selection.comparison.estimate(name, rows, compare=compare)
        declared = next((goal for goal in self._declared if goal.metric == name), Goal(name))
        flips = selection.flips(replace(declared, where=rows or declared.where))
        return MetricEstimate(Spread(len(flips.lines)), float(flips.compared))

    def _judge(self, comparison: ModelComparison) -> Result:
        """The whole result, given what `_comparison()` last returned."""
        goals = self._criteria().goals
        if self._last_selection is None:
            judged = comparison.judge_all(goals, self._evidence)
            result = Result(tuple(v for verdicts in judged.values() for v in verdicts))
        else:
            result = self._last_selection.result()
        charts = {chart.title: chart for goal in goals for chart in comparison.charts(goal)}
        charts |= {chart.title: chart for chart in self._curves}
        return replace(result, charts=tuple(charts.values()), **_size(comparison, goals))


def _size(comparison: ModelComparison, goals: Sequence[Goal]) -> dict[str, Any]:
    """That of the largest table that a goal reads. Rows go before queries, images and the like."""
    metrics = filter(None, (comparison.measured_metric(goal.metric) for goal in goals))
    read = (first_run(comparison.measured[metric.key]) for metric in metrics)
    tables = [measurement for measurement in read if isinstance(measurement, Table)]
    largest = max(tables, key=lambda table: (table.counts == "rows", table.size), default=None)
    return {"rows": largest.size, "counts": largest.counts} if largest else {}
