"""Counts at every threshold in one pass, from the highest score down.

Each frame joins the firings once. Usually an earlier trigger hides it. If not, it becomes a trigger
and may hide the next one, which frees a later firing, and so on until the old chain is met again.
"""

from array import array
from dataclasses import dataclass

import numpy as np

from pytest_modelgate.kinds.triggers.counting import Matching, Windows
from pytest_modelgate.stats.design import Array


@dataclass(frozen=True)
class Tally:
    """How a count moves: at threshold number `step`, by `change`, at the place `item`."""

    step: Array
    item: Array
    change: Array

    def totals(self, steps: int, wanted: Array) -> Array:
        """The count at each threshold, of the entries that are `wanted`."""
        return np.bincount(self.step[wanted], self.change[wanted], steps).cumsum()


@dataclass(frozen=True)
class Sweep:
    thresholds: Array
    """Falling. A score at which no trigger changes is left out."""
    floor: float
    """Nothing is known of thresholds this low or lower."""
    times: Array
    scores: Array
    false: Tally
    """Its items are times."""
    hits: Tally
    """Its items are events."""
    hideable: int
    """At a lower threshold, the false triggers can be fewer than at the last by at most this."""


def sweep(
    times: Array, scores: Array, floor: float, windows: Windows, pause: int, spare: int
) -> Sweep:
    """`times` rise, and are those of all frames that score above `floor`.

    The sweep stops early once it has placed `spare` more triggers than there are frames, which
    only a detector that fires without pause brings about.
    """
    inside = windows.contain(times)
    order = np.argsort(-scores, kind="stable")
    false, hits, changed, stop = _descend(
        times, order, inside, Matching(windows, times), pause, spare
    )
    if stop is not None:
        floor = float(scores[stop])
    levels = -np.unique(-scores[np.asarray(changed)])
    levels = levels[levels > floor]

    def tally(entries: array[int], items: Array | None) -> Tally:
        cause, item, change = np.asarray(entries).reshape(-1, 3).T
        known = scores[cause] > floor
        step = (-levels).searchsorted(-scores[cause[known]])
        return Tally(step, item[known] if items is None else items[item[known]], change[known])

    # Between two windows, more firings never make fewer triggers, except that a trigger at the
    # end of the first window can hide one.
    outside = times[~inside & (scores > floor)]
    closed = windows.closes.searchsorted(outside)
    near = closed[closed > windows.closes.searchsorted(outside - pause)]
    hideable = len(np.unique(near))
    return Sweep(levels, floor, times, scores, tally(false, times), tally(hits, None), hideable)


def _descend(
    times: Array, order: Array, inside: Array, matching: Matching, pause: int, spare: int
) -> tuple[array[int], array[int], array[int], int | None]:
    """Gives (cause, item, change) of false triggers and of hits, all causes, and any early stop.

    Frames are positions in `times`, and a cause is the frame whose joining made the change.
    """
    reach = max(pause, 1)
    behind = times.searchsorted(times - reach, "right").astype(np.int32)[order].data
    ahead, within = times.searchsorted(times + reach).astype(np.int32).data, inside.tobytes()
    firing, counted = bytearray(len(times)), bytearray(len(times))
    false, hits, changed = array("i"), array("i"), array("i")
    shifts = len(times) + spare
    for cause, start in zip(order.data, behind, strict=True):
        firing[cause] = 1
        if counted.find(1, start, cause) >= 0:
            continue
        if shifts < 0:
            return false, hits, changed, cause
        changed.append(cause)
        frame = cause
        while frame >= 0:
            counted[frame] = 1
            hidden = counted.find(1, frame + 1, ahead[frame])
            if not within[frame]:
                gained = 1
            else:
                gained = 0
                if (event := matching.offer(frame)) is not None:
                    hits.extend((cause, event, 1))
            if hidden >= 0:
                counted[hidden] = 0
                if not within[hidden]:
                    gained -= 1
                elif (event := matching.withdraw(hidden, counted)) is not None:
                    hits.extend((cause, event, -1))
            if gained:
                false.extend((cause, frame, gained))
            frame = -1 if hidden < 0 else firing.find(1, ahead[frame], ahead[hidden])
            shifts -= 1
    return false, hits, changed, None
