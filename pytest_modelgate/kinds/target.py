"""Ties a goal to its metric: checks units and range, and settles direction and limit."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pytest_modelgate.errors import GateError
from pytest_modelgate.goals.grammar import Evidence, Goal
from pytest_modelgate.goals.units import (
    EXAMPLES,
    PERCENT,
    PLAIN,
    Amount,
    Unit,
    natural_unit,
    show,
    unknown_unit,
)
from pytest_modelgate.kinds.metric import PREDICTIONS, UNIT_SPAN, Metric
from pytest_modelgate.results import where_text


def holds(value: float, operator: str, limit: float, scale: float = 0.0) -> bool:
    """Compare, forgiving only the rounding of floating-point sums of the size of `scale`."""
    rounding = 0.0 if math.isnan(scale) else 1e-12 * abs(scale)
    if math.isclose(value, limit, rel_tol=1e-12, abs_tol=rounding):
        return operator.endswith("=")
    return value > limit if operator[0] == ">" else operator[0] == "<" and value < limit


@dataclass(frozen=True)
class Target:
    """A goal that fits its metric."""

    goal: Goal
    metric: Metric
    default_evidence: Evidence = "enough"

    def __post_init__(self) -> None:
        try:
            self._check_direction()
            if self.goal.amount is not None:
                self._check_unit(self.goal.amount)
                self._check_range(self.goal.amount)
        except GateError as error:
            raise GateError(f"In the goal {self.text!r}: {error}") from error

    @cached_property
    def judged(self) -> Metric:
        """The metric with the range and unit of what the goal is about: a ratio is a fraction."""
        if self.goal.metric.aggregate != "ratio":
            return self.metric
        return replace(
            self.metric,
            name=str(self.goal.metric),
            higher_is_better=True,
            span=UNIT_SPAN,
            dimension="number",
            unit="",
            period=1.0,
            fraction=True,
            is_mean=False,
            seen=None,
        )

    @property
    def evidence(self) -> Evidence:
        return self.goal.evidence or self.default_evidence

    @cached_property
    def where(self) -> dict[str, list[object]] | None:
        """The goal's `where=`, in values that JSON can hold."""
        return {name: list(map(_as_json, values)) for name, values in self.goal.where} or None

    @cached_property
    def operator(self) -> str:
        return self.goal.operator or (">=" if self._natural_direction is not False else "<=")

    @cached_property
    def sign(self) -> int:
        """1 where higher values meet the goal, else -1."""
        return -1 if self.operator.startswith("<") else 1

    @cached_property
    def text(self) -> str:
        goal, value = self.goal, self.goal.value_text
        if goal.optimizing and goal.amount is not None:
            value += f" {'-' if self.sign > 0 else '+'} {goal.amount}"
        scope = f" where {where_text(self.where)}" if goal.where else ""
        return f"{goal.metric} {self.operator} {value}{scope}"

    @cached_property
    def compares(self) -> bool:
        """Whether judging it takes a baseline."""
        return self.goal.relative or self.metric.needs_baseline

    @cached_property
    def guards(self) -> bool:
        """Whether it says 'no worse than the baseline', rather than setting a limit."""
        if not self.goal.relative or self.operator == "==":
            return False
        required_gain = self.sign * self.limit(1.0) - self.sign
        return required_gain < 0 or (required_gain == 0 and self.operator.endswith("="))

    def limit(self, baseline: float = math.nan) -> float:
        """The value at which the goal is just met."""
        return baseline + self.offset(baseline) if self.goal.relative else self._amount

    def offset(self, baseline: float) -> float:
        """The change from the baseline at which a relative goal is just met."""
        amount = self.goal.amount
        size = self._amount * (abs(baseline) if amount and amount.unit == PERCENT else 1)
        return -self.sign * size if self.goal.optimizing else size

    @property
    def against_the_grain(self) -> bool:
        """Whether a worse model would meet this limit more easily."""
        higher = self._natural_direction
        return higher is not None and self.operator != "==" and (self.sign > 0) != higher

    def unit(self, value: float) -> Unit:
        """The goal's own unit, or one that suits `value`, scaled to the metric's numbers."""
        amount, period = self.goal.amount, self.judged.period
        if amount and amount.unit != PLAIN and not (self.goal.relative and amount.unit == PERCENT):
            unit = amount.unit
        elif self.judged.unit:
            unit = Unit(self.judged.unit)
        else:
            unit = natural_unit(self.judged.dimension, value / period)
        return Unit(unit.text, unit.dimension, unit.scale * period)

    def show(self, value: float) -> str:
        unit = self.unit(value)
        return show(value, unit.text, unit.scale)

    @cached_property
    def _amount(self) -> float:
        amount = self.goal.amount
        if amount is None:
            return 0.0
        return amount.value * (self.judged.period if amount.unit.dimension == "rate" else 1)

    @property
    def _natural_direction(self) -> bool | None:
        return False if self.goal.metric.aggregate == "gap" else self.judged.higher_is_better

    def _check_direction(self) -> None:
        goal, higher = self.goal, self._natural_direction
        if higher is None and goal.optimizing and self.metric.key == PREDICTIONS:
            raise GateError(
                f"Neither more nor less {goal.metric} is always better, so it cannot be optimized. "
                "Give it limits with satisfice()."
            )
        if higher is None and goal.optimizing:
            raise GateError(
                f"Is more {goal.metric} better? Say so with record(..., higher_is_better=...), "
                "or give it a limit with satisfice()."
            )
        if goal.relative and self.against_the_grain:
            raise GateError(
                f"{'Higher' if higher else 'Lower'} is better for {goal.metric}, so this asks for "
                f"a worse model. Did you mean {'>=' if higher else '<='}?"
            )

    def _check_unit(self, amount: Amount) -> None:
        dimension, own, word = self.judged.dimension, self.judged.unit, amount.unit.word
        unitless = amount.unit == PLAIN and amount.number == 0
        share_of_baseline = self.goal.relative and amount.unit == PERCENT
        if unitless or share_of_baseline:
            return
        if own:
            if amount.unit == PLAIN or _singular(word) == _singular(own):
                return
            raise GateError(f"{self.judged.name} is in {own}. Give the amount in {own}.")
        if word and dimension != "number":
            raise unknown_unit(word)
        if amount.unit.dimension == dimension and not word:
            return
        if dimension == "number":
            fix = ", or give scores() a unit=" if self.metric.key.kind == "scores" else ""
            raise GateError(
                f"{self.judged.name} is a plain number, with no unit. Leave it out{fix}."
            )
        example = f"{abs(amount.number):g} {EXAMPLES[dimension].split(' ', 1)[1]}"
        raise GateError(
            f"{self.judged.name} is a {dimension}, and {amount} is not. "
            f"Give a unit of {dimension}, as in {example!r}."
        )

    def _check_range(self, amount: Amount) -> None:
        metric, number = self.judged, abs(amount.number)
        most = 1 - 1e-12 if self.goal.relative else 1
        negative_limit = not self.goal.relative and amount.number < 0
        if metric.fraction and amount.unit == PLAIN and number > most and not negative_limit:
            raise GateError(
                f"{metric.name} is a fraction, not a percentage. "
                f"Did you mean {number / 100:g}, or {number:g}%?"
            )
        low, high = metric.span
        if metric.fraction and not self.goal.relative and not low <= amount.value <= high:
            raise GateError(f"{metric.name} lies from {low:g} to {high:g}. Set a limit in there.")


def _singular(word: str) -> str:
    return word.casefold().removesuffix("s")


def _as_json(value: object) -> object:
    item = value.item() if isinstance(value, np.generic) else value
    exact = type(item) in (str, int, bool, type(None)) or (
        type(item) is float and math.isfinite(item)
    )
    return item if exact and str(item) == str(value) else str(value)
