"""The goals that a choice is made under, and one candidate under them."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import numpy as np

from pytest_modelgate.errors import GateError, within
from pytest_modelgate.goals.grammar import Evidence, Goal
from pytest_modelgate.goals.units import show
from pytest_modelgate.judge.comparison import ModelComparison
from pytest_modelgate.kinds.base import first_run
from pytest_modelgate.kinds.metric import Key
from pytest_modelgate.results import Verdict, slice_text


@dataclass(frozen=True)
class Criteria:
    """What every choice is made under."""

    goals: Sequence[Goal]
    """The optimizing goal first."""
    evidence: Evidence
    waived: Callable[[Goal, ModelComparison], bool]
    """Whether this run lets a limit against the baseline go unmet."""

    @property
    def optimizing(self) -> Goal:
        if not (self.goals and self.goals[0].optimizing):
            raise GateError(
                "Choosing takes a metric to choose by. Name it with optimize('accuracy'); "
                "the goals of satisfice() then say which choices are allowed."
            )
        return self.goals[0]

    def obstacles(
        self, goal: Goal, comparison: ModelComparison, verdicts: Iterable[Verdict]
    ) -> list[Verdict]:
        """The verdicts of a goal that rule a choice out. Choosing needs no baseline."""
        unmet = [v for v in verdicts if not v.passed and v.status not in ("no_baseline", "stale")]
        undefined = [v for v in unmet if v.value is None and v.slice is None]
        return undefined if unmet and (goal.optimizing or self.waived(goal, comparison)) else unmet

    def merit(self, comparison: ModelComparison, whole: Verdict) -> float:
        """The optimizing metric on all of today's rows, turned so that more is better."""
        metric = comparison.metric(self.optimizing.metric)
        if metric is not None and whole.baseline is not None and not metric.needs_baseline:
            status = comparison.baseline_status(metric)
            if status.added or status.status == "stale":
                whole = comparison.against({}).judge(self.optimizing, self.evidence)[0]
        if whole.value is None:
            return -math.inf
        return float(f"{whole.value:.12g}") * (1 if whole.higher_is_better else -1)


@dataclass(frozen=True)
class Candidate:
    name: str
    comparison: ModelComparison
    verdicts: Mapping[Goal, list[Verdict]]
    obstacles: list[Verdict]
    merit: float

    def against(self, other: Candidate, goal: Goal) -> list[Verdict]:
        """A relative goal's verdicts with `other` in the place of the baseline."""
        comparison = self.comparison.against(other.comparison.measured)
        metric = comparison.metric(goal.metric)
        with named(self.name):
            return [] if metric and metric.needs_baseline else comparison.judge(goal, "enough")


def named(candidate: str) -> AbstractContextManager[None]:
    return within(f"Candidate {candidate!r}")


def check_comparable(candidates: Sequence[Candidate], criteria: Criteria) -> None:
    """Refuse candidates measured on different rows: the one with the easiest would win."""
    first: dict[Key, Candidate] = {}
    for candidate in candidates:
        ours = candidate.comparison
        metrics = filter(None, (ours.measured_metric(goal.metric) for goal in criteria.goals))
        for key, metric in {x.key: x for x in metrics if not x.needs_baseline}.items():
            other = first.setdefault(key, candidate)
            theirs = other.comparison.measured
            if first_run(ours.measured[key]) is first_run(theirs[key]):
                continue
            with named(candidate.name), np.errstate(all="ignore"):
                difference = ours.against(theirs).kind(metric).difference(metric)
            if difference:
                raise GateError(
                    f"The candidates {other.name!r} and {candidate.name!r} were not measured "
                    f"alike. With {other.name!r} as the baseline, {difference}. Measure every "
                    "candidate on the same data, with the same arguments."
                )


def amount(verdict: Verdict, value: float) -> str:
    return show(value, verdict.unit, verdict.scale)


def obstacle_text(obstacles: Sequence[Verdict]) -> str:
    """Each limit that was not met, with its first reason."""
    texts: dict[str, str] = {}
    for verdict in obstacles:
        place = f" for {slice_text(verdict.slice)}" if verdict.slice else ""
        doubt = " is inconclusive" if verdict.status == "inconclusive" else ""
        texts.setdefault(verdict.goal, f"{verdict.goal}{place}{doubt}: {verdict.reason}")
    return "; ".join(texts.values())


def whole_only(goal: Goal) -> Goal:
    return goal if goal.metric.aggregate else replace(goal, by=())
