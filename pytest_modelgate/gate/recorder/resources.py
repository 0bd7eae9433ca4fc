"""The methods that record time, memory and plain figures."""

from asyncio import AbstractEventLoop
from collections.abc import Callable, Iterable
from typing import Any

from pytest_modelgate.errors import GateError
from pytest_modelgate.gate.recorder.base import BaseRecorder, Time, guarded
from pytest_modelgate.kinds.catalog import built_in, check_name
from pytest_modelgate.kinds.figures import FigureKind, read_figure
from pytest_modelgate.kinds.latency.metrics import LATENCY
from pytest_modelgate.kinds.latency.stopping import CallPlan
from pytest_modelgate.kinds.latency.timer import time_calls
from pytest_modelgate.kinds.latency.timings import Options, Timings, given_timings
from pytest_modelgate.kinds.memory.kind import MEMORY
from pytest_modelgate.kinds.memory.peak import peak_memory
from pytest_modelgate.kinds.metric import Key


class ResourcesRecorder(BaseRecorder):
    @guarded
    def latency(
        self,
        fn: Callable[[Any], object] | None = None,
        inputs: Iterable[Any] | None = None,
        *,
        baseline: Any = None,
        seconds: Any = None,
        calls: int | None = None,
        budget: Time | None = None,
        warmup: int | Iterable[Any] | None = None,
        sync: Callable[..., object] | None = None,
        loop: AbstractEventLoop | None = None,
        clock: Callable[[], float] | None = None,
        machine: str | None = None,
        append: bool = False,
    ) -> None:
        """Time `fn(x)` on the inputs, or take timings made elsewhere as `seconds`.

        `baseline` is the old model, which is timed in turns with this one. The goals set the
        number of calls, within a `budget` of 60 s. `sync` waits for a device after each call.
        """
        self._parts.check_free(LATENCY, append)
        shared, options = self._shared, Options(calls, budget, warmup, sync, loop, clock)
        old, held = shared.baseline.first(LATENCY), self._parts is not shared.baseline
        if baseline is not None and ((old and not old.is_partner) or not held):
            raise GateError("Time the old model once: as baseline=, or by gate.baseline.latency().")
        if seconds is not None and fn is None and inputs is None:
            table = given_timings(seconds, baseline, options, machine)
        elif fn is None or inputs is None or seconds is not None:
            raise GateError("Give latency(fn, inputs), or latency(seconds=timings).")
        else:
            plan = CallPlan(shared.goals, shared.evidence, held=held)
            table = time_calls(fn, baseline, inputs, options, plan, shared.surroundings, machine)
        self._parts.add(LATENCY, table, append)
        if table.partner is not None and old is None:
            partner = Timings(table.partner, table.machine, is_partner=True)
            shared.baseline.add(LATENCY, partner, append=True)

    @guarded
    def memory(self, fn: Callable[[], object]) -> None:
        """Record `peak_memory`: the most that the process grows while `fn()` runs."""
        self._parts.check_free(MEMORY, append=False)
        self._parts.add(MEMORY, peak_memory(fn), append=False)

    @guarded
    def record(self, name: str, value: object, *, higher_is_better: bool | None = None) -> None:
        """Record a plain figure: `3.2`, `"48 MB"`, or a Path for its size on disk."""
        name = check_name(name)
        key = MEMORY if name == MEMORY.name else Key(FigureKind.name, name)
        self._parts.add(
            key, read_figure(name, value, higher_is_better, built_in(name)), append=False
        )
