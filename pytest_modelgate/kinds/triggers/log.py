"""Counts each recording as it arrives."""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from pytest_modelgate.errors import GateError, within
from pytest_modelgate.kinds.metric import Key
from pytest_modelgate.kinds.triggers import arguments
from pytest_modelgate.kinds.triggers.arguments import Frames
from pytest_modelgate.kinds.triggers.counting import (
    STRETCHES,
    Rule,
    Windows,
    stretch_of,
    triggers_among,
)
from pytest_modelgate.kinds.triggers.peaks import Peaks
from pytest_modelgate.kinds.triggers.timeline import Recording, Timeline, TriggerTable
from pytest_modelgate.stats.design import Array


class TriggerLog:
    """Memory grows with recordings and events, never with frames."""

    def __init__(self) -> None:
        self._recordings: dict[str, Recording] = {}
        self._rule: Rule | None = None
        self._end, self._lock = 0, threading.Lock()
        self._peaks = Peaks()
        self._without: dict[str, str] = {}
        self._timeline: Timeline | None = None

    def add(self, recording: object, **given: Any) -> None:
        """Takes the arguments of `Recorder.triggers`."""
        name = arguments.read_name(recording)
        with self._lock, within(f"In the recording {name!r}"):
            self._add(name, **given)

    def tables(self) -> dict[Key, TriggerTable]:
        with self._lock:
            if self._rule is None:
                return {}
            if self._timeline is None:
                self._timeline = Timeline(self._recordings, self._rule, self._peaks, self._without)
            return self._timeline.tables

    @classmethod
    def joined(cls, timelines: Iterable[Timeline]) -> TriggerLog:
        log = cls()
        for timeline in timelines:
            log._peaks.absorb(timeline.peaks, log._end)
            log._without = timeline.without | log._without
            for name, recording in zip(timeline.names, timeline.recordings, strict=True):
                with within(f"In the recording {name!r}"):
                    log._check_fits(name, timeline.rule)
                log._recordings[name] = replace(recording, offset=log._end)
                log._end, log._rule = log._end + recording.span, timeline.rule
        return log

    def _check_fits(self, name: str, rule: Rule) -> None:
        if name in self._recordings:
            raise GateError("it was given twice. Give each recording its own name.")
        if self._rule not in (None, rule):
            raise GateError("it has another refractory= or grace=. Use the same for all.")

    def _add(
        self,
        name: str,
        *,
        events: Any,
        detections: Any,
        duration: object,
        scores: Any,
        frame: object,
        threshold: object,
        refractory: object,
        grace: object,
        slices: object,
    ) -> None:
        rule = arguments.read_rule(refractory, grace)
        self._check_fits(name, rule)
        if (detections is None) == (scores is None):
            raise GateError(
                "give either scores= with frame= and threshold=, or detections= with duration=."
            )
        frames = None
        if scores is not None:
            frames = arguments.read_frames(scores, frame, threshold, duration)
            length = frames.length
        elif frame is not None or threshold is not None:
            raise GateError("frame= and threshold= are for scores=. detections= are in seconds.")
        else:
            firings, length = arguments.read_detections(detections, duration)
        if self._end + length + rule.grace + rule.refractory > arguments.LONGEST:
            raise GateError(f"the recordings pass {arguments.MOST_YEARS} years. Check the units.")
        spans, values = arguments.read_events(events, length), arguments.read_slices(slices)
        windows = Windows(spans, rule.grace)
        batches: Iterable[Array]
        if frames is None:
            self._without.setdefault("scores", name)
            batches = [triggers_among(firings, rule.pause)]
        else:
            self._keep_peaks(frames, windows)
            batches = _triggers_in(frames, rule.pause)
            if frames.threshold is None:
                self._without.setdefault("threshold", name)
        exposure = windows.time_outside(length)
        false, delays = _count(batches, windows, exposure)
        span = int(windows.ends.max(initial=length)) + rule.refractory + 1
        self._recordings[name] = Recording(self._end, span, exposure, spans, values, false, delays)
        self._end += span
        self._rule, self._timeline = rule, None

    def _keep_peaks(self, frames: Frames, windows: Windows) -> None:
        for first, block in frames.blocks():
            if len(high := (block > self._peaks.floor).nonzero()[0]):
                times = frames.ends(high + first)
                self._peaks.add(times + self._end, block[high], windows.contain(times))


def _triggers_in(frames: Frames, pause: int) -> Iterator[Array]:
    """The times of the triggers, a block of frames at a time."""
    ready = 0
    for first, block in frames.blocks() if frames.threshold is not None else ():
        firings = frames.ends(np.flatnonzero(block >= frames.threshold) + first)
        if len(triggers := triggers_among(firings[firings >= ready], pause)):
            ready = int(triggers[-1]) + pause
            yield triggers


def _count(batches: Iterable[Array], windows: Windows, exposure: int) -> tuple[Array, Array]:
    """The false triggers in each stretch, and the delay of each event."""
    false, in_windows = np.zeros(STRETCHES, np.int64), [np.zeros(0, np.int64)]
    for triggers in batches:
        inside = windows.contain(triggers)
        elapsed = windows.time_outside_before(triggers[~inside])
        false += np.bincount(stretch_of(elapsed, exposure), minlength=STRETCHES)
        in_windows.append(triggers[inside])
    return false, windows.delays(np.concatenate(in_windows))
