"""`Gate`: a gate that can store its model, and be judged against a stored one."""

import os
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from pytest_modelgate.baselines import standalone
from pytest_modelgate.baselines.baseline import Baseline, loaded
from pytest_modelgate.baselines.effective import EffectiveBaseline
from pytest_modelgate.baselines.promotion import MOVES, Mode, StoredComparison, decide
from pytest_modelgate.baselines.update import first_baseline, updated
from pytest_modelgate.errors import GateError
from pytest_modelgate.gate.base import BaseGate
from pytest_modelgate.gate.recorder.base import with_progress
from pytest_modelgate.goals.grammar import Evidence, Goal, MetricName, Where
from pytest_modelgate.inputs.one_way import hash_keys
from pytest_modelgate.judge.comparison import ModelComparison, StoredSide
from pytest_modelgate.judge.constants import LEAST_SHARED
from pytest_modelgate.judge.estimates import MetricEstimate
from pytest_modelgate.kinds.base import Measurements, first_run
from pytest_modelgate.kinds.catalog import built_in
from pytest_modelgate.kinds.metric import Key, Metric
from pytest_modelgate.kinds.registry import KINDS
from pytest_modelgate.kinds.stored import StoredModel
from pytest_modelgate.kinds.target import Target
from pytest_modelgate.reports.result import Result, shown
from pytest_modelgate.results import Verdict

Compared = dict[MetricName, Metric]
"""The measured metrics that the stored baseline has to answer for."""


class Gate(BaseGate):
    """Declare goals, measure a model, and call `judge()`.

    `evidence` is the level for goals that give none. `baseline` is a path that `save` wrote to, and
    `rolling` says that its rows are expected to turn over. `gate.baseline` records a live one.
    """

    def __init__(
        self,
        *,
        evidence: Evidence = "enough",
        baseline: str | os.PathLike[str] | None = None,
        rolling: bool = False,
    ) -> None:
        super().__init__(evidence=evidence)
        self._load: Callable[[Collection[Key]], EffectiveBaseline] | None = None
        self._mode = Mode(rolling=rolling)
        self._loaded: dict[object, EffectiveBaseline] = {}
        self._has_read = self._reading = False
        self._changes_read: list[MetricName] = []
        self._from_path, self._saved = baseline is not None, standalone.SavedBaselines()
        if baseline is not None:
            saved = self._saved.read(baseline)
            self._load = lambda _: EffectiveBaseline(saved, saved)

    @with_progress("judging")
    def judge(self) -> Result:
        """Judge every goal at once."""
        if not self._from_path or not self._declared:
            return shown(super().judge())
        comparison = self._comparison()
        if not (compared := self._compared(comparison)):
            if self._compared(comparison, live={}):
                raise GateError(
                    "Every goal compares with the live baseline, so the stored one would go "
                    "unchecked. Leave out either Gate(baseline=...) or gate.baseline."
                )
            return shown(self._judge(comparison))
        decision = decide(self._judge(comparison), self._facts(comparison, compared), self._mode)
        result = decision.result
        if any(v.status in ("stale", "no_baseline") for v in result.deciding):
            advice = "To compare from here on, measure the old model afresh and gate.save() it."
            result = replace(result, notes=(*result.notes, advice))
        return shown(result, decision.action)

    @with_progress("saving")
    def save(self, path: str | os.PathLike[str]) -> None:
        """Store the model's outputs as a baseline: `PATH.json` and `PATH.npz`, or in a folder.

        With candidates, it is the winner's. A baseline that is there is replaced. Where the result
        says `should_save`, the new one carries on its history, as under an update.
        """
        judged = self._won().comparison if self._candidates else self._comparison()
        self._saved.write(path, self._successor(judged) or self._first_baseline(judged.against({})))

    def _successor(self, comparison: ModelComparison) -> Baseline | None:
        if not self._from_path or not (compared := self._compared(comparison)):
            return None
        facts = self._facts(comparison, compared)
        decision = decide(self._judge(comparison), facts, self._mode)
        if decision.action not in MOVES or not decision.result.passed:
            return None
        levels = facts.verdicts(decision.result)
        if facts.data_changed:
            levels = self._levels(comparison.against({}), compared)
        today = partial(self._to_store, comparison, compared, self._keys_to_save(comparison), ())
        earlier = partial(self._against_earlier, comparison, compared)
        return updated(standalone.OWNER, today, levels, earlier, facts, decision)[0]

    def _first_baseline(self, alone: ModelComparison) -> Baseline:
        compared, keys = self._compared(alone, live={}), self._keys_to_save(alone)
        owners = (target.metric.key for target in self._stored_goals(compared).values())
        levels = list(zip(self._levels(alone, compared), owners, strict=True))
        return first_baseline(standalone.OWNER, self._to_store(alone, compared, keys, ()), levels)

    def _keys_to_save(self, comparison: ModelComparison) -> list[Key]:
        keys = [key for key in comparison.measured if KINDS[key.kind].has_baseline]
        if not keys:
            raise GateError("There is nothing to save. Measure the model first.")
        for key in keys:
            kind, measured = KINDS[key.kind], first_run(comparison.measured[key])
            kind.check_storable(measured)
            if kind.needs_goals(measured) and not self._declared:
                raise GateError(
                    f"The outputs of {kind.call} are text, which is stored only as the counts that "
                    "goals need. Declare them before saving, as in optimize('wer')."
                )
        return keys

    def _levels(self, alone: ModelComparison, compared: Compared) -> list[Verdict]:
        """The value of each goal that a baseline answers for, on all of today's rows."""
        return [alone.judge(goal, self._evidence)[0] for goal in self._stored_goals(compared)]

    def _against_earlier(self, comparison: ModelComparison, compared: Compared) -> list[Verdict]:
        """The verdicts against the earlier model, as far as it still shares half of its rows."""
        earlier = comparison.against_earlier
        statuses = {
            g: earlier.baseline_status(t.metric) for g, t in self._stored_goals(compared).items()
        }
        goals = [g for g, x in statuses.items() if x.status == "ready" and x.left >= LEAST_SHARED]
        return [v for judged in earlier.judge_all(goals, self._evidence).values() for v in judged]

    def _read(self, name: MetricName, where: Where, *, compare: bool) -> MetricEstimate:
        metric = built_in(name.name)
        self._has_read, self._reading = True, compare or bool(metric and metric.needs_baseline)
        if self._reading:
            self._changes_read.append(name)
        try:
            return super()._read(name, where, compare=compare)
        finally:
            self._reading = False

    def _stored(
        self, measured: Measurements, live: Measurements
    ) -> tuple[Measurements, StoredSide]:
        if self._load is None:
            return {}, StoredSide()
        compared = self._compared(ModelComparison(measured, live, self._shared.custom.values()))
        mode = self._mode
        effective = (
            self._effective(compared, measured) if compared else EffectiveBaseline(None, None)
        )
        baseline = effective.baseline
        stored, earlier = (
            (baseline.measurements, baseline.earlier_measurements) if baseline else ({}, {})
        )
        data_accepted = mode.accept_data is not None or effective.data_accepted
        side = StoredSide(stored.keys() - live.keys(), earlier, mode.rolling, data_accepted)
        if compared and self._reading and mode.writes:
            # change() has no verdict to excuse, so it sees what is about to be stored.
            return measured if mode.accept else {**measured, **stored}, side
        return stored, side

    def _effective(self, compared: Compared, measured: Measurements) -> EffectiveBaseline:
        keys = keys_of(compared)
        state = (keys, *(first_run(measured[key]) for key in sorted(keys)))
        if state not in self._loaded:
            if keys not in self._loaded:
                assert self._load is not None
                self._loaded[keys] = self._load(keys)
            self._loaded[state] = self._loaded[keys].upgraded(measured)
        return self._loaded[state]

    def _stored_goals(self, compared: Compared) -> dict[Goal, Target]:
        """The goals that are judged against the stored baseline."""
        targets = (Target(g, compared[g.metric]) for g in self._declared if g.metric in compared)
        return {target.goal: target for target in targets if target.compares}

    def _compared(self, comparison: ModelComparison, live: Measurements | None = None) -> Compared:
        compared, live = {}, self.baseline._measurements() if live is None else live
        of_live = ModelComparison(live, {}, comparison.custom)
        for name, relative in [
            *((goal.metric, goal.relative) for goal in self._declared),
            *((name, True) for name in self._changes_read),
        ]:
            metric = comparison.measured_metric(name)
            if metric is None or not (relative or metric.needs_baseline):
                continue
            if metric.key in live or not KINDS[metric.key.kind].has_baseline:
                continue
            if of_live.measured_metric(name):
                raise GateError(
                    f"The baseline's {name} and the model's come from different methods, such as "
                    "record() and predictions(). Measure both in the same way."
                )
            KINDS[metric.key.kind].check_storable(first_run(comparison.measured[metric.key]))
            compared[name] = metric
        return compared

    def _facts(self, comparison: ModelComparison, compared: Compared) -> StoredComparison:
        return StoredComparison(
            self._effective(compared, comparison.measured),
            {target.text: target.metric.key for target in self._stored_goals(compared).values()},
            {key: len(comparison.measured[key]) for key in sorted(keys_of(compared))},
            {str(name): comparison.baseline_status(metric) for name, metric in compared.items()},
        )

    def _to_store(
        self,
        comparison: ModelComparison,
        compared: Compared,
        keys: Collection[Key],
        live: Collection[Key],
    ) -> StoredModel:
        """The measurements `keys`, and any other rows that a later goal could be paired with."""
        names = [*(goal.metric for goal in self._declared), *self._changes_read]
        metrics, stored = list(filter(None, map(comparison.metric, names))), {}
        for key, runs in comparison.measured.items():
            kind = KINDS[key.kind]
            if key in keys or (key not in live and kind.worth_keeping(first_run(runs))):
                own = [metric for metric in metrics if metric.key == key]
                stored[key] = tuple(kind.store(x, own).hidden(hash_keys()) for x in runs.values())
        for metric in (metric for metric in compared.values() if metric.evaluate):
            again = loaded({metric.key: stored[metric.key]})
            if (status := comparison.against(again).baseline_status(metric)).status == "stale":
                raise GateError(
                    f"{metric.name} cannot have a stored baseline, as on every later run "
                    f"{status.reason}. Give each row's counts to statistics(), or its score to "
                    "scores()."
                )
        return stored


def keys_of(compared: Compared) -> frozenset[Key]:
    return frozenset(metric.key for metric in compared.values())
