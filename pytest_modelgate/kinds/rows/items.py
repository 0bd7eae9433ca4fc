"""Rows whose outputs and labels are sets of items: a query's documents, an image's boxes."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from pytest_modelgate.inputs.hashing import hash_values, mix
from pytest_modelgate.inputs.one_way import hash_keys, hidden
from pytest_modelgate.kinds.metric import Metric
from pytest_modelgate.kinds.rows.kind import RowKind
from pytest_modelgate.kinds.rows.pairing import Pairing
from pytest_modelgate.kinds.rows.table import Table
from pytest_modelgate.kinds.stored import Ragged, Stored, require
from pytest_modelgate.stats.design import Array


@dataclass(frozen=True, eq=False)
class Items:
    """Each row's items, end to end."""

    lengths: Array = field(default_factory=lambda: np.zeros(0, np.intp))
    names: Array = field(default_factory=lambda: np.zeros(0, np.uint64))
    """The hash of each item's name: a document's id, or an entity's type."""
    numbers: Array = field(default_factory=lambda: np.zeros((0, 1)))
    """A few numbers for each item: a rank, a grade, or a start and an end."""

    @cached_property
    def rows(self) -> Array:
        """The row of each item."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @cached_property
    def starts(self) -> Array:
        """Where each row's items begin."""
        return np.asarray(np.cumsum(self.lengths) - self.lengths)

    def __getitem__(self, rows: Array) -> Items:
        if np.array_equal(rows, np.arange(len(self.lengths))):
            return self
        taken = Ragged(np.arange(len(self.names)), self.lengths)[rows]
        return Items(taken.lengths, self.names[taken.items], self.numbers[taken.items])

    def only(self, chosen: Array) -> Items:
        lengths = np.bincount(self.rows[chosen], minlength=len(self.lengths))
        return Items(lengths, self.names[chosen], self.numbers[chosen])

    def hashes(self) -> Array:
        """Each item's name and numbers as one hash."""
        hashes = mix(self.names)
        for column in self.numbers.T:
            hashes = mix(hashes + hash_values(column))
        return hashes

    def in_rows(self, hashes: Array) -> Array:
        """A hash for each item made to differ from row to row."""
        return np.asarray(hashes + self.rows.astype(np.uint64))

    def fingerprints(self) -> Array:
        """A hash of each row's items."""
        sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(self.hashes())])
        return np.asarray(sums[self.starts + self.lengths] - sums[self.starts])

    @classmethod
    def joined(cls, parts: Sequence[Items]) -> Items:
        columns = zip(*((x.lengths, x.names, x.numbers) for x in parts), strict=True)
        return cls(*map(np.concatenate, columns))


@dataclass(frozen=True, eq=False)
class ItemTable(Table):
    """`truth` is a hash of each row's true items, and `outputs` has each row's place in `found`."""

    found: Items = field(default_factory=Items)
    true: Items = field(default_factory=Items)

    def label_hashes(self) -> Array:
        return np.asarray(self.truth)

    def class_hashes(self) -> list[Array]:
        return [self.true.names, np.zeros(1, np.uint64)]  # never none at all

    def paired_items(self) -> Items:
        """What the model found, on the rows and under the names that pairing gave it."""
        found = self.found
        if self.stored is not None:
            found = replace(found, names=self.column_classes["names"][found.names])
        return found[np.asarray(self.outputs["place"])]


def places(size: int) -> dict[str, Array]:
    """The outputs of an `ItemTable`."""
    return {"place": np.arange(size)}


class ItemKind[T: ItemTable](RowKind[T]):
    """A baseline keeps all that its model found, so it can be scored under any labels."""

    numbers_an_item: ClassVar[int]
    number_type: ClassVar[type[np.generic]] = np.int64
    """Whole numbers are ranks or offsets, so never negative."""
    in_order: ClassVar[bool] = False
    """Whether the order of a row's items means something."""

    @abstractmethod
    def _outcomes(self, view: Any) -> Items:
        """What tells two models apart."""

    @classmethod
    def merge(cls, parts: Sequence[T]) -> T:
        table = super().merge(parts)
        if len(parts) == 1:
            return table
        found, true = Items.joined([x.found for x in parts]), Items.joined([x.true for x in parts])
        return replace(table, outputs=places(table.size), found=found, true=true)

    @classmethod
    def store(cls, measured: T, metrics: Collection[Metric]) -> Stored:
        found = measured.found
        names, codes = np.unique(found.names, return_inverse=True)
        # In the order of their fingerprints, the names would give away a few bits of each.
        by_hash = np.argsort(hidden(names, hash_keys())[0])
        codes = np.argsort(by_hash)[codes]
        order = slice(None) if cls.in_order else np.lexsort((codes, *found.numbers.T, found.rows))
        columns = {"names": codes[order], "numbers": found.numbers[order]}
        return replace(
            super().store(measured, metrics),
            columns={name: Ragged(x, found.lengths) for name, x in columns.items()},
            column_classes={"names": names[by_hash]},
        )

    @classmethod
    def load(cls, stored: Stored) -> T:
        codes, numbers = stored.columns.get("names"), stored.columns.get("numbers")
        if not isinstance(codes, Ragged) or not isinstance(numbers, Ragged):
            raise ValueError(f"the {cls.name} have lost their outputs")
        names = stored.column_classes.get("names")
        require(stored.labels, f"the {cls.name} have no digest of their labels")
        require(
            names is not None
            and np.array_equal(codes.lengths, numbers.lengths)
            and numbers.items.shape == (*codes.items.shape, cls.numbers_an_item)
            and ((codes.items >= 0) & (codes.items < len(names))).all()
            and np.isfinite(numbers.items).all()
            and (cls.number_type is not np.int64 or (numbers.items >= 0).all()),
            f"the outputs of the {cls.name} do not fit each other",
        )
        values = numbers.items.astype(cls.number_type)
        found = Items(codes.lengths, codes.items.astype(np.intp), values)
        return replace(super().load(stored), outputs=places(stored.size), found=found)

    @cached_property
    def _pairing(self) -> Pairing:
        pairing = super()._pairing
        if pairing.old is None:
            return pairing
        new, old = (self._outcomes(x).fingerprints() for x in (self._new, self._old))
        same = new == old if pairing.shared is None else (new == old)[pairing.shared]
        return replace(pairing, unchanged=bool(same.all()))
