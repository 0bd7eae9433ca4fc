"""Whether a run's model becomes the baseline."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from pytest_modelgate.baselines.effective import EffectiveBaseline
from pytest_modelgate.baselines.history import value_name
from pytest_modelgate.judge import stored as rules
from pytest_modelgate.judge.constants import FEWEST_RUNS
from pytest_modelgate.judge.moving_data import DATA_CHANGES
from pytest_modelgate.kinds.base import BaselineStatus
from pytest_modelgate.kinds.metric import Key
from pytest_modelgate.kinds.registry import KINDS
from pytest_modelgate.results import Result, Verdict

Action = Literal[
    "recorded",
    "extended",
    "promoted",
    "rows added",
    "moved",
    "refreshed",
    "data accepted",
    "accepted",
    "rewritten",
    "kept",
]

MOVES = ("promoted", "rows added", "moved", "refreshed")
"""The actions in which a model earns the place of the stored one."""
UNCHANGED = "the outputs are unchanged"


@dataclass(frozen=True)
class Mode:
    """What a run may do to baselines."""

    update: bool = False
    accept: str | None = None
    """The reason for replacing the baseline whatever the comparison says."""
    accept_data: str | None = None
    """The reason for taking in changed rows and labels. The model is still judged."""
    rolling: bool = False
    """Whether the gate's rows are expected to turn over."""
    ref: str | None = None
    """The git ref that baselines are read from."""

    @property
    def writes(self) -> bool:
        return self.update or self.accept is not None or self.accept_data is not None


@dataclass(frozen=True)
class StoredComparison:
    """What was put to the stored baseline."""

    effective: EffectiveBaseline
    goals: Mapping[str, Key]
    """The measurement that each goal rests on."""
    runs: Mapping[Key, int]
    """How many runs those measurements have, and the ones whose change the test read."""
    statuses: Mapping[str, BaselineStatus]
    """By the name of each metric."""

    @property
    def added(self) -> bool:
        return any(status.added for status in self.statuses.values())

    @property
    def data_changed(self) -> bool:
        return self.added or any(x.code in DATA_CHANGES for x in self.statuses.values())

    def reviewed(self, verdict: Verdict) -> Verdict:
        """The verdict under the rules on stored values."""
        effective, name = self.effective, value_name(verdict)
        then = effective.baseline.values.get(name) if effective.baseline else None
        verdict = rules.against_stored_value(verdict, then)
        if not (effective.restarted and effective.own and effective.ref):
            return verdict
        return rules.against_lowered(verdict, effective.own.values.get(name), then, effective.ref)

    def repeatable(self, verdict: Verdict) -> bool:
        return KINDS[self.goals[verdict.goal].kind].repeatable

    def verdicts(self, result: Result) -> list[Verdict]:
        return [v for v in result.deciding if v.relative and v.goal in self.goals]


@dataclass(frozen=True)
class Decision:
    action: Action
    why: str
    result: Result
    overruled: tuple[Verdict, ...] = ()
    """The verdicts as they would have been without an acceptance."""


def decide(result: Result, comparison: StoredComparison, mode: Mode) -> Decision:
    if result.leaderboard and result.winner is None:
        return Decision("kept", "no candidate qualifies", result)
    result = replaced(result, {id(v): comparison.reviewed(v) for v in comparison.verdicts(result)})
    ours = comparison.verdicts(result)
    if mode.accept is not None:
        overruled = [v for v in ours if rules.can_be_accepted(v)]
        excused = replaced(result, {id(v): rules.accepted(v, mode.accept) for v in overruled})
        return Decision("accepted", mode.accept, excused, tuple(overruled))
    action, why = _update(ours, comparison, mode)
    if mode.writes and action != "kept":
        missing = [v for v in ours if v.status == "no_baseline"]
        result = replaced(result, {id(v): rules.first_baseline(v) for v in missing})
    return Decision(action, why, result)


def advice(decision: Decision, comparison: StoredComparison, mode: Mode) -> tuple[str, ...]:
    """Which baseline applied, and what to type next."""
    effective, result = comparison.effective, decision.result
    failed = [v for v in comparison.verdicts(result) if rules.can_be_accepted(v)]
    data = [v for v in failed if v.code in DATA_CHANGES and v.baseline is not None]
    ref = f" --modelgate-baseline-ref={shlex.quote(mode.ref)}" if mode.ref else ""
    notes = [effective.note] if effective.note else []
    if any(v.status == "no_baseline" for v in failed):
        notes.append("To record this model as the baseline: pytest --modelgate-update")
    if data:
        notes.append(
            "To take in the changed data, and still judge the model: "
            f'pytest --modelgate-accept-data="why"{ref}'
        )
    if any(v.code == "rows_changed" for v in data) and not mode.rolling:
        notes.append("If the rows always turn over, mark the test modelgate(rolling=True).")
    if any(v.status != "no_baseline" and v not in data for v in failed):
        notes.append(f'To replace the baseline on purpose: pytest --modelgate-accept="why"{ref}')
    if result.passed and decision.action in MOVES and not mode.writes:
        notes.append(f"{decision.why}; to move the baseline: pytest --modelgate-update")
    return tuple(notes)


def replaced(result: Result, instead: Mapping[int, Verdict]) -> Result:
    """The result with other verdicts in the place of some, which are given by their `id`."""
    return replace(result, verdicts=tuple(instead.get(id(v), v) for v in result.verdicts))


def _update(
    verdicts: list[Verdict], comparison: StoredComparison, mode: Mode
) -> tuple[Action, str]:
    """What an update does. Neither a tolerated loss nor a lucky run moves the bar."""
    baseline, ref = comparison.effective.baseline, comparison.effective.ref
    if baseline is None:
        return "recorded", "the first baseline"
    action, why = _on_merit(verdicts, comparison, mode)
    if ref and action != "data accepted":
        return "kept", f"it differs from {ref}'s, so update it without the ref"
    for key, count in comparison.runs.items():
        if len(baseline.stored.get(key, ())) >= FEWEST_RUNS > count and action != "kept":
            action, why = "kept", f"{why}, but replacing it takes {FEWEST_RUNS} or more runs"
    lacking = [name for name, x in comparison.statuses.items() if x.status == "no_baseline"]
    return (
        ("extended", f"it had no {lacking[0]}") if action == "kept" and lacking else (action, why)
    )


def _on_merit(
    verdicts: list[Verdict], comparison: StoredComparison, mode: Mode
) -> tuple[Action, str]:
    statuses, first = comparison.statuses.values(), rules.leading(verdicts)
    better = rules.clear_gains(verdicts)
    worse = first and rules.is_worse(first, repeatable=comparison.repeatable(first))
    unchanged = all(status.unchanged for status in statuses)
    if mode.accept_data is not None and comparison.data_changed:
        return "data accepted", mode.accept_data
    if better and not worse:
        return "promoted", f"{better[0].metric} is better"
    if mode.rolling and comparison.data_changed and (first or unchanged):
        return "moved", "the window of rows has moved"
    more_runs = any(x.richer for x in statuses) and max(comparison.runs.values()) >= FEWEST_RUNS
    if any(x.richer for x in statuses) and (more_runs or not worse) and (first or unchanged):
        return "refreshed", "it now has several runs" if more_runs else "it now has labels"
    if comparison.added and not worse and (first or unchanged):
        return "rows added", "there are new rows, and the model is no worse on the old ones"
    if first and worse:
        though = f", though {better[0].metric} is better" if better else ""
        return "kept", f"{first.metric} is worse{though}"
    return "kept", UNCHANGED if unchanged else "the model is not significantly better"
