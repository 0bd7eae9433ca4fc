"""A detector's recordings end to end, and the tables that they make at a threshold."""

import zlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pytest_modelgate.inputs.arrays import objects
from pytest_modelgate.inputs.columns import Coded
from pytest_modelgate.inputs.slicing import SliceColumns
from pytest_modelgate.inputs.source import Source
from pytest_modelgate.kinds.metric import Key
from pytest_modelgate.kinds.rows.table import Table
from pytest_modelgate.kinds.stored import Ragged
from pytest_modelgate.kinds.triggers.counting import (
    STRETCHES,
    TICKS,
    Rule,
    Windows,
    stretch_of,
    triggers_among,
)
from pytest_modelgate.kinds.triggers.metrics import EVENTS, RECORDINGS, SWEEP
from pytest_modelgate.kinds.triggers.peaks import Peaks
from pytest_modelgate.kinds.triggers.sweep import Sweep, sweep
from pytest_modelgate.stats.design import Array

_MILLISECOND = TICKS // 1000
_HOUR = 3600 * TICKS


@dataclass(frozen=True, slots=True)
class Recording:
    offset: int
    """Where it starts on a timeline of all recordings, which lie too far apart to interact."""
    span: int
    """How much of that timeline it takes up."""
    exposure: int
    events: Array
    slices: Mapping[str, object]
    false_triggers: Array
    """The count in each stretch."""
    delays: Array


@dataclass(frozen=True, eq=False)
class TriggerTable(Table):
    """A detector's recordings, their events, or their sweep. A stored one has no timeline."""

    timeline: Timeline | None = None
    key: Key = RECORDINGS


def _milliseconds(events: Array) -> list[list[int]]:
    """Events as baselines know them, so that the last digits of a float do not matter."""
    return list(((events + _MILLISECOND // 2) // _MILLISECOND).tolist())


class Timeline:
    """All recordings, end to end. `without` names a recording with no "scores" or "threshold"."""

    def __init__(
        self,
        recordings: Mapping[str, Recording],
        rule: Rule,
        peaks: Peaks,
        without: Mapping[str, str],
    ) -> None:
        self.names, self.recordings = list(recordings), list(recordings.values())
        self.rule, self.peaks, self.without = rule, peaks, dict(without)
        self._offsets = np.array([r.offset for r in self.recordings])
        self._exposures = np.array([r.exposure for r in self.recordings])
        self.steps: dict[float, Ragged] = {}
        """What `steps_of` gave for each rate."""
        self.hours = self._exposures / _HOUR
        counts = [len(r.events) for r in self.recordings]
        self.event_recording = np.repeat(np.arange(len(counts)), counts)
        self.delays = np.concatenate([r.delays for r in self.recordings])
        self._events = np.concatenate([r.events for r in self.recordings])
        self._windows = Windows(
            self._events + self._offsets[self.event_recording, None], rule.grace
        )

    @cached_property
    def tables(self) -> dict[Key, TriggerTable]:
        false = np.array([r.false_triggers for r in self.recordings])
        return self._filled(false, self.delays)

    def tables_at(self, threshold: float, swept: Sweep) -> dict[Key, TriggerTable]:
        """The tables that one of the sweep's thresholds would have given."""
        triggers = triggers_among(swept.times[swept.scores >= threshold], self.rule.pause)
        inside = self._windows.contain(triggers)
        false = np.zeros((len(self.names), STRETCHES), np.int64)
        np.add.at(false, self.stretch_at(triggers[~inside]), 1)
        return self._filled(false, self._windows.delays(triggers[inside]), known=True)

    def sweep(self, outside: int, inside: int) -> Sweep:
        """Every threshold at which at most so many frames fire outside and inside windows."""
        frames = self.peaks.highest(outside, inside)
        return sweep(*frames, self._windows, self.rule.pause, spare=3 * outside)

    def recording_at(self, times: Array) -> Array:
        return self._offsets.searchsorted(times, "right") - 1

    def stretch_at(self, times: Array) -> tuple[Array, Array]:
        """The recording of each time, and its stretch there."""
        own, clock = self.recording_at(times), self._windows.time_outside_before
        elapsed = clock(times) - clock(self._offsets[own])
        return own, np.minimum(stretch_of(elapsed, self._exposures[own]), STRETCHES - 1)

    def _filled(
        self, false: Array, delays: Array, *, known: bool = False
    ) -> dict[Key, TriggerTable]:
        outputs = {
            RECORDINGS: {"false_triggers": false.sum(1), "hours": self.hours, "stretches": false},
            EVENTS: {"delay": delays},
        }
        known = known or "threshold" not in self.without
        return {
            name: replace(table, outputs=outputs[name]) if known and name in outputs else table
            for name, table in self._blank.items()
        }

    @cached_property
    def _blank(self) -> dict[Key, TriggerTable]:
        """A recording's label, and that of each of its events, is a checksum of its events."""
        spans = (sorted(_milliseconds(r.events)) for r in self.recordings)
        labels = np.array([zlib.crc32(repr(own).encode()) for own in spans], dtype=np.int64)
        tables = {RECORDINGS: self._table("recordings", self.names, labels, slice(None))}
        # The steps of a sweep depend on the goal, so its table only says where to find them.
        counts = np.bincount(self.event_recording, minlength=len(self.names))
        outputs = {"hours": self.hours, "events": counts, "row": np.arange(len(counts))}
        tables[SWEEP] = replace(tables[RECORDINGS], outputs=outputs, key=SWEEP)
        if len(self._events):
            events = self._table("events", self._event_names(), labels, self.event_recording)
            group = Coded(self.event_recording, objects(self.names))
            tables[EVENTS] = replace(events, group=group, key=EVENTS)
        return tables

    def _event_names(self) -> list[str]:
        spans = _milliseconds(self._events)
        names, seen = [], Counter[str]()
        for own, (start, end) in zip(self.event_recording.tolist(), spans, strict=True):
            name = f"{self.names[own]}@{start / 1000:.3f}-{end / 1000:.3f}"
            seen[name] += 1
            names.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
        return names

    def _table(
        self, counts: str, names: list[str], labels: Array, of: Array | slice
    ) -> TriggerTable:
        source = Source(None, {})
        columns = dict.fromkeys(column for r in self.recordings for column in r.slices)
        slices = {c: objects([r.slices.get(c) for r in self.recordings])[of] for c in columns}
        return TriggerTable(
            len(names),
            {},
            source.read_ids(names),
            truth=labels[of],
            settings=self.rule.settings,
            counts=counts,
            slices=SliceColumns.read(source, slices),
            timeline=self,
        )
