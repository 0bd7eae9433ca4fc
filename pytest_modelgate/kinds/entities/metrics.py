"""Precision, recall and F1 of entities. One is right if its start, end and type all are."""

import re
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.errors import GateError, suggest
from pytest_modelgate.inputs.categories import plain
from pytest_modelgate.kinds.entities.reading import Entities
from pytest_modelgate.kinds.metric import UNIT_SPAN, Key, Metric, share_metric
from pytest_modelgate.kinds.rows.items import Items
from pytest_modelgate.kinds.rows.view import RowView
from pytest_modelgate.stats.design import Array, Design, Terms
from pytest_modelgate.stats.influence import Fit
from pytest_modelgate.stats.sets import Labelled, OnSets, over, pooled

ENTITIES = Key("entities")

_MIX = {"f1": 0.5, "precision": 0.0, "recall": 1.0}
"""Each metric divides the hits by this share of the true entities and the rest of those found."""
NAMES = tuple(f"entity_{name}{average}" for average in ("", "_macro") for name in _MIX)


def find(name: str, label: str | None) -> Metric | None:
    match = re.fullmatch(r"entity_(f1|precision|recall)(_macro)?", name)
    if not match or (match[2] and label is not None):
        return None
    mix, macro = _MIX[match[1]], bool(match[2])
    undefined = "there are no true entities" if mix or macro else "no entity was found"
    fit = partial(_macro if macro else pooled, mix)
    return share_metric(
        name,
        True,
        lambda view: (view.by_type,) if macro else view.counts(label),
        OnSets(fit, UNIT_SPAN, discrete=True, counts=not macro, undefined=undefined),
        key=ENTITIES,
        counts="sentences",
        undefined=undefined,
    )


class EntityView(RowView):
    """One model's entities beside the true ones of `today`. `types` gives those of both models."""

    def __init__(self, table: Entities, today: Entities, types: Callable[[], Array]) -> None:
        super().__init__(table)
        self._today, self._types, self.found = today, types, table.paired_items()

    def counts(self, label: str | None) -> Terms:
        """Each sentence's hits, true entities and found entities: of one type, or of all."""
        if label is None:
            return tuple(x.lengths for x in self._sets)
        types = self._today.types
        known = {types[x]: x for x in np.unique(self._today.true.names).tolist()}
        if (wanted := known.get(str(plain(label)))) is None:
            raise GateError(
                f"No true entity has the type {label!r}. {suggest(label, sorted(known))}"
            )
        return tuple(x.only(x.names == np.uint64(wanted)).lengths for x in self._sets)

    @cached_property
    def by_type(self) -> Labelled:
        """The same counts for each type that a sentence has."""
        labels, types = pd.factorize(np.concatenate([x.names for x in self._sets]), sort=True)
        width, sizes = max(len(types), 1), [len(x.names) for x in self._sets]
        keys = np.concatenate([x.rows for x in self._sets]) * width + labels
        keys, entry = np.unique(keys, return_inverse=True)
        parts = np.split(entry, np.cumsum(sizes)[:-1])
        counts = np.column_stack([np.bincount(x, minlength=len(keys)) for x in parts])
        rows, labels = np.divmod(keys, width)
        items = Items(np.bincount(rows, minlength=self._today.size), types[labels], counts)
        return Labelled(rows, labels, counts, items.fingerprints(), types)

    def scores(self, name: str, weight: Array) -> tuple[Array, Array]:
        """For each type, the value of the metric `name` and the weight of its true entities."""
        types, mix = self._types(), _MIX[name.split("_")[1]]
        hits, true, found = (
            np.bincount(types.searchsorted(x.names), weight[x.rows], len(types)) for x in self._sets
        )
        return over(hits, mix * true + (1 - mix) * found), true

    @cached_property
    def _sets(self) -> tuple[Items, Items, Items]:
        true, found = self._today.true, self.found
        right = pd.Index(found.in_rows(found.hashes())).isin(true.in_rows(true.hashes()))
        return found.only(right), true, found


def _macro(mix: float, terms: tuple[Any, ...], design: Design) -> Fit:
    """The mean over the types that are true or found in a slice, with 0 for 0 of 0, as seqeval."""
    labelled: Labelled = terms[0]
    row, (key, layout), spread = labelled.rows, labelled.keys(design), design.spread
    hits, true, found = labelled.marks.T
    weight = 1.0 if design.weight is None else design.weight[row]
    all_hits, all_true, all_found = (np.bincount(key, x * weight) for x in (hits, true, found))
    size = mix * true + (1 - mix) * found
    inverse = over(np.ones(()), mix * all_true + (1 - mix) * all_found)
    score = all_hits * inverse
    total, types = layout.add(score), layout.add(all_true + all_found > 0)
    # A type in few sentences could as well be in none, and score 0: a jump that no slope shows.
    steady = 1 - np.exp2(1 - np.fmax(np.bincount(key, size > 0), 1))
    effect = (hits - (score * steady)[key] * size) * inverse[key]
    # So is the 0 with which a type that is only found joins the mean.
    effect -= found * (over(all_true == 0, all_found) * layout.spread(total / types) / 2)[key]
    influence, share, true = labelled.by_row(effect, size * inverse[key], true)
    share = np.where(spread(design.total(share)) > 0, share, true)
    value = np.where(design.total(true) > 0, total / types, np.nan)
    return Fit(value, influence / spread(types), share / spread(design.total(share)), true)
