"""The baseline that a gate is judged against: its own, or the one at a git ref."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace

from pytest_modelgate.baselines.baseline import Baseline
from pytest_modelgate.baselines.files import SUMMARY, Ref, at
from pytest_modelgate.baselines.format import decode, same_outputs
from pytest_modelgate.baselines.history import entries_since
from pytest_modelgate.errors import GateError, some
from pytest_modelgate.kinds.base import Measurements
from pytest_modelgate.kinds.metric import Key
from pytest_modelgate.results import Json


@dataclass(frozen=True)
class EffectiveBaseline:
    baseline: Baseline | None
    own: Baseline | None
    """The work tree's baseline, which is what a write replaces."""
    ref: str | None = None
    """The ref that `baseline` comes from, if it is not the work tree's."""
    note: str | None = None
    required: frozenset[Key] = frozenset()
    """The measurements that the gate must go on comparing, because the ref does."""
    unsure: bool = False
    """Whether the gate may as well have had another of the ref's baselines."""
    restarted: bool = False
    """Whether the branch recorded its baseline afresh or set it back, instead of growing it."""
    data_accepted: bool = False
    """Whether the branch has accepted a change of the ref's data."""
    overruled: Baseline | None = None
    """The ref's baseline, if the branch has accepted another in its place."""
    reason: str = ""
    """Why it did."""

    @property
    def history(self) -> tuple[Json, ...]:
        """The history that a write continues: the branch's, if that continues the ref's."""
        own, baseline = self.own, self.baseline
        if own and baseline and entries_since(own.history, baseline.history) is not None:
            return own.history
        return baseline.history if baseline else ()

    def upgraded(self, today: Measurements) -> EffectiveBaseline:
        baseline, overruled = (x and x.upgraded(today) for x in (self.baseline, self.overruled))
        own = baseline if self.own is self.baseline else self.own and self.own.upgraded(today)
        if own and baseline:  # what the branch began to measure has no baseline at the ref
            baseline = replace(baseline, stored={**own.stored, **baseline.stored})
        return replace(self, baseline=baseline, own=own, overruled=overruled)


def effective_at(
    ref: Ref,
    key: str,
    own: Baseline | None,
    predecessors: Callable[[], list[str]],
    *,
    accepting: bool,
) -> EffectiveBaseline:
    """`predecessors` gives the keys that the gate may have had, if the ref lacks its own."""
    found = {key: _baseline_at(ref, key)}
    if found[key] is None:
        found = {former: _baseline_at(ref, former) for former in predecessors()}
    for theirs in found.values():
        # An acceptance counts only for the baseline that it overruled.
        if own and theirs and (reason := _latest("accepted", own, theirs)):
            note = f"This branch replaces the baseline at {ref.name}. It was accepted: {reason}"
            return EffectiveBaseline(
                own, own, None, note, own.compared, overruled=theirs, reason=reason
            )
    if len(found) > 1 and not accepting:
        raise GateError(
            f"This gate is new, and the tests of {some(found)} are gone, so it may be any of them "
            "under a new name. Give its old baseline the new name with git mv, or run pytest "
            f'--modelgate-accept="why" --modelgate-baseline-ref={shlex.quote(ref.name)}'
        )
    former, theirs = next(iter(found.items()), (key, None))
    if theirs is None:
        note = f"New since {ref.name}, so this branch's baseline applies."
        return EffectiveBaseline(own, own, note=note)
    since = entries_since(own.history, theirs.history) if own else None
    if own and since == [] and _same_models(own, theirs):
        return EffectiveBaseline(own, own, required=theirs.compared)
    if former != key:
        note = f"Judged against {former}{SUMMARY} at {ref.name}, whose test is gone from here."
    else:
        state = "differs" if own else "is missing"
        note = f"Judged against the baseline at {ref.name}; this branch's {state}."
    if reason := _latest("data accepted", own, theirs) if own else None:
        note += f" Its change of data was accepted: {reason}"
    restarted = own is not None and since is None
    if own and restarted and own.history[0] == theirs.history[0]:
        restarted = not ref.moved(former)  # or else the branch is only behind
    unsure = len(found) > 1
    return EffectiveBaseline(
        theirs, own, ref.name, note, theirs.compared, unsure, restarted, bool(reason)
    )


def _latest(action: str, own: Baseline, theirs: Baseline) -> str | None:
    """The reason of the last such entry that the branch has added to the ref's history."""
    since = entries_since(own.history, theirs.history) or []
    return next((entry["reason"] for entry in since[::-1] if entry["action"] == action), None)


def _same_models(one: Baseline, other: Baseline) -> bool:
    return same_outputs(one.stored, other.stored) and same_outputs(one.earlier, other.earlier)


def _baseline_at(ref: Ref, key: str) -> Baseline | None:
    with at(ref):
        return decode(ref.read(key), key)
