"""The probes of several columns together."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from pytest_modelgate.errors import some
from pytest_modelgate.kinds.datasets import descriptions
from pytest_modelgate.kinds.datasets.descriptions import Description
from pytest_modelgate.kinds.datasets.features import MISSING, Feature
from pytest_modelgate.kinds.datasets.probes import Probe, Rows, SetPair, taken
from pytest_modelgate.stats import domain_classifiers
from pytest_modelgate.stats.design import Array
from pytest_modelgate.stats.distances import kolmogorov_smirnov, total_variation

_TOGETHER = "all columns together"
_MOST_BINS = 24
_MOST_CELLS = 8_000_000
"""Rows times columns of a matrix that a classifier reads."""
_FEWEST_ROWS = 250
_MOST_NEIGHBOURS_TESTED = 2_500


@dataclass(frozen=True)
class _Binned:
    """A column of the sampled rows, those of both sets end to end, in a few named bins."""

    name: str
    bins: Array
    words: list[str]


def joint_probes(sets: SetPair) -> Iterator[Probe]:
    if len(sets.features) < 2:
        return
    yield from _pair_probe(sets)
    most = max(_FEWEST_ROWS, _MOST_CELLS // (4 * len(sets.features)))
    if (halves := sets.halves(most)) is None:
        return
    learn, test = halves
    rows = (np.concatenate([learn[0], test[0]]), np.concatenate([learn[1], test[1]]))
    blocks = [_coordinates(feature, rows) for feature in sets.features]
    owner = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
    learn_a, test_a, learn_b, test_b = np.split(
        np.concatenate(blocks).T, np.cumsum([len(learn[0]), len(test[0]), len(learn[1])])
    )
    for form, what in ((np.asarray, "differences"), (np.abs, "differences in spread")):
        first, second = form(learn_a), form(learn_b)
        weights = domain_classifiers.direction(first, second).astype(np.float32)
        lead = np.bincount(owner, weights * (second.mean(axis=0) - first.mean(axis=0)))
        most_telling = some(sets.features[k].name for k in np.argsort(-lead, kind="stable"))
        scores = (form(test_a) @ weights, form(test_b) @ weights)
        yield _classifier_probe(sets, scores, test, f"their {what} add up, led by {most_telling}")
    score, few = domain_classifiers.neighbours(learn_a, learn_b), slice(_MOST_NEIGHBOURS_TESTED)
    scores = (score(test_a[few]), score(test_b[few]))
    how = "rows resemble those of their own set more than those of the other"
    yield _classifier_probe(sets, scores, (test[0][few], test[1][few]), how)


def _classifier_probe(sets: SetPair, scores: Rows, rows: Rows, how: str) -> Probe:
    distance = kolmogorov_smirnov(*sets.draws(scores, rows), one_sided=True)
    return Probe(_TOGETHER, distance, partial(descriptions.of_scores, sets.names, scores, how), 0)


def _pair_probe(sets: SetPair) -> Iterator[Probe]:
    """The table of the two columns whose relation changed most."""
    features = sets.features[:: -(-len(sets.features) // domain_classifiers.WIDEST_MATRIX)]
    most = max(_FEWEST_ROWS, _MOST_CELLS // (2 * len(features)))
    rows = (sets.sample[0][:most], sets.sample[1][:most])
    most_bins = min(_MOST_BINS, max(2, 2 * domain_classifiers.WIDEST_MATRIX // len(features)))
    columns = [_binned(feature, rows, most_bins) for feature in features]
    columns = [column for column in columns if len(column.words) > 1]
    if len(columns) < 2:
        return
    blocks = [column.bins == np.arange(len(column.words) - 1)[:, None] for column in columns]
    owner = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
    flags_a, flags_b = np.split(np.concatenate(blocks).T, [len(rows[0])])
    x, y = (columns[k] for k in domain_classifiers.most_changed_pair(flags_a, flags_b, owner))
    first, second = np.split(x.bins.astype(int) * len(y.words) + y.bins, [len(rows[0])])
    words = np.array([f"{one} with {other}" for one in x.words for other in y.words], dtype=object)
    distance = total_variation(*sets.draws((first, second), rows), len(words))

    def description() -> Description:
        return descriptions.of_categories(sets.names, (first, second), words, most=1)

    pairs = len(columns) * (len(columns) - 1) // 2
    yield Probe(f"{x.name} and {y.name} together", distance, description, 0, pairs)


def _binned(feature: Feature, rows: Rows, most: int) -> _Binned:
    """Numbers on either side of their median, or the commonest categories and the rest."""
    name = feature.name
    if feature.numbers is None:
        assert feature.codes is not None and feature.words is not None
        used, codes, counts = np.unique(
            np.concatenate(taken(feature.codes, rows)), return_inverse=True, return_counts=True
        )
        order = np.argsort(-counts, kind="stable")
        kept = min(most - 1, int((counts >= len(codes) / (4 * most)).sum()))
        words = [f"{name}={some([word])}" for word in feature.words[used[order[: kept + 1]]]]
        if len(used) > kept + 1:
            words[-1] = f"another {name}"
        return _Binned(name, np.minimum(np.argsort(order), kept).astype(np.uint8)[codes], words)
    values = np.concatenate(taken(feature.numbers, rows))
    missing = np.isnan(values)
    present = np.sort(values[~missing])
    if not len(present):
        return _Binned(name, missing, [])
    cut = present[(len(present) - 1) // 2]
    if cut == present[-1] > present[0]:
        cut = present[present < cut][-1]
    shown = descriptions.formatter(feature.scale)(cut)
    words = [f"{name} <= {shown}", f"{name} > {shown}", f"{name}={MISSING}"]
    bins = np.where(missing, 2, values > cut).astype(np.uint8)
    return _Binned(name, bins, words[: bins.max() + 1])


def _coordinates(feature: Feature, rows: Rows) -> Array:
    """One line for a number's rank, and one for each common category or for a missing value."""
    if feature.numbers is None:
        column = _binned(feature, rows, _MOST_BINS)
        return np.asarray(column.bins == np.arange(len(column.words))[:, None], np.float32)
    values = np.concatenate(taken(feature.numbers, rows))
    lines = [domain_classifiers.ranks(values)] + [np.isnan(values)] * (feature.codes is not None)
    return np.array(lines, np.float32)
