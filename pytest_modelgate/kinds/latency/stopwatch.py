"""Times the work that a call stands for, whether it is done at once, later or on a device."""

import asyncio
import gc
import inspect
import io
import sys
import time
from annotationlib import Format
from collections.abc import AsyncIterable, Awaitable, Callable, Iterator
from concurrent.futures import Future
from functools import partial
from types import FrameType, FunctionType, MethodType, ModuleType
from typing import Any

from pytest_modelgate.errors import GateError
from pytest_modelgate.goals.units import show
from pytest_modelgate.kinds.latency.loops import FREE_THE_LOOP, Loop

__tracebackhide__ = True

Clock = Callable[[], float]
Model = Callable[[Any], object]

_ASYNCHRONOUS = (Awaitable, AsyncIterable)
_UNFINISHED = (*_ASYNCHRONOUS, Iterator, Future, BaseException)
_NO_OUTPUT = (str, int, float, type, ModuleType, FunctionType, MethodType, FrameType)
_MOST_LEVELS = 12


def untraced[T](work: Callable[[], T]) -> T:
    """Do `work` with this thread's tracer, as of coverage, paused."""
    tracer = sys.gettrace()
    sys.settrace(None)
    try:
        return work()
    finally:
        sys.settrace(tracer)


class Stopwatch:
    """`patience` is the seconds after which a stream or a coroutine counts as endless."""

    def __init__(
        self, clock: Clock, sync: Callable[..., object] | None, loop: Loop, patience: float
    ) -> None:
        self._clock, self._loop, self._patience = clock, loop, patience
        self._sync = sync
        self._sync_takes_output = sync is not None and _needs_argument(sync)
        self._finished: set[type] = set()
        self._waits: list[Callable[[], object]] = []
        self._jax = False
        self._has_devices = False

    def get_ready(self) -> None:
        """Find the devices that are in use by now, and let earlier work on them end."""
        self._jax = "jax" in sys.modules
        self._waits = _cuda_waits()
        if self._sync is not None and not self._sync_takes_output:
            self._waits.append(self._sync)
        self._has_devices = bool(self._waits or self._jax or self._sync)
        for wait in self._waits:
            wait()

    def time(self, fn: Model, item: object) -> float:
        clock = self._clock
        start = clock()
        output = fn(item)
        end = clock()
        if type(output) not in self._finished and self._is_unfinished(output):
            return end - start + self._finish(output)
        if self._has_devices and self._wait(output):
            end = clock()
        return end - start

    def _is_unfinished(self, output: object) -> bool:
        if isinstance(output, _UNFINISHED) and not isinstance(output, io.IOBase):
            return True
        self._finished.add(type(output))
        return False

    def _finish(self, output: object) -> float:
        """The seconds of the work that is still to be done."""
        spent = 0.0
        if not isinstance(output, _ASYNCHRONOUS):
            start = self._clock()
            output = self._drained(output)
            spent = self._clock() - start
            if not isinstance(output, _ASYNCHRONOUS):
                return self._clock() - start if self._wait(output) else spent
        try:
            return spent + self._loop.run(self._awaited(output))
        except RuntimeError as error:
            if self._loop.blocks_another:
                error.add_note(FREE_THE_LOOP)
            raise

    def _drained(self, output: object) -> object:
        """The result of a future, or the last piece of a stream."""
        while isinstance(output, Future):
            output = output.result()
        if isinstance(output, Iterator) and not isinstance(output, (io.IOBase, *_ASYNCHRONOUS)):
            stream, output, deadline = output, None, time.monotonic() + self._patience
            for output in stream:
                self._take(output, deadline)
        _refuse_exception(output)
        return output

    async def _awaited(self, output: object) -> float:
        """Timed from inside the loop, so that starting the loop does not count."""
        tracer, deadline = sys.gettrace(), time.monotonic() + self._patience
        sys.settrace(None)
        try:
            async with asyncio.timeout(self._patience) as timeout:
                start = self._clock()
                while type(output) not in self._finished and self._is_unfinished(output):
                    if isinstance(output, Awaitable):
                        output = await output
                    elif isinstance(output, AsyncIterable):
                        stream, output = output, None
                        async for output in stream:
                            self._take(output, deadline)
                    else:
                        output = self._drained(output)
                end = self._clock()
                return (self._clock() if self._wait(output) else end) - start
        except TimeoutError:
            if timeout.expired():
                raise self._endless() from None
            raise
        finally:
            sys.settrace(tracer)

    def _take(self, piece: object, deadline: float) -> None:
        _refuse_exception(piece)
        if self._jax:
            _wait_for_jax(piece)
        if time.monotonic() > deadline:
            raise self._endless()

    def _endless(self) -> GateError:
        return GateError(
            f"One call had not ended after {show(self._patience, 's')}. Have the model stop, or "
            "allow latency() longer with budget=."
            + (f" {FREE_THE_LOOP}" if self._loop.blocks_another else "")
        )

    def _wait(self, output: object) -> bool:
        """Wait for the devices, and tell whether there were any to wait for."""
        waited = self._jax and _wait_for_jax(output)
        for wait in self._waits:
            wait()
        if self._sync is not None and self._sync_takes_output:
            self._sync(output)
        return waited or bool(self._waits) or self._sync_takes_output


def _wait_for_jax(output: object) -> bool:
    """Wait for the arrays that an output holds, and tell whether there were any.

    JAX's own tree functions see into no plain object, and cannot sort the keys of every dict.
    """
    level, seen, found = [output], set(), False
    for _ in range(_MOST_LEVELS):
        holders = []
        for item in level:
            if isinstance(item, _NO_OUTPUT) or id(item) in seen:
                continue
            seen.add(id(item))
            if not hasattr(type(item), "block_until_ready"):
                holders.append(item)
            elif not getattr(item, "is_deleted", bool)():  # a donated buffer is gone
                item.block_until_ready()  # type: ignore[attr-defined]
                found = True
        if not (level := gc.get_referents(*holders)):
            break
    return found


def _refuse_exception(output: object) -> None:
    if isinstance(output, BaseException):
        raise GateError(
            f"The model returned {output!r} in place of an answer. Make the call succeed: a "
            "failure's cost says nothing about the model's."
        ) from output


def _cuda_waits() -> list[Callable[[], object]]:
    """One wait for each card that PyTorch uses. Waiting for another would claim its memory."""
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if cuda is None or not cuda.is_initialized():
        return []
    used = [card for card in range(cuda.device_count()) if cuda.memory_reserved(card)]
    return [partial(cuda.synchronize, card) for card in used] or [cuda.synchronize]


def _needs_argument(fn: Callable[..., object]) -> bool:
    try:
        # An annotation may name a type that is imported only for type checkers.
        inspect.signature(fn, annotation_format=Format.FORWARDREF).bind()
    except TypeError:
        return True
    except ValueError:  # built in, with no signature
        return False
    return False
