"""Makes the baseline that takes the place of the stored one."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace

from pytest_modelgate.baselines.baseline import Baseline
from pytest_modelgate.baselines.format import same_outputs
from pytest_modelgate.baselines.history import entry, rounded, value_name
from pytest_modelgate.baselines.keys import Owner
from pytest_modelgate.baselines.promotion import UNCHANGED, Decision, StoredComparison
from pytest_modelgate.inputs.one_way import key_check
from pytest_modelgate.judge.constants import FEWEST_RUNS
from pytest_modelgate.judge.outlook import standard_error
from pytest_modelgate.judge.stored import is_worse, leading
from pytest_modelgate.kinds.metric import Key
from pytest_modelgate.kinds.registry import KINDS
from pytest_modelgate.kinds.stored import StoredModel
from pytest_modelgate.results import Verdict


def updated(
    owner: Owner,
    today: Callable[[], StoredModel],
    levels: Iterable[Verdict],
    against_earlier: Callable[[], list[Verdict]],
    comparison: StoredComparison,
    decision: Decision,
) -> tuple[Baseline | None, Decision]:
    """None if the stored one stays as it is. Only an acceptance drops a comparison.

    `levels` have the goals' values on all of today's rows.
    """
    old, accepted = comparison.effective.own, decision.action == "accepted"
    if decision.action == "kept":
        return _kept(old, decision)
    new = Baseline(owner, today(), {}, {}, frozenset(comparison.runs), (), key_check())
    needless = accepted and not decision.overruled and not comparison.effective.unsure
    if old and needless and same_outputs(new.stored, old.stored):
        return _kept(old, replace(decision, action="kept", why=UNCHANGED))
    staying = _staying(old, comparison, decision) if old and not accepted else set()
    if old and staying:
        stored = {**new.stored, **{key: old.stored[key] for key in staying}}
        new = replace(old, owner=owner, stored=stored, compared=new.compared | old.compared)
    keyed = ((verdict, comparison.goals[verdict.goal]) for verdict in levels)
    new = _with_values(new, [(verdict, key) for verdict, key in keyed if key not in staying])
    if (outgoing := comparison.effective.baseline) and not accepted:
        new = replace(new, earlier=_earlier(outgoing, new, against_earlier, comparison, decision))
    latest = entry(decision.action, decision.why, new.values, new.stored, decision.overruled)
    compared = comparison.effective.required | (old.compared if old else frozenset())
    if dropped := _names(compared - new.compared):
        latest["dropped"] = dropped
        decision = replace(decision, why=f"{decision.why} (dropping {', '.join(dropped)})")
    elif staying and decision.action != "extended":
        why = f"{decision.why}; {', '.join(_names(staying))} stays as it was"
        decision = replace(decision, why=why)
    return replace(new, history=(*comparison.effective.history, latest)), decision


def first_baseline(
    owner: Owner, model: StoredModel, levels: Sequence[tuple[Verdict, Key]]
) -> Baseline:
    """One with no past. `levels` have each goal's value, and the measurement that it rests on."""
    compared = frozenset(key for _, key in levels)
    new = _with_values(Baseline(owner, model, {}, {}, compared, (), key_check()), levels)
    return replace(new, history=(entry("recorded", "the first baseline", new.values, model),))


def _kept(old: Baseline | None, decision: Decision) -> tuple[Baseline | None, Decision]:
    """The stored model stays, but is written again if its files are out of date."""
    if old is None or not old.rewritten:
        return None, decision
    why = f"{old.history[-1]['reason']}; the model stays, as {decision.why}"
    return old, replace(decision, action="rewritten", why=why)


def _staying(old: Baseline, comparison: StoredComparison, decision: Decision) -> set[Key]:
    """The stored measurements that this run has not earned the right to replace."""
    if decision.action == "extended":
        return set(old.stored)
    improved = {
        comparison.goals[v.goal] for v in comparison.verdicts(decision.result) if v.improved
    }
    jitter = {key for key in old.stored if not KINDS[key.kind].repeatable} - improved
    return {*(old.compared - comparison.runs.keys()), *jitter}


def _earlier(
    outgoing: Baseline,
    new: Baseline,
    against_earlier: Callable[[], list[Verdict]],
    comparison: StoredComparison,
    decision: Decision,
) -> StoredModel:
    """The model that goes on being judged against, so that tolerated losses cannot add up.

    That is one which the new baseline is behind on some goal or slice. Of two, the older stays,
    unless the outgoing one is further ahead on the leading goal.
    """
    if decision.action == "extended":
        return outgoing.earlier
    behind = []
    for model, verdicts in (
        (outgoing.earlier, against_earlier()),
        (outgoing.stored, comparison.verdicts(decision.result)),
    ):
        # One run would be judged without the noise of retraining that the new runs measure.
        usable = {
            key: runs
            for key, runs in model.items()
            if key in new.compared
            and KINDS[key.kind].repeatable
            and not len(runs) < FEWEST_RUNS <= len(new.stored[key])
        }
        verdicts = [v for v in verdicts if comparison.goals[v.goal] in usable]
        if any(is_worse(v, repeatable=True) for v in verdicts):
            first = leading(verdicts)
            lead = (first.change or 0) * (-1 if first.higher_is_better else 1) if first else 0
            behind.append((max(lead, 0), usable))
    return max(behind, key=lambda pair: pair[0])[1] if behind else {}


def _names(keys: Collection[Key]) -> list[str]:
    return sorted(map(str, keys))


def _with_values(new: Baseline, levels: Iterable[tuple[Verdict, Key]]) -> Baseline:
    values, errors = dict(new.values), dict(new.standard_errors)
    for v, key in levels:
        if v.slice is None and (value := rounded(v.value)) is not None:
            values[value_name(v)] = value
            if (error := standard_error(v)) and KINDS[key.kind].repeatable:
                errors[value_name(v)] = float(f"{error:.3g}")
    return replace(new, values=values, standard_errors=errors)
