"""How often verdicts and intervals are right on simulated data, beside a bare comparison.

    python benchmarks/calibration.py [--runs 1000] [--metric f1] [--setting groups] [--all]
    python benchmarks/calibration.py --gates [PART_OF_A_NAME ...] [--data FOLDER]

Rates are in percent, and "blocked" counts `fail` and `inconclusive`. Single metrics are judged
under `optimize` on samples of populations whose true values are known, 1,000 times or, where that
is slow, 200. "Bare" compares the two numbers, on the whole and on any slices, at a tolerance of 0
or 0.02. "Covered" is how often the 95% interval holds the truth. Among whole gates, BERT's and
CIFAR-10's are published outputs, and LightGBM is trained with 30 seeds and judged on 100,000 rows.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from gate_cases import PUBLISHED, SIMULATED, run_case
from populations import SIZE, Population

from pytest_modelgate import Gate

METRICS = {
    "binary": "accuracy precision recall f1 mcc roc_auc average_precision log_loss brier ece",
    "classes": "f1_macro balanced_accuracy cohen_kappa",
    "numbers": "mae rmse r2 mape custom",
    "text": "wer",
    "scores": "grade",
}
SETTINGS = {
    "30 rows": {"n": 30},
    "200 rows": {"n": 200},
    "5,000 rows": {"n": 5_000},
    "100,000 rows": {"n": 100_000},
    "1% positives of 1,000": {"n": 1_000, "positives": 0.01},
    "1% positives of 5,000": {"n": 5_000, "positives": 0.01},
    "heavy tails, 1,000": {"n": 1_000, "heavy": True},
    "10x weights on 5% of 200": {"n": 200, "weights": True},
    "10x weights on 5% of 1,000": {"n": 1_000, "weights": True},
    "12 uneven groups, 1,000": {"n": 1_000, "grouped": True},
    "50 slices of 5,000": {"n": 5_000, "slices": 50},
}
population = cache(Population)


def median_error(y_true, y_pred, sample_weight=None):
    errors = np.abs(y_true - y_pred)
    order = np.argsort(errors)
    mass = np.cumsum(np.ones(len(errors)) if sample_weight is None else sample_weight[order])
    return errors[order[np.searchsorted(mass, mass[-1] / 2)]]


def gate_for(metric, truth, new, old, **layout):
    gate = Gate()
    gate.metric("custom", median_error, higher_is_better=False)
    for recorder, model, extra in ((gate, new, layout), (gate.baseline, old, {})):
        if metric == "grade":
            recorder.scores(name=metric, higher_is_better=True, **model, **extra)
        else:
            recorder.predictions(**truth, **model, **extra)
    return gate


def true_values(metric, people, weights):
    """The worse model's value on the whole population, and its change from the first model."""
    old, _, worse = people.models
    gate = gate_for(metric, people.truth, worse, old, weight=weights)
    if metric == "custom":
        values = [median_error(people.truth["y_true"], m["y_pred"], weights) for m in (worse, old)]
        return values[0], values[0] - values[1]
    return gate.estimate(metric).value, gate.change(metric).value


def simulate(kind, metric, setting, runs):
    options = dict(SETTINGS[setting])
    n, weighted, slices = options.pop("n"), options.pop("weights", 0), options.pop("slices", 0)
    people = population(kind, **options)
    weights = np.where(np.arange(SIZE) % 20 == 0, 10.0, 1.0) if weighted else None
    value, change = true_values(metric, people, weights)
    slow = n >= 100_000 or metric == "custom" or (metric == "wer" and n >= 5_000)
    random, outcomes = np.random.default_rng(1), []
    for _ in range(runs // (5 if slow else 1)):
        rows, group = people.sample(random, n)
        truth, first, second, worse = (
            {name: column[rows] for name, column in columns.items()}
            for columns in (people.truth, *people.models)
        )
        # Swapping the two models on random units makes them exactly as good as each other.
        swap = random.random(n) < 0.5 if group is None else (random.random(12) < 0.5)[group]
        a, b = ({k: np.where(s, first[k], second[k]) for k in first} for s in (swap, ~swap))
        layout = {"group": group, "weight": None if weights is None else weights[rows]}
        if slices:
            layout["slices"] = {"slice": random.integers(slices, size=n)}
        results = []
        for new, old in ((a, b), (worse, first)):
            gate = gate_for(metric, truth, new, old, **layout)
            gate.optimize(metric, by="slice" if slices else None)
            results.append(gate.judge().verdicts)
        (equal, *_), (drop, *_) = results
        if equal.change is None or drop.change is None:
            continue  # an undefined value fails by rule, and has no interval
        losses = [[-v.room for v in verdicts if v.change is not None] for verdicts in results]
        outcomes.append(
            {
                "false fail": any(v.status == "fail" for v in results[0]),
                "blocked": not all(v.passed for v in results[0]),
                "bare 0 false": max(losses[0]) > 1e-12,
                "bare 0.02 false": max(losses[0]) > 0.02,
                "caught": not all(v.passed for v in results[1]),
                "bare 0 caught": max(losses[1]) > 1e-12,
                "bare 0.02 caught": max(losses[1]) > 0.02,
                "value covered": covers(drop.low, value, drop.high),
                "change covered": covers(drop.change_low, change, drop.change_high),
            }
        )
    rates = 100 * pd.DataFrame(outcomes).mean()
    return {"metric": metric, "setting": setting, "runs": len(outcomes), **rates}


def covers(low, value, high):
    return (low is None or low <= value) and (high is None or value <= high)


def markdown(frame):
    rows = [frame.columns, ["---"] * frame.shape[1], *frame.round(1).astype(str).to_numpy()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows) + "\n"


def summary(table):
    """For each setting, the worst metric where there is a bar to meet, and else the mean."""
    rows = []
    for setting, part in table.groupby("setting", sort=False):
        part = part.set_index("metric")

        def worst(column, pick, part=part):
            metric = pick(part[column])
            return f"{part[column][metric]:.1f} ({metric})"

        rows.append(
            {
                "setting": setting,
                "false `fail`, worst": worst("false fail", pd.Series.idxmax),
                "blocked, worst": worst("blocked", pd.Series.idxmax),
                "blocked, mean": part["blocked"].mean(),
                "bare 0, mean": part["bare 0 false"].mean(),
                "bare 0.02, mean": part["bare 0.02 false"].mean(),
                "value covered, worst": worst("value covered", pd.Series.idxmin),
                "change covered, worst": worst("change covered", pd.Series.idxmin),
            }
        )
    return pd.DataFrame(rows)


def gates(arguments):
    names = [*SIMULATED, *(PUBLISHED if arguments.data else ())]
    names = [name for name in names if any(part in name for part in arguments.gates or [""])]
    one = partial(run_case, runs=arguments.runs, data=arguments.data)
    with ProcessPoolExecutor(arguments.jobs) as pool:
        print(markdown(pd.DataFrame(pool.map(one, names))))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000, help="a fifth as many for slow cases")
    parser.add_argument("--metric", nargs="*")
    parser.add_argument("--setting", nargs="*", default=[""], help="parts of settings' names")
    parser.add_argument("--all", action="store_true", help="print every case")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--gates", nargs="*", help="run the whole gates of gate_cases.py instead")
    parser.add_argument("--data", type=Path, help="the folder of published models' outputs")
    arguments = parser.parse_args()
    if arguments.gates is not None:
        gates(arguments)
        return
    cases = [
        (kind, metric, setting, arguments.runs)
        for setting, options in SETTINGS.items()
        for kind, metrics in METRICS.items()
        for metric in metrics.split()
        if (kind == "binary" or "positives" not in options)
        and metric in (arguments.metric or [metric])
        and any(part in setting for part in arguments.setting)
    ]
    with ProcessPoolExecutor(arguments.jobs) as pool:
        table = pd.DataFrame(pool.map(simulate, *zip(*cases, strict=True)))
    if arguments.all:
        print(markdown(table))
    print("Equally good models, and 95% intervals (all in percent):\n")
    print(markdown(summary(table)))
    people = population("binary")
    old, _, worse = (model["y_pred"] == people.truth["y_true"] for model in people.models)
    print(
        f"How often a slightly worse model is stopped on 5,000 rows, in percent. Its accuracy is "
        f"{100 * (old.mean() - worse.mean()):.1f} points lower, and {(old != worse).mean():.1%} "
        "of rows are discordant:\n"
    )
    power = ["metric", "caught", "bare 0 caught", "bare 0.02 caught"]
    print(markdown(table[table.setting == "5,000 rows"][power]))


if __name__ == "__main__":
    main()
