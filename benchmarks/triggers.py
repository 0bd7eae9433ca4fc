"""Speed and calibration of the trigger metrics, on simulated detectors.

python benchmarks/triggers.py [speed] [bursts] [calibration]

The goal is "no worse than the baseline". "Blocked" counts `fail` and `inconclusive`, and "covered"
is how often the 95% interval holds the truth. The size of a burst is geometric, with the mean
shown. Clustered recordings each have a rate of their own. Memory is the peak beyond the inputs.
"""

import sys
import time
import tracemalloc
from contextlib import suppress

import numpy as np
from scipy import special

from pytest_modelgate import Gate, GateFailed
from pytest_modelgate.kinds.triggers.counting import STRETCHES
from pytest_modelgate.stats.design import Design
from pytest_modelgate.stats.rates import Rate, Share

HOURS, FRAMES_PER_HOUR, EVENTS_PER_HOUR = 1000, 45_000, 5
RUNS, GATES = 4000, 1000


def simulated_scores(kind):
    """Scores of 80 ms frames, and the events of each hour. Noise is smoothed over 0.4 s."""
    random = np.random.default_rng(0)
    scores = np.empty((HOURS, FRAMES_PER_HOUR), np.float32)
    starts = 4000 + 8000 * np.arange(EVENTS_PER_HOUR)
    for hour in scores:
        if kind == "stuck":
            hour[:] = 1
            continue
        noise = np.convolve(random.standard_normal(len(hour), np.float32), np.ones(5), "same")
        noise /= np.sqrt(5)
        heights = random.normal(7, 1.5, (EVENTS_PER_HOUR, 1))
        noise[starts[:, None] + np.arange(12)] += heights * np.hanning(12)
        hour[:] = special.expit(noise - 4) if kind == "working" else 0.99 + noise / 1000
    return scores, np.column_stack([starts, starts + 12]) * 0.08


def count_and_sweep(recordings, goals):
    gate = Gate()
    gate.optimize(goals[0])
    gate.satisfice(goals[1])
    start = time.process_time()
    for name, (scores, events) in enumerate(recordings):
        gate.triggers(name, scores=scores, frame="80 ms", threshold=0.7, events=events)
    gate.judge()
    counted = time.process_time()
    with suppress(GateFailed):
        gate.best_threshold()
    return counted - start, time.process_time() - counted


def speed():
    usual = ("detection_rate", "false_triggers <= 1 per 24 h")
    reverse = ("false_triggers", "miss_rate <= 0.001")
    print(f"| {HOURS:,} h of 80 ms frames | count and judge | best_threshold | memory |")
    print("|---|--:|--:|--:|")
    for kind, label in [
        ("working", "a working detector"),
        ("stuck", "stuck at 1"),
        ("wavering", "stuck near 0.99, with noise"),
    ]:
        scores, events = simulated_scores(kind)
        hourly = [(hour, events) for hour in scores]
        whole = [(scores.ravel(), np.concatenate([events + 3600 * i for i in range(HOURS)]))]
        cases = [(label, hourly, usual), (f"{label}, as one recording", whole, usual)]
        if kind == "working":
            clips = [(clip, ()) for hour in scores[1:] for clip in hour.reshape(20, -1)]
            cases += [
                (f"{label}, as 20,000 recordings", [hourly[0], *clips], usual),
                (f"{label}, fewest false triggers at 0.1% missed", hourly, reverse),
            ]
        for name, recordings, goals in cases[: 1 if kind == "wavering" else None]:
            counting, sweeping = count_and_sweep(recordings, goals)
            tracemalloc.start()
            count_and_sweep(recordings, goals)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(f"| {name} | {counting:.2f} s | {sweeping:.2f} s | {peak / 1e6:.0f} MB |")


def burst_times(random, bursts, size, seconds, duration):
    """About `bursts` bursts that last `seconds`, of a geometric number of triggers each."""
    starts = random.uniform(0, duration, random.poisson(bursts))
    starts = np.repeat(starts, random.geometric(1 / size, len(starts)))
    return (starts + random.uniform(0, seconds, len(starts))) % duration


def bursts():
    """Whole verdicts on the times of false triggers, in 100 h of audio."""
    random = np.random.default_rng(0)

    def verdict(recordings, total, size, seconds, factor):
        gate, duration = Gate(), 100 * 3600 / recordings
        gate.satisfice("false_triggers <= baseline")
        for model, times_as_many in ((gate, factor), (gate.baseline, 1)):
            each = times_as_many * total / size / recordings
            for name in range(recordings):
                times = burst_times(random, each, size, seconds, duration)
                model.triggers(name, detections=times, duration=duration, refractory=0)
        return gate.judge().verdicts[0]

    print(
        "| false triggers in 100 h | equal: fails | equal: blocked | twice as bad: fails "
        "| twice as bad: blocked | value covered |\n|---|--:|--:|--:|--:|--:|"
    )
    for name, *case in [
        ("1 recording: 30, one at a time", 1, 30, 1, 0),
        ("30 in bursts of 2 within a minute", 1, 30, 2, 60),
        ("30 in bursts of 5 within a minute", 1, 30, 5, 60),
        ("100 in bursts of 5 within a minute", 1, 100, 5, 60),
        ("200 in bursts of 20 within 2 h", 1, 200, 20, 7200),
        ("1,000 in bursts of 5 within a minute", 1, 1000, 5, 60),
        ("3 recordings: 100 in bursts of 5 within a minute", 3, 100, 5, 60),
    ]:
        equal, worse = ([verdict(*case, factor) for _ in range(GATES)] for factor in (1, 2))
        rates = [
            np.mean([(v.status == "fail", not v.passed) for v in x], 0) for x in (equal, worse)
        ]
        covered = np.mean([v.low <= case[1] / 100 <= v.high for v in equal])
        print(f"| {name} | {' | '.join(f'{x:.1%}' for x in (*rates[0], *rates[1], covered))} |")
    print(f"\n{GATES:,} verdicts a cell.")


def false_triggers(random, recordings, total, shape, shared, factor):
    """Two detectors' counts. Each recording's rate is gamma-distributed, unless `shape` is None."""
    size = (RUNS, recordings)
    hours = np.broadcast_to(random.lognormal(0, 0.5, recordings), size)
    rate = total / hours[0].sum()

    def draw(part):
        proneness = 1 if shape is None else random.gamma(shape, 1 / shape, size)
        counts = random.poisson(part * rate * hours * proneness).ravel()
        return random.multinomial(counts, np.full(STRETCHES, 1 / STRETCHES)).astype(np.float32)

    common = draw(shared)
    new, old = (
        (stretches.sum(axis=1, dtype=float), hours.ravel(), stretches)
        for stretches in (common + draw(factor - shared), common + draw(1 - shared))
    )
    return Rate(), new, old, None, rate * factor, rate * (factor - 1)


def misses(random, recordings, each, shape, factor):
    """Whether two detectors miss each event. A recording's miss rate is beta-distributed."""

    def draw(rate):
        size = (RUNS, recordings, 1)
        own = rate if shape is None else random.beta(shape, shape * (1 - rate) / rate, size)
        return ((random.random((RUNS, recordings, each)) < own).ravel(),)

    group = np.tile(np.repeat(np.arange(recordings), each), RUNS)
    return Share(), draw(0.1 * factor), draw(0.1), group, 0.1 * factor, 0.1 * (factor - 1)


def outcomes(method, new, old, group, value, change):
    """The share of runs that fail, that a bare comparison fails, and whose intervals cover."""
    size = len(new[0])
    design = Design(size, RUNS, np.arange(size) // (size // RUNS), group=group)
    with np.errstate(all="ignore"):
        reading = method.read(new, old, design, 0.05)
    worse = reading.change.value > 0
    covers = [
        ((interval.low <= truth) & (truth <= interval.high)).mean()
        for interval, truth in [(reading.level.interval, value), (reading.change.interval, change)]
    ]
    return (worse & (reading.change.p_value < 0.05)).mean(), worse.mean(), *covers


def calibration():
    cases = [
        ("false triggers, Poisson: 3 in 72 recordings", false_triggers, (72, 3, None, 0)),
        ("Poisson: 30 in 1 recording", false_triggers, (1, 30, None, 0)),
        ("Poisson: 30 in 5 recordings", false_triggers, (5, 30, None, 0)),
        ("Poisson: 30 in 200 recordings", false_triggers, (200, 30, None, 0)),
        ("Poisson, 80% shared: 100 in 100 recordings", false_triggers, (100, 100, None, 0.8)),
        ("clustered: 100 in 12 recordings", false_triggers, (12, 100, 1, 0)),
        ("clustered: 100 in 50 recordings", false_triggers, (50, 100, 0.3, 0)),
        ("clustered: 30 in 200 recordings", false_triggers, (200, 30, 0.05, 0)),
        ("clustered: 300 in 500 recordings", false_triggers, (500, 300, 0.05, 0)),
        ("clustered, 80% shared: 100 in 100 recordings", false_triggers, (100, 100, 0.3, 0.8)),
        ("misses, independent: 10% of 300 events in 1 recording", misses, (1, 300, None)),
        ("independent: 10% of 300 in 60 recordings", misses, (60, 5, None)),
        ("clustered: 10% of 300 in 10 recordings", misses, (10, 30, 1)),
        ("clustered: 10% of 500 in 50 recordings", misses, (50, 10, 0.3)),
    ]
    hidden = [
        ("clustered: 30 in 2 recordings", false_triggers, (2, 30, 2, 0)),
        ("clustered: 30 in 5 recordings", false_triggers, (5, 30, 2, 0)),
        ("clustered: 10 in 8 recordings", false_triggers, (8, 10, 0.5, 0)),
        ("clustered: 3 in 72 recordings", false_triggers, (72, 3, 0.05, 0)),
    ]
    table(cases)
    print("Where recordings or false triggers are too few to show clusters, bounds are too narrow:")
    print()
    table(hidden)


def table(cases):
    print(
        "| simulated detectors | equal: fails | equal: a bare comparison fails "
        "| twice as bad: fails | value covered | change covered |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    random = np.random.default_rng(0)
    for name, simulate, arguments in cases:
        equal, worse = (outcomes(*simulate(random, *arguments, factor)) for factor in (1, 2))
        figures = [*equal[:2], worse[0], *np.minimum(equal[2:], worse[2:])]
        print(f"| {name} | {' | '.join(f'{figure:.1%}' for figure in figures)} |")
    print(f"\n{RUNS:,} runs a cell.\n")


if __name__ == "__main__":
    for part in (speed, bursts, calibration):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
            print()
