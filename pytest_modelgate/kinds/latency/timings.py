"""Timings as they are recorded: the seconds of each call, and how they came about."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.errors import GateError
from pytest_modelgate.inputs.source import Source
from pytest_modelgate.kinds.latency.machine import this_machine
from pytest_modelgate.stats.design import Array

Pair = tuple[Array, Array]
"""The seconds of a model and of its baseline, call by call."""


@dataclass(frozen=True)
class Options:
    """The keywords of `latency()` that say how to call."""

    calls: int | None = None
    budget: float | str | None = None
    warmup: Any = None
    sync: Callable[..., object] | None = None
    loop: asyncio.AbstractEventLoop | None = None
    clock: Callable[[], float] | None = None


@dataclass(frozen=True)
class Circumstances:
    """What a verdict must know about a run of calls, beyond their times."""

    cut_short: str = ""
    """Why there may be too few calls, and what to do about it."""
    untimed: str = ""
    """Which inputs were left out, if any."""
    remark: str = ""
    """What every verdict should show."""
    unread: str = ""
    """Why the inputs that were timed may not stand for all."""
    meaningless: str = ""
    """Why the timings can neither pass nor fail."""


@dataclass(frozen=True, eq=False)
class Timings:
    seconds: Array
    machine: str
    circumstances: Circumstances = Circumstances()
    partner: Array | None = None
    """The baseline's calls, if they were made in turns with these."""
    is_partner: bool = False
    net: Pair | None = None
    """On a busy machine, what to compare instead: both without their waits for a core."""


def machine_name(machine: str | None) -> str:
    if machine is not None and not (isinstance(machine, str) and machine.strip()):
        raise GateError(f"machine={machine!r} is not a name. Give one, as in machine='Pixel 8'.")
    return machine or this_machine()


def given_timings(seconds: Any, baseline: Any, options: Options, machine: str | None) -> Timings:
    """Timings made elsewhere, in the order of the calls. The baseline's pair with them."""
    if unused := [name for name, value in vars(options).items() if value is not None]:
        raise GateError(f"With seconds= no call is made, so leave out {unused[0]}=.")
    if callable(baseline):
        raise GateError("With seconds=, give the old model's timings as baseline=, not a function.")
    new = _read(seconds, "seconds")
    old = None if baseline is None else _read(baseline, "baseline")
    if old is not None and len(old) != len(new):
        raise GateError(
            f"seconds= has {len(new):,} timings and baseline= has {len(old):,}, so they are no "
            "pairs. Give those of a separate run to gate.baseline.latency(seconds=...)."
        )
    return Timings(new, machine_name(machine), partner=old)


def _read(seconds: Any, argument: str) -> Array:
    raw = Source(None, {}).column(seconds, argument)
    if raw.values.dtype.kind == "m" or isinstance(next(iter(raw.values), None), timedelta):
        raw = replace(raw, values=pd.to_timedelta(raw.values) / pd.Timedelta(seconds=1))
    numbers = raw.numbers().astype(np.float64)
    raw.refuse(numbers < 0, "are negative", "Give the time that each call took.")
    return numbers
