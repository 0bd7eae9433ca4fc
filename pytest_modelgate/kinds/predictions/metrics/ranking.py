"""Metrics of how scores order the rows: ROC AUC and average precision."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from pytest_modelgate.kinds.metric import UNIT_SPAN, Metric, share_metric
from pytest_modelgate.stats.design import Array, Design, Terms
from pytest_modelgate.stats.influence import Fit, Influence
from pytest_modelgate.stats.operating_points import OperatingPoint
from pytest_modelgate.stats.ranks import Steps, by_class, by_rank

NAMES = ("roc_auc", "average_precision")


def reads_order(metric: Metric) -> bool:
    """Whether a metric's terms are the classes and scores of the rows, to be ranked."""
    return metric.name in NAMES or isinstance(metric.method, OperatingPoint)


def find(name: str, label: str | None) -> Metric | None:
    if name not in NAMES:
        return None
    auc = name == "roc_auc"
    return share_metric(
        name,
        True,
        lambda outputs: outputs.scores(label, symmetric=auc, ranked=True),
        Influence(partial(_one_vs_rest, _roc_auc if auc else _average_precision), UNIT_SPAN),
        counts="rarer-class rows" if auc else "positives",
        undefined="the labels lack a class",
    )


def _roc_auc(positive: Array, score: Array, design: Design) -> Fit:
    """The influences are DeLong's placement values."""

    def placements(steps: Steps) -> tuple[Array, Array]:
        """How much of the other class lies above a row, with ties counting half."""
        negatives = steps.running("negatives", steps.negatives) - steps.negatives / 2
        positives = steps.running("positives", steps.positives) - steps.positives / 2
        steps.add("won", steps.negatives * positives)
        return -negatives, positives

    influence, sums = by_rank(placements, positive, score, design)
    positives, negatives = sums["positives"], sums["negatives"]
    pairs = positives * negatives
    value = np.where(pairs > 0, sums["won"] / pairs, np.nan)
    influence += by_class(positive, ((1 - value) * negatives, -value * positives), design)
    influence /= design.spread(pairs)
    # Each class has the part in the variance that its rarity gives it.
    odds = negatives / positives
    share = by_class(positive, (odds / design.mass, 1 / odds / design.mass), design)
    fewer_positives = 2 * design.add(positive) <= design.rows
    return Fit(value, influence, share, basis=positive == design.spread(fewer_positives))


def _average_precision(positive: Array, score: Array, design: Design) -> Fit:
    """A row adds to the flagged rows of every positive at or below it, and so dilutes those."""

    def effects(steps: Steps) -> tuple[Array, Array]:
        hits = steps.running("positives", steps.positives)
        flagged = hits + steps.running("negatives", steps.negatives)
        np.fmax(flagged, steps.positives + steps.negatives, out=flagged)
        precision, reach = hits / flagged, steps.positives / flagged
        steps.add("precision", steps.positives * precision)
        dilution = reach * precision
        reach_above = steps.running("reach", reach) - reach
        dilution_above = steps.running("dilution", dilution) - dilution
        return precision - reach_above + dilution_above, dilution_above

    influence, sums = by_rank(effects, positive, score, design)
    positives, dilution = sums["positives"], sums["dilution"]
    value = sums["precision"] / positives
    influence += by_class(positive, (sums["reach"] - dilution - value, -dilution), design)
    influence /= design.spread(positives)
    share = by_class(positive, (1 / positives, 0 / positives), design)
    defined = (positives > 0) & (sums["negatives"] > 0)
    return Fit(np.where(defined, value, np.nan), influence, share)


def _one_vs_rest(
    binary: Callable[[Array, Array, Design], Fit], terms: Terms, design: Design
) -> Fit:
    """`binary` itself for one score a row, and its macro average for a matrix."""
    truth, score = terms
    if score.ndim == 1:
        return _rounded(binary(truth, score, design))
    classes = score.shape[1]
    value, influence, share = np.zeros(design.slices), np.zeros(design.size), np.zeros(design.size)
    fewest, rarest = np.full(design.slices, np.inf), np.zeros(design.slices, np.intp)
    for column in range(classes):
        member = truth == column
        fit = binary(member, score[:, column].copy(), design)
        value += fit.value
        influence += fit.influence
        share += fit.share
        count = design.add(member)
        rarest[count < fewest] = column
        fewest = np.minimum(fewest, count)
    basis = truth == design.spread(rarest)
    return _rounded(Fit(value / classes, influence / classes, share / classes, basis))


def _rounded(fit: Fit) -> Fit:
    """A perfect ranking scores exactly 1, whatever long sums of weights round to."""
    return replace(fit, value=np.where(fit.value > 1 - 1e-11, 1.0, fit.value))
