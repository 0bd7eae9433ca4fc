"""The verdict rules that only a stored baseline brings."""

from collections.abc import Iterable
from dataclasses import replace

from pytest_modelgate.results import Verdict, slice_text


def against_both(own: list[Verdict], earlier: list[Verdict]) -> list[Verdict]:
    """A goal's verdicts, with those in their place that only the earlier model blocks."""
    blocks = {
        slice_text(verdict.slice): verdict
        for verdict in earlier
        if verdict.code in ("worse", "possible_drop", "constant_outputs") and not verdict.passed
    }
    merged = []
    for verdict in own:
        if verdict.passed and (block := blocks.get(slice_text(verdict.slice))):
            note = "the losses since an earlier baseline add up, and the figures are against that"
            verdict = replace(block, details=(note, *block.details))
        merged.append(verdict)
    return merged


def against_stored_value(verdict: Verdict, stored: float | None) -> Verdict:
    """A stored value is not escaped by measuring the same name in another way."""
    if verdict.status != "no_baseline" or stored is None:
        return verdict
    reason = f"the baseline's {verdict.metric}, {stored:g}, was measured in another way"
    return replace(verdict, status="stale", code="metric_changed", reason=reason)


def against_lowered(verdict: Verdict, own: float | None, theirs: float | None, ref: str) -> Verdict:
    """Even beside a good model, a branch must not store a worse baseline than the ref does."""
    if own is None or theirs is None or verdict.slice is not None or not verdict.passed:
        return verdict
    if own >= theirs if verdict.higher_is_better else own <= theirs:
        return verdict
    reason = f"this branch stores a worse baseline ({own:g}) than {ref} does ({theirs:g})"
    return replace(verdict, status="fail", code="lower_baseline", reason=reason, improved=False)


def can_be_accepted(verdict: Verdict) -> bool:
    """No baseline makes up for a value that is undefined."""
    return not verdict.passed and not (verdict.code == "undefined" and verdict.value is None)


def accepted(verdict: Verdict, why: str) -> Verdict:
    return replace(verdict, status="accepted", code="accepted", reason=f"accepted: {why}")


def accepted_against_ref(own: Verdict, theirs: Verdict, stored: float | None, why: str) -> Verdict:
    """A verdict that passes on a branch's accepted baseline, shown against the ref's."""
    if not own.passed or theirs.status == "no_baseline":
        return own
    if theirs.baseline is None and theirs.value is not None and stored is not None:
        theirs = replace(theirs, baseline=stored, change=theirs.value - stored)
    return theirs if theirs.passed else accepted(theirs, why)


def dropped_comparison(name: str) -> Verdict:
    """What a ref's baseline compares, a branch compares too."""
    reason = f"the ref's baseline compares {name}, and this gate no longer does"
    goal = f"{name} against the baseline"
    return Verdict(goal, name, "stale", "comparison_dropped", reason, relative=True)


def first_baseline(verdict: Verdict) -> Verdict:
    reason = "becomes the first baseline if the whole run passes"
    return replace(verdict, status="pass", code="first_baseline", reason=reason)


def leading(verdicts: Iterable[Verdict]) -> Verdict | None:
    """The whole of the optimizing goal, which comes first, or else of the first relative goal."""
    return next((v for v in verdicts if v.slice is None and v.change is not None), None)


def clear_gains(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """The gains that can promote a model: on the optimizing goal, or else on any whole."""
    wholes = [v for v in verdicts if v.slice is None and v.change is not None]
    return [v for v in [v for v in wholes if v.optimizing] or wholes if v.improved]


def is_worse(verdict: Verdict, *, repeatable: bool) -> bool:
    """By more than the rounding of a sum or, if it never repeats, than half its tolerance."""
    baseline = verdict.baseline or 0
    jitter = 0 if repeatable else abs((verdict.limit or baseline) - baseline) / 2
    gain = (verdict.change or 0) * (1 if verdict.higher_is_better else -1)
    return gain < -max(jitter, 1e-12 * abs(baseline))
