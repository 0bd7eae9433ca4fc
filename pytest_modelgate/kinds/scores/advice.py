"""Whether more samples of each example, or more examples, would settle a verdict."""

import math
from dataclasses import replace

import numpy as np

from pytest_modelgate.kinds.metric import Metric
from pytest_modelgate.kinds.rows.table import Table
from pytest_modelgate.kinds.rows.view import RowView
from pytest_modelgate.kinds.scores.table import sample_counts, samples_of
from pytest_modelgate.results import Verdict
from pytest_modelgate.stats.design import Array
from pytest_modelgate.stats.intervals import normal_quantile
from pytest_modelgate.stats.readings import ALPHA
from pytest_modelgate.stats.sizes import size_to_detect

MORE_EXAMPLES = (
    "more samples will not settle it: the samples of a prompt are one row, so add prompts"
)

_REDRAWS = 20
_MOST_TIMES = 20
"""Past this many times the samples, the estimate of what they would gain is not to be trusted."""


def what_to_add(
    verdict: Verdict, metric: Metric, new: Table, old: Table | None, chosen: Array
) -> str:
    """For a mean over the `chosen` rows. `old` is the baseline on the same rows, if compared."""
    low, high = (verdict.change_low, verdict.change_high) if old else (verdict.low, verdict.high)
    if low is None or high is None or verdict.value is None or verdict.limit is None:
        return ""
    effect = abs(verdict.value - verdict.limit)
    if verdict.code == "possible_drop":
        effect = abs(verdict.change or 0) - (verdict.margin or 0)
    weight = np.where(chosen, 1.0 if new.weight is None else new.weight, 0.0)
    weight /= weight.sum()
    samples = float(weight @ sample_counts(new))
    sampling = float(weight**2 @ _sampling_variance(metric, new))
    if old is not None and "samples" in old.outputs:
        sampling += float(weight**2 @ _sampling_variance(metric, old))
    elif old is not None:  # one sample shows no spread, so today's stands in
        sampling *= 1 + samples
    variance = max(((high - low) / 2 / normal_quantile(ALPHA)) ** 2, sampling)
    if effect <= 0 or variance == 0:
        return ""
    room = effect**2 / size_to_detect(1, 1) - (variance - sampling)
    share = f"sampling makes {sampling / variance:.0%} of the variance"
    if not 0 < sampling < _MOST_TIMES * room:
        return f"{share}: more samples alone will not settle it, so add prompts"
    needed = math.ceil(samples * max(sampling / room, 2))
    both = " from both models" if old else ""
    return f"{share}: about {needed:,} samples of each prompt{both} would settle it too"


def _sampling_variance(metric: Metric, table: Table) -> Array:
    """How much each row's term varies when its samples are drawn again from themselves."""
    samples, counts, generator = samples_of(table), sample_counts(table), np.random.default_rng(0)
    terms, order = [], table.order
    for _ in range(_REDRAWS):
        picks = np.empty(samples.shape, np.intp)
        picks[order] = generator.integers(counts[order, None], size=samples.shape)
        again = np.where(np.isnan(samples), np.nan, np.take_along_axis(samples, picks, axis=1))
        outputs = {"samples": again, "values": np.nanmean(again, axis=1)}
        terms.append(metric.terms(RowView(replace(table, outputs=outputs)))[0])
    variance, degrees = np.var(terms, axis=0, ddof=1), np.fmax(counts - 1, 1)
    return np.asarray(variance * counts / degrees)
