"""How fast `shift` is, how often it is right, and whether `modelgate plan` reaches its power.

pip install ".[test]"
python benchmarks/shift.py [speed] [halves] [sizes] [faults] [noise] [power] [--runs 200] [--cpu]

Rates are of `shift <= 0.1`, and "blocked" counts `fail` and `inconclusive`. Rows are for each set.
Named tables come with scikit-learn and statsmodels, and the others are simulated. Where categories
differ, every share moves a little, which is the hardest change to see. The scipy loop is of
`ks_2samp` and `chi2_contingency`.
"""

import argparse
import contextlib
import io
import re
import time

import numpy as np
import pandas as pd
import statsmodels.datasets
from scipy import ndimage, stats
from sklearn import datasets

from pytest_modelgate import Gate
from pytest_modelgate.cli import main as modelgate

SKLEARN = ("breast_cancer", "digits")
STATSMODELS = ("anes96", "co2", "fair", "modechoice", "randhie")


def shift(dev, test, **arguments):
    gate = Gate()
    gate.satisfice("shift <= 0.1")
    gate.datasets(dev=dev, test=test, **arguments)
    return gate.judge().verdicts[0]


def table(header, rows):
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()


def simulated(rng, rows, numbers, categories):
    columns = {f"x{i}": rng.normal(size=rows) for i in range(numbers)}
    for i in range(categories):
        words = np.array([f"kind {k}" for k in range(5 * (i + 1))], dtype=object)
        columns[f"c{i}"] = words[rng.integers(len(words), size=rows)]
    return pd.DataFrame(columns)


def scipy_loop(dev, test):
    for name in dev:
        if dev[name].dtype.kind == "f":
            stats.ks_2samp(dev[name], test[name])
        else:
            counts = pd.concat([x[name].value_counts() for x in (dev, test)], axis=1)
            stats.chi2_contingency(counts.fillna(0))


def speed(options):
    clock, rng = time.process_time if options.cpu else time.perf_counter, np.random.default_rng(0)

    def row(numbers, categories):
        sets = [simulated(rng, 1_000_000, numbers, categories) for _ in range(2)]
        best = {shift: np.inf, scipy_loop: np.inf}
        for run in [*best] * 2:
            start = clock()
            run(*sets)
            best[run] = min(best[run], clock() - start)
        ours, theirs = best.values()
        kinds = f"{numbers} of numbers, {categories} of categories"
        return kinds, f"{ours:.2f} s", f"{theirs:.2f} s", f"{theirs / ours:.1f}x"

    header = ("columns, 1M rows a side", "`shift` verdict", "scipy loop", "ratio")
    table(header, (row(*mix) for mix in ((20, 0), (15, 5), (10, 10))))


def real_tables():
    tables = {name: getattr(datasets, f"load_{name}")(as_frame=True).frame for name in SKLEARN}
    for name in STATSMODELS:
        data = getattr(statsmodels.datasets, name).load_pandas().data
        tables[name] = data.reset_index(drop=name != "co2")
    return tables


def random_halves(rng, data, rows):
    order = rng.permutation(len(data))
    return data.iloc[order[:rows]], data.iloc[order[rows : 2 * rows]]


def halves(options):
    rng = np.random.default_rng(1)

    def row(name, data):
        sizes, rates = (250, len(data) // 2), []
        for rows in sizes:
            verdicts = [shift(*random_halves(rng, data, rows)) for _ in range(options.runs)]
            rates.append(f"{np.mean([not verdict.passed for verdict in verdicts]):.1%}")
        return name, data.shape[1], rates[0], f"{rates[1]} of {sizes[1]:,}"

    header = ("table", "columns", "blocked, 250 rows a side", "blocked, full halves")
    table(header, (row(*item) for item in real_tables().items()))


def sizes(options):
    rng, rows = np.random.default_rng(5), (140, 250, 400, 1000)

    def numbers(columns, distance=0.0):
        def sets(n):
            dev, test = rng.normal(size=(2, n, columns))
            test[:, 0] += 2 * stats.norm.ppf(0.5 + distance / 2)
            return dev, test

        return sets

    def categories(count, distance=0.0):
        """Every category's share moves a little, which is the hardest difference to see."""
        words, lean = [f"kind {k}" for k in range(count)], distance * (-1) ** np.arange(count)
        return lambda n: [
            pd.DataFrame({"kind": rng.choice(words, n, p=(1 + sign * lean) / count)})
            for sign in (1, -1)
        ]

    def row(name, sets, passed):
        draws = ([shift(*sets(n)).passed == passed for _ in range(options.runs)] for n in rows)
        return name, *(f"{np.mean(x):.1%}" for x in draws)

    shifted = {
        "1 column of numbers": numbers(1, 0.2),
        "1 of 10 columns of numbers": numbers(10, 0.2),
        **{f"{count} categories": categories(count, 0.2) for count in (2, 10, 50)},
    }
    alike = {
        "1 column of numbers": numbers(1),
        **{f"{count} columns of numbers": numbers(count) for count in (10, 30, 100)},
        **{f"{count} categories": categories(count) for count in (2, 10, 50)},
    }
    labels = [f"{n:,} rows" for n in rows]
    table(("true distance 0.2: passes", *labels), (row(*x, True) for x in shifted.items()))
    table(("one distribution: blocked", *labels), (row(*x, False) for x in alike.items()))


def faults(options):
    rng, tables = np.random.default_rng(2), real_tables()

    def by_region(rows):
        dev, test = random_halves(rng, tables["fair"], rows)
        return (
            dev.assign(region=rng.choice(["US", "UK"], rows)),
            test.assign(region=rng.choice(["IN", "CN"], rows)),
        )

    def blurred(rows):
        pixels = tables["digits"].drop(columns="target")
        dev, test = (x.to_numpy().reshape(-1, 8, 8) for x in random_halves(rng, pixels, rows))
        return dev, ndimage.gaussian_filter(test, (0, 0.5, 0.5)).round()

    def nulls(rows):
        dev, test = random_halves(rng, tables["fair"], rows)
        return dev, test.assign(age=test["age"].mask(rng.random(rows) < 0.9))

    def flipped(correlation):
        def sets(rows):
            dev, test = rng.normal(size=(2, rows, 10))
            for x, sign in ((dev, 1), (test, -1)):
                x[:, 1] = sign * correlation * x[:, 0] + (1 - correlation**2) ** 0.5 * x[:, 1]
            return dev, test

        return sets

    def row(name, sets):
        rates = (
            np.mean([not shift(*sets(rows)).passed for _ in range(options.runs)])
            for rows in (250, 850)
        )
        return name, *(f"{rate:.0%}" for rate in rates)

    cases = {
        "split by a simulated region": by_region,
        "digits blurred by 0.5 pixels": blurred,
        "nulls from 0% to 90%": nulls,
        "correlation from 0.8 to -0.8, in 2 of 10 columns": flipped(0.8),
        "correlation from 0.5 to -0.5, in 2 of 10 columns": flipped(0.5),
    }
    table(("fault", "blocked, 250 rows a side", "blocked, 850"), (row(*x) for x in cases.items()))


def noise(options):
    rng = np.random.default_rng(3)

    def grouped():
        speaker = rng.integers(40, size=1000)
        values = rng.normal(size=(40, 5))[speaker] + rng.normal(size=(1000, 5))
        return pd.DataFrame(values).assign(
            speaker=speaker, accent=rng.choice([*"abc"], 40)[speaker]
        )

    def sentences():
        return pd.DataFrame({"text": [" ".join(map(hex, x)) for x in rng.zipf(1.5, (250, 8))]})

    cases = {
        "500 columns, 250 rows": (lambda: rng.normal(size=(250, 500)), None),
        "long-tailed categories": (lambda: pd.DataFrame(rng.zipf(1.3, (500, 3))).map(hex), None),
        "text, 250 rows": (sentences, None),
        "40 groups of 25 rows": (grouped, "speaker"),
        "10 rows": (lambda: simulated(rng, 10, 3, 2), None),
    }

    def row(name, draw, group):
        verdicts = [shift(draw(), draw(), group=group) for _ in range(options.runs)]
        rates = np.mean([(v.value > 0, v.status == "fail", not v.passed) for v in verdicts], axis=0)
        return name, *(f"{rate:.1%}" for rate in rates)

    header = ("one simulated distribution", "shift above 0", "fails", "blocked")
    table(header, (row(name, *case) for name, case in cases.items()))


def planned(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        modelgate(["plan", *arguments])
    return int(re.search(r"4 times in 5.*: ([0-9,]+)", output.getvalue())[1].replace(",", ""))


def power(options):
    rng = np.random.default_rng(4)

    def drop(size, disagreement):
        def measure(gate, rows):
            lost, won = (disagreement + size) / 2, (disagreement - size) / 2
            kind, truth = rng.choice(3, rows, p=[lost, won, 1 - disagreement]), np.arange(rows) % 2
            gate.predictions(y_true=truth, y_pred=truth ^ (kind == 0))
            gate.baseline.predictions(y_true=truth, y_pred=truth ^ (kind == 1))

        return ("--drop", str(size), "--disagreement", str(disagreement)), measure, "fail"

    def accuracy(value):
        def measure(gate, rows):
            truth = np.arange(rows) % 2
            gate.predictions(y_true=truth, y_pred=truth ^ (rng.random(rows) > value))

        return ("--expect", str(value)), measure, "pass"

    def triggers(gate, hours):
        times = np.sort(rng.uniform(0, hours * 3600, rng.poisson(hours / 48)))
        gate.triggers("all", detections=times, duration=hours * 3600)

    def latency(gate, calls):
        gate.latency(seconds=np.where(rng.random(calls) < 0.005, 0.2, 0.05))

    def row(goal, arguments, measure, wanted):
        size, hits, runs = planned(goal, *arguments), 0, 5 * options.runs
        for _ in range(runs):
            gate = Gate(evidence="proven" if wanted == "pass" else "enough")
            gate.satisfice(goal)
            measure(gate, size)
            hits += gate.judge().verdicts[0].status == wanted
        return f"`'{goal}' {' '.join(arguments)}`", f"{size:,}", f"{hits / runs:.1%}"

    cases = [
        ("accuracy >= baseline", *drop(0.01, 0.05)),
        ("accuracy >= baseline", *drop(0.03, 0.05)),
        ("accuracy >= baseline", *drop(0.05, 0.2)),
        ("accuracy >= baseline - 0.01", *drop(0.012, 0.05)),
        ("accuracy >= 0.9", *accuracy(0.93)),
        ("accuracy >= 0.99", *accuracy(0.995)),
        ("false_triggers <= 1 per 24 h", ("--expect", "0.5/day"), triggers, "pass"),
        ("latency_p99 <= 100 ms", ("--expect", "0.5%"), latency, "pass"),
    ]
    table(("`modelgate plan`", "size", "power"), (row(*case) for case in cases))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, halves, sizes, faults, noise, power)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", type=parts.get, default=parts.values(), metavar="PART")
    parser.add_argument("--runs", type=int, default=200, help="for each rate; 5 times it for power")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    options = parser.parse_args()
    if None in options.parts:
        parser.error(f"the parts are {', '.join(parts)}")
    for part in options.parts:
        part(options)
