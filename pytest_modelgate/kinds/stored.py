"""A measurement in the form that a baseline keeps, whatever its kind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from pytest_modelgate.inputs.columns import Coded, Column
from pytest_modelgate.inputs.hashing import mix
from pytest_modelgate.inputs.one_way import hidden, hidden_text
from pytest_modelgate.kinds.metric import Key
from pytest_modelgate.results import Json
from pytest_modelgate.stats.design import Array


class LabelDigest(NamedTuple):
    """Shows whether labels changed without keeping them."""

    whole: str
    checks: Array
    """16 bits a row, to count the changes."""


@dataclass(frozen=True, eq=False)
class Ragged:
    """Any number of items in each row, such as an image's boxes. `items` has them end to end."""

    items: Array
    lengths: Array

    def __getitem__(self, rows: Array) -> Ragged:
        starts, lengths = np.cumsum(self.lengths) - self.lengths, self.lengths[rows]
        moves = starts[rows] - (np.cumsum(lengths) - lengths)
        return Ragged(self.items[np.repeat(moves, lengths) + np.arange(lengths.sum())], lengths)


@dataclass(frozen=True, eq=False)
class Stored:
    """A kind fills this with fingerprints, and `hidden` makes them one-way before it is written."""

    about: Json = field(default_factory=dict)
    """The kind's settings and single numbers, which go into the summary."""
    size: int = 0
    counts: str = "rows"
    columns: Mapping[str, Column | Ragged] = field(default_factory=dict)
    """Numbers, matrices, classes or ragged rows, each with an entry for each row."""
    column_classes: Mapping[str, Array] = field(default_factory=dict)
    """For a matrix, the hash of the class of each of its columns."""
    ids: Array | None = None
    labels: LabelDigest | None = None
    metric_values: Mapping[str, float] = field(default_factory=dict)
    """What the user's own functions gave on these rows, to notice when they change."""
    steps: int = 0
    """How many one-way steps its hashes have been through."""

    def hidden(self, keys: Sequence[bytes]) -> Stored:
        """After those steps of `keys` that it still lacks, in the order of its new ids."""
        if not (lacking := keys[self.steps :]):
            return self
        ids, labels = self.ids, self.labels
        if ids is None:
            order = np.arange(self.size)
        else:
            ids, pads = hidden(ids, lacking, self.size)
            order = np.argsort(ids)
            ids.sort()
        if ids is None and labels is not None:
            pads = hidden(positions(self.size), keys)[1]
            pads ^= hidden(positions(self.size), keys[: self.steps])[1]
        if labels is not None:
            labels = LabelDigest(hidden_text(labels.whole, lacking), (labels.checks ^ pads)[order])
        return replace(
            self,
            columns={name: _hidden(x[order], lacking) for name, x in self.columns.items()},
            column_classes={k: hidden(x, lacking)[0] for k, x in self.column_classes.items()},
            ids=ids,
            labels=labels,
            steps=len(keys),
        )

    def numbers(self, name: str, ndim: int = 1) -> Array:
        """A column that the kind cannot do without."""
        column = self.columns.get(name)
        require(isinstance(column, np.ndarray) and column.ndim == ndim, f"it has lost {name}")
        return np.asarray(column)


StoredModel = Mapping[Key, tuple[Stored, ...]]
"""Each measurement of one model, with an entry for each of its runs."""


def positions(size: int) -> Array:
    """What stands for the ids of rows that have none."""
    return mix(np.arange(size, dtype=np.uint64))


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


def _hidden(column: Column | Ragged, keys: Sequence[bytes]) -> Column | Ragged:
    if not isinstance(column, Coded):
        return column
    hashes = hidden(column.hashes, keys)[0]
    by_hash = np.argsort(hashes)
    return Coded.anonymous(np.argsort(by_hash)[column.codes], hashes[by_hash])
