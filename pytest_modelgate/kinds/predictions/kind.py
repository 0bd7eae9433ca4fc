"""Predictions as a kind of measurement."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.goals.grammar import Filter
from pytest_modelgate.inputs.columns import Coded
from pytest_modelgate.kinds.base import BaselineStatus, Explanation, Sample
from pytest_modelgate.kinds.metric import PREDICTIONS, Metric
from pytest_modelgate.kinds.predictions import constant, edits, explanations, ngrams
from pytest_modelgate.kinds.predictions.forecasts import scale_name
from pytest_modelgate.kinds.predictions.metrics import (
    classes,
    forecasts,
    labels,
    numbers,
    operating_points,
    probabilities,
    ranking,
    text,
    translation,
)
from pytest_modelgate.kinds.predictions.metrics.targets import row_means
from pytest_modelgate.kinds.predictions.multilabel import metrics as multilabel
from pytest_modelgate.kinds.predictions.multilabel.kind import OTHER_FORM, MultiLabelKind
from pytest_modelgate.kinds.predictions.multilabel.reading import SETTING, LabelSets
from pytest_modelgate.kinds.predictions.reading import Predictions, merge_predictions
from pytest_modelgate.kinds.predictions.views import Labels, View
from pytest_modelgate.kinds.rows.kind import RowKind
from pytest_modelgate.kinds.rows.table import require_alike
from pytest_modelgate.kinds.stored import Stored, require
from pytest_modelgate.kinds.target import Target
from pytest_modelgate.results import Verdict
from pytest_modelgate.stats.design import Array
from pytest_modelgate.stats.paired import differing

_FAMILIES = (
    labels,
    classes,
    ranking,
    operating_points,
    probabilities,
    numbers,
    forecasts,
    text,
    translation,
    multilabel,
)


class PredictionsKind(RowKind[Predictions]):
    """Multi-label predictions share its metrics' names, and are handed on to their own kind."""

    name, call, table_type = PREDICTIONS.kind, "predictions(...)", Predictions
    metric_names = tuple(name for family in _FAMILIES for name in family.NAMES)

    def __new__(cls, measured: Any, baseline: Any) -> Any:
        if isinstance(measured, LabelSets):
            return MultiLabelKind(measured, baseline)
        return super().__new__(cls)

    @classmethod
    def built_in(cls, name: str, label: str | None) -> Metric | None:
        return next(filter(None, (family.find(name, label) for family in _FAMILIES)), None)

    @classmethod
    def was_asked_for(cls, metric: Metric, measured: Any) -> bool:
        """The same outputs serve many metrics. Only a scale, label sets or text say which."""
        if isinstance(measured, LabelSets):
            return metric.name in multilabel.NAMES
        if metric.name in translation.NAMES:
            return not isinstance(measured.truth, np.ndarray)
        return scale_name(metric.name) in measured.covariates

    @classmethod
    def merge(cls, parts: Sequence[Any]) -> Any:
        require_alike([{SETTING: isinstance(part, LabelSets)} for part in parts])
        if isinstance(parts[0], LabelSets):
            return MultiLabelKind.merge(parts)
        return merge_predictions(parts)

    @classmethod
    def store(cls, measured: Any, metrics: Collection[Metric]) -> Stored:
        """Transcripts are kept as their counts of edits, and translations as those of n-grams."""
        if isinstance(measured, LabelSets):
            return MultiLabelKind.store(measured, metrics)
        stored, view = super().store(measured, metrics), View(measured, Labels(measured))
        units = text.UNITS.values() if any(x.name in text.UNITS for x in metrics) else ()
        counts = {f"{unit}_edits": view.edits(unit)[0] for unit in units}
        if names := {x.name for x in metrics if _is_translation(x)}:
            counts |= {f"{name}_counts": view.ngrams(name) for name in {*names, "chrf"}}
        return replace(stored, columns={**stored.columns, **counts})

    @classmethod
    def needs_goals(cls, measured: Any) -> bool:
        """Most true labels are texts of their own, so they are no classes."""
        truth = measured.truth
        return isinstance(truth, Coded) and len(truth.names) > max(2, len(truth) / 2)

    @classmethod
    def load(cls, stored: Stored) -> Any:
        if isinstance(settings := stored.about.get("settings"), dict) and SETTING in settings:
            return MultiLabelKind.load(stored)
        require(stored.labels, "the predictions have no digest of their labels")
        for name, column in stored.columns.items():
            if name == "y_score":
                require(isinstance(column, np.ndarray), "y_score is not numbers")
                width = len(stored.column_classes.get(name, ()))
                require(width == np.size(column[np.array([0])]), "y_score lacks its classes")  # type: ignore[arg-type]
            elif width := ngrams.WIDTHS.get(name.removesuffix("_counts"), 0):
                require(stored.numbers(name, 2).shape[1] == width, f"{name} has lost a column")
            elif not (name == "y_pred" and isinstance(column, Coded)):
                stored.numbers(name, 2 if np.ndim(column) == 2 else 1)  # type: ignore[arg-type]
        return super().load(stored)

    def view(self, table: Predictions) -> View:
        unpaired = None if table is self.measured else self.baseline
        return View(table, self._labels, lambda: self._old, unpaired)

    def baseline_status(self, metric: Metric) -> BaselineStatus:
        if isinstance(self.baseline, LabelSets):
            return OTHER_FORM
        status = super().baseline_status(metric)
        if not (status.unchanged and _is_of_text(metric)):
            return status
        # "12.5" and "12.50" are equal as outputs, but not as transcripts.
        new, old = (self._terms_of(metric, old=old) for old in (False, True))
        return replace(status, unchanged=not differing(new, old)[self._chosen(())].any())

    def check(self, target: Target) -> None:
        if _is_translation(target.metric):
            translation.check_limit(target)

    def sample(self, metric: Metric, where: Filter, by: tuple[str, ...], compare: bool) -> Sample:
        name, table = metric.name, self.measured
        if name == "wer" or (name == "bleu" and _is_translation(metric) and not table.tokenize):
            edits.require_words(self._labels.transcripts[table.selected(where)], name)
        return super().sample(metric, where, by, compare)

    def rescorable(self) -> bool:
        """Stored text is only its counts against the old references."""
        outputs = self.baseline.outputs if self.baseline else {}
        return not any(name.endswith(("_edits", "_counts")) for name in outputs)

    def became_constant(self, metric: Metric, where: Filter, by: tuple[str, ...]) -> Array | None:
        if _is_of_text(metric) or forecasts.is_of_quantiles(metric):
            return None
        rows, design, _ = self._layout(where, by, True)
        return constant.became_constant(
            lambda old: self._output_read(metric, old=old), rows, design, self.measured.ids
        )

    def explain(self, target: Target, verdict: Verdict) -> Explanation:
        details = list(super().explain(target, verdict).details)
        if classes.is_average(target.metric.name):
            table, predicted = self.measured, self._new.labels()[1]
            chosen = table.selected(target.goal.where)
            if table.weight is not None:
                chosen = chosen & (table.weight > 0)
            details += explanations.averaged_classes(table, self._labels.classes, predicted, chosen)
        if _is_translation(target.metric) and not (verdict.passed or target.compares):
            details += self._length_ratio(target.metric, target.goal.where, compare=False)
        if verdict.code == "undefined" and target.metric.evaluate is None:
            chosen = self.measured.selected(target.goal.where)
            details += forecasts.zero_scales(target.metric.name, self.measured, chosen)
        return Explanation(details)

    def explain_drop(self, metric: Metric, where: Filter) -> list[str]:
        chosen = self._chosen(where)
        if metric.name == "positive_rate" and metric.evaluate is None:
            (now,), (before,) = (self._terms_of(metric, old=x) for x in (False, True))
            return explanations.positives_moved(self.measured, now & chosen, before & chosen)
        if _is_translation(metric):
            lines = explanations.segments_that_lost(self.measured, self._losses(metric), chosen)
            return lines + self._length_ratio(metric, where, compare=True)
        if ranking.reads_order(metric):
            new, old = (self._terms_of(metric, old=old) for old in (False, True))
            return explanations.rank_changes(self.measured, new, old, chosen)
        if labels.is_of_one_class(metric.name):
            (actual, now), (_, before) = (self._terms_of(metric, old=x) for x in (False, True))
            chosen = chosen & labels.rows_that_count(metric.name, actual)
            now, before = now == actual, before == actual
        elif not metric.evaluate and any(
            family.find(metric.name, None) for family in (labels, classes, multilabel)
        ):
            now, before = self._new.correct(), self._old.correct()
        else:
            return super().explain_drop(metric, where)
        wrong, right = (np.flatnonzero(chosen & x) for x in (before & ~now, now & ~before))
        lines = self._flips(wrong, right, "newly wrong", "newly right")
        if where or labels.is_of_one_class(metric.name):
            return lines
        return lines + explanations.classes_that_lost(self._labels.classes, wrong, right)

    @cached_property
    def _labels(self) -> Labels:
        return Labels(self.measured)

    def _length_ratio(self, metric: Metric, where: Filter, *, compare: bool) -> list[str]:
        sample, ratios = self.sample(metric, where, (), compare), []
        for terms in filter(None, (sample.old, sample.new)):
            sums = np.concatenate([sample.design.total(term) for term in terms])
            ratios.append(np.divide(*translation.lengths(metric.name, sums)))
        shown = " -> ".join(f"{ratio:.3f}" for ratio in ratios)
        return (
            [f"length ratio, outputs to references: {shown}"] if np.isfinite(ratios).all() else []
        )

    def _check_scorable(self, metric: Metric, *, old: bool) -> None:
        if metric.needs_baseline:
            (self._old if old else self._new).correct()
        else:
            super()._check_scorable(metric, old=old)

    def _losses(self, metric: Metric) -> Array | None:
        if not numbers.find(metric.name, None):
            return super()._losses(metric)
        new, old = (row_means(self._terms_of(metric, old=old)[0]) for old in (False, True))
        return np.asarray(
            (new - old) * (1 if self.measured.weight is None else self.measured.weight)
        )

    def _output_read(self, metric: Metric, *, old: bool) -> constant.Read:
        view: View = self._old if old else self._new
        if self.measured.targets:
            truth, output = view.numbers()
            return constant.numbers_test, row_means(truth), row_means(output)
        if metric.evaluate is not None:
            truth, output = self._terms_of(metric, old=old)[:2]
            if output.ndim == 2:
                return constant.scores_test, *view.class_scores()
            if truth.dtype != object and output.dtype.kind == "f":
                return constant.numbers_test, truth, output
            if output.dtype.kind == "f":
                return constant.scores_test, *view.class_scores()
            codes = pd.factorize(np.concatenate([truth, output]))[0]
            return constant.labels_test, codes[: len(truth)], codes[len(truth) :]
        if ranking.reads_order(metric):
            truth, score = self._terms_of(metric, old=old)
            return constant.scores_test, truth, score
        if probabilities.find(metric.name, None):
            return constant.scores_test, *view.class_scores()
        if numbers.find(metric.name, None) or forecasts.find(metric.name, None):
            return constant.numbers_test, *view.numbers()
        return constant.labels_test, *view.labels()


def _is_translation(metric: Metric) -> bool:
    """A user's own function may have the same name."""
    return metric.name in translation.NAMES and metric.evaluate is None


def _is_of_text(metric: Metric) -> bool:
    return metric.name in text.UNITS or _is_translation(metric)
