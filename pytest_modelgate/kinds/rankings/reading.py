"""Reads the arguments of `rankings` into a row for each judged query."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.errors import GateError, suggest, within
from pytest_modelgate.inputs.files.options import read_options
from pytest_modelgate.inputs.source import is_path
from pytest_modelgate.kinds.rankings.listing import (
    FORMS,
    OPTIONAL_DOC,
    Listing,
    Names,
    read_listing,
    with_scores,
)
from pytest_modelgate.kinds.rows.items import Items, ItemTable, places
from pytest_modelgate.stats.design import Array

_CHOICES = {"gain": ("linear", "exponential"), "ties": ("average", "trec_eval")}
_HIGHEST_EXPONENT = 100


@dataclass(frozen=True, eq=False)
class Rankings(ItemTable):
    """A found document's number is how many score higher. A true one's is its grade."""

    unjudged_queries: int = 0
    """How many queries have results but no judgements."""


def read_settings(relevant: object, gain: object, ties: object) -> dict[str, str]:
    if not isinstance(relevant, Real) or not 0 < float(relevant) < np.inf:
        raise GateError(
            f"relevant={relevant!r} is no grade above 0. Give the lowest that counts as relevant."
        )
    chosen = {"gain": str(gain), "ties": str(ties)}
    for name, choice in chosen.items():
        if choice not in _CHOICES[name]:
            raise GateError(f"{name}={choice!r} is unknown. {suggest(choice, _CHOICES[name])}")
    return chosen | {"relevant": f"{float(relevant):.7g}"}


def read_both(
    truth: Any,
    results: Any,
    columns: tuple[Any, Any, Any, Any],
    options: Mapping[str, Any],
    also: Collection[Any],
) -> tuple[Listing, Listing]:
    """`columns` has query, doc, relevance and score. `also` is read from `truth` later."""
    if "id" in options:
        raise GateError("rankings() takes no id=, as its rows are queries. Name them with query=.")
    if options.keys() & {"y_true", "y_pred", "y_score"} or (truth is None and results is not None):
        raise GateError(f"rankings() takes judgements, then results. {FORMS}")
    read_options(options)
    if options and not (is_path(truth) or is_path(results)):
        raise GateError(f"{next(iter(options))}= needs a file, but neither argument is a path.")
    *ids, relevance, score = columns
    query, doc = (x if type(x) is tuple and len(x) == 2 else (x, x) for x in ids)
    if results is None:
        if isinstance(score, str) and isinstance(relevance, str) and score == relevance:
            raise GateError("score= and relevance= are the same column. Name the model's scores.")
        named = OPTIONAL_DOC if isinstance(doc[0], str) and doc[0] == "doc" else doc[0]
        with within("truth"):
            names = Names(query[0], named, relevance)
            judged = read_listing(truth, "relevance", names, options, [*also, score])
        return judged, with_scores(judged, score)
    if doc[0] is None or doc[1] is None:
        raise GateError("doc= is needed to match results with judgements. Name the column.")
    with within("truth"):
        judged = read_listing(truth, "relevance", Names(query[0], doc[0], relevance), options, also)
    with within("results"):
        return judged, read_listing(results, "score", Names(query[1], doc[1], score), options)


def rankings_table(judged: Listing, results: Listing, settings: Mapping[str, str]) -> Rankings:
    """A judged query that the results lack has found nothing."""
    true = _judgements(judged)
    if settings["gain"] == "exponential" and true.numbers.max(initial=0) > _HIGHEST_EXPONENT:
        raise GateError(
            f"gain='exponential' takes grades up to {_HIGHEST_EXPONENT}, not "
            f"{true.numbers.max():g}. For counts such as clicks, use gain='linear'."
        )
    theirs = pd.Index(results.queries.hashes).get_indexer(pd.Index(judged.queries.hashes))
    if theirs.max() < 0:
        ours, others = (
            x.queries.examples(np.arange(len(x.queries.hashes))) for x in (judged, results)
        )
        raise GateError(
            f"No query of the results ({others}) is among those judged ({ours}). "
            "Use the same query ids in both."
        )
    found = _ranked(results, by_name=settings["ties"] == "trec_eval")
    found = replace(found, lengths=np.append(found.lengths, 0))[theirs]  # -1 takes the empty row
    graded = true.only(true.numbers[:, 0] > 0)  # a grade of 0 scores as no grade does
    return Rankings(
        len(theirs),
        places(len(theirs)),
        truth=replace(graded, numbers=graded.numbers.astype(np.float32)).fingerprints(),
        settings={**settings, "doc": "position" if judged.by_position else "id"},
        counts="queries",
        found=found,
        true=true,
        unjudged_queries=len(results.queries.hashes) - int((theirs >= 0).sum()),
    )


def _judgements(judged: Listing) -> Items:
    order = np.argsort(judged.query, kind="stable")
    true = _items(judged, order, np.maximum(judged.values[order], 0))
    again = _repeats(true.in_rows(true.names))
    if len(conflicts := np.flatnonzero(again & ~_repeats(true.in_rows(true.hashes())))):
        raise GateError(
            f"truth: a document has two grades for one query ({judged.pairs(order[conflicts])}). "
            "Keep one, such as the latest."
        )
    return true.only(~again)


def _ranked(results: Listing, *, by_name: bool) -> Items:
    query, scores = results.query, results.values
    if by_name:
        with np.errstate(over="ignore"):
            scores = scores.astype(np.float32)  # as trec_eval reads them
    order = _best_first(query, scores)
    query, scores, place = query[order], scores[order], np.arange(len(order))
    leads = np.ones(len(order), bool)
    leads[1:] = (query[1:] != query[:-1]) | (scores[1:] != scores[:-1])
    if not leads.all():
        if by_name:
            _order_ties_by_name(order, leads, results)
        else:
            place = np.maximum.accumulate(place * leads)
    found = _items(results, order, place)
    found.numbers[:, 0] -= found.starts[query]
    if (again := _repeats(found.in_rows(found.names))).any():
        raise GateError(
            f"results: a document comes twice for one query ({results.pairs(order[again])}). "
            "Keep its best place only, as with list(dict.fromkeys(docs))."
        )
    return found


def _best_first(query: Array, scores: Array) -> Array:
    steps = np.diff(query)
    if ((steps > 0) | ((steps == 0) & (scores[1:] <= scores[:-1]))).all():
        return np.arange(len(query))
    order = np.argsort(-scores)
    narrow = query.astype(np.min_scalar_type(query.max()))  # numpy sorts these by radix
    by_query = np.argsort(narrow[order], kind="stable")
    return np.asarray(order[by_query])


def _order_ties_by_name(order: Array, leads: Array, results: Listing) -> None:
    """trec_eval puts the document whose id comes last as text first."""
    tied = np.flatnonzero(~(leads & np.append(leads[1:], True)))
    names = pd.factorize(pd.Series(results.docs.texts(order[tied])), sort=True)[0]
    order[tied] = order[tied][np.lexsort((-names, np.cumsum(leads)[tied]))]


def _items(listing: Listing, order: Array, numbers: Array) -> Items:
    lengths = np.bincount(listing.query, minlength=len(listing.queries.hashes))
    return Items(lengths, listing.docs.hashes[order], numbers[:, None])


def _repeats(hashes: Array) -> Array:
    """Which hashes came before."""
    ordered = np.sort(hashes)
    if (ordered[1:] != ordered[:-1]).all():
        return np.zeros(len(hashes), bool)
    return pd.Index(hashes).duplicated()
