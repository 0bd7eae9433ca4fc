"""COCO's greedy matching of detections to true boxes, on all images and thresholds at once."""

from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from pytest_modelgate.inputs.hashing import mix
from pytest_modelgate.kinds.boxes.reading import AREA, CROWD, SCORE
from pytest_modelgate.kinds.rows.items import Items
from pytest_modelgate.stats.design import Array
from pytest_modelgate.stats.detections import Matches, stable_order

OVERLAPS = np.linspace(0.5, 0.95, 10)
AREAS = {"": (0, np.inf), "small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, np.inf)}
_PAIRS = 2**16
"""How many pairs of boxes are compared at once."""


class Matcher:
    """One model's detections of the `classes`, ranked. Ties go by `image_ranks`, then as given."""

    def __init__(
        self, true: Items, found: Items, classes: Array, image_ranks: Array, most: int
    ) -> None:
        self._true, self._boxes = true, found.numbers
        self._true_classes = classes.searchsorted(true.names)
        self._width, self._matched = len(classes), dict[str, tuple[Array, Array]]()
        codes = pd.Index(classes).get_indexer(pd.Index(found.names))
        order = np.flatnonzero(codes >= 0)
        order = order[stable_order(image_ranks[found.rows[order]])]
        order = order[np.argsort(-found.numbers[order, SCORE], kind="stable")]
        order = order[stable_order(codes[order])]
        by_image = stable_order(found.rows[order])
        turn = np.empty_like(by_image)
        turn[by_image] = _places((found.rows * self._width + codes)[order[by_image]])
        self.cut = found.rows[order[turn >= most]]
        """The image of each detection past the `most` of its class there."""
        self._order, self._turn = order[turn < most], turn[turn < most]
        self._rows, self._classes = found.rows[self._order], codes[self._order]

    def matches(self, area: str, overlap: float | None, code: int | None) -> Matches:
        """For objects of one size, at one overlap or all, and of one class or all."""
        if area not in self._matched:
            self._matched[area] = self._match(area)
        hit, miss = self._matched[area]
        if overlap is not None:
            bit = int(np.abs(OVERLAPS - overlap).argmin())
            hit, miss = hit >> bit & 1, miss >> bit & 1
        objects, found = self._wanted(area), (hit | miss) > 0
        if code is not None:
            objects, found = objects & (self._true_classes == code), found & (self._classes == code)
        hit, miss = hit[found], miss[found]
        return Matches(
            len(self._true.lengths),
            len(OVERLAPS) if overlap is None else 1,
            self._true.rows[objects],
            self._true_classes[objects],
            self._rows[found],
            self._classes[found],
            hit,
            miss,
            mix(self._hashes[found] + (hit.astype(np.uint64) << np.uint64(16) | miss)),
        )

    def outcomes(self) -> Items:
        """The detections that count, each as one hash."""
        hashes = np.zeros(len(self._boxes), np.uint64)
        for column in self._boxes.T[:4]:
            hashes = mix(hashes + (column + 0.0).view(np.uint64))
        hashes = hashes[self._order] + self._hashes
        lengths = np.bincount(self._rows, minlength=len(self._true.lengths))
        return Items(lengths, hashes[stable_order(self._rows)], np.zeros((len(hashes), 0)))

    @cached_property
    def _hashes(self) -> Array:
        score = (self._boxes[self._order, SCORE] + 0.0).view(np.uint64)
        return mix(mix(score) + (self._turn * self._width + self._classes).astype(np.uint64))

    def _wanted(self, area: str) -> Array:
        numbers = self._true.numbers
        return np.asarray(_within(numbers[:, AREA], area) & (numbers[:, CROWD] == 0))

    def _match(self, area: str) -> tuple[Array, Array]:
        """Each detection's hits and misses, with a bit for each threshold."""
        found, true, overlap = self._pairs
        wanted, single = self._wanted(area), self._true.numbers[:, CROWD] == 0
        # Above all, a detection prefers a box that counts.
        order = np.argsort(2 * np.cumsum(_places(found) == 0) - wanted[true], kind="stable")
        found, true, overlap = found[order], true[order], overlap[order]
        enough = ((1 << OVERLAPS.searchsorted(overlap, "right")) - 1).astype(np.uint16)
        matched, hit = np.zeros((2, len(self._rows)), np.uint16)
        taken = np.zeros(len(wanted), np.uint16)
        # Each step settles the next pair of every image and class.
        step = _places(self._rows[found] * self._width + self._classes[found])
        for at in np.split(stable_order(step), np.cumsum(np.bincount(step))[:-1]):
            detection, box = found[at], true[at]
            won = enough[at] & ~(matched[detection] | taken[box])
            matched[detection] |= won
            hit[detection] |= won * wanted[box]
            taken[box] |= won * single[box]
        fits = _within(self._boxes[:, 2] * self._boxes[:, 3], area)[self._order]
        return hit, (matched ^ np.uint16(2 ** len(OVERLAPS) - 1)) * fits

    @cached_property
    def _pairs(self) -> tuple[Array, Array, Array]:
        """The detections and true boxes that could match, and their overlaps, image by image.

        A detection's boxes come by greatest overlap, and then the later one first.
        """
        group, keys = pd.factorize(self._true.rows * self._width + self._true_classes)
        members, sizes = stable_order(group), np.bincount(group)
        own = pd.Index(keys).get_indexer(pd.Index(self._rows * self._width + self._classes))
        detections = np.flatnonzero(own >= 0)
        detections = detections[stable_order(self._rows[detections])]
        counts, firsts = sizes[own[detections]], (np.cumsum(sizes) - sizes)[own[detections]]
        cuts = np.flatnonzero(np.diff(np.cumsum(counts) // _PAIRS)) + 1
        left, true_left = self._boxes[self._order, 0], self._true.numbers[:, 0].copy()
        right, true_right = left + self._boxes[self._order, 2], true_left + self._true.numbers[:, 2]
        pairs = []
        for start, end in pairwise([0, *cuts.tolist(), len(counts)]):
            found = np.repeat(detections[start:end], counts[start:end])
            true = members[np.repeat(firsts[start:end], counts[start:end]) + _places(found)]
            # In a crowded image, most pairs do not even meet from left to right.
            meet = np.flatnonzero(
                (left[found] < true_right[true]) & (true_left[true] < right[found])
            )
            found, true = found[meet], true[meet]
            boxes = self._boxes.take(self._order[found], axis=0)
            overlap = _overlap(boxes, self._true.numbers.take(true, axis=0))
            found, true, overlap = (x[overlap >= OVERLAPS[0]] for x in (found, true, overlap))
            order = np.lexsort((-true, -overlap, np.cumsum(_places(found) == 0)))
            pairs.append((found[order], true[order], overlap[order]))
        found, true, overlap = map(np.concatenate, zip(*pairs, strict=True))
        return found, true, overlap


def _overlap(found: Array, true: Array) -> Array:
    """Intersection over union; against a crowd, over the detection's own area."""

    def overlap(axis: int) -> Array:
        start = np.maximum(found[:, axis], true[:, axis])
        found_end = found[:, axis] + found[:, axis + 2]
        true_end = true[:, axis] + true[:, axis + 2]
        end: Array = np.minimum(found_end, true_end)
        end -= start
        return end

    width, height = overlap(0), overlap(1)
    shared, own = np.fmax(width, 0) * np.fmax(height, 0), found[:, 2] * found[:, 3]
    union = np.where(true[:, CROWD] != 0, own, own + true[:, 2] * true[:, 3] - shared)
    return np.asarray(shared / np.where(shared > 0, union, 1))


def _within(areas: Array, name: str) -> Array:
    return (areas >= AREAS[name][0]) & (areas <= AREAS[name][1])


def _places(keys: Array) -> Array:
    """Each key's place in its run of equal keys."""
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    return np.arange(len(keys)) - np.repeat(starts, np.diff(starts, append=len(keys)))
