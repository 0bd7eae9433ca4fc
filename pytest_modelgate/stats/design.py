"""How a sample is laid out: its slices, weights and groups of dependent rows."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pytest_modelgate.stats.blocks import blocks

Array = NDArray[Any]
Terms = tuple[Array, ...]
"""The arrays that a statistic is computed from, each with one entry a row."""


_BLOCK = 2**17


def tally(keys: Array, space: int, weights: Array | None = None) -> Array:
    """`bincount`, which copies narrow or read-only keys: those go a cached block at a time."""
    as_they_are = keys.dtype == np.intp and keys.flags.writeable
    if as_they_are or len(keys) <= _BLOCK or 8 * space > _BLOCK:
        return np.bincount(keys, weights, space)
    stretches = blocks(len(keys), _BLOCK)
    parts = [
        np.bincount(keys[b], weights if weights is None else weights[b], space) for b in stretches
    ]
    return np.asarray(np.sum(parts, axis=0))


def compact(keys: Array, space: int, *, sort: bool = True) -> tuple[Array, Array]:
    """Renumber integer keys below `space` from 0. Gives the numbers and the key of each."""
    if space > 4 * len(keys) + 1024:
        return pd.factorize(keys, sort=sort)
    used = np.flatnonzero(np.bincount(keys, minlength=1))
    if len(used) == space:
        return keys.astype(np.intp), used
    number = np.zeros(space, dtype=np.intp)
    number[used] = np.arange(len(used))
    return number[keys], used


@dataclass(frozen=True, eq=False)
class Design:
    """The layout of `size` entries. An entry is a row, or a cell of rows that are alike.

    None stands for the plain case: one slice, equal weights, independent rows, a row an entry.
    """

    size: int
    slices: int = 1
    slice: Array | None = None
    """It may have a narrow dtype."""
    weight: Array | None = None
    group: Array | None = None
    whole: bool = True
    """False for slices of the data, where the rows of a lone group count as independent."""
    count: Array | None = None
    square: Array | None = None
    """For cells of weighted rows, the sum of the squared weights."""
    origin: tuple[Design, Array] | None = None
    """For cells that mix groups, the layout of the rows and the cell of each."""
    second_group: Array | None = None
    """A grouping that cuts across `group`. `units` are then those of the coarser one."""
    _made: dict[object, tuple[Terms, Any]] = field(default_factory=dict, init=False, repr=False)

    @property
    def grouped(self) -> bool:
        return self.group is not None or self.origin is not None

    @property
    def is_two_way(self) -> bool:
        return self.group is not None and self.second_group is not None

    @cached_property
    def one_way(self) -> tuple[Design, ...]:
        """The layouts under the first grouping, under the second, and under their cells."""
        first, second = self.group, self.second_group
        assert first is not None and second is not None
        width = int(second.max()) + 1
        keys = first.astype(np.int64, copy=False) * width + second
        cells, used = compact(keys, (int(first.max()) + 1) * width, sort=False)
        groups = (first, second, None if len(used) == self.size else cells)
        return tuple(replace(self, group=group, second_group=None) for group in groups)

    @property
    def plain(self) -> bool:
        """Whether rows are independent and weigh the same."""
        return not self.grouped and (self.weight is None or self.weight is self.count)

    def add(self, values: Array, times: Array | None = None) -> Array:
        """Each slice's sum of `values`, multiplied by `times`."""
        if self.slice is not None:
            unit = times is None or (np.ndim(times) == 0 and times == 1)
            product = values if unit else values * times
            if np.ndim(product) == 0 and self.count is None:
                return np.asarray(self.rows * product)
            if np.ndim(product) == 0:
                product = np.full(self.size, product)
            return tally(self.slice, self.slices, product)
        if times is None and values.dtype == bool and np.ndim(values):
            return np.array([float(np.count_nonzero(values))])
        if times is None:
            return np.array([values.sum() * (1 if np.ndim(values) else self.size)], dtype=float)
        if np.ndim(values) == np.ndim(times) == 0:
            return np.array([values * times * self.size])
        if np.ndim(values) == 0 or np.ndim(times) == 0:
            entries, factor = (values, times) if np.ndim(values) else (times, values)
            return np.asarray(self.add(entries) * factor)
        if values is times and values.dtype == bool:
            return self.add(values)
        return np.array([np.einsum("i,i", values, times, dtype=float)])

    def total(self, values: Array) -> Array:
        """Each slice's weighted sum of `values`."""
        return self.add(values, self.weight)

    def spread(self, by_slice: Array) -> Array:
        """Each entry's slice's value; a scalar if there is one slice."""
        return np.asarray(by_slice[0]) if self.slice is None else by_slice[self.slice]

    @cached_property
    def rows(self) -> Array:
        if self.count is not None:
            return self.add(self.count)
        if self.slice is None:
            return np.array([float(self.size)])
        return tally(self.slice, self.slices).astype(float)

    @cached_property
    def mass(self) -> Array:
        """Each slice's total weight."""
        return self.rows if self.weight is None else self.add(self.weight)

    @cached_property
    def members(self) -> list[Array]:
        """Each slice's entries."""
        if self.slice is None:
            return [np.arange(self.size)]
        ends = np.cumsum(np.bincount(self.slice, minlength=self.slices))
        return np.split(np.argsort(self.slice, kind="stable"), ends[:-1])

    @cached_property
    def row_units(self) -> Units:
        """Rows as the units, whatever their groups."""
        if self.count is None:
            return Units(self, factor=self.weight)
        if self.square is None or self.weight is None:
            return Units(self, copies=self.count)
        factor = self.square / self.weight
        return Units(self, factor=factor, copies=self.weight / factor)

    @cached_property
    def units(self) -> Units:
        """The independent units: rows, or the part of each group that lies in each slice."""
        if self.origin is not None:
            return replace(self.origin[0].units, cell=self.origin[1])
        if self.is_two_way:
            return min((way.units for way in self.one_way[:2]), key=lambda x: x.layout.size)
        rows = self.row_units
        if self.group is None:
            return rows
        groups = int(self.group.max(initial=0)) + 1
        slices, pairs = np.zeros(self.size, np.intp), self.group
        if self.slice is not None:
            slices, pairs = self.slice, self.slice.astype(np.int64, copy=False) * groups + pairs
        index, keys = compact(pairs, self.slices * groups, sort=False)
        owner, factor, copies = keys // groups, self.weight, None
        lone = np.bincount(owner, minlength=self.slices) == 1
        if not self.whole and lone.any():
            apart = np.flatnonzero(lone[slices])
            index[apart] = len(owner) + np.arange(len(apart))
            factor = np.ones(self.size) if factor is None else factor.astype(float)
            factor[apart] = 1.0 if rows.factor is None else rows.factor[apart]
            own = np.ones(len(apart)) if rows.copies is None else rows.copies[apart]
            copies = np.concatenate([~lone[owner], own])
            owner = np.concatenate([owner, slices[apart]])
        layout = Design(len(owner), self.slices, None if self.slice is None else owner)
        return Units(layout, index, factor, copies)

    def doubled(self) -> Design:
        """The layout of two models' entries, one after the other."""
        slices, weight = (x if x is None else np.tile(x, 2) for x in (self.slice, self.weight))
        return Design(2 * self.size, self.slices, slices, weight)

    def once[T](self, make: Callable[[Terms, Design], T], terms: Terms) -> T:
        """What `make` gives for these very arrays, shared by every statistic that asks."""
        identity = (make, *map(id, terms))
        if identity not in self._made:
            # Holding `terms` keeps their ids from being reused.
            self._made[identity] = (terms, make(terms, self))
        made: T = self._made[identity][1]
        return made

    def collapse(self, terms: Terms) -> tuple[Terms, Design]:
        """Merge rows whose terms, all small integers, are equal."""
        return self.once(_collapse, terms)


def _collapse(terms: Terms, design: Design) -> tuple[Terms, Design]:
    def shape_of(arrays: Iterable[Array]) -> list[int]:
        return [2 if x.dtype == bool else int(x.max(initial=0)) + 1 for x in arrays]

    columns = {id(x): x for x in (design.slice, *terms) if x is not None}
    shape = shape_of(columns.values())
    if design.group is not None:
        # Many groups would leave a cell for each row, so they are reached through the rows.
        with_groups = shape + shape_of([design.group])
        if 4 * math.prod(with_groups) <= design.size:
            columns[id(design.group)], shape = design.group, with_groups
    space = math.prod(shape)
    if space >= 2**62:
        return terms, design
    key = np.zeros(design.size, np.min_scalar_type(-space - 1))
    for column, length in zip(columns.values(), shape, strict=True):
        key *= length
        np.add(key, column, out=key, casting="unsafe")
    index, keys = compact(key, space) if space > 4 * design.size + 1024 else (key, None)
    count = tally(index, space if keys is None else len(keys))
    used = np.flatnonzero(count)
    parts = np.unravel_index(used if keys is None else keys, shape)
    cell = {name: x.astype(columns[name].dtype) for name, x in zip(columns, parts, strict=True)}
    weight, square = None, None
    if design.weight is not None:
        weight, square = (
            tally(index, len(count), w)[used] for w in (design.weight, design.weight**2)
        )
    origin = None
    if design.group is not None and id(design.group) not in columns:
        origin = (design, (np.cumsum(count > 0) - 1)[index])
    count = count[used].astype(float)
    return tuple(cell[id(term)] for term in terms), replace(
        design,
        size=len(used),
        slice=cell.get(id(design.slice)),
        group=cell.get(id(design.group)),
        weight=count if weight is None else weight,
        count=count,
        square=square,
        origin=origin,
    )


@dataclass(frozen=True, eq=False)
class Units:
    """Turns values per unit of weight into values per independent unit, and sums over those."""

    layout: Design
    index: Array | None = None
    factor: Array | None = None
    copies: Array | None = None
    """How many identical units each one stands for."""
    cell: Array | None = None
    """Each row's cell, if values are given by cell."""

    def of(self, values: Array) -> Array:
        values = self._by_row(values)
        weighted = values if self.factor is None else values * self.factor
        if self.index is None:
            return weighted
        if np.ndim(weighted) == 0:
            return np.asarray(self._entries * weighted)
        return np.bincount(self.index, weighted, self.layout.size)

    def dot(self, first: Array, second: Array) -> Array:
        """Each slice's sum over its units of `first` times `second`."""
        return self.layout.add(first, second if self.copies is None else second * self.copies)

    def count(self, chosen: Array) -> Array:
        """Each slice's number of units that have a `chosen` entry."""
        if self.index is not None and np.ndim(chosen):
            chosen = self._by_row(chosen)
            if 2 * np.count_nonzero(chosen) < len(chosen):
                chosen = np.bincount(self.index[chosen], minlength=self.layout.size) > 0
            else:
                chosen = (
                    np.bincount(self.index[~chosen], minlength=self.layout.size) < self._entries
                )
        if self.copies is None and np.ndim(chosen) == 0:
            return np.asarray(self.layout.rows * chosen)
        return self.layout.add(chosen, self.copies)

    def effective(self, values: Array) -> Array:
        """Kish's effective number of units, when each counts as much as its `values`."""
        sizes = self.of(values)
        square = self.dot(sizes, sizes)
        units: Array = np.where(square > 0, self.dot(sizes, np.ones(())) ** 2 / square, 0.0)
        return units

    @cached_property
    def _entries(self) -> Array:
        """How many entries each unit has."""
        assert self.index is not None
        return np.bincount(self.index, minlength=self.layout.size)

    def _by_row(self, values: Array) -> Array:
        return values if self.cell is None or np.ndim(values) == 0 else values.take(self.cell)
