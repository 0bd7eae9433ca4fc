"""One model's measurements as they come in: whole or in parts, of one run or several."""

import ctypes
import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.errors import GateError, within
from pytest_modelgate.inputs.categories import plain
from pytest_modelgate.kinds.base import Measurements
from pytest_modelgate.kinds.metric import Key
from pytest_modelgate.kinds.registry import KINDS
from pytest_modelgate.kinds.rows.table import Table
from pytest_modelgate.kinds.triggers.log import TriggerLog

MANY_ROWS = 5_000_000
"""Parts with more rows than this in all are shrunk."""


class Parts:
    """Threads may share one. Parts are merged when they are first needed."""

    def __init__(self) -> None:
        self._parts: dict[tuple[Key, str], list[Any]] = {}
        self._unmerged: set[tuple[Key, str]] = set()
        self._logs: dict[str, TriggerLog] = {}
        self._lock = threading.Lock()
        self._rows, self._unshrunk = 0, list[Table]()

    def __bool__(self) -> bool:
        return bool(self._parts or self._logs)

    def check_free(self, key: Key, append: bool, run: object = None) -> None:
        if (key, run_name(run)) in self._parts and not append:
            named = f" for {key.name!r}" if key.name else ""
            raise GateError(
                f"A second {KINDS[key.kind].call}{named} would replace what is already measured. "
                "To add rows, give every call append=True. Another training run takes its own "
                "run=, and other models go to .baseline or .candidate(name)."
            )

    def add(self, key: Key, part: Any, append: bool, run: object = None) -> None:
        # One that is whole is merged now, so that what is wrong with it shows at once.
        self._keep(key, part if append else KINDS[key.kind].merge([part]), append, run)

    def add_all(self, parts: Iterable[tuple[Key, Any]], append: bool, run: object) -> bool:
        """The parts of one call, as they are made. False if there are none."""
        own = Parts()
        for key, part in parts:
            own.add(key, part, append=True)
        for key, _ in own._parts:
            if append:
                for part in own._parts[key, ""]:
                    self.add(key, part, append, run)
            else:
                self._keep(key, own._merge(key, ""), append, run)
        return bool(own)

    def first(self, key: Key) -> Any:
        """The first part of a measurement that has no runs."""
        return self._parts.get((key, ""), [None])[0]

    def trigger_log(self, run: object) -> TriggerLog:
        """Recordings are folded in as they arrive, so that their frames need not be kept."""
        with self._lock:
            return self._logs.setdefault(run_name(run), TriggerLog())

    def each(self) -> list[tuple[Key, str, Any]]:
        """Every part as it came in, with its key and run."""
        with self._lock:
            logged = [
                (k, run, x) for run, log in self._logs.items() for k, x in log.tables().items()
            ]
            return logged + [(*place, x) for place, parts in self._parts.items() for x in parts]

    def merged(self) -> Measurements:
        with self._lock:
            for key, run in sorted(self._unmerged):
                with within(f"In {KINDS[key.kind].call} with append=True"):
                    self._merge(key, run)
                self._unmerged.remove((key, run))
            whole = {place: parts[0] for place, parts in self._parts.items()}
            for run, log in self._logs.items():
                whole |= {(key, run): table for key, table in log.tables().items()}
        measured: dict[Key, dict[str, Any]] = {}
        for key, run in sorted(whole):
            measured.setdefault(key, {})[run] = whole[key, run]
        for key, runs in measured.items():
            if "" in runs and len(runs) > 1:
                raise GateError(
                    f"Only some calls of {KINDS[key.kind].call} have run=. Give it to all or none."
                )
        return measured

    def _keep(self, key: Key, part: Any, append: bool, run: object) -> None:
        with self._lock:
            self.check_free(key, append, run)
            self._parts.setdefault((key, run_name(run)), []).append(part)
            if append:
                self._unmerged.add((key, run_name(run)))
            if append and isinstance(part, Table):
                self._rows += part.size
                self._unshrunk.append(part)
            while self._unshrunk and self._rows > MANY_ROWS:
                self._unshrunk.pop().shrink()

    def _merge(self, key: Key, run: str) -> Any:
        self._parts[key, run] = [whole := KINDS[key.kind].merge(self._parts[key, run])]
        self._unshrunk.clear()
        if self._rows > MANY_ROWS:
            _return_freed_memory()
        return whole


def _return_freed_memory() -> None:
    """glibc holds on to the memory of freed parts, in pieces too small for the joined arrays."""
    with suppress(AttributeError, OSError, TypeError):  # another C library
        ctypes.CDLL(None).malloc_trim(0)


def run_name(run: object) -> str:
    several = isinstance(run, list | pd.Series | np.ndarray) and np.ndim(run) > 0
    if several or (run is not None and plain(run) in (None, "")):
        raise GateError("run= names one training run. Give its seed or name, as in run=3.")
    return "" if run is None else str(plain(run))
