"""The metrics of a score: its mean, pass@k and pass^k, percentiles, extremes and its sum."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from pytest_modelgate.errors import GateError, counted
from pytest_modelgate.goals.units import PLAIN, parse_unit
from pytest_modelgate.kinds.metric import (
    ANY,
    POSITIVE,
    PROPORTION,
    UNIT_SPAN,
    Metric,
    share_metric,
    trials_needed,
)
from pytest_modelgate.kinds.rows.view import CannotScore, RowView
from pytest_modelgate.kinds.scores.table import Scores, sample_counts, samples_of
from pytest_modelgate.stats.design import Array, Design, Terms
from pytest_modelgate.stats.influence import Fit, Influence, ratio
from pytest_modelgate.stats.sizes import flawless_trials
from pytest_modelgate.stats.summaries import Extreme, Percentile, Total, chance_of_all

Span = tuple[float, float]


def mean_metric(name: str, every: Sequence[Scores]) -> Metric:
    """With no declared range, the scores of both models show theirs."""
    first, higher = every[0], bool(every[0].higher_is_better)
    seen, span = _seen(every), _span(every)
    if span == ANY and "unit" not in first.settings and seen[0] >= 0 and seen[1] <= 1:
        span = UNIT_SPAN
    metric = Metric(name, higher, _means, Influence(ratio, span), span)
    if all(_at_the_ends(samples_of(table), span) for table in every):
        exact = all(_at_the_ends(np.asarray(table.outputs["values"]), span) for table in every)
        metric = _share_at_top(metric, exact=exact)
    elif first.span == ANY and _in_unit(metric, first).dimension == "number":
        metric = replace(metric, seen=seen)
    return _in_unit(replace(metric, is_mean=True), first)


def summary_metric(name: str, summary: str, every: Sequence[Scores]) -> Metric:
    """`summary` is what stands before the brackets, such as `pass@3` or `p95`."""
    first, higher, span = every[0], bool(every[0].higher_is_better), _span(every)
    if summary.startswith("pass"):
        return _pass_metric(name, summary[4] == "@", int(summary[5:]), every)
    if summary == "sum":
        span = POSITIVE if span[0] >= 0 else ANY
        metric = Metric(name, higher, _sums, Total.within(span), span, needed=_literal)
    elif summary in ("max", "min"):
        terms = partial(_extremes, np.nanmax if summary == "max" else np.nanmin)
        metric = Metric(name, higher, terms, Extreme(summary == "max"), span, needed=_literal)
    else:
        share = float(summary[1:]) / 100
        metric = Metric(name, higher, _samples, Percentile(share, span), span)
        metric = replace(metric, needed=lambda _, above: flawless_trials(abs(above - share)))
    return _in_unit(metric, first)


def _pass_metric(name: str, any_one: bool, k: int, every: Sequence[Scores]) -> Metric:
    first = every[0]
    span = UNIT_SPAN if first.span == ANY else first.span
    right = span[bool(first.higher_is_better)]
    if not _at_the_ends(samples_of(first), span):
        raise GateError(
            f"{name} needs samples that are right or wrong, but these scores lie from "
            "{:g} to {:g} with others between. ".format(*_seen(every[:1]))
            + "Record a second score that says which are good enough, as values=grades >= 4."
        )
    exact = all(samples_of(table).shape[1] <= k for table in every)

    def terms(view: RowView) -> Terms:
        samples, counts = samples_of(view.table), sample_counts(view.table)
        if not _at_the_ends(samples, span):
            raise CannotScore.of("its samples are not all right or wrong", "Score them 0 or 1.")
        if (few := counts < k).any():
            ids = f" ({first.examples(np.flatnonzero(few))})" if view.table is first else ""
            raise CannotScore.of(
                f"it takes {k:,} samples of each example, and {counted(int(few.sum()), 'rows')} of "
                f"{len(few):,} {'has' if few.sum() == 1 else 'have'} as few as {counts.min()}{ids}",
                "Draw more and number them with sample= (in a suite, samples=), or lower the "
                f"{k:,}.",
            )
        good = np.count_nonzero(samples == right, axis=1)
        hits = chance_of_all(counts - good if any_one else good, counts, k)
        chance = 1 - hits if any_one else hits
        return (chance == 1,) if exact else (chance,)

    method = PROPORTION if exact else Influence(ratio, UNIT_SPAN)
    return replace(share_metric(name, True, terms, method), is_mean=True)


def _seen(every: Sequence[Scores]) -> Span:
    samples = [samples_of(table) for table in every]
    return float(min(map(np.nanmin, samples))), float(max(map(np.nanmax, samples)))


def _span(every: Sequence[Scores]) -> Span:
    """The declared range. Amounts of something start at 0, unless some are negative."""
    first = every[0]
    is_amount = first.span == ANY and "unit" in first.settings and _seen(every)[0] >= 0
    return POSITIVE if is_amount else first.span


def _at_the_ends(samples: Array, span: Span) -> bool:
    return math.isfinite(span[1] - span[0]) and bool(
        ((samples == span[0]) | (samples == span[1]) | np.isnan(samples)).all()
    )


def _in_unit(metric: Metric, table: Scores) -> Metric:
    unit = parse_unit(table.settings["unit"]) if "unit" in table.settings else PLAIN
    return replace(metric, dimension=unit.dimension, unit=unit.word)


def _share_at_top(mean: Metric, *, exact: bool) -> Metric:
    """Scores that all lie at an end of their range are passes and failures.

    Where no example has both, the tests are `exact`.
    """
    span = mean.span
    low, width = span[0], span[1] - span[0]

    def fit(terms: Terms, design: Design) -> Fit:
        share = ratio(terms, design)
        return Fit(low + width * share.value, width * share.influence, share.share)

    def needed(limit: float, above: bool) -> float:
        return trials_needed((limit - low) / width, above)

    def at_top(view: RowView) -> Terms:
        return (view.column("values") == span[1],)

    if span == UNIT_SPAN:
        metric, method = replace(mean, needed=trials_needed, fraction=True), PROPORTION
    else:
        metric, method = replace(mean, needed=needed), replace(PROPORTION, fit=fit, span=span)
    return replace(metric, terms=at_top, method=method) if exact else metric


def _literal(limit: float, above: bool) -> float:
    """A total or an extreme is a fact about these rows, however few they are."""
    return 0


def _means(view: RowView) -> Terms:
    return (view.column("values"),)


def _samples(view: RowView) -> Terms:
    return (samples_of(view.table),)


def _sums(view: RowView) -> Terms:
    return (np.nansum(samples_of(view.table), axis=1),)


def _extremes(pick: Callable[..., Array], view: RowView) -> Terms:
    return (pick(samples_of(view.table), axis=1),)
