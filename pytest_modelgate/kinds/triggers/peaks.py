"""The highest frame scores of all recordings, kept in bounded memory to try other thresholds."""

import numpy as np

from pytest_modelgate.stats.design import Array

MOST_OUTSIDE = 1_000_000
"""Frames outside the events' windows. A threshold at which more of them fire is of no use."""
MOST_INSIDE = 3_000_000
DEPTHS = (MOST_OUTSIDE // 64, MOST_OUTSIDE // 8, MOST_OUTSIDE)
"""A sweep of frame scores goes deeper only while a lower threshold could still be better."""


class Peaks:
    """Every frame that scores above `floor`. Which those are never depends on their order."""

    def __init__(self) -> None:
        self._outside, self._inside = _Pool(MOST_OUTSIDE), _Pool(MOST_INSIDE)

    @property
    def floor(self) -> np.float64:
        return max(self._outside.floor, self._inside.floor)

    def add(self, times: Array, scores: Array, inside: Array) -> None:
        if inside.any():
            self._inside.add(times[inside], scores[inside])
            times, scores = times[~inside], scores[~inside]
        self._outside.add(times, scores)

    def absorb(self, other: Peaks, offset: int) -> None:
        """Take in the frames of other recordings, which start at `offset` here."""
        for pool, theirs in ((self._outside, other._outside), (self._inside, other._inside)):
            pool.floor = max(pool.floor, theirs.floor)
            times, scores = theirs.above(pool.floor)
            pool.add(times + offset, scores)

    def highest(self, outside: int, inside: int) -> tuple[Array, Array, float]:
        """The frames above the lowest floor that leaves at most so many, by time; and the floor."""
        floor = max(self.floor, self._outside.floor_of(outside), self._inside.floor_of(inside))
        parts = zip(self._outside.above(floor), self._inside.above(floor), strict=True)
        times, scores = map(np.concatenate, parts)
        order = np.argsort(times, kind="stable")
        return times[order], scores[order], float(floor)


class _Pool:
    def __init__(self, most: int) -> None:
        self._most, self._size, self.floor = most, 0, np.float64(-np.inf)
        self._times, self._scores = [np.zeros(0, np.int64)], [np.zeros(0)]

    def add(self, times: Array, scores: Array) -> None:
        if not len(times):
            return
        self._times.append(times)
        self._scores.append(scores)
        self._size += len(times)
        if self._size > self._most * 3 // 2:
            self.floor = self.floor_of(self._most)
            times, scores = self.above(self.floor)
            self._times, self._scores, self._size = [times], [scores], len(times)

    def floor_of(self, count: int) -> np.float64:
        """The lowest score that at most `count` frames exceed."""
        if self._size <= count:
            return self.floor
        scores = np.concatenate(self._scores)
        scores.partition(self._size - count - 1)
        return max(self.floor, np.float64(scores[self._size - count - 1]))

    def above(self, floor: np.float64) -> tuple[Array, Array]:
        scores = np.concatenate(self._scores)
        kept = np.flatnonzero(scores > floor)
        return np.concatenate(self._times)[kept], scores[kept]
