"""Shows what a gate is doing, once that has taken a few seconds."""

import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

PATIENCE_SECONDS = 2.0
_TICK_SECONDS = 0.5
_steps: ContextVar[list[str] | None] = ContextVar("steps", default=None)
"""What the call that is being shown is in the middle of, the outermost first."""


@contextmanager
def shown(work: str, show: Callable[[str], None]) -> Iterator[None]:
    """A thread keeps the line up to date, so that it also moves during one long library call."""
    if _steps.get() is not None:
        yield
        return
    steps, done, start = [work], threading.Event(), time.monotonic()

    def tick() -> None:
        if done.wait(PATIENCE_SECONDS):
            return
        while True:
            show(f"{', '.join(filter(None, steps[:3]))} ({time.monotonic() - start:.0f} s)")
            if done.wait(_TICK_SECONDS):
                show("")
                return

    thread = threading.Thread(target=tick, daemon=True)
    thread.start()
    token = _steps.set(steps)
    try:
        yield
    finally:
        _steps.reset(token)
        done.set()
        thread.join()


def counting[T](step: str, items: Collection[T]) -> Iterator[T]:
    """The items. Meanwhile, the line says how far this step has come."""
    steps = _steps.get()
    if steps is None or len(items) < 2:
        yield from items
        return
    depth = len(steps)
    try:
        for number, item in enumerate(items):
            steps[depth:] = [f"{step} {number / len(items):.0%}"]
            yield item
    finally:
        del steps[depth:]
