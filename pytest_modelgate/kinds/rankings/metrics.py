"""Metrics of ranked results. Where scores tie, each is the mean over all orders of the tie."""

import re
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from pytest_modelgate.kinds.metric import UNIT_SPAN, Key, Metric, share_metric
from pytest_modelgate.kinds.rankings.reading import Rankings
from pytest_modelgate.kinds.rows.items import Items
from pytest_modelgate.kinds.rows.view import RowView
from pytest_modelgate.kinds.same_items import places_among
from pytest_modelgate.stats.design import Array, Terms
from pytest_modelgate.stats.influence import Influence, ratio

RANKINGS = Key("rankings")
NAMES = (
    *("ndcg", "map", "mrr"),
    *(f"{x}@10" for x in ("ndcg", "map", "mrr", "precision", "recall", "hit_rate")),
)
_NAME = re.compile(r"ndcg|map|mrr|(ndcg|map|mrr|precision|recall|hit_rate)@[1-9][0-9]{0,8}")


def find(name: str) -> Metric | None:
    if not _NAME.fullmatch(name):
        return None
    metric = share_metric(
        name,
        True,
        lambda view: view.terms(name),
        Influence(ratio, UNIT_SPAN),
        key=RANKINGS,
        counts="queries",
        undefined="no query has a relevant document",
    )
    return replace(metric, is_mean=True)


def depth(name: str) -> float:
    """How many results of each query a metric reads."""
    return float(name.partition("@")[2] or "inf")


class _Ranks(NamedTuple):
    """Each rank that a graded document may take, and what is expected there."""

    query: Array
    rank: Array
    """From 1."""
    gain: Array
    relevant: Array
    """The chance that the document there is relevant."""
    precision: Array
    """The precision down to it if it is relevant, and else 0."""
    first: Array
    """The chance that it is the first relevant one."""


class RankingView(RowView):
    """One model's results under the judgements and settings of `today`."""

    def __init__(self, table: Rankings, today: Rankings) -> None:
        super().__init__(table)
        self._today, self.found = today, table.paired_items()
        self._shown: dict[float, tuple[Array, Array]] = {}

    def terms(self, name: str) -> Terms:
        """Each query's value, and whether it counts: it must have something to find."""
        kind, k, ranks = name.partition("@")[0], depth(name), self._ranks
        true = self._today.true
        relevant = self._sum(true.rows, self._is_relevant(true.numbers[:, 0]))
        most = self._ideal_gain(k) if kind == "ndcg" else relevant
        fractions: dict[str, tuple[Array, Array | float]] = {
            "ndcg": (ranks.gain / np.log2(ranks.rank + 1), most),
            "map": (ranks.precision, relevant),
            "mrr": (ranks.first / ranks.rank, 1),
            "precision": (ranks.relevant, k),
            "recall": (ranks.relevant, relevant),
            "hit_rate": (ranks.first, 1),
        }
        parts, whole = fractions[kind]
        values = self._sum(ranks.query, parts * (ranks.rank <= k)) / np.where(most > 0, whole, 1)
        return np.minimum(values, 1), (most > 0).astype(float)

    def unjudged_share(self, k: float, queries: Array) -> float:
        """Among the first `k` results of the chosen queries. NaN if they have none."""
        if k not in self._shown:
            top = np.flatnonzero(self.found.numbers[:, 0] < k)
            places = k - self.found.numbers[top, 0]
            within = np.minimum(places / self._tied[top], 1)
            rows, unjudged = self.found.rows[top], self._judgement[top] < 0
            self._shown[k] = self._sum(rows, within * unjudged), self._sum(rows, within)
        part, whole = (x[queries].sum() for x in self._shown[k])
        return float(part / whole) if whole else np.nan

    @cached_property
    def hits(self) -> Items:
        """The found documents with a grade: how many score higher, how many tie, and the grade."""
        found, grades = self.found, np.append(self._today.true.numbers[:, 0], 0)
        graded = np.flatnonzero((grades > 0)[self._judgement])
        numbers = found.numbers[graded, 0], self._tied[graded], grades[self._judgement[graded]]
        return replace(found.only(graded), numbers=np.column_stack(numbers))

    @cached_property
    def _judgement(self) -> Array:
        """Each found document's place among the judgements, or -1."""
        return places_among(self._today.true, self.found)

    @cached_property
    def _tied(self) -> Array:
        """How many documents share the score of each."""
        ties = self.found.starts[self.found.rows] + self.found.numbers[:, 0]
        return np.asarray(np.bincount(ties)[ties])

    @cached_property
    def _ranks(self) -> _Ranks:
        hits = self.hits
        before, tied, grade = hits.numbers.T
        _, one, tie = np.unique(
            self.found.starts[hits.rows] + before, return_index=True, return_inverse=True
        )
        query, before, tied = hits.rows[one], before[one], tied[one].astype(np.intp)
        gain, relevant = (
            np.bincount(tie, x) for x in (self._gain(grade), self._is_relevant(grade))
        )
        earlier = np.cumsum(relevant) - relevant
        earlier = earlier - earlier[query.searchsorted(query)]
        # From here on there is an entry for each rank that a tie covers: rank j of its n.
        j = np.arange(tied.sum()) - np.repeat(np.cumsum(tied) - tied, tied)
        query, before, n, gain, r, earlier = (
            np.repeat(x, tied) for x in (query, before, tied, gain, relevant, earlier)
        )
        rank = before + j + 1
        so_far = earlier + 1 + j * (r - 1) / np.maximum(n - 1, 1)
        leads, first = (earlier == 0) & (r > 0) & (j <= n - r), np.zeros(len(j))
        first[leads] = _first_relevant_at(j[leads], n[leads], r[leads])
        return _Ranks(query, rank, gain / n, r / n, r / n * so_far / rank, first)

    def _ideal_gain(self, k: float) -> Array:
        true = self._today.true
        true = true.only(true.numbers[:, 0] > 0)
        grades = true.numbers[np.lexsort((-true.numbers[:, 0], true.rows)), 0]
        rank = np.arange(len(grades)) - true.starts[true.rows] + 1
        return self._sum(true.rows, self._gain(grades) / np.log2(rank + 1) * (rank <= k))

    def _gain(self, grades: Array) -> Array:
        return grades if self._today.settings["gain"] == "linear" else np.exp2(grades) - 1

    def _is_relevant(self, grades: Array) -> Array:
        """To float32, in which a grade of 0.7 is a little less."""
        return np.asarray(grades.astype(np.float32) >= np.float32(self._today.settings["relevant"]))

    def _sum(self, query: Array, values: Array) -> Array:
        return np.bincount(query, values, self._today.size)


def _first_relevant_at(j: Array, n: Array, r: Array) -> Array:
    """The chance that, of n shuffled documents with r relevant, just j come before the first."""
    none_yet = (gammaln(n - r + 1) - gammaln(n - r - j + 1)) - (gammaln(n + 1) - gammaln(n - j + 1))
    return np.asarray(np.exp(none_yet) * r / (n - j))
