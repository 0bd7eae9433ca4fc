"""Classifiers that tell two samples apart where no single column does.

Each learns a score from some rows of each sample, higher where the second is denser. On rows that
it has not seen, the distance between the scores is a lower bound on that between the samples.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from pytest_modelgate.stats.design import Array

Scorer = Callable[[Array], Array]

WIDEST_MATRIX = 1_024
"""The most columns whose covariances are computed."""
_GRID = 64
_NEIGHBOURS_KEPT = 1_000
_BLOCK = 256
_CHARACTERS_READ = 400
_BUCKET_BITS = 18


def ranks(values: Array) -> Array:
    """Approximate mid-ranks from -1 to 1, with NaN in the middle."""
    ordered = np.sort(values[~np.isnan(values)])
    if not len(ordered):
        return np.zeros(len(values))
    grid = ordered[(2 * np.arange(_GRID) + 1) * len(ordered) // (2 * _GRID)]
    place = np.searchsorted(grid, values, side="left") + np.searchsorted(grid, values, side="right")
    return np.where(np.isnan(values), 0.0, place / _GRID - 1)


def most_changed_pair(a: Array, b: Array, owner: Array) -> tuple[int, int]:
    """The owners of the two columns of true and false whose covariance differs most."""
    centred = [x.astype(np.float32) - x.mean(axis=0, dtype=np.float32) for x in (a, b)]
    first, second = (x.T @ x / len(x) for x in centred)
    change = np.where(owner[:, None] < owner, np.abs(first - second), -1)
    row, column = divmod(int(change.argmax()), len(change))
    return int(owner[row]), int(owner[column])


def direction(a: Array, b: Array) -> Array:
    """Fisher's discriminant, shrunk towards the difference of the means where rows are few."""
    means = [x.mean(axis=0) for x in (a, b)]
    if a.shape[1] > WIDEST_MATRIX:
        return np.asarray(means[1] - means[0])
    centred = np.concatenate([a - means[0], b - means[1]])
    covariance = (centred.T @ centred).astype(float) / len(centred)
    ridge = (0.01 + 4 * len(covariance) / len(centred)) * covariance.diagonal().mean() + 1e-6
    return np.linalg.solve(covariance + ridge * np.eye(len(covariance)), means[1] - means[0])


def neighbours(a: Array, b: Array) -> Scorer:
    """The second sample's share of a row's nearest neighbours."""
    kept = min(len(a), len(b), _NEIGHBOURS_KEPT)
    known = np.concatenate([a[:kept], b[:kept]])
    lengths = np.einsum("ij,ij->i", known, known) / 2
    count = math.isqrt(kept)

    def block(rows: Array) -> Array:
        distance = lengths - rows @ known.T
        near = distance <= np.partition(distance, count, axis=1)[:, count, None]
        return np.asarray(near[:, kept:].sum(axis=1) / near.sum(axis=1))

    return lambda rows: np.concatenate(
        [block(rows[start : start + _BLOCK]) for start in range(0, len(rows), _BLOCK)]
    )


def wording(a: Array, b: Array) -> Scorer:
    """Naive Bayes on runs of one and of four characters, which needs no notion of a word."""
    counts = [np.bincount(_runs(x.tolist())[0], minlength=2**_BUCKET_BITS) for x in (a, b)]
    totals = [max(int(count.sum()), 1) for count in counts]
    shares = [count / total for count, total in zip(counts, totals, strict=True)]
    prior = 1 / min(totals)
    weights = np.log((shares[1] + prior) / (shares[0] + prior))

    def score(texts: Array) -> Array:
        buckets, owner = _runs(texts.tolist())
        runs = np.bincount(owner, minlength=len(texts))
        return np.asarray(np.bincount(owner, weights[buckets], len(texts)) / np.fmax(runs, 1))

    return score


def _runs(texts: Sequence[str]) -> tuple[Array, Array]:
    """The hash bucket of each run of characters, and the text that it lies in."""
    heads = [f" {text[:_CHARACTERS_READ]} " for text in texts]
    points = np.frombuffer("".join(heads).encode("utf-32-le", "surrogatepass"), np.uint32)
    owner = np.repeat(np.arange(len(heads), dtype=np.int32), [len(head) for head in heads])
    factor = np.uint32(0x9E3779B1)
    single = points * factor
    run = single
    for step in (1, 2, 3):
        run = (run[:-1] + points[step:]) * factor
    inside = owner[:-3] == owner[3:]
    buckets = np.concatenate([single, run[inside]]) >> np.uint32(32 - _BUCKET_BITS)
    return buckets, np.concatenate([owner, owner[3:][inside]])
