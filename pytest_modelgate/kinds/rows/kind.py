"""Merging, storing, pairing, sampling and explaining, for any kind with a row for each example."""

import math
import warnings
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from pytest_modelgate.errors import GateError, counted
from pytest_modelgate.goals.grammar import Filter
from pytest_modelgate.inputs.ids import Ids
from pytest_modelgate.inputs.slicing import Slice
from pytest_modelgate.kinds.base import (
    NO_BASELINE,
    BaselineStatus,
    Explanation,
    MeasurementKind,
    Sample,
    stale,
)
from pytest_modelgate.kinds.metric import Metric
from pytest_modelgate.kinds.rows.pairing import Pairing, pair
from pytest_modelgate.kinds.rows.table import Table, joined
from pytest_modelgate.kinds.rows.view import CannotScore, RowView
from pytest_modelgate.kinds.stored import Ragged, Stored, require
from pytest_modelgate.kinds.target import Target
from pytest_modelgate.results import Verdict
from pytest_modelgate.stats.design import Array, Design, Terms
from pytest_modelgate.stats.influence import Influence, mean_share, row_effects
from pytest_modelgate.stats.paired import differing
from pytest_modelgate.stats.two_way import TwoWay


class RowKind[T: Table](MeasurementKind[T]):
    """Goals on the same table share its pairing, terms and slices."""

    table_type: ClassVar[type[Any]] = Table
    labels_word: ClassVar[str] = "labels"

    def __init__(self, measured: T, baseline: T | None) -> None:
        super().__init__(measured, baseline)
        self._terms: dict[tuple[Metric, bool], Terms] = {}
        self._samples: dict[tuple[Metric, Design], dict[bool, Any]] = {}
        self._layouts: dict[object, tuple[Array | None, Design, list[Slice]]] = {}

    def view(self, table: T) -> RowView:
        """What the kind's metrics read: today's table, or the baseline's on today's rows."""
        return RowView(table)

    @classmethod
    def merge(cls, parts: Sequence[T]) -> T:
        return joined(parts)

    @classmethod
    def check_storable(cls, measured: T) -> None:
        if measured.ids is None and measured.truth is None:
            raise GateError(
                f"{cls.call} needs id= for a stored baseline: with no labels, nothing else shows "
                "that the rows are the same."
            )

    @classmethod
    def store(cls, measured: T, metrics: Collection[Metric]) -> Stored:
        direction = measured.higher_is_better
        about = {"settings": dict(measured.settings), "higher_is_better": direction}
        alone = cls(measured, None)
        values = {x.name: alone._own_value(x, old=False) for x in metrics if x.evaluate}
        return Stored(
            {name: value for name, value in about.items() if value not in (None, {})},
            measured.size,
            measured.counts,
            measured.outputs,
            measured.column_classes,
            measured.ids.hashes if measured.ids else None,
            measured.label_digest(),
            {name: float(f"{x:.6g}") for name, x in sorted(values.items()) if math.isfinite(x)},
        )

    @classmethod
    def load(cls, stored: Stored) -> T:
        settings = stored.about.get("settings", {})
        require(stored.columns and isinstance(settings, dict), "a table has no outputs or settings")
        table: T = cls.table_type(
            stored.size,
            {name: x for name, x in stored.columns.items() if not isinstance(x, Ragged)},
            None if stored.ids is None else Ids(stored.ids),
            settings=settings,
            counts=stored.counts,
            column_classes=stored.column_classes,
            higher_is_better=stored.about.get("higher_is_better"),
            stored=stored,
        )
        return table

    @classmethod
    def worth_keeping(cls, measured: T) -> bool:
        return measured.ids is not None or measured.truth is not None

    def baseline_status(self, metric: Metric) -> BaselineStatus:
        self._check_scorable(metric, old=False)
        if self.baseline is None:
            return NO_BASELINE
        self._check_layout(self.baseline)
        pairing = self._pairing
        if pairing.old is not None:
            try:
                self._check_scorable(metric, old=True)
            except GateError as error:
                cause = error.cause if isinstance(error, CannotScore) else error
                return stale("cannot_rescore", f"the baseline cannot be re-scored: {cause}")
        added = pairing.added is not None
        richer = self.measured.has_labels and not self.baseline.has_labels
        status = BaselineStatus(
            unchanged=pairing.unchanged, added=added, left=pairing.left, richer=richer
        )
        for code in pairing.changes:
            reason, readable = "; ".join(pairing.changes.values()), pairing.old is not None
            return replace(status, status="stale", code=code, reason=reason, readable=readable)
        if change := self._changed_function(metric):
            return stale("metric_changed", change, readable=True)
        if pairing.added is None:
            return status
        shared = counted(self.baseline.size, self.measured.counts)
        reason = f"compared on the baseline's {shared}; {pairing.added.sum():,} more are new"
        return replace(status, reason=reason)

    def rescorable(self) -> bool:
        """Whether the baseline's outputs can be scored against labels that have changed."""
        return False

    def sample(self, metric: Metric, where: Filter, by: tuple[str, ...], compare: bool) -> Sample:
        rows, design, slices = self._layout(where, by, compare)
        new = self._terms_of(metric, old=False)
        old = self._terms_of(metric, old=True) if compare and not metric.needs_baseline else None
        if rows is not None:
            taken = {id(term): term[rows] for term in (*new, *(old or ()))}
            new = tuple(taken[id(term)] for term in new)
            old = old and tuple(taken[id(term)] for term in old)
        readings = self._samples.setdefault((metric, design), {})
        weightless = self._weightless(where, by, slices) if by and rows is not None else []
        method = metric.method
        if design.is_two_way and not isinstance(method, Influence):  # which sees to it itself
            method = TwoWay(method, metric.span)
        return Sample(method, new, old, design, slices, weightless, readings=readings)

    def shared_and_added(self, metric: Metric, where: Filter) -> Sample | None:
        rows, added = self._layout(where, (), False)[0], self._pairing.added
        added = added if rows is None or added is None else added[rows]
        if added is None or added.all() or not added.any():
            return None
        whole = self.sample(metric, where, (), False)
        design = replace(whole.design, slices=2, slice=added.astype(np.intp), whole=False)
        return Sample(whole.method, whole.new, None, design, [])

    def difference(self, metric: Metric) -> str:
        ours, theirs = self.measured, self.baseline
        assert theirs is not None
        for name in ("weight", "group"):
            if (getattr(ours, name) is None) != (getattr(theirs, name) is None):
                return f"only one has {name}="
        if (ours.second_group is None) != (theirs.second_group is None):
            return "only one has two columns in group="
        if (status := self.baseline_status(metric)).status == "stale" or status.added:
            return status.reason
        for name in sorted(ours.covariates.keys() & theirs.covariates.keys()):
            new, old = (x.covariates[name][x.order] for x in (ours, theirs))
            if new.shape != old.shape or not np.allclose(new, old, rtol=1e-6, atol=0):
                return f"their {name} differs"
        if ours.weight is None or theirs.weight is None:
            return ""
        new, old = ours.weight[ours.order], theirs.weight[theirs.order]
        same = np.allclose(new / new.sum(), old / old.sum(), rtol=1e-6, atol=0)
        return "" if same else "their weights differ"

    def explain(self, target: Target, verdict: Verdict) -> Explanation:
        if not target.against_the_grain:
            return Explanation()
        better = "lower" if target.sign > 0 else "higher"
        return Explanation([f"{better} is better: a worse model meets this limit more easily"])

    def explain_drop(self, metric: Metric, where: Filter) -> list[str]:
        if (loss := self._losses(metric)) is None:
            return []
        table, chosen = self.measured, self._chosen(where)
        rounding = 1e-9 * np.abs(loss).max()
        worse, better = (np.flatnonzero(chosen & x) for x in (loss > rounding, loss < -rounding))
        if isinstance(metric.method, Influence) and metric.method.discrete:
            return self._flips(worse, better, "worse", "better")
        if not len(worse):
            return []
        losses, shown = loss[worse], min(3, len(worse))
        most = table.examples(worse[losses >= np.partition(losses, -shown)[-shown]])
        count = counted(len(worse), table.counts)
        return [f"worse: {count} (most: {most}); better: {len(better):,}"]

    def _flips(self, lost: Array, won: Array, bad: str, good: str) -> list[str]:
        return [f"{bad}: {self._listed(lost)}; {good}: {len(won):,}"] if len(lost) else []

    def _listed(self, rows: Array) -> str:
        return f"{counted(len(rows), self.measured.counts)} ({self.measured.examples(rows)})"

    def _chosen(self, where: Filter) -> Array:
        """Which rows a comparison under `where` covers."""
        rows = self._layout(where, (), True)[0]
        chosen = np.full(self.measured.size, rows is None)
        if rows is not None:
            chosen[rows] = True
        return chosen

    def _losses(self, metric: Metric) -> Array | None:
        """What each row adds to the drop of the whole."""
        sample = self.sample(metric, (), (), True)
        method, design, change = sample.method, sample.design, sample.read().change
        if not isinstance(method, Influence) or change is None or sample.old is None:
            return None
        effects = change.effects
        if effects is None:
            fits = method.fit(sample.new, design), method.fit(sample.old, design)
            effects = row_effects(*fits, mean_share(*fits), design)
        gains = np.zeros(self.measured.size)
        gains[self._chosen(())] = design.row_units.of(effects * differing(sample.new, sample.old))
        higher = metric.higher_is_better
        return -gains if (change.value[0] < 0 if higher is None else higher) else gains

    @cached_property
    def _pairing(self) -> Pairing:
        assert self.baseline is not None
        return pair(self.measured, self.baseline, self.labels_word, rescorable=self.rescorable())

    @cached_property
    def _new(self) -> Any:
        return self.view(self.measured)

    @cached_property
    def _old(self) -> Any:
        old: Any = self._pairing.old
        return self.view(old)

    def _check_scorable(self, metric: Metric, *, old: bool) -> None:
        self._terms_of(metric, old=old)

    def _check_layout(self, baseline: Table) -> None:
        arguments = {"weight": "weight=", "group": "group=", "second_group": "a second group="}
        for name, argument in arguments.items():
            if getattr(baseline, name) is not None and getattr(self.measured, name) is None:
                raise GateError(
                    f"Only the baseline has {argument}. Give it to the model under test, "
                    "whose weights, groups and slices apply to both."
                )

    def _terms_of(self, metric: Metric, *, old: bool) -> Terms:
        if (metric, old) not in self._terms:
            self._terms[metric, old] = metric.terms(self._old if old else self._new)
        return self._terms[metric, old]

    def _own_value(self, metric: Metric, *, old: bool, weighted: bool = False) -> float:
        """A user's function on the rows in their fixed order. NaN if it cannot run."""
        assert metric.evaluate is not None
        table, shared = self.measured, self._pairing.shared if old else None
        rows = table.order if shared is None else table.order[shared[table.order]]
        weight = None if table.weight is None else table.weight[rows] ** weighted
        terms = tuple(term[rows] for term in self._terms_of(metric, old=old))
        try:
            with warnings.catch_warnings(action="ignore"):
                return metric.evaluate(terms, weight)
        except Exception:  # its verdict gives the cause
            return math.nan

    def _changed_function(self, metric: Metric) -> str:
        """A user's function that no longer gives its stored value is another metric."""
        stored = self.baseline and self.baseline.stored
        then = stored.metric_values.get(metric.name) if stored and metric.evaluate else None
        if then is None:
            return ""
        now = self._own_value(metric, old=True)
        # Format 1 has the value under the weights of its day.
        values = (now, self._own_value(metric, old=True, weighted=True)) if now != then else [now]
        if any(math.isnan(x) or math.isclose(x, then, rel_tol=1e-4, abs_tol=1e-12) for x in values):
            return ""
        what = "function or columns" if len(self._terms_of(metric, old=True)) > 2 else "function"
        return f"its {what} changed: on the baseline's outputs it gave {then:g}, and now {now:g}"

    def _weightless(self, where: Filter, by: tuple[str, ...], slices: list[Slice]) -> list[Slice]:
        table = self.measured
        if table.weight is None or table.slices is None or table.weight.all():
            return []
        rows = np.flatnonzero((table.weight == 0) & table.selected(where))
        weighted = {tuple(x.values()) for x in slices}
        found = table.slices.split(by, rows)[1] if len(rows) else []
        return [x for x in found if tuple(x.values()) not in weighted]

    def _layout(
        self, where: Filter, by: tuple[str, ...], compare: bool
    ) -> tuple[Array | None, Design, list[Slice]]:
        table, shared = self.measured, self._pairing.shared if compare else None
        key = (where, by, shared is None)
        if key in self._layouts:
            return self._layouts[key]
        assert table.slices is not None
        masks = [] if shared is None else [shared]
        if table.weight is not None and not table.weight.all():
            masks.append(table.weight > 0)
        if where:
            masks.append(table.slices.select(where))
        rows = np.flatnonzero(np.logical_and.reduce(masks)) if masks else None
        groups = (None if x is None else x.codes for x in (table.group, table.second_group))
        weight, group, second = (
            x if x is None or rows is None else x[rows] for x in (table.weight, *groups)
        )
        if weight is not None and abs(exponent := int(np.frexp(weight.max(initial=0))[1])) > 40:
            weight = np.ldexp(weight, -exponent)  # only ratios matter, and this keeps them exact
        size = table.size if rows is None else len(rows)
        if size == 0:
            raise GateError("where= leaves no row that has a weight and is in the baseline.")
        design = Design(
            size, weight=weight, group=group, second_group=second, whole=not (where or by)
        )
        slices: list[Slice] = []
        if by:
            codes, slices = table.slices.split(by, rows)
            design = replace(design, slices=len(slices), slice=codes)
        self._layouts[key] = (rows, design, slices)
        return self._layouts[key]
