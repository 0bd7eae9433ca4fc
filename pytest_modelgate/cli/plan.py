"""`modelgate plan GOAL`: how much data a goal needs."""

import argparse
import math
from collections.abc import Iterator
from dataclasses import replace

from pytest_modelgate.errors import GateError, counted
from pytest_modelgate.goals import grammar
from pytest_modelgate.goals.units import PERCENT, PLAIN, parse_amount
from pytest_modelgate.judge import planning
from pytest_modelgate.judge.allowances import allowances
from pytest_modelgate.judge.outlook import chance_inconclusive
from pytest_modelgate.judge.reasons import amount_of
from pytest_modelgate.judge.rules import enough_data
from pytest_modelgate.kinds import catalog, registry
from pytest_modelgate.kinds.aliases import likely_meant
from pytest_modelgate.kinds.datasets.metrics import DATASETS
from pytest_modelgate.kinds.metric import UNIT_SPAN, Metric, trials_needed
from pytest_modelgate.kinds.target import Target
from pytest_modelgate.results import HOURS
from pytest_modelgate.stats import sizes
from pytest_modelgate.stats.readings import FaceValue

_MISSES = (1, 3, 10)
_DROPS = (0.03, 0.02, 0.01, 0.005, 0.002)
_DISAGREEMENT = 0.05
_SURE = "4 times in 5"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("goal", help="such as 'recall >= 0.9' or 'accuracy >= baseline'")
    for name, metavar, text in (
        ("--expect", "VALUE", "the model's true value; for a percentile, the share past the limit"),
        ("--drop", "AMOUNT", "the drop from the baseline to detect (default: the goal's own)"),
    ):
        parser.add_argument(name, metavar=metavar, help=text)
    spread = parser.add_mutually_exclusive_group()
    spread.add_argument(
        "--disagreement",
        metavar="SHARE",
        help=f"the share of rows that just one of two models gets right (default: {_DISAGREEMENT})",
    )
    spread.add_argument(
        "--deviation",
        metavar="AMOUNT",
        help="the standard deviation of one row's value or, for a drop, of its change",
    )


def run(arguments: argparse.Namespace) -> int:
    target = _target(arguments.goal, own_metric=arguments.deviation is not None)
    lines = [] if target.goal.relative else list(_limit(target, arguments))
    if target.goal.relative or arguments.drop is not None:
        lines += _drop(target, arguments)
    elif arguments.disagreement is not None:
        raise GateError("--disagreement is about two models. Give --drop too.")
    print("\n  ".join([target.text, *lines]))
    return 0


def _target(text: str, *, own_metric: bool) -> Target:
    is_goal = any(symbol in text for symbol in "<>=≤≥")
    goal = grammar.parse_goal(text) if is_goal else grammar.optimizing(text)
    name = goal.metric.name
    if goal.metric.summary:
        raise GateError(f"{name} cannot be planned. Plan a share of the rows, or a mean.")
    find = catalog.built_in if own_metric else catalog.known_metric
    if (metric := find(name, goal.metric.label)) is not None:
        return Target(goal, metric)
    if not own_metric:
        match = likely_meant(name, registry.NAMES)
        raise GateError(
            f"{name} is not a built-in metric. "
            + (f"Did you mean {match!r}? " if match else "")
            + "For the mean of your own scores, give their --deviation."
        )
    higher = "<" not in (goal.operator or "")
    return Target(goal, Metric(name, higher, lambda _: (), FaceValue()))


def _limit(target: Target, arguments: argparse.Namespace) -> Iterator[str]:
    if not (needed := enough_data(target)):
        yield "This limit is taken literally: any amount of data decides it, and none proves it."
        return
    each = " in each set, and more with many columns" if target.metric.key == DATASETS else ""
    also = f", and {target.metric.also_needs}" if target.metric.also_needs else ""
    yield f"enough data: {_size(target, needed)}{each}{also}"
    if planning.size_allowing(target, 0) is not None:
        word = "false triggers" if planning.counts_events(target) else "misses"
        word = "past the limit" if planning.is_percentile(target) else word
        for misses in _MISSES:
            size = planning.size_allowing(target, misses) or 0
            found = "1 miss" if (misses, word) == (1, "misses") else counted(misses, word)
            yield f"proven despite {found}: {_size(target, size)}"
    if arguments.expect is not None:
        size = max(needed, _to_prove(target, arguments))
        at = arguments.expect + (" past the limit" if planning.is_percentile(target) else "")
        yield f"proven {_SURE} at a true {at}: {_size(target, size)}"
        if _is_share(target) and not planning.is_proportion(target) and not arguments.deviation:
            yield f"This treats {target.metric.name} as a share of the {target.metric.counts}."
    elif not each:
        yield "For the size that proves it at the value that you expect, give --expect."


def _to_prove(target: Target, arguments: argparse.Namespace) -> float:
    if target.metric.key == DATASETS:
        raise GateError("--expect is a model's value. Leave it out for a goal on the data sets.")
    if planning.is_percentile(target):
        share, amount = planning.required_share(target) or 0, parse_amount(arguments.expect)
        if amount.unit not in (PLAIN, PERCENT) or not 0 <= amount.value < (1 - share) * 0.999999:
            raise GateError(
                f"For a percentile, --expect is the share of {target.metric.counts} past the "
                f"limit. Give one below {100 * (1 - share):.4g}%, such as {50 * (1 - share):.4g}%."
            )
        return sizes.trials_to_prove(share, 1 - amount.value)
    expected, limit = _amount(target, arguments.expect, "--expect"), target.limit()
    if not (margin := target.sign * (expected - limit)) > 1e-6 * abs(limit):
        side = "above" if target.sign > 0 else "below"
        raise GateError(
            f"No amount of data proves {target.text} at a true {arguments.expect}. "
            f"Give an --expect {side} the limit."
        )
    if arguments.deviation is not None:
        deviation = _amount(target, arguments.deviation, "--deviation")
        return sizes.size_to_detect(deviation, margin, sides=1)
    if (size := planning.size_to_prove(target, expected)) is not None:
        return size
    if not _is_share(target) or target.goal.metric.aggregate:
        raise GateError(_needs_deviation(target, "one row's value"))
    return sizes.trials_to_prove(*(planning.success_rate(target, x) for x in (limit, expected)))


def _drop(target: Target, arguments: argparse.Namespace) -> Iterator[str]:
    metric, expected = target.metric, None
    if metric.key == DATASETS:
        raise GateError("Data sets have no baseline. Plan a fixed limit, such as 'shift <= 0.1'.")
    if arguments.expect is not None and not planning.is_percentile(target):
        expected = _amount(target, arguments.expect, "--expect")
    offset = _offset(target, expected)
    drops = _drops(target, arguments.drop, offset)
    if arguments.deviation is not None:
        deviations = [_amount(target, arguments.deviation, "--deviation")] * len(drops)
        assumed = f"a row's change has a standard deviation of {arguments.deviation}"
    elif metric.counts == HOURS and expected is not None:
        deviations = [math.sqrt(2 * expected + drop) for drop in drops]
        assumed = f"the baseline has {arguments.expect}, and the models share no false trigger"
    elif _is_share(target):
        share = _disagreement(target, arguments.disagreement, max(drops))
        deviations = [math.sqrt(share)] * len(drops)
        assumed = f"just one model is right on {100 * share:.4g}% of the {metric.counts}"
        assumed += " (--disagreement)" if arguments.disagreement is None else ""
        if not planning.is_proportion(target):
            assumed += f", and {metric.name} moves as a share of them does"
    elif metric.counts == HOURS:
        raise GateError("Give the baseline's rate, as in --expect '1 per 24 h'.")
    else:
        raise GateError(_needs_deviation(target, "one row's change between two models"))
    tolerance = offset if target.guards else 0
    word, noise = "drop" if target.sign > 0 else "rise", ""
    for drop, deviation in zip(drops, deviations, strict=True):
        # With no --expect, a share's scale is taken to be about the disagreement.
        unknown = 1 - deviation**2 if _is_share(target) and not arguments.deviation else None
        baseline = unknown if expected is None else expected
        allowed = None if baseline is None else allowances(target, baseline)
        size = sizes.size_to_detect(deviation, drop)
        if arguments.drop is None and offset:
            gain = f"a gain of {target.show(drop)} is told from noise"
            claim = 'an equally good model passes with evidence="proven"' if tolerance else gain
        elif drop > max(tolerance, margin := allowed.margin if allowed else 0) * (1 + 1e-9):
            size = sizes.size_to_detect(deviation, drop - margin)
            size = max(size, sizes.size_to_exceed(deviation, drop - tolerance))
            claim = f"a {word} of {arguments.drop or drop} is detected"
        else:
            raise GateError(f"The goal allows a {word} of {arguments.drop}. Give a larger --drop.")
        yield f"{claim} {_SURE}: {_size(target, size)}"
        if allowed and target.guards and deviation and drop == max(drops):
            chance = chance_inconclusive(deviation / math.sqrt(size), allowed)
            noise = f"On {_size(target, size)}, an equally good model is inconclusive {chance}."
    yield from [noise] if noise else []
    yield f"This assumes that {assumed}."


def _offset(target: Target, baseline: float | None) -> float:
    """The size of a relative goal's tolerance or required gain."""
    amount = target.goal.amount
    if not target.goal.relative or amount is None:
        return 0
    if amount.unit == PERCENT and baseline is None:
        raise GateError("The goal names a share of the baseline. Give its value as --expect.")
    return abs(target.offset(baseline or 0))


def _drops(target: Target, given: str | None, offset: float) -> list[float]:
    if given is None and not offset and target.metric.span == UNIT_SPAN:
        return list(_DROPS)
    drop = offset if given is None else _amount(target, given, "--drop")
    if drop < 1e-12:
        raise GateError("Give the size of the drop to detect, above 0, as --drop.")
    return [drop]


def _disagreement(target: Target, given: str | None, drop: float) -> float:
    if given is None:
        return min(1, max(_DISAGREEMENT, 1.5 * drop))
    if not drop <= (share := _amount(target, given, "--disagreement")) <= 1:
        raise GateError(
            f"Models that are {drop:g} apart disagree on at least that share of rows. "
            "Give a larger --disagreement, or a smaller --drop."
        )
    return share


def _amount(target: Target, text: str, option: str) -> float:
    """An option's value, checked and converted as a limit on the metric would be."""
    try:
        goal = replace(target.goal, operator="==", relative=False, amount=parse_amount(text))
        value = Target(goal, target.metric).limit()
    except GateError as error:
        raise GateError(f"{option}: {error.__cause__ or error}") from None
    if value < (target.metric.span[0] if option == "--expect" else 0) or abs(value) > 1e100:
        raise GateError(f"{option} is out of range at {text}. Give a size that is not negative.")
    return value


def _is_share(target: Target) -> bool:
    return target.metric.needed is trials_needed


def _needs_deviation(target: Target, of: str) -> str:
    return (
        f"For {target.metric.name}, that depends on the data. "
        f"Give --deviation, the standard deviation of {of}."
    )


def _size(target: Target, size: float) -> str:
    return amount_of(max(size, 1e-6), target.metric.counts)
