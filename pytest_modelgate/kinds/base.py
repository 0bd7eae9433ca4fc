"""The protocol through which the rest of the package handles every kind of measurement."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple

from pytest_modelgate.goals.grammar import Filter
from pytest_modelgate.inputs.slicing import Slice
from pytest_modelgate.kinds.metric import Key, Metric
from pytest_modelgate.kinds.stored import Stored
from pytest_modelgate.kinds.target import Target
from pytest_modelgate.results import Chart, Code, Verdict
from pytest_modelgate.stats.design import Array, Design, Terms
from pytest_modelgate.stats.readings import ALPHA, Method, Reading

Runs = Mapping[str, Any]
"""A measurement of each training run, as plain data of its kind's own type. A lone one is ""."""
Measurements = Mapping[Key, Runs]
"""What was measured of one model."""


def first_run(runs: Runs) -> Any:
    return next(iter(runs.values()))


@dataclass(frozen=True)
class BaselineStatus:
    """Whether, and how, today's measurement can be compared with the baseline's."""

    status: Literal["ready", "no_baseline", "stale"] = "ready"
    code: Code = "met"
    reason: str = ""
    readable: bool = True
    """Whether a change can be computed, if only to be shown."""
    unchanged: bool = False
    added: bool = False
    """Whether today's measurement has rows that the baseline lacks."""
    left: float = 1.0
    """The share of the baseline's rows that today's measurement still has."""
    richer: bool = False
    """Whether today's measurement would make a better baseline, as by having labels or runs."""
    data_accepted: bool = False
    """Whether this run takes in changed data."""
    stored: bool = False
    """Whether the baseline was stored, and not measured in this run."""
    literal: bool = False
    """Whether the change is taken at face value, as it has no interval."""
    drifts: bool = False
    """Whether the change holds noise that its interval does not, as between separate timings."""


NO_BASELINE = BaselineStatus("no_baseline", "no_baseline", "no baseline yet", readable=False)


def stale(code: Code, reason: str, *, readable: bool = False) -> BaselineStatus:
    return BaselineStatus("stale", code, reason, readable)


@dataclass(frozen=True)
class Sample:
    """What a statistical method needs to read a metric on some slices."""

    method: Method
    new: Terms
    old: Terms | None
    design: Design
    slices: list[Slice]
    weightless: Sequence[Slice] = ()
    """Further slices, in which no row has a weight."""
    readings: dict[bool, Reading] = field(default_factory=dict, repr=False, kw_only=True)
    """What is known of this metric on these rows, with and without the baseline."""

    def read(self) -> Reading:
        compares, known = self.old is not None, self.readings
        if not compares and True in known:
            return Reading(known[True].level)
        if compares not in known:
            known[compares] = self.method.read(self.new, self.old, self.design, ALPHA)
        return known[compares]


class Doubt(NamedTuple):
    """Why a measurement cannot back a pass."""

    reason: str
    either_way: bool = False
    """Whether it cannot back a failure either."""


class Explanation(NamedTuple):
    details: Sequence[str] = ()
    lead: str = ""
    """What goes before the verdict's reason, such as the count behind a rate."""


class MeasurementKind[M](ABC):
    """A kind of measurement.

    The class finds the kind's metrics, and merges, stores and loads its measurements. An instance
    is one measurement beside its baseline's, which it pairs, samples and explains. It gives facts,
    and the judge gives the verdicts. It sees one run at a time.
    """

    name: ClassVar[str]
    call: ClassVar[str]
    """How a user measures it."""
    metric_names: ClassVar[Sequence[str]] = ()
    """Its built-in metrics, with an example or two of those that take a number."""
    exact: ClassVar[bool] = False
    """Whether limits are taken literally, with no question of enough data."""
    repeatable: ClassVar[bool] = True
    """Whether the same model gives the same measurement again."""
    has_baseline: ClassVar[bool] = True
    """If not, it needs no `store` and `load`."""

    def __init__(self, measured: M, baseline: M | None) -> None:
        self.measured, self.baseline = measured, baseline

    @classmethod
    def built_in(cls, name: str, label: str | None) -> Metric | None:
        return None

    @classmethod
    def own_metric(cls, name: str, every: Sequence[M], namesake: Metric | None) -> Metric | None:
        """The metric of a measurement that the user named.

        `every` has today's runs and then the baseline's. `namesake` is built in by that name.
        """
        return None

    @classmethod
    def was_asked_for(cls, metric: Metric, measured: M) -> bool:
        """Whether `measured` is meant to give a built-in metric whose name the user has taken."""
        return True

    @classmethod
    def how_to_measure(cls, key: Key) -> str:
        return cls.call

    @classmethod
    @abstractmethod
    def merge(cls, parts: Sequence[M]) -> M:
        """What one call on all the parts would have measured. A lone part goes through it too."""

    @classmethod
    def store(cls, measured: M, metrics: Collection[Metric]) -> Stored:
        """What a baseline keeps, with no ids, labels or text. Goals now compare `metrics`."""
        raise NotImplementedError

    @classmethod
    def load(cls, stored: Stored) -> M:
        """A stored measurement as a baseline. Raises ValueError if it is damaged."""
        raise ValueError(f"{cls.name} are not stored")

    @classmethod  # noqa: B027
    def check_storable(cls, measured: M) -> None:
        """Refuse a measurement that a later one could not be paired with."""

    @classmethod
    def needs_goals(cls, measured: M) -> bool:
        """Whether what is stored of it is of no use unless goals say what to keep."""
        return False

    @classmethod
    def worth_keeping(cls, measured: M) -> bool:
        """Whether to store it although no goal compares it yet."""
        return False

    @abstractmethod
    def baseline_status(self, metric: Metric) -> BaselineStatus: ...

    @abstractmethod
    def sample(self, metric: Metric, where: Filter, by: tuple[str, ...], compare: bool) -> Sample:
        """The whole if `by` is empty, else its slices; with the baseline's terms if `compare`."""

    def shared_and_added(self, metric: Metric, where: Filter) -> Sample | None:
        """Today's terms in two slices: the rows that the baseline has, and those that it lacks."""
        return None

    def became_constant(self, metric: Metric, where: Filter, by: tuple[str, ...]) -> Array | None:
        """For each slice whose outputs became constant, the p-value that the old ones were useless.

        NaN for the other slices of `sample`, and None if there is no such slice.
        """
        return None

    def difference(self, metric: Metric) -> str:
        """Where the baseline is a rival candidate, how the two were not measured alike."""
        return ""

    def check(self, target: Target) -> None:  # noqa: B027
        """Refuse a goal that cannot be meant for this measurement."""

    def doubt(self, target: Target) -> Doubt | None:
        return None

    def second_test(self) -> str:
        """Other evidence that the model is worse, for a drop that its own test leaves open."""
        return ""

    def explain(self, target: Target, verdict: Verdict) -> Explanation:
        """What helps to act on a verdict on the whole."""
        return Explanation()

    def explain_drop(self, metric: Metric, where: Filter) -> list[str]:
        return []

    def charts(self, target: Target) -> list[Chart]:
        return []
