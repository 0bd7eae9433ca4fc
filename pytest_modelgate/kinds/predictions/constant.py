"""Finds slices where the outputs became constant, and tests whether the baseline's meant anything.

Every test is Fisher's exact one, or several under Bonferroni's correction, so it holds for two
positives among thousands of rows.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special

from pytest_modelgate.inputs.ids import Ids
from pytest_modelgate.stats.design import Array, Design

Test = Callable[[Array, Array], float]
"""The one-sided p-value that outputs, the second argument, tell the true classes apart."""
Read = tuple[Test, Array, Array]
"""The output that a metric reads, after the test that suits it and the true labels."""

_MOST_CUTS = 16
_FEWEST_APART = 12
"""Rows with another label than the usual one. A sound model may lose fewer by luck."""


def became_constant(
    read: Callable[[bool], Read], rows: Array | None, design: Design, ids: Ids | None
) -> Array | None:
    """For each slice, the p-value that the baseline's outputs told its true labels apart.

    It is NaN unless today's output is constant there and the baseline's varied, and None stands
    for NaN everywhere. `read(True)` gives the baseline's.
    """
    chosen = slice(None) if rows is None else rows
    tested = ~varies(read(False)[2][chosen], design)
    if not tested.any():
        return None
    test, truth, output = read(True)
    tested &= varies(output[chosen], design)
    if not tested.any():
        return None
    order = np.arange(design.size) if ids is None else np.argsort(ids.hashes[chosen])
    return p_values(test, truth[chosen], output[chosen], design, tested, order)


def varies(output: Array, design: Design) -> Array:
    """Whether each slice has rows with different outputs."""
    if output.ndim == 2:
        found = varies(output[:, 0], design)
        for column in range(1, output.shape[1]):
            if not found.all():
                found |= varies(output[:, column], design)
        return found
    if design.slice is None:
        return np.array([(output != output[0]).any()])
    example = np.empty(design.slices, output.dtype)
    example[design.slice] = output
    return design.add(output != example[design.slice]) > 0


def p_values(
    test: Test, truth: Array, output: Array, design: Design, tested: Array, order: Array
) -> Array:
    """The test on each of the `tested` slices, and NaN elsewhere. `order` is the rows' own."""
    found = np.full(design.slices, np.nan)
    slices = np.zeros(design.size, np.intp) if design.slice is None else design.slice
    order = order[tested[slices[order]]]
    order = order[np.argsort(slices[order], kind="stable")]
    for rows in np.split(order, np.flatnonzero(np.diff(slices[order])) + 1):
        labels = _upper_half(truth[rows]) if test is numbers_test else truth[rows]
        kept = _independent(labels, None if design.group is None else design.group[rows])
        found[slices[rows[0]]] = test(labels[kept], output[rows[kept]])
    return found


def labels_test(truth: Array, predicted: Array) -> float:
    """Whether some class is predicted more often on its own rows than on others."""
    width = int(max(truth.max(), predicted.max())) + 1
    hits, flagged, actual = (
        np.bincount(x, minlength=width) for x in (truth[truth == predicted], predicted, truth)
    )
    if len(predicted) - flagged.max() < _FEWEST_APART:
        return 1.0
    classes = np.flatnonzero((flagged > 0) & (actual > 0))
    if np.count_nonzero(flagged + actual) == 2:
        classes = classes[:1]  # either class gives the same test
    tables = ((int(hits[k]), int(flagged[k]), int(actual[k])) for k in classes)
    return _corrected([_fisher(*table, len(truth)) for table in tables])


def scores_test(truth: Array, score: Array) -> float:
    """Whether the positives rank high. For a matrix, `truth` is each row's own column."""
    if score.ndim == 2:
        return _corrected([scores_test(truth == k, score[:, k]) for k in np.unique(truth)])
    own = np.sort(score[truth])[::-1]
    # A cut below the k-th positive, for some k that are fixed beforehand.
    hits = np.unique(np.linspace(len(own), 1, min(len(own), _MOST_CUTS)).round().astype(int))
    flagged = len(score) - np.sort(score).searchsorted(own[hits - 1])
    cuts = zip(hits, flagged, strict=True)
    return _corrected([_fisher(k, above, len(own), len(score)) for k, above in cuts])


def numbers_test(upper: Array, predicted: Array) -> float:
    """Whether the rows with the larger true values are predicted to be larger."""
    return scores_test(upper, predicted)


def _upper_half(values: Array) -> Array:
    middle = np.median(values)
    return np.asarray(values > middle if values.max() > middle else values >= middle)


def _independent(labels: Array, group: Array | None) -> Array:
    """One row for each group and class. The rows of a lone group count as independent."""
    if group is None or (group == group[0]).all():
        return np.arange(len(labels))
    return np.flatnonzero(~pd.MultiIndex.from_arrays([group, labels]).duplicated())


def _fisher(hits: int, flagged: int, positives: int, rows: int) -> float:
    """The chance that `flagged` rows drawn at random hold at least `hits` positives."""
    k = np.arange(hits, min(flagged, positives) + 1)
    ways = _log_choose(positives, k) + _log_choose(rows - positives, flagged - k)
    return float(np.exp(ways - _log_choose(rows, flagged)).sum())


def _log_choose(n: int, k: Array | int) -> Array:
    return np.asarray(special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(n - k + 1))


def _corrected(found: list[float]) -> float:
    return min(1.0, len(found) * min(found)) if found else 1.0
