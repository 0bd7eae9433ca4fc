"""Reads the arguments of `masks`. Each pair of label maps is reduced to counts at once."""

from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.errors import GateError, some, within
from pytest_modelgate.inputs.arrays import to_array
from pytest_modelgate.inputs.categories import plain
from pytest_modelgate.inputs.hashing import hash_values, mix
from pytest_modelgate.inputs.source import is_path
from pytest_modelgate.kinds.class_means import read_classes
from pytest_modelgate.kinds.rows.table import Table
from pytest_modelgate.stats.design import Array

_BLOCK = 2**20
"""Pixels counted at once."""
_END = object()


@dataclass(frozen=True, eq=False)
class Masks(Table):
    """The outputs `hits` and `found`, and `true`, count each image's pixels of each class.

    `truth` is a hash of each true map.
    """

    true: Array = field(default_factory=lambda: np.zeros((0, 0)))
    classes: Mapping[int, str] = field(default_factory=dict)
    """The name of each column's class, by its number."""

    def label_hashes(self) -> Array:
        return np.asarray(self.truth)


def read_masks(y_true: Any, y_pred: Any, classes: Any, ignore: Any) -> Masks:
    counter = _Counter(classes, ignore)
    counts, hashes = [], []
    pairs = zip_longest(_images(y_true, "y_true"), _images(y_pred, "y_pred"), fillvalue=_END)
    for at, (true, found) in enumerate(pairs):
        if true is _END or found is _END:
            short, other = ("y_true", "y_pred") if true is _END else ("y_pred", "y_true")
            raise GateError(
                f"{short} ends after {at:,} images, and {other} goes on. Give a map for each image."
            )
        with within(f"The image at {at}"):
            own, digest = counter.count(_map(true, "y_true"), _map(found, "y_pred"))
        counts.append(own)
        hashes.append(digest)
    if not counts:
        raise GateError("y_true has no images. Check the data that it was taken from.")
    hits, true, found = np.stack(counts, axis=1)
    return Masks(
        len(counts),
        {"hits": hits, "found": found},
        truth=np.concatenate(hashes),
        settings=counter.settings,
        counts="images",
        true=true,
        classes=counter.classes,
    )


class _Counter:
    def __init__(self, classes: Any, ignore: Any) -> None:
        several = isinstance(ignore, Iterable) and not isinstance(ignore, str)
        void: list[Any] = [plain(x) for x in (ignore if several else [ignore]) if x is not None]
        named = read_classes(classes)
        for argument, numbers in (("classes", named), ("ignore", void)):
            if others := [x for x in numbers if not isinstance(x, int)]:
                raise GateError(
                    f"{argument}= has {some(map(repr, others))} for a pixel's value. "
                    "Give whole numbers, as in classes={7: 'road'} and ignore=255."
                )
        void = sorted(set(map(int, void)))
        self.classes = {int(x): named[x] for x in sorted(named) if x not in void}
        if not self.classes:
            raise GateError("ignore= leaves none of the classes. Give it only the void values.")
        numbers = list(self.classes)
        in_a_row = numbers[-1] - numbers[0] == len(numbers) - 1
        self.settings = {"classes": f"{numbers[0]} to {numbers[-1]}" if in_a_row else str(numbers)}
        self.settings |= {"ignore": ", ".join(map(str, void))} if void else {}
        self._listed, self._values = len(named), pd.Index(numbers + void)
        self._of_bytes = self._values.get_indexer(pd.RangeIndex(256))

    def count(self, true: Array, found: Array) -> tuple[Array, Array]:
        """Each class's hits, true pixels and found pixels, and a hash of the true map."""
        if true.shape != found.shape:
            raise GateError(
                f"y_true has shape {true.shape} and y_pred {found.shape}. Resize the prediction "
                "to the true map, and turn scores into classes with argmax."
            )
        self._refuse_one_hot(true)
        void = len(self.classes)
        counts = np.zeros((3, void + 1))
        digest = mix(hash_values(np.array(true.shape[-1:])))
        true, found = true.ravel(), found.ravel()
        for start in range(0, len(true), _BLOCK):
            wanted, given = true[start : start + _BLOCK], found[start : start + _BLOCK]
            # Neighbours are mostly alike, so runs of pixels are counted.
            changes = wanted[1:] != wanted[:-1]
            changes |= given[1:] != given[:-1]
            edges = np.concatenate([[0], np.flatnonzero(changes) + 1, [len(wanted)]])
            starts, lengths = edges[:-1], np.diff(edges).astype(float)
            wanted = self._coded(wanted.take(starts), "y_true")
            given = self._coded(given.take(starts), "y_pred", ignored=wanted == void)
            # The terms of a true run add up to the same, however the prediction splits it.
            spans = np.diff(mix((edges + start).astype(np.uint64)))
            digest += spans @ (wanted + 1).astype(np.uint64)
            counts[0] += np.bincount(wanted, lengths * (wanted == given), void + 1)
            counts[1] += np.bincount(wanted, lengths, void + 1)
            counts[2] += np.bincount(given, lengths, void + 1)
        return counts[:, :void].astype(np.min_scalar_type(len(true))), digest

    def _coded(self, values: Array, argument: str, ignored: Array | None = None) -> Array:
        """Each value's column. All void values share the one after the last class."""
        numbers = values if values.dtype.kind == "f" else values.astype(np.int64, copy=False)
        if values.dtype.kind != "f" and values.min() >= 0 and values.max() < len(self._of_bytes):
            places = self._of_bytes.take(numbers)
        else:
            places = self._values.get_indexer(pd.Index(numbers, copy=False))
        if ignored is not None:
            places[ignored] = len(self.classes)
        if places.min() < 0:
            others = np.unique(values[places < 0])
            fix = (
                "List them in classes=, or give the value of unlabelled pixels as ignore=."
                if (others == np.trunc(others)).all()
                else "Turn scores into classes with argmax or a threshold, and resize label maps "
                "by the nearest neighbour."
            )
            raise GateError(
                f"{argument} has values that are none of the classes {self.settings['classes']} "
                f"({some(others)}). {fix}"
            )
        return np.asarray(np.minimum(places, len(self.classes)))

    def _refuse_one_hot(self, true: Array) -> None:
        axes = [x for x in (0, -1) if true.ndim > 2 and true.shape[x] == self._listed]
        if axes and true.max() == 1 and any((true.sum(axis=x) == 1).all() for x in axes):
            raise GateError(
                f"y_true has shape {true.shape} and a channel for each class. Turn it, and y_pred, "
                "into one class for each pixel with argmax."
            )


def _images(given: Any, argument: str) -> Iterator[Any]:
    if hasattr(given, "detach") or hasattr(given, "__array_interface__"):
        given = to_array(given, argument)
    shape = getattr(given, "shape", None)
    if shape is not None and len(shape) == 2 and shape[0] > 1:
        raise GateError(
            f"{argument} has shape {tuple(shape)}, which is one label map. Give a map for each "
            "image, as in [mask]; for flat maps, one in each row, give list(masks)."
        )
    if shape == () or isinstance(given, str | Mapping | Set) or not isinstance(given, Iterable):
        raise GateError(
            f"{argument} is of type {type(given).__name__}. Give a list, array or generator with "
            "a label map for each image."
        )
    return iter(given)


def _map(given: Any, argument: str) -> Array:
    if is_path(given):
        raise GateError(
            f"{argument} holds a path. Load each map as it is needed, as in "
            "(PIL.Image.open(path) for path in paths)."
        )
    if not isinstance(given, np.ndarray) and hasattr(given, "__array_interface__"):
        given = np.asarray(given)
    pixels = to_array(given, argument) if isinstance(given, Iterable) else np.asarray(given)
    if not pixels.ndim or not pixels.size or pixels.dtype.kind not in "biuf":
        raise GateError(
            f"{argument} holds {pixels.dtype} of shape {pixels.shape}, which is no label map. Give "
            "an array of class numbers for each image, as in [mask]."
        )
    return np.atleast_1d(pixels.squeeze())
