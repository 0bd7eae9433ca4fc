"""What a timing costs, how it holds up on a busy machine, and whether its statistics are honest.

python benchmarks/latency.py [overhead] [load] [calibration] [--runs N]

The goal is `latency_p95 <= baseline + 10%`. Under load, a NumPy network of 20 layers is timed
against itself and against one of 25, while another process streams through memory in bursts. The
simulated timings are log-logistic with shape 4, and the slower model takes 25% longer. A bare
comparison is of the p95s of two separate runs.
"""

import argparse
import multiprocessing
import random
import statistics
import time
from collections import Counter

import numpy as np
from scipy import signal, special

from pytest_modelgate import Gate
from pytest_modelgate.kinds.latency.machine import this_machine

GOAL = "latency_p95 <= baseline + 10%"
LAG_ONE = 0.42
SIZES = {30: 1, 200: 1, 1_000: 1, 10_000: 2, 100_000: 2}
"""Calls in a simulated run, and by how much the number of runs is divided at that size."""


def table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
    print(flush=True)


def overhead(runs, calls=200_000):
    """Time calls that do nothing, through the gate and in a bare loop."""

    def nothing(x):
        return x

    async def nothing_later(x):
        return x

    def measure(fn, calls):
        gate = Gate()
        start = time.perf_counter()
        for x in range(calls):
            nothing(x)
        bare, start = time.perf_counter() - start, time.perf_counter()
        gate.latency(fn, range(1_000), calls=calls)
        spent = time.perf_counter() - start
        return gate.estimate("latency_p50").value, (spent - bare) / calls

    rows = []
    for name, fn, n in (("function", nothing, calls), ("coroutine", nothing_later, calls // 50)):
        figures = zip(*(measure(fn, n) for _ in range(5)), strict=True)
        rows.append([name, *(f"{statistics.median(x) * 1e6:.2f} µs" for x in figures)])
    table(["model", "reported for an empty call", "added to the test, a call"], rows)


def bursts():
    """Stream through memory for 20 to 300 ms, rest as long, and so on."""
    rng, block = random.Random(0), np.ones(4_000_000)
    while True:
        end = time.perf_counter() + rng.uniform(0.02, 0.3)
        while time.perf_counter() < end:
            block *= 1.0
        time.sleep(rng.uniform(0.02, 0.3))


def network(layers):
    """A model whose work is in proportion to its layers."""
    weights = np.random.default_rng(0).normal(size=(256, 256)).astype(np.float32) / 16

    def predict(x):
        for _ in range(layers):
            x = np.tanh(np.einsum("ij,j", weights, x))
        return x

    return predict


def bare_p95(fn, inputs):
    seconds = []
    for x in inputs:
        start = time.perf_counter()
        fn(x)
        seconds.append(time.perf_counter() - start)
    return np.quantile(seconds, 0.95)


def load(runs):
    """Real timings while another process works in bursts."""
    runs = runs or 100
    inputs = np.random.default_rng(1).normal(size=(400, 256)).astype(np.float32)
    old, rows = network(20), []
    neighbour = multiprocessing.Process(target=bursts, daemon=True)
    neighbour.start()
    try:
        for name, new in (("identical", network(20)), ("25% slower", network(25))):
            statuses, bare, seconds = Counter(), 0, []
            for _ in range(runs):
                gate, start = Gate(), time.perf_counter()
                gate.satisfice(GOAL)
                gate.latency(new, inputs, baseline=old)
                statuses[gate.judge().verdicts[0].status] += 1
                seconds.append(time.perf_counter() - start)
                bare += bare_p95(new, inputs) > 1.1 * bare_p95(old, inputs)
            counts = (*(statuses[status] for status in ("pass", "inconclusive", "fail")), bare)
            spent = f"{statistics.median(seconds):.1f} s, {max(seconds):.1f} s"
            rows.append([name, *(f"{count} of {runs}" for count in counts), spent])
    finally:
        neighbour.terminate()
    header = ["model", "pass", "inconclusive", "fail", "a bare comparison fails"]
    table([*header, "time: median, most"], rows)


def seconds_at(score):
    """A normal score as a time: a log-logistic law, whose tail falls as the fourth power."""
    return 0.01 * np.exp((special.log_ndtr(score) - special.log_ndtr(-score)) / 4)


def simulated(rng, calls):
    """Two equal models in turns on one machine, each with lag-1 autocorrelation 0.42.

    Six tenths of the scores' variance is the machine's state, which both meet and which lingers.
    """
    memory = (LAG_ONE + 0.06) / 0.6  # the heavy tail takes the 0.06 away again
    shocks = rng.normal(size=calls + 50) * np.sqrt(1 - memory**2)
    machine = signal.lfilter([1], [1, -memory], shocks)[50:]
    return seconds_at(np.sqrt(0.6) * machine + np.sqrt(0.4) * rng.normal(size=(2, calls)))


def trial(rng, calls):
    truth = {
        "latency_p50": seconds_at(0.0),
        "latency_p95": seconds_at(special.ndtri(0.95)),
        "latency_p99": seconds_at(special.ndtri(0.99)),
        "latency_mean": 0.01 * (np.pi / 4) / np.sin(np.pi / 4),
    }
    (new, old), apart = simulated(rng, calls), simulated(rng, calls)[0]
    found = {"lag": np.corrcoef(new[1:], new[:-1])[0, 1]}
    for name, factor in (("equal", 1.0), ("slower", 1.25)):
        gate = Gate()
        gate.satisfice(GOAL)
        gate.latency(seconds=factor * new, baseline=old)
        status = gate.judge().verdicts[0].status
        found[f"{name} fail"], found[f"{name} stopped"] = status == "fail", status != "pass"
        found[f"{name} bare"] = factor * np.quantile(new, 0.95) > 1.1 * np.quantile(apart, 0.95)
    for metric, value in truth.items():
        estimate = gate.estimate(metric)
        found[metric] = estimate.low <= factor * value <= estimate.high
    for metric in ("latency_p95", "latency_mean"):
        change = gate.change(metric)
        found[f"change {metric}"] = change.low <= (factor - 1) * truth[metric] <= change.high
    reach = 1.96 * new.std(ddof=1) / np.sqrt(calls)
    found["bare mean"] = abs(new.mean() - truth["latency_mean"]) <= reach
    return found


def calibration(runs):
    """Simulated timings, of which the truth is known."""
    rng, shares, counts = np.random.default_rng(0), {}, {}
    for calls, fewer in SIZES.items():
        counts[calls] = max(1, (runs or 2_000) // fewer)
        trials = [trial(rng, calls) for _ in range(counts[calls])]
        shares[calls] = {key: np.mean([t[key] for t in trials]) for key in trials[0]}

    def show(columns):
        rows = [
            [f"{calls:,}", f"{counts[calls]:,}", *(f"{share[key]:.1%}" for key in columns)]
            for calls, share in shares.items()
        ]
        table(["calls", "runs", *columns.values()], rows)

    show(
        {
            "equal fail": "equal: `fail`",
            "equal stopped": "equal: not `pass`",
            "equal bare": "equal: bare fails",
            "slower fail": "slower: `fail`",
            "slower stopped": "slower: not `pass`",
            "slower bare": "slower: bare fails",
        }
    )
    show(
        {
            "latency_p50": "p50",
            "latency_p95": "p95",
            "latency_p99": "p99",
            "latency_mean": "mean",
            "change latency_p95": "change of p95",
            "change latency_mean": "change of mean",
            "bare mean": "mean ± 1.96 standard errors",
        }
    )
    print(f"Lag-1 autocorrelation of the simulated timings: {shares[max(SIZES)]['lag']:.2f}.")


def main():
    parts = {"overhead": overhead, "load": load, "calibration": calibration}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--runs", type=int, help="100 under load and 2,000 simulated by default")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    print(f"{this_machine()}\n")
    for name in arguments.parts or parts:
        parts[name](arguments.runs)


if __name__ == "__main__":
    main()
