"""Scores with a row for each example, and how the samples of an example become one row."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pytest_modelgate.errors import GateError, some
from pytest_modelgate.inputs.columns import Coded, Column, Raw
from pytest_modelgate.inputs.ids import Ids
from pytest_modelgate.inputs.slicing import SliceColumns
from pytest_modelgate.kinds.metric import ANY
from pytest_modelgate.kinds.rows.table import Table
from pytest_modelgate.stats.design import Array

EXAMPLE = "example"
"""In a table with a row for each sample, the output that has the hash of the example's id."""

_MOST_PADDING = 20_000_000


@dataclass(frozen=True, eq=False)
class Scores(Table):
    """`values` has each example's mean. Times are in seconds and sizes in bytes."""

    span: tuple[float, float] = ANY
    """The declared range. It changes no value, so a baseline does not keep it."""
    by_sample: Scores | None = None
    """The table that it was made from, to which later parts may add samples."""


def samples_of(table: Table) -> Array:
    """A row for each example: its samples in rising order, and then NaN."""
    samples = table.outputs.get("samples", table.outputs["values"])
    return np.asarray(samples, dtype=float).reshape(table.size, -1)


def sample_counts(table: Table) -> Array:
    return np.asarray(np.count_nonzero(~np.isnan(samples_of(table)), axis=1))


def by_example(table: Scores) -> Scores:
    """A table with a row for each sample, as one with a row for each example."""
    assert table.ids is not None and table.slices is not None
    values, hashes = np.asarray(table.outputs["values"], float), np.asarray(table.outputs[EXAMPLE])
    hashes, first, owner, counts = np.unique(hashes, True, True, True)
    ids = Ids(hashes, tuple(column.iloc[first] for column in table.ids.names[:-1]))
    if len(counts) * counts.max() - len(values) > max(_MOST_PADDING, 4 * len(values)):
        raise GateError(
            f"sample: the id {ids.examples(np.array([counts.argmax()]))} has {counts.max():,} "
            f"samples, and the average id {counts.mean():.1f}. Give each about as many."
        )
    order = np.lexsort((values, owner))
    samples = np.full((len(counts), counts.max()), np.nan)
    samples[np.arange(counts.max()) < counts[:, None]] = values[order]
    outputs = {"values": _means(samples)}
    examples = _Examples(ids, first, owner)
    return replace(
        table,
        size=len(counts),
        outputs=outputs | ({"samples": samples} if counts.max() > 1 else {}),
        ids=ids,
        truth=examples.shared(table.truth, "labels"),
        weight=examples.shared(table.weight, "weight"),
        group=examples.shared(table.group, "group"),
        second_group=examples.shared(table.second_group, "group"),
        slices=_ExampleSlices(table.slices, examples),
        by_sample=table,
    )


@dataclass(frozen=True, eq=False)
class _Examples:
    ids: Ids
    first: Array
    """Each example's first sample."""
    owner: Array
    """Each sample's example."""

    def shared(self, column: Column | None, name: str) -> Any:
        """A column of the samples that describes their examples."""
        if column is None:
            return None
        values = column.codes if isinstance(column, Coded) else column
        if len(mixed := np.unique(self.owner[values != values[self.first][self.owner]])):
            raise GateError(
                f"{name} differs between the samples of one id ({some(self.ids.texts(mixed[:4]))})"
                ". It describes the example, so give all its samples the same."
            )
        return column[self.first]


class _ExampleSlices(SliceColumns):
    def __init__(self, samples: SliceColumns, examples: _Examples) -> None:
        super().__init__([])
        self._samples, self._examples = samples, examples

    def __reduce__(self) -> tuple[Any, ...]:
        return _ExampleSlices, (self._samples, self._examples)

    def column(self, name: str) -> Coded:
        if name not in self._coded:
            self._coded[name] = self._examples.shared(self._samples.column(name), repr(name))
        return self._coded[name]

    def raw(self, name: str) -> Raw:
        return Raw(self._samples.raw(name).values.iloc[self._examples.first], name)


def _means(samples: Array) -> Array:
    """Measured from the lowest, equal samples have exactly their own value as their mean."""
    lowest = samples[:, :1]
    above = samples - lowest
    mean = np.nanmean(above, axis=1)
    means: Array = lowest.ravel() + mean
    return means
