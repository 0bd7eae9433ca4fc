"""What every measuring method builds on."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any, NamedTuple, cast

from pytest_modelgate import progress
from pytest_modelgate.errors import GateError
from pytest_modelgate.gate.recorder.parts import Parts
from pytest_modelgate.goals.grammar import Evidence, Goal
from pytest_modelgate.inputs.cache import ColumnCache
from pytest_modelgate.inputs.source import Source
from pytest_modelgate.kinds.base import Measurements
from pytest_modelgate.kinds.latency.surroundings import Surroundings
from pytest_modelgate.kinds.metric import Key, Metric
from pytest_modelgate.kinds.rows.table import Table, with_layout

Time = float | str
"""Seconds, or text with a unit."""


@dataclass
class Shared:
    """What the models of one gate have in common."""

    goals: Sequence[Goal]
    evidence: Evidence = "enough"
    baseline: Parts = field(default_factory=Parts)
    custom: dict[tuple[str, Key], Metric] = field(default_factory=dict)
    """The metrics that are the user's own functions."""
    cache: ColumnCache = field(default_factory=ColumnCache)
    surroundings: Surroundings = field(default_factory=Surroundings)
    process: int = field(default_factory=os.getpid)
    failed_call: str | None = None
    """The first call that raised. What it should have measured is missing, so nothing can pass."""
    concluded: bool = False


class RowArguments(NamedTuple):
    """The arguments that every method with a row for each example takes."""

    id: Any
    weight: Any
    group: Any
    slices: Mapping[str, Any] | None
    run: object
    append: bool


def with_progress[Slow: Callable[..., Any]](work: str) -> Callable[[Slow], Slow]:
    """Marks a method that may take long. On a terminal, it then says that it is at `work`."""

    def mark(method: Slow) -> Slow:
        @wraps(method)
        def shown(self: BaseRecorder, /, *arguments: Any, **keywords: Any) -> Any:
            __tracebackhide__ = True
            around = self._shared.surroundings
            with progress.shown(work, around.show) if around.terminal else nullcontext():
                return method(self, *arguments, **keywords)

        return cast(Slow, shown)

    return mark


def measuring[F: Callable[..., None]](method: F) -> F:
    """Marks a method that reads data."""
    return with_progress(f"reading {method.__name__}")(guarded(method))


def guarded[F: Callable[..., None]](method: F) -> F:
    """Marks a method that gives the gate a goal or a measurement."""

    @wraps(method)
    def call(self: BaseRecorder, /, *arguments: Any, **keywords: Any) -> None:
        __tracebackhide__ = True
        if os.getpid() != self._shared.process:
            raise GateError(
                f"{method.__name__}() was called in a forked process, where the gate cannot see "
                "it. Return the outputs to the test's own process, and measure them there."
            )
        if self._shared.concluded:
            raise GateError(
                f"{method.__name__}() was called after the gate was judged, so it would count for "
                "nothing. Call it in the test, or in a fixture before its yield."
            )
        try:
            method(self, *arguments, **keywords)
        except Exception as error:
            failure = f"{method.__name__}() raised {type(error).__name__}: {error}"
            self._shared.failed_call = self._shared.failed_call or failure
            raise

    return cast(F, call)


class BaseRecorder:
    def __init__(self, shared: Shared, parts: Parts | None = None) -> None:
        self._shared, self._parts = shared, Parts() if parts is None else parts

    def _measurements(self) -> Measurements:
        return self._parts.merged()

    @property
    def _sliced(self) -> set[str]:
        """The columns that goals and custom metrics name so far."""
        goals, metrics = self._shared.goals, self._shared.custom.values()
        return set().union(*(goal.columns for goal in goals), *(x.columns for x in metrics))

    def _open(
        self,
        data: Any,
        file_options: Mapping[str, Any],
        rows: RowArguments,
        *,
        texts: Iterable[Any] = (),
        numbers: Iterable[Any] = (),
    ) -> Source:
        """`data` with its ids read. The method goes on to read `texts` and `numbers`."""
        source = Source(data, file_options, self._shared.cache)
        named = (rows.id, rows.group, rows.slices, self._sliced)
        source.expect(*texts, *named, numbers=(*numbers, rows.weight))
        source.read_ids(rows.id)
        return source

    def _add_rows(self, key: Key, table: Table, source: Source, rows: RowArguments) -> None:
        table = replace(table, ids=source.ids)
        table = with_layout(table, source, rows.weight, rows.group, rows.slices, self._sliced)
        self._parts.add(key, table, rows.append, rows.run)
