"""Predictions with multilabel=True, to which the kind of all predictions hands them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.errors import GateError, some
from pytest_modelgate.goals.grammar import Filter
from pytest_modelgate.inputs.categories import gist
from pytest_modelgate.kinds.base import BaselineStatus, Explanation, Sample, stale
from pytest_modelgate.kinds.metric import PREDICTIONS, Metric
from pytest_modelgate.kinds.predictions import constant, explanations
from pytest_modelgate.kinds.predictions.metrics import labels, operating_points, ranking
from pytest_modelgate.kinds.predictions.multilabel import metrics
from pytest_modelgate.kinds.predictions.multilabel.reading import LabelSets
from pytest_modelgate.kinds.predictions.multilabel.view import LabelSetView, NoLabelNamed
from pytest_modelgate.kinds.predictions.reading import refuse_converted_twice
from pytest_modelgate.kinds.rows.items import ItemKind, Items
from pytest_modelgate.kinds.rows.pairing import Pairing
from pytest_modelgate.kinds.rows.table import require_alike
from pytest_modelgate.kinds.stored import Stored, require
from pytest_modelgate.kinds.target import Target
from pytest_modelgate.results import Verdict
from pytest_modelgate.stats.design import Array, Design, Terms
from pytest_modelgate.stats.sets import over

OTHER_FORM = stale("settings_changed", "only one of the baseline and this run has multilabel=True")
_OF_PROBABILITIES = ("log_loss", "brier", "ece")


class MultiLabelKind(ItemKind[LabelSets]):
    name, call, table_type = PREDICTIONS.kind, "predictions(...)", LabelSets
    numbers_an_item = 0

    def __init__(self, measured: LabelSets, baseline: LabelSets | None) -> None:
        super().__init__(measured, baseline)
        self._forms: dict[Metric, Metric] = {}
        self._by_labels: dict[object, tuple[str, Array, Array]] = {}

    @classmethod
    def merge(cls, parts: Sequence[LabelSets]) -> LabelSets:
        require_alike(
            [
                {"the labels": x.listed, "threshold": x.threshold, "y_pred": not x.scores_only}
                for x in parts
            ]
        )
        table, twice = super().merge(parts), all(part.converted_twice for part in parts)
        if len(parts) > 1 and "y_score" in parts[0].outputs:
            score = np.concatenate([np.asarray(part.outputs["y_score"]) for part in parts])
            table = replace(table, outputs={**table.outputs, "y_score": score})
        refuse_converted_twice(twice, table)
        names = {hashed: name for part in parts for hashed, name in part.names.items()}
        _check_spellings(names.values(), table.listed or ())
        return replace(table, names=names, converted_twice=twice)

    @classmethod
    def store(cls, measured: LabelSets, metrics: Collection[Metric]) -> Stored:
        stored = super().store(measured, metrics)
        scores = {name: x for name, x in measured.outputs.items() if name == "y_score"}
        return replace(
            stored,
            about=stored.about | ({"scores_only": True} if measured.scores_only else {}),
            columns={**stored.columns, **scores},
            column_classes={**stored.column_classes, **measured.column_classes},
        )

    @classmethod
    def load(cls, stored: Stored) -> LabelSets:
        table = replace(super().load(stored), scores_only="scores_only" in stored.about)
        if not (table.scores_only or "y_score" in stored.columns):
            return table
        score, width = stored.numbers("y_score", 2), len(stored.column_classes.get("y_score", ()))
        require(score.shape[1] == width, "y_score lacks its labels")
        return replace(table, outputs={**table.outputs, "y_score": score})

    def view(self, table: LabelSets) -> LabelSetView:
        return LabelSetView(table, self.measured, lambda: self._old)

    def rescorable(self) -> bool:
        return True

    def baseline_status(self, metric: Metric) -> BaselineStatus:
        alike = self.baseline is None or isinstance(self.baseline, LabelSets)
        return super().baseline_status(metric) if alike else OTHER_FORM

    def sample(self, metric: Metric, where: Filter, by: tuple[str, ...], compare: bool) -> Sample:
        return super().sample(self._form(metric), where, by, compare)

    def became_constant(self, metric: Metric, where: Filter, by: tuple[str, ...]) -> Array | None:
        if metric.name in _OF_PROBABILITIES:
            return None
        rows, design, _ = self._layout(where, by, True)
        return constant.became_constant(
            lambda old: self._output_read(metric, old), rows, design, self.measured.ids
        )

    def explain(self, target: Target, verdict: Verdict) -> Explanation:
        lines = list(super().explain(target, verdict).details)
        if verdict.passed or not self._covers_all_labels(target.metric):
            return Explanation(lines)
        if not target.compares:
            chosen = self.measured.selected(target.goal.where)
            name, values, _ = self._by_label(target.metric, chosen, old=False)
            weakest = (k for k in np.argsort(values, kind="stable") if values[k] < 1)
            shown = some(f"{self._names[k]} ({values[k]:.3f})" for k in weakest)
            lines += [f"weakest labels by {name}: {shown}"] if shown else []
        found = pd.Index(self.measured.found.names).difference(pd.Index(self.measured.true.names))
        if invented := sorted(str(self.measured.names[hashed]) for hashed in found.tolist()):
            lines.append(f"predicted labels that no row has: {some(invented)}")
        return Explanation(lines)

    def explain_drop(self, metric: Metric, where: Filter) -> list[str]:
        chosen = self._chosen(where)
        if metric.name == "positive_rate" and metric.evaluate is None:
            (now,), (before,) = (self._terms_of(metric, old=x) for x in (False, True))
            return explanations.positives_moved(self.measured, now & chosen, before & chosen)
        if metric.needs_baseline:
            now, before = self._new.correct(), self._old.correct()
            wrong, right = (np.flatnonzero(chosen & x) for x in (before & ~now, now & ~before))
            lines = self._flips(wrong, right, "newly wrong", "newly right")
        else:
            lines = super().explain_drop(metric, where)
        if not self._covers_all_labels(metric):
            return lines
        (name, new, cost), (_, old, paid) = (
            self._by_label(metric, chosen, old=x) for x in (False, True)
        )
        order = np.argsort(np.round(paid - cost, 12), kind="stable")
        lost = (k for k in order if new[k] < old[k] - 1e-12)
        losses = some(f"{self._names[k]} ({old[k]:.3f} -> {new[k]:.3f})" for k in lost)
        return [f"labels that lost most {name}: {losses}", *lines] if losses else lines

    def _outcomes(self, view: LabelSetView) -> Items:
        return view.table.paired_items()

    @cached_property
    def _pairing(self) -> Pairing:
        assert self.baseline is not None
        if not isinstance(self.baseline, LabelSets):
            return Pairing(None, {OTHER_FORM.code: OTHER_FORM.reason})
        pairing = super()._pairing
        new, old = self.measured, pairing.old
        if old is None or not pairing.unchanged or "y_score" not in new.outputs:
            return pairing
        rows: Any = slice(None) if pairing.shared is None else pairing.shared
        same = "y_score" in old.outputs and (
            np.array_equal(new.column_classes["y_score"], old.column_classes["y_score"])
            and np.array_equal(*(np.asarray(x.outputs["y_score"])[rows] for x in (new, old)))
        )
        return replace(pairing, unchanged=same)

    def _check_scorable(self, metric: Metric, *, old: bool) -> None:
        if metric.needs_baseline:
            (self._old if old else self._new).correct()
        else:
            super()._check_scorable(metric, old=old)

    def _terms_of(self, metric: Metric, *, old: bool) -> Terms:
        return super()._terms_of(self._form(metric), old=old)

    def _form(self, metric: Metric) -> Metric:
        """Metrics are found by name alone, as they apply to one label a row."""
        if metric not in self._forms:
            form = metric if metric.evaluate else metrics.on_sets(metric) or self._shared(metric)
            self._forms |= {metric: form, form: form}
        return self._forms[metric]

    def _shared(self, metric: Metric) -> Metric:
        if ranking.find(metric.name, None):
            try:
                metric.terms(self._new)
            except NoLabelNamed:
                return metrics.on_scores(metric)
        families = (labels, ranking, operating_points)
        if metric.name in ("exact_match", *_OF_PROBABILITIES):
            return metric
        if any(family.find(metric.name, None) for family in families):
            return metric
        raise GateError(
            f"{metric.name} has no multi-label form. Use f1_micro, f1_macro, f1[label], "
            "exact_match, hamming_loss, roc_auc or average_precision."
        )

    def _covers_all_labels(self, metric: Metric) -> bool:
        whole_rows = ("exact_match", "accuracy", "error_rate", "newly_wrong")
        return metric.evaluate is None and (
            self._form(metric) is not metric or metric.name in whole_rows
        )

    @cached_property
    def _names(self) -> list[object]:
        return [self.measured.names[hashed] for hashed in self._new.known.tolist()]

    def _by_label(self, metric: Metric, chosen: Array, *, old: bool) -> tuple[str, Array, Array]:
        """A metric of one label, its value for each, and what each costs the whole."""
        if (key := (metric, chosen.tobytes(), old)) not in self._by_labels:
            self._by_labels[key] = self._each_label(metric, chosen, old)
        return self._by_labels[key]

    def _each_label(self, metric: Metric, chosen: Array, old: bool) -> tuple[str, Array, Array]:
        weight = chosen * (1.0 if self.measured.weight is None else self.measured.weight)
        if ranking.find(metric.name, None):
            terms = tuple(x[weight > 0] for x in self._terms_of(metric, old=old))
            own = None if self.measured.weight is None else weight[weight > 0]
            design, binary = Design(len(terms[0]), weight=own), metric.method.fit  # type: ignore[attr-defined]
            fits = (metrics.of_column(binary, terms, k, design) for k in range(len(self._names)))
            values = np.array([fit.value[0] for fit in fits])
            return metric.name, values, -values
        mix, average = metrics.averaged(metric.name) or (0.5, "")
        hits, true, found = (self._old if old else self._new).tallies(weight)
        size = mix * true + (1 - mix) * found
        values = np.where(true + size > 0, over(hits, size), 1.0)
        name = metric.name.removesuffix(f"_{average}") if average else "f1"
        return name, values, -values if average == "macro" else size - hits

    def _output_read(self, metric: Metric, old: bool) -> constant.Read:
        view, terms = self._old if old else self._new, self._terms_of(metric, old=old)
        if terms[-1].ndim == 2 and terms[-1].dtype.kind == "f":
            column = int(terms[0].sum(axis=0).argmax())
            truth = terms[0][:, column] > 0
            return lambda y, x: constant.scores_test(y, x[:, column]), truth, terms[1]
        if len(terms) == 2 and terms[0].dtype == bool and terms[1].ndim == 1:
            if terms[1].dtype == bool:
                return constant.labels_test, terms[0].view(np.uint8), terms[1].view(np.uint8)
            return constant.scores_test, terms[0], terms[1]
        both = np.concatenate([np.asarray(self.measured.truth), view.found.fingerprints()])
        true, found = np.split(pd.factorize(both)[0], 2)
        return constant.labels_test, true, found


def _check_spellings(names: Collection[object], listed: Collection[object]) -> None:
    usual: dict[str, str] = {}
    for name in sorted(x for x in names if isinstance(x, str)):
        other = usual.setdefault(gist(name) or name, name)
        if other != name and not (name in listed and other in listed):
            raise GateError(
                f"The labels {some([repr(other)])} and {some([repr(name)])} differ only in case, "
                "spacing or form. Spell each label in one way, or pass normalize=True. If they are "
                "different labels, list them in classes=."
            )
