"""What a suite knows of a case before it runs, and what the case leaves once it has."""

import hashlib
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from pytest_modelgate.goals.grammar import MetricName

PASS_RATE, EXCEPTION_RATE, DURATION = OWN_SCORES = ("pass_rate", "exception_rate", "duration")
BASELINE = "baseline"

State = Literal["passed", "failed", "raised", "skipped", "unusable"]
"""A case is unusable if one of its measuring calls went wrong, or it returned a value."""
Model = tuple[str, ...]
"""Whose measurement it is: () for the gate's own, (BASELINE,), or ("candidate", name)."""


class Case(NamedTuple):
    """One run of one case. With `samples=k`, k of them share an id."""

    test: str
    """pytest's node id."""
    id: str
    sample: int | None
    group: Any
    columns: Mapping[str, Any]
    """Its parameters, as far as goals name them."""


class Row(NamedTuple):
    """What a case measured, as JSON."""

    state: State
    seconds: float = 0.0
    message: str = ""
    scores: Any = ()
    """For each single score: the model, the arguments that all cases share, and its own."""
    parts: Any = None
    """Any other measurements, encoded."""
    private: bool = False
    """Whether its measurements hold ids, labels or slice values."""


def measurement_of(metric: MetricName) -> str:
    """The score that a metric reads: "duration" for `p95(duration)`."""
    return metric.summary[1] if metric.summary else metric.name


def digest(*values: object) -> str:
    """Stands for values of which it only matters whether they are equal."""
    return hashlib.blake2s(ascii(values).encode(), digest_size=16).hexdigest()
