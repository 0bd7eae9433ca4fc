"""Timings as a kind of measurement."""

import math
from collections.abc import Collection, Sequence
from dataclasses import astuple

import numpy as np

from pytest_modelgate.errors import GateError, counted
from pytest_modelgate.goals.grammar import Filter
from pytest_modelgate.goals.units import natural_unit
from pytest_modelgate.kinds.base import (
    NO_BASELINE,
    BaselineStatus,
    Doubt,
    Explanation,
    MeasurementKind,
    Sample,
    stale,
)
from pytest_modelgate.kinds.charts import histogram
from pytest_modelgate.kinds.latency import metrics
from pytest_modelgate.kinds.latency.stopping import calls_needed, paired_method, time_limit
from pytest_modelgate.kinds.latency.timings import Circumstances, Pair, Timings
from pytest_modelgate.kinds.metric import Metric
from pytest_modelgate.kinds.rows.table import require_alike
from pytest_modelgate.kinds.stored import Stored, require
from pytest_modelgate.kinds.target import Target
from pytest_modelgate.results import Chart, Verdict
from pytest_modelgate.stats.design import Design
from pytest_modelgate.stats.quantiles import Quantile
from pytest_modelgate.stats.series import Maximum

_BINS = 40
_SECOND_TEST = 0.01
"""Its false alarms add to those of the first."""
_INTERLEAVE = "time both models here with latency(..., baseline=old_fn)"


class LatencyKind(MeasurementKind[Timings]):
    """Calls are not rows: they pair only with calls that were made in turns with them."""

    name, call, metric_names = metrics.LATENCY.kind, "latency(...)", metrics.NAMES
    repeatable = False

    def __init__(self, measured: Timings, baseline: Timings | None) -> None:
        super().__init__(measured, baseline)
        # Each candidate has a partner of its own, and the gate's baseline holds only one.
        partner = measured.partner if baseline and baseline.is_partner else None
        self._paired = partner is not None
        self._both: Pair | None = (measured.seconds, baseline.seconds) if baseline else None
        if partner is not None:
            self._both = measured.net or (measured.seconds, partner)

    @classmethod
    def built_in(cls, name: str, label: str | None) -> Metric | None:
        return metrics.find(name, label)

    @classmethod
    def merge(cls, parts: Sequence[Timings]) -> Timings:
        require_alike([{"machine": x.machine, "baseline=": x.partner is not None} for x in parts])
        first, seconds = parts[0], np.concatenate([part.seconds for part in parts])
        # What cut any part short holds for the whole.
        fields = zip(*(astuple(part.circumstances) for part in parts), strict=True)
        circumstances = Circumstances(*map(max, fields))
        if first.partner is None:
            return Timings(seconds, first.machine, circumstances, is_partner=first.is_partner)
        partner = np.concatenate([part.partner for part in parts if part.partner is not None])
        new, old = zip(*(part.net or (part.seconds, part.partner) for part in parts), strict=True)
        net = (np.concatenate(new), np.concatenate(old)) if any(x.net for x in parts) else None
        return Timings(seconds, first.machine, circumstances, partner, net=net)

    @classmethod
    def store(cls, measured: Timings, metrics: Collection[Metric]) -> Stored:
        about, seconds = {"settings": {"machine": measured.machine}}, measured.seconds
        return Stored(about, len(seconds), "calls", {"seconds": seconds})

    @classmethod
    def load(cls, stored: Stored) -> Timings:
        require(isinstance(settings := stored.about.get("settings"), dict), "it has no machine")
        return Timings(stored.numbers("seconds").astype(float), str(settings.get("machine")))  # type: ignore[union-attr]

    def baseline_status(self, metric: Metric) -> BaselineStatus:
        if self.baseline is None or self._both is None:
            return NO_BASELINE
        if (then := self.baseline.machine) != (now := self.measured.machine):
            reason = f"it was timed on another kind of machine ({then}; now {now}); {_INTERLEAVE}"
            return stale("settings_changed", reason)
        literal = isinstance(metric.method, Maximum)
        unchanged = np.array_equal(*self._both)
        return BaselineStatus(
            unchanged=unchanged, literal=literal, drifts=literal or not self._paired
        )

    def sample(self, metric: Metric, where: Filter, by: tuple[str, ...], compare: bool) -> Sample:
        if where or by:
            raise GateError("timings have no slices. Leave out by= and where=.")
        both = self._both if compare else None
        new, old = ((both[0],), (both[1],)) if both else ((self.measured.seconds,), None)
        method = paired_method(metric) if self._paired else metric.method
        return Sample(method, new, old, Design(len(new[0])), [])

    def check(self, target: Target) -> None:
        if target.guards and target.goal.amount is None:
            raise GateError(
                "timings differ from run to run, so give a tolerance, as in tolerance='10%' or "
                "'latency_p95 <= baseline + 10%'."
            )

    def doubt(self, target: Target) -> Doubt | None:
        run, needed = self.measured.circumstances, calls_needed(target)
        if run.meaningless:
            return Doubt(run.meaningless, either_way=True)
        if target.evidence == "measured":
            return None
        if run.unread:
            return Doubt(run.unread)
        if run.cut_short and len(self.measured.seconds) < needed:
            return Doubt(f"needs {counted(needed, 'calls')}")
        return (
            Doubt(run.untimed)
            if run.untimed and isinstance(target.metric.method, Maximum)
            else None
        )

    def second_test(self) -> str:
        """The median can show a slower model when a tail is still too thin to."""
        assert self._both is not None
        new, old = self._both
        median = Quantile(0.5, serial=True, paired=self._paired)
        change = median.read((new,), (old,), Design(len(new)), _SECOND_TEST).change
        return "so is the median beyond noise" if change and change.interval.low[0] > 0 else ""

    def explain(self, target: Target, verdict: Verdict) -> Explanation:
        run, busy = self.measured.circumstances, ""
        if self._paired and self.measured.net and target.goal.relative:
            busy = "the machine was busy, so time spent waiting for a core is left out of both"
        elif self._paired and self.measured.net and not verdict.passed:
            busy = "the machine was busy, and this includes time spent waiting for a core"
        cut_short = run.cut_short if verdict.status == "inconclusive" else ""
        return Explanation([text for text in (busy, run.remark, cut_short) if text])

    def explain_drop(self, metric: Metric, where: Filter) -> list[str]:
        return [] if self._paired else [f"a busy machine can cause this: {_INTERLEAVE}"]

    def charts(self, target: Target) -> list[Chart]:
        series, limit = {"model": self.measured.seconds}, target.limit()
        if target.goal.relative and self.baseline_status(target.metric).status == "ready":
            change = self.sample(target.metric, (), (), True).read().change
            assert self._both is not None and change is not None
            series["model"], series["baseline"] = self._both
            limit = target.limit(float(change.old[0]))
        limit = math.inf if math.isnan(limit) else time_limit(target, limit)
        calls = np.concatenate(list(series.values()))
        reach = 1.1 * limit if calls.min() < limit < calls.max() else 0
        unit = natural_unit("time", max(reach, np.quantile(calls, 0.99)))
        scaled = {name: seconds / unit.scale for name, seconds in series.items()}
        x, shares = histogram(scaled, _BINS, reach / unit.scale)
        title, shown = f"Time of a call: {target.text}", limit / unit.scale
        label = f"time ({unit.text})"
        return [
            Chart(
                "bars", title, label, "% of calls", x, shares, shown if shown < math.inf else None
            )
        ]
