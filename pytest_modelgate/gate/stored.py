"""What the `modelgate` fixture gives: a gate whose run may move its baseline."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial

from pytest_modelgate.baselines.effective import EffectiveBaseline
from pytest_modelgate.baselines.files import Files
from pytest_modelgate.baselines.format import encode
from pytest_modelgate.baselines.history import value_name
from pytest_modelgate.baselines.keys import Owner
from pytest_modelgate.baselines.promotion import (
    Decision,
    Mode,
    StoredComparison,
    advice,
    decide,
    replaced,
)
from pytest_modelgate.baselines.update import updated
from pytest_modelgate.gate.gate import Compared, Gate, keys_of
from pytest_modelgate.gate.recorder.base import with_progress
from pytest_modelgate.goals.grammar import Evidence, Goal
from pytest_modelgate.judge import stored as rules
from pytest_modelgate.judge.comparison import ModelComparison, StoredSide
from pytest_modelgate.judge.outlook import outlook
from pytest_modelgate.kinds.latency.surroundings import Surroundings
from pytest_modelgate.kinds.metric import Key
from pytest_modelgate.reports.result import shown
from pytest_modelgate.results import Json, Result, Verdict, slice_text


@dataclass(frozen=True)
class Conclusion:
    """A test's result, and what should become of its baseline if the whole run passes."""

    result: Result
    history: tuple[Json, ...] = ()
    decision: Decision | None = None
    files: Files | None = None


class StoredGate(Gate):
    """`load(keys)` returns the stored baseline of those measurements."""

    def __init__(
        self,
        owner: Owner,
        goals: Iterable[Goal],
        load: Callable[[Collection[Key]], EffectiveBaseline],
        mode: Mode,
        evidence: Evidence,
        surroundings: Surroundings,
    ) -> None:
        super().__init__(evidence=evidence)
        self._shared.surroundings, self._unjudged_in = surroundings, None
        self.declare(goals)
        self._owner, self._load, self._mode = owner, load, mode

    def declare(self, goals: Iterable[Goal]) -> None:
        """Add the goals of markers. Those that it has already are passed over."""
        self._declare(*(goal for goal in goals if goal not in self._declared))

    @with_progress("judging")
    def conclude(self) -> Conclusion:
        """Judge the test once its body has returned."""
        self._shared.concluded = True
        comparison = self._comparison()
        if not self._declared and not self._has_read:
            self.judge()  # refuses, and says why
        result = self._judge(comparison)
        compared = self._compared(comparison)
        if not compared and not (self._mode.ref and self._effective({}, {}).required):
            return Conclusion(shown(result))
        facts = self._facts(comparison, compared)
        dropped = facts.effective.required - keys_of(compared)
        verdicts = [rules.dropped_comparison(str(key)) for key in sorted(dropped)]
        goals = {
            **facts.goals,
            **{v.goal: key for v, key in zip(verdicts, sorted(dropped), strict=True)},
        }
        facts = replace(facts, goals=goals)
        result = replace(result, verdicts=(*result.verdicts, *verdicts))
        decision, baseline = decide(result, facts, self._mode), facts.effective.baseline
        levels, notes = facts.verdicts(decision.result), decision.result.notes
        if facts.data_changed or any(v.status == "stale" for v in decision.overruled):
            levels, note = self._on_all_rows(comparison, compared)
            notes += note
        if decision.action == "recorded" and self._mode.writes:
            notes += self._what_rows_tell(compared, levels)
        result = self._against_overruled(decision.result, comparison, compared, facts)
        result = replace(result, notes=notes + advice(decision, facts, self._mode))
        history = baseline.history if baseline else ()
        conclusion = Conclusion(shown(result), history)
        if not self._mode.writes or not result.passed:
            return conclusion
        live = self.baseline._measurements()
        today = partial(self._to_store, comparison, compared, keys_of(compared), live)
        earlier = partial(self._against_earlier, comparison, compared)
        new, decision = updated(self._owner, today, levels, earlier, facts, decision)
        return replace(conclusion, decision=decision, files=encode(new) if new else None)

    def _against_overruled(
        self,
        result: Result,
        comparison: ModelComparison,
        compared: Compared,
        facts: StoredComparison,
    ) -> Result:
        """What a branch has accepted is shown against the ref's baseline."""
        if (theirs := facts.effective.overruled) is None:
            return result
        side = StoredSide(theirs.stored.keys(), theirs.earlier_measurements, data_accepted=True)
        at_ref = ModelComparison(comparison.measured, theirs.measurements, comparison.custom, side)
        judged = at_ref.judge_all(list(self._stored_goals(compared)), self._evidence).values()
        found = {(v.goal, slice_text(v.slice)): v for verdicts in judged for v in verdicts}
        instead = {}
        for own in facts.verdicts(result):
            if other := found.get((own.goal, slice_text(own.slice))):
                other, then = (
                    replace(other, candidate=own.candidate),
                    theirs.values.get(value_name(own)),
                )
                instead[id(own)] = rules.accepted_against_ref(
                    own, other, then, facts.effective.reason
                )
        return replaced(result, instead)

    def _what_rows_tell(self, compared: Compared, levels: list[Verdict]) -> tuple[str, ...]:
        targets = {
            t.text: replace(t, default_evidence=self._evidence)
            for t in self._stored_goals(compared).values()
        }
        return tuple(
            filter(None, (outlook(targets[v.goal], v) for v in levels if v.goal in targets))
        )

    def _waived(self, goal: Goal, comparison: ModelComparison) -> bool:
        accepting = self._mode.accept is not None
        return accepting and goal in self._stored_goals(self._compared(comparison))

    def _on_all_rows(
        self, comparison: ModelComparison, compared: Compared
    ) -> tuple[list[Verdict], tuple[str, ...]]:
        """Verdicts cover only the rows that the baseline has, but the next baseline has all."""
        levels, goals = self._levels(comparison.against({}), compared), self._stored_goals(compared)
        shown = dict.fromkeys(
            f"{v.metric} {target.show(v.value)}"
            for v, target in zip(levels, goals.values(), strict=True)
            if v.value is not None and not target.goal.where
        )
        note = f"Compared on the rows that the baseline has. On all rows: {', '.join(shown)}."
        return levels, (note,) if shown else ()
