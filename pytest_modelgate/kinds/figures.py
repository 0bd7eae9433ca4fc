"""Plain figures: single numbers with no rows behind them."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

import numpy as np

from pytest_modelgate.errors import GateError, is_lfs_pointer
from pytest_modelgate.goals.grammar import Filter
from pytest_modelgate.goals.units import EXAMPLES, PLAIN, Dimension, parse_amount
from pytest_modelgate.inputs.arrays import to_scalar
from pytest_modelgate.kinds.base import NO_BASELINE, BaselineStatus, MeasurementKind, Sample, stale
from pytest_modelgate.kinds.metric import ANY, Key, Metric
from pytest_modelgate.kinds.stored import Stored, require
from pytest_modelgate.stats.design import Design
from pytest_modelgate.stats.readings import FaceValue


@dataclass(frozen=True)
class Figure:
    value: float
    dimension: Dimension = "number"
    higher_is_better: bool | None = None
    jitter: float = 0.0
    """How far two measurements of one model may differ."""


class FigureKind(MeasurementKind[Figure]):
    name, call, exact = "figure", "record(...)", True

    @classmethod
    def own_metric(cls, name: str, every: Sequence[Figure], namesake: Metric | None) -> Metric:
        key, measured = Key(cls.name, name), every[0]
        metric = namesake or figure_metric(name, measured.higher_is_better, key)
        return replace(metric, key=key, dimension=measured.dimension)

    @classmethod
    def merge(cls, parts: Sequence[Figure]) -> Figure:
        if len(set(parts)) > 1:
            raise GateError("the parts record different values. Record it once, or use scores().")
        return parts[0]

    @classmethod
    def store(cls, measured: Figure, metrics: Collection[Metric]) -> Stored:
        return Stored({name: x for name, x in vars(measured).items() if name != "jitter"})

    @classmethod
    def load(cls, stored: Stored) -> Figure:
        value, dimension = stored.about.get("value"), stored.about.get("dimension")
        require(type(value) in (int, float), "a figure has no value")
        require(dimension in get_args(Dimension), f"there is no dimension {dimension!r}")
        return Figure(float(value), dimension, stored.about.get("higher_is_better"))  # type: ignore[arg-type]

    def baseline_status(self, metric: Metric) -> BaselineStatus:
        new, old = self.measured, self.baseline
        if old is None:
            return NO_BASELINE
        if old.dimension != new.dimension:
            return stale("metric_changed", f"it was a {old.dimension} and is now a {new.dimension}")
        if (old.higher_is_better, new.higher_is_better) in ((True, False), (False, True)):
            return stale("settings_changed", "higher_is_better changed")
        return BaselineStatus(unchanged=abs(new.value - old.value) <= new.jitter, literal=True)

    def sample(self, metric: Metric, where: Filter, by: tuple[str, ...], compare: bool) -> Sample:
        if where or by:
            raise GateError("a recorded figure has no slices. Leave out by= and where=.")
        old = (np.array([self.baseline.value]),) if compare and self.baseline else None
        return Sample(FaceValue(), (np.array([self.measured.value]),), old, Design(1), [])


def figure_metric(
    name: str, higher_is_better: bool | None, key: Key, span: tuple[float, float] = ANY
) -> Metric:
    """A metric whose value is simply given."""
    return Metric(name, higher_is_better, lambda _: (), FaceValue(), span, key)


def read_figure(
    name: str, value: object, higher_is_better: bool | None, metric: Metric | None
) -> Figure:
    """A figure named as the built-in `metric` takes its direction, range and kind of unit."""
    try:
        if isinstance(value, os.PathLike):
            value = f"{size_on_disk(Path(value))} B"
            higher_is_better = bool(higher_is_better)
        amount = parse_amount(to_scalar(value))
    except (ValueError, OSError) as error:
        is_path = isinstance(value, str) and os.path.exists(value)  # noqa: PTH110 (never raises)
        problem = f"{value!r} is text. For its size, give Path({value!r})." if is_path else error
        raise GateError(f"record({name!r}): {problem}") from None
    if metric is None:
        return Figure(amount.value, amount.unit.dimension, higher_is_better)
    if higher_is_better not in (None, metric.higher_is_better):
        raise GateError(f"{name} has its own direction. Leave out higher_is_better=.")
    if amount.unit != PLAIN and amount.unit.dimension != metric.dimension:
        example = EXAMPLES[metric.dimension]
        raise GateError(f"record({name!r}): {amount} is in the wrong unit. Write {example!r}.")
    number = amount.value * (1 if amount.unit == PLAIN else metric.period)
    if not metric.span[0] <= number <= metric.span[1]:
        raise GateError(
            f"record({name!r}): {amount} lies outside {metric.span[0]:g} to {metric.span[1]:g}."
            + (f" Did you mean '{amount}%'?" if metric.fraction and 1 < number <= 100 else "")
        )
    return Figure(number, metric.dimension, metric.higher_is_better)


def size_on_disk(path: Path) -> int:
    """The bytes of a file, or of all files in a folder. Links are followed and count once."""
    total, files, seen, waiting = 0, 0, set(), [path]
    while waiting:
        entry = waiting.pop()
        if not entry.exists():
            problem = "is a link to nothing" if entry.is_symlink() else "does not exist"
            raise GateError(f"{entry.absolute()} {problem}. Build or fetch it first.")
        status = entry.stat()
        identity = (status.st_dev, status.st_ino) if status.st_ino else entry.resolve()
        if identity in seen:
            continue
        seen.add(identity)
        if entry.is_dir():
            waiting += entry.iterdir()
        elif entry.is_file():
            if status.st_size < 1024 and is_lfs_pointer(entry.read_bytes()):
                raise GateError(f"{entry} is a Git LFS pointer, not the file. Run git lfs pull.")
            total, files = total + status.st_size, files + 1
    if not files:
        raise GateError(f"{path.absolute()} holds no file. Build or fetch it first.")
    return total
