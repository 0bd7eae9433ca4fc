"""Rows in order of falling score within each slice, for statistics of ranks."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pandas as pd

from pytest_modelgate.stats.blocks import blocks
from pytest_modelgate.stats.design import Array, Design, compact, tally

_PROBE = 4096
_STRETCH = 1 << 18
_MOST_DOUBLES = 1 << 24
"""With more rows, their influences are single precision. Values and sums never are."""

Sums = defaultdict[str, Array]
"""By name, each slice's sum of something over its steps."""


@dataclass(frozen=True, eq=False)
class _Consecutive(Design):
    """A layout whose entries come slice by slice, so that sums need no lookups."""

    sizes: Array = field(kw_only=True)

    def add(self, values: Array, times: Array | None = None) -> Array:
        product = values if times is None else values * times
        totals, filled = np.zeros(self.slices), self.sizes > 0
        starts = (np.cumsum(self.sizes) - self.sizes)[filled]
        totals[filled] = np.add.reduceat(product, starts, dtype=float)
        return totals

    def spread(self, by_slice: Array) -> Array:
        return np.repeat(by_slice, self.sizes)


class Steps:
    """The weight of positives and of negatives on some steps. Equal scores share a step."""

    def __init__(
        self, positive: Array, weight: Array | None, step: Array | None, sizes: Array, sums: Sums
    ) -> None:
        """`step` is None if each row is one, and is used up. `sums` cover the earlier steps."""
        count = int(sizes.sum())
        self._layout = (
            Design(count) if len(sizes) == 1 else _Consecutive(count, len(sizes), sizes=sizes)
        )
        self._positive, self._sizes, self._sums = positive, sizes, sums
        self._place = step
        """Each row's step, and its negative or positive side."""
        if step is None:
            sides = (x * (1.0 if weight is None else weight) for x in (~positive, positive))
        else:
            step *= 2
            step += positive
            mass = np.bincount(step, weight, 2 * count).reshape(-1, 2)
            sides = (mass[:, side].astype(float) for side in (0, 1))
        self.negatives, self.positives = sides

    def add(self, name: str, by_step: Array) -> Array:
        """Count these into the sum of that name. Gives each slice's part."""
        own = self._layout.add(by_step)
        self._sums[name] = self._sums[name] + own
        return own

    def running(self, name: str, by_step: Array) -> Array:
        """The sum over a step and those above it in its slice."""
        earlier, own = self._sums[name], self.add(name, by_step)
        running = by_step.copy()
        if len(self._sizes) == 1:
            running[0] += earlier[0]
            return np.cumsum(running, out=running)
        filled = self._sizes > 0
        ends = np.cumsum(self._sizes[filled]) - 1
        # Each slice takes its sum back at its end, so that it passes no rounding on to the next.
        running[ends] -= own[filled]
        np.cumsum(running, out=running)
        left = np.r_[0.0, running[ends[:-1]]]
        running += np.repeat(earlier[filled] - left, self._sizes[filled])
        running[ends] = self._sums[name][filled]
        return running

    def by_row(self, if_positive: Array, if_negative: Array, dtype: type) -> Array:
        if self._place is None:
            return np.where(self._positive, if_positive, if_negative)
        sides: Array = np.column_stack((if_negative, if_positive)).astype(dtype, copy=False)
        return np.asarray(sides.ravel().take(self._place))


def by_rank(
    of_steps: Callable[[Steps], tuple[Array, Array]], positive: Array, score: Array, design: Design
) -> tuple[Array, Sums]:
    """Each row's value, given those of the positives and of the negatives on each step.

    The steps come a stretch at a time, from the top, so that little is in memory at once.
    """
    sums, dtype = Sums(lambda: np.zeros(design.slices)), _precision(design)
    if _mostly_tied(score):
        steps = Steps(positive, design.weight, *_steps_by_value(score, design), sums)
        return steps.by_row(*of_steps(steps), dtype), sums
    order, first = _sorted(score, design)
    values: Array = np.empty(design.size, dtype)
    for stretch in _stretches(first):
        rows, starts = order[stretch].astype(np.intp), first[stretch]
        sizes = np.array([np.count_nonzero(starts)])
        if design.slice is not None:
            sizes = tally(design.slice[rows[starts]], design.slices)
        weight = None if design.weight is None else design.weight.take(rows)
        step = None if starts.all() else np.cumsum(starts) - 1
        steps = Steps(positive.take(rows), weight, step, sizes, sums)
        values[rows] = steps.by_row(*of_steps(steps), dtype)
    return values, sums


def by_class(positive: Array, sides: tuple[Array, Array], design: Design) -> Array:
    """Each row's value, given those of the positives and of the negatives in each slice."""
    table: Array = np.column_stack(sides[::-1]).astype(_precision(design)).ravel()
    values = np.empty(design.size, table.dtype)
    for block in blocks(design.size, _STRETCH):
        start = 0 if design.slice is None else 2 * design.slice[block].astype(np.intp)
        table.take(start + positive[block], out=values[block], mode="clip")
    return values


def ranks(score: Array) -> Array:
    """Rank 1 is the highest score, and equal scores share the mean of theirs."""

    def middle(steps: Steps) -> tuple[Array, Array]:
        rank = steps.running("rows", steps.positives) - (steps.positives - 1) / 2
        return rank, rank

    return by_rank(middle, np.ones(len(score), dtype=bool), score, Design(len(score)))[0]


def _precision(design: Design) -> type:
    return np.float32 if design.size > _MOST_DOUBLES else np.float64


def _mostly_tied(score: Array) -> bool:
    probe = score[:: len(score) // _PROBE + 1]
    return len(score) > _PROBE and len(pd.unique(probe)) < 0.9 * len(probe)


def _steps_by_value(score: Array, design: Design) -> tuple[Array, Array]:
    """Each row's step, and each slice's number of steps. Only the distinct scores are sorted."""
    rank, distinct = pd.factorize(score, sort=True)
    np.subtract(len(distinct) - 1, rank, out=rank)
    if design.slice is None:
        return rank, np.array([len(distinct)])
    keys = design.slice.astype(np.intp) * len(distinct) + rank
    step, used = compact(keys, design.slices * len(distinct))
    return step, np.bincount(used // len(distinct), minlength=design.slices)


def _sorted(score: Array, design: Design) -> tuple[Array, Array]:
    """The order by slice and falling score, and which rows in it are the first of a step."""
    order = np.argsort(score)[::-1].astype(np.min_scalar_type(-design.size))
    if design.slice is not None:
        slices = design.slice.astype(np.min_scalar_type(design.slices))[order]
        order = order[np.argsort(slices, kind="stable")]
    first, sizes = np.ones(design.size, dtype=bool), design.rows.astype(np.intp)
    for start in range(0, design.size, _STRETCH):
        ordered = score.take(order[start : start + _STRETCH + 1])
        np.not_equal(ordered[1:], ordered[:-1], out=first[start + 1 : start + _STRETCH + 1])
    first[(np.cumsum(sizes) - sizes)[sizes > 0]] = True
    return order, first


def _stretches(first: Array) -> Iterator[slice]:
    """None ends inside a step."""
    starts = (at + int(first[at:].argmax()) for at in range(0, len(first), _STRETCH))
    cuts = sorted({*(at for at in starts if first[at]), len(first)})
    return (slice(*ends) for ends in pairwise(cuts))
