"""A model's outputs on some rows, with the rows' ids, labels, weights, groups and slices."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pytest_modelgate.errors import GateError, some
from pytest_modelgate.goals.grammar import Filter
from pytest_modelgate.inputs.columns import Coded, Column, as_coded, row_hashes
from pytest_modelgate.inputs.hashing import mix
from pytest_modelgate.inputs.ids import Ids, combined
from pytest_modelgate.inputs.slicing import SliceColumns
from pytest_modelgate.inputs.source import Source
from pytest_modelgate.kinds.rows.groups import read_groups
from pytest_modelgate.kinds.stored import LabelDigest, Stored, positions
from pytest_modelgate.stats.blocks import blocks
from pytest_modelgate.stats.design import Array


@dataclass(frozen=True, eq=False)
class Table:
    size: int
    outputs: Mapping[str, Column]
    ids: Ids | None = None
    truth: Column | None = None
    settings: Mapping[str, str] = field(default_factory=dict)
    """What must be equal for two models' outputs to be comparable."""
    counts: str = "rows"
    column_classes: Mapping[str, Array] = field(default_factory=dict)
    """For an output with a column for each class, the hashes of those classes."""
    higher_is_better: bool | None = None
    weight: Array | None = None
    group: Coded | None = None
    slices: SliceColumns | None = None
    stored: Stored | None = None
    """What it was loaded from. Its ids and classes are then one-way hashes, and it has no truth."""
    second_group: Coded | None = field(default=None, kw_only=True)
    """A grouping that cuts across `group`, as weeks do across series."""
    covariates: Mapping[str, Array] = field(default_factory=dict, kw_only=True)
    """Further numbers about the rows. As with weights, today's apply to both models."""

    @property
    def has_labels(self) -> bool:
        return self.truth is not None or bool(self.stored and self.stored.labels)

    def shrink(self) -> None:
        """Give up some speed, and the columns that no goal has named, to save memory."""
        if self.ids is not None:
            self.ids.pack()
        if self.slices is not None:
            self.slices.release()

    def label_hashes(self) -> Array:
        """Each row's label. Fractions count to float32, as their last bits differ by machine."""
        truth = self.truth
        assert truth is not None
        if not isinstance(truth, Coded) and truth.dtype == np.float64:
            with np.errstate(all="ignore"):
                truth = np.where(truth == np.trunc(truth), truth, truth.astype(np.float32))
        hashes = row_hashes(truth)
        return hashes if hashes.ndim == 1 else combined(list(hashes.T))

    def label_digest(self, chosen: Array | None = None) -> LabelDigest | None:
        """A check for every row, and the digest of the `chosen`. Each label is tied to its id."""
        if self.truth is None:
            return None
        ids = positions(self.size) if self.ids is None else self.ids.hashes
        order, labels = self.order, self.label_hashes()
        digest, checks = hashlib.sha256(), np.empty(self.size, np.uint16)
        for rows in (order[block] for block in blocks(self.size)):
            hashes = mix(labels[rows] ^ ids[rows]).astype("<u8", copy=False)
            digest.update((hashes if chosen is None else hashes[chosen[rows]]).data)
            checks[rows] = hashes.astype(np.uint16)
        return LabelDigest(digest.hexdigest(), checks)

    def class_hashes(self) -> list[Array]:
        """The classes that it knows by name."""
        named = [x.hashes for x in self.outputs.values() if isinstance(x, Coded)]
        truth = self.truth.ravel() if isinstance(self.truth, np.ndarray) else self.truth
        labels = [] if truth is None else [as_coded(truth).hashes]
        return [*named, *labels, *self.column_classes.values()]

    @property
    def order(self) -> Array:
        """The rows in an order that does not depend on the one that they came in."""
        return np.arange(self.size) if self.ids is None else self.ids.order

    def selected(self, where: Filter) -> Array:
        return self.slices.select(where) if where and self.slices else np.ones(self.size, bool)

    def examples(self, rows: Array) -> str:
        """A few of `rows`, by id or else by position, the same ones in any row order."""
        if self.ids is None:
            return f"at {some(rows[:4])}"
        return self.ids.examples(rows[np.argsort(self.ids.hashes[rows])])


def with_layout[T: Table](
    table: T, source: Source, weight: Any, group: Any, slices: Any, wanted: Iterable[str]
) -> T:
    """The table with the arguments that every kind of rows takes. Goals name `wanted`."""
    weights = None
    if weight is not None:
        raw = source.column(weight, "weight")
        weights = raw.numbers().astype(float, copy=False)
        raw.refuse(weights < 0, "are negative", "Give weights of 0 or more.")
    first, second = read_groups(source, group, table.size)
    return replace(
        table,
        weight=weights,
        group=first,
        second_group=second,
        slices=SliceColumns.read(source, slices, wanted),
    )


def joined[T: Table](parts: Sequence[T]) -> T:
    """The parts' rows end to end."""
    table = parts[0] if len(parts) == 1 else _concatenated(parts)
    if table.weight is not None and not table.weight.any():
        raise GateError("weight: all weights are 0. Give some rows a weight above 0.")
    return table


def require_alike(arguments: Sequence[Mapping[str, object]]) -> None:
    """Refuse parts that were measured with different arguments."""
    first = arguments[0]
    for other in arguments:
        for name in (name for name in {**first, **other} if first.get(name) != other.get(name)):
            one, two = (some([repr(given.get(name))]) for given in (first, other))
            raise GateError(
                f"the parts disagree on {name} ({one} and {two}). Measure each in the same way."
            )


def _concatenated[T: Table](parts: Sequence[T]) -> T:
    require_alike([_arguments(part) for part in parts])
    first = parts[0]
    ids = first.ids and Ids.joined([part.ids for part in parts if part.ids])
    if ids and len(repeats := ids.repeats()):
        raise ids.repeat_error("id", repeats, "different parts")
    return replace(
        first,
        size=sum(part.size for part in parts),
        outputs={name: _column([x.outputs[name] for x in parts]) for name in first.outputs},
        ids=ids,
        truth=_column([part.truth for part in parts]),
        weight=_column([part.weight for part in parts]),
        group=_column([part.group for part in parts]),
        second_group=_column([part.second_group for part in parts]),
        covariates={x: _column([part.covariates[x] for part in parts]) for x in first.covariates},
        slices=first.slices and SliceColumns.joined(part.slices for part in parts if part.slices),
    )


def _arguments(table: Table) -> dict[str, object]:
    optional = {
        "id": table.ids,
        "weight": table.weight,
        "group": table.group,
        "a second group": table.second_group,
        "labels": table.truth,
    }
    columns = {**table.outputs, **table.covariates}
    shapes = {name: getattr(x, "shape", ())[1:] for name, x in columns.items()}
    return {
        **table.settings,
        "higher_is_better": table.higher_is_better,
        **{f"{name}=": "not given" if x is None else "given" for name, x in optional.items()},
        **{f"the columns of {name}": shape[0] if shape else 1 for name, shape in shapes.items()},
    }


def _column(parts: list[Any]) -> Any:
    if parts[0] is None:
        return None
    return Coded.joined(parts) if isinstance(parts[0], Coded) else np.concatenate(parts)
