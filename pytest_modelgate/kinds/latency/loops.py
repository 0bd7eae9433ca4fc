"""Runs a model's coroutines to their end from code that is not asynchronous."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any

from pytest_modelgate.errors import GateError

__tracebackhide__ = True


FREE_THE_LOOP = (
    "If the model uses a client, queue or server of the test's event loop, leave that loop free: "
    "await asyncio.to_thread(modelgate.latency, fn, inputs, loop=asyncio.get_running_loop())."
)


class Loop:
    """The user's event loop, or else one that is made on first use and serves every call."""

    def __init__(self, given: asyncio.AbstractEventLoop | None) -> None:
        try:
            running = asyncio.get_running_loop()
        except RuntimeError:
            running = None
        if given is not None and given is running:
            raise GateError(f"loop= cannot run while latency() holds it up. {FREE_THE_LOOP}")
        self._given = given
        self._runner: asyncio.Runner | None = None
        # A thread runs one loop at a time, so beside a running one it takes a second thread.
        self._thread = None if running is None else ThreadPoolExecutor(1)

    @property
    def blocks_another(self) -> bool:
        """Whether the caller's own loop stands still meanwhile."""
        return self._thread is not None

    def run[T](self, work: Coroutine[Any, Any, T]) -> T:
        given = self._given
        if given is not None and given.is_running():
            return asyncio.run_coroutine_threadsafe(work, given).result()
        if given is not None:
            return self._in_thread(lambda: given.run_until_complete(work))
        runner = self._runner = self._runner or asyncio.Runner(loop_factory=asyncio.new_event_loop)
        return self._in_thread(lambda: runner.run(work))

    def close(self) -> None:
        if self._runner is not None:
            self._in_thread(self._runner.close)
        if self._thread is not None:
            self._thread.shutdown()

    def _in_thread[T](self, work: Callable[[], T]) -> T:
        if self._thread is None:
            return work()
        return self._thread.submit(copy_context().run, work).result()
