"""A probe is one way in which two sets may differ. These are the probes of a single column."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from pytest_modelgate.inputs.hashing import mix
from pytest_modelgate.kinds.datasets import descriptions
from pytest_modelgate.kinds.datasets.descriptions import Description
from pytest_modelgate.kinds.datasets.features import Feature, hash_rows
from pytest_modelgate.kinds.datasets.reading import Dataset
from pytest_modelgate.stats.design import Array
from pytest_modelgate.stats.distances import Distance, Draw, kolmogorov_smirnov, total_variation
from pytest_modelgate.stats.domain_classifiers import wording

MOST_LEVELS = 100
"""Whole numbers with so few values may stand for categories. More words than this may be text."""
_FEW_VALUES = 10
"""So few categories that their total variation can be bounded on a few hundred rows."""
_MOST_SAMPLED = 20_000
_MOST_TEXTS = 5_000

Rows = tuple[Array, Array]


@dataclass(frozen=True)
class Probe:
    name: str
    distance: Distance
    description: Callable[[], Description]
    coverage: float = 1.0
    """The share of rows that it reads. 0 for a classifier, which gives only a lower bound."""
    tries: int = 1
    """How many probes it was picked from."""
    primary: bool = False
    """Whether it is a column's own distance, which must be shown to be small for a pass.

    The others can only show that the sets differ.
    """


@dataclass(frozen=True)
class SetPair:
    """Two sets and the columns that they share."""

    a: Dataset
    b: Dataset
    features: list[Feature]

    @property
    def names(self) -> tuple[str, str]:
        return self.a.name, self.b.name

    def draws(self, values: Rows, rows: Rows | None = None) -> tuple[Draw, Draw]:
        """`values` with their groups. If they are not of all rows, `rows` says of which."""
        first, second = (
            Draw(x, group if group is None or taken is None else group[taken])
            for x, group, taken in zip(values, self._groups, rows or (None, None), strict=True)
        )
        return first, second

    def halves(self, most: int) -> tuple[Rows, Rows] | None:
        """Rows to learn from and other rows to test on. No group is in both."""
        learn, test = [], []
        for dataset, rows in zip((self.a, self.b), self.sample, strict=True):
            held_out = np.arange(len(rows)) % 2 == 1
            if dataset.groups is not None:
                held_out = np.unique(dataset.groups.hashes[rows], return_inverse=True)[1] % 2 == 1
            learn.append(rows[~held_out][:most])
            test.append(rows[held_out][:most])
        if min(map(len, learn + test)) < 4:
            return None
        return (learn[0], learn[1]), (test[0], test[1])

    @cached_property
    def sample(self) -> Rows:
        """Rows in an order that is as good as random, yet depends only on their content."""
        samples, hashed = [], hash_rows(self.features, np.float32)
        for salt, dataset, hashes in zip((1, 2), (self.a, self.b), hashed, strict=True):
            if dataset.groups is not None:
                hashes = mix(hashes ^ dataset.groups.hashes)
            # Equal rows are numbered, so that each is drawn on its own.
            copies = np.flatnonzero(pd.Series(hashes, copy=False).duplicated())
            number = pd.Series(copies).groupby(hashes[copies], sort=False).cumcount()
            hashes[copies] += mix(number.to_numpy(np.uint64))
            keys = mix(hashes + np.uint64(salt))
            drawn = np.argpartition(keys, min(_MOST_SAMPLED, len(keys) - 1))[:_MOST_SAMPLED]
            samples.append(drawn[np.argsort(keys[drawn])])
        return samples[0], samples[1]

    @cached_property
    def _groups(self) -> list[Array | None]:
        return [
            None if x.groups is None else np.unique(x.groups.hashes, return_inverse=True)[1]
            for x in (self.a, self.b)
        ]


def taken(values: Rows, rows: Rows) -> Rows:
    return values[0][rows[0]], values[1][rows[1]]


def column_probes(feature: Feature, sets: SetPair) -> Iterator[Probe]:
    if feature.codes is not None and feature.words is not None:
        distance = total_variation(*sets.draws(feature.codes), len(feature.words))
        description = (
            descriptions.of_categories if feature.numbers is None else descriptions.of_missing
        )
        describe = partial(description, sets.names, feature.codes, feature.words)
        few = len(feature.words) <= MOST_LEVELS
        yield Probe(feature.name, distance, describe, primary=few)
        if not few:
            yield _commonest_probe(feature.name, feature.codes, feature.words, sets)
        if feature.numbers is None and not few:
            yield from _text_probes(feature.name, feature.codes, feature.words, sets)
    if feature.numbers is not None:
        yield from _number_probes(feature, feature.numbers, sets)


def _number_probes(feature: Feature, numbers: Rows, sets: SetPair) -> Iterator[Probe]:
    rows = None
    if feature.codes is not None:
        rows = (~np.isnan(numbers[0]), ~np.isnan(numbers[1]))
    values = numbers if rows is None else taken(numbers, rows)
    coverage = min(len(x) / len(whole) for x, whole in zip(values, numbers, strict=True))
    if not coverage:
        return
    show = descriptions.formatter(feature.scale)
    levels = None if feature.scale == "date" else _levels(values)
    if levels is None or len(levels) > 2:
        distance = kolmogorov_smirnov(*sets.draws(values, rows))

        def of_numbers() -> Description:
            present = (numbers[0][~np.isnan(numbers[0])], numbers[1][~np.isnan(numbers[1])])
            return descriptions.of_numbers(sets.names, present, feature.scale)

        yield Probe(feature.name, distance, of_numbers, coverage, primary=True)
    if levels is not None:
        first, second = (np.searchsorted(levels, x).astype(np.uint8) for x in values)
        distance = total_variation(*sets.draws((first, second), rows), len(levels))

        def of_levels() -> Description:
            words = np.array([show(level) for level in levels], dtype=object)
            return descriptions.of_categories(sets.names, (first, second), words, ordered=True)

        yield Probe(feature.name, distance, of_levels, coverage, primary=len(levels) <= _FEW_VALUES)


def _levels(values: Rows) -> Array | None:
    """The distinct values, if they are few and whole."""
    for part in (slice(10 * MOST_LEVELS), slice(None)):
        levels = np.union1d(*(np.unique(x[part]) for x in values))
        if len(levels) > MOST_LEVELS or (levels != np.round(levels)).any():
            return None
    return levels


def _commonest_probe(name: str, codes: Rows, words: Array, sets: SetPair) -> Probe:
    """The noise of many rare values would hide a change in the common ones, so they are pooled."""
    counts = np.bincount(np.concatenate(codes), minlength=len(words))
    common = np.argsort(-counts, kind="stable")[:_FEW_VALUES]
    pool = np.full(len(words), _FEW_VALUES, np.uint8)
    pool[common] = np.arange(_FEW_VALUES)
    pooled, names = (pool[codes[0]], pool[codes[1]]), np.append(words[common], "rarer values")
    describe = partial(descriptions.of_categories, sets.names, pooled, names)
    return Probe(name, total_variation(*sets.draws(pooled), len(names)), describe, primary=True)


def _text_probes(name: str, codes: Rows, words: Array, sets: SetPair) -> Iterator[Probe]:
    length = np.fromiter(map(len, words), np.int32, len(words))
    lengths = (length[codes[0]], length[codes[1]])

    def of_lengths() -> Description:
        return descriptions.of_numbers(sets.names, lengths, "number", " characters")

    yield Probe(name, kolmogorov_smirnov(*sets.draws(lengths)), of_lengths, primary=True)
    if (halves := sets.halves(_MOST_TEXTS)) is None:
        return
    learn, test = halves
    score = wording(*(words[x] for x in taken(codes, learn)))
    first, second = (words[x] for x in taken(codes, test))
    scores = (score(first), score(second))
    distance = kolmogorov_smirnov(*sets.draws(scores, test), one_sided=True)
    yield Probe(
        name, distance, partial(descriptions.of_wording, sets.names, (first, second), scores), 0
    )
