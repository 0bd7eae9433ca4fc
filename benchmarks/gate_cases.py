"""Whole gates for calibration.py: how often each is blocked, by `fail` or `inconclusive` alike.

A case yields True for each run that is blocked. Those that take a folder read published models'
outputs from it, and the others simulate theirs.
"""

from functools import cache, partial
from itertools import combinations, permutations

import numpy as np
import pandas as pd
from populations import Population
from scipy.special import ndtri
from scipy.stats import binomtest

from pytest_modelgate import Gate
from pytest_modelgate.baselines.effective import EffectiveBaseline
from pytest_modelgate.baselines.files import ABSENT
from pytest_modelgate.baselines.format import decode
from pytest_modelgate.baselines.keys import Owner
from pytest_modelgate.baselines.promotion import Mode
from pytest_modelgate.gate.stored import StoredGate
from pytest_modelgate.kinds.latency.surroundings import Surroundings


def blocked(truth, new, old, metric="accuracy", by=None, output="y_pred"):
    """`new` and `old` are lists of runs, and `by` is an array of slices."""
    gate = Gate()
    gate.optimize(metric, by=None if by is None else "slice")
    slices = None if by is None else {"slice": by}
    for model, runs in ((gate, new), (gate.baseline, old)):
        for number, run in enumerate(runs):
            model.predictions(y_true=truth, **{output: run}, slices=slices, run=number)
    return not gate.judge().passed


@cache
def seeds(data, name):
    table = pd.read_csv(data / "seeds" / f"{name}_bert10.csv.gz")
    columns = ["gold", *(f"seed_{number}" for number in range(1, 11))]
    codes = pd.factorize(table[columns].to_numpy().ravel())[0].reshape(len(table), -1)
    return table, codes[:, 0], list(codes[:, 1:].T)


def reseeds(name, random, runs, data):
    _, truth, models = seeds(data, name)
    for old, new in permutations(models, 2):
        yield blocked(truth, [new], [old])


def hans_runs(random, runs, data, stored=5, by=False, drop=0.0):
    """`drop` makes that share of all rows wrong which the new run had right."""
    table, truth, models = seeds(data, "hans")
    subcase = pd.factorize(table.subcase)[0] if by else None
    every = [(x, y) for x in combinations(range(10), stored) for y in range(10) if y not in x]
    for at in random.permutation(len(every))[:runs]:
        old, new = [models[run] for run in every[at][0]], models[every[at][1]].copy()
        spoilt = random.choice(np.flatnonzero(new == truth), round(drop * len(new)), replace=False)
        new[spoilt] = 1 - truth[spoilt]
        yield blocked(truth, [new], old, by=subcase)


def cifar_pairs(random, runs, data, drops, tolerance=None):
    """The pairs that McNemar's exact test finds to be `drops` at 5%, or else the others.

    With a `tolerance`, the two bare numbers are compared in place of a gate.
    """
    table = pd.read_csv(data / "cifar10_test_30models.csv")
    models = [table[name].to_numpy() for name in table.columns.drop(["id", "label"])]
    for old, new in permutations(models, 2):
        truth = table.label.to_numpy()
        lost, won = (int(((a == truth) & (b != truth)).sum()) for a, b in ((old, new), (new, old)))
        if (lost > won and binomtest(lost, lost + won).pvalue < 0.05) == drops:
            bare = tolerance is not None and (lost - won) / len(truth) > tolerance
            yield blocked(truth, [new], [old]) if tolerance is None else bare


@cache
def boosted_trees(erratic):
    """The labels of 100,000 simulated rows, and the scores of 30 LightGBM seeds.

    Seeds' error rates differ by about 0.7% of their size, or if `erratic` by 1.3%.
    """
    from lightgbm import LGBMClassifier
    from sklearn.datasets import make_classification

    task = {"n_informative": 10, "flip_y": 0.2, "class_sep": 0.8}
    task = {"n_informative": 15, "flip_y": 0.05} if erratic else task
    x, y = make_classification(130_000, 20, random_state=0, **task)
    sampling = {"subsample": 0.8, "subsample_freq": 1, "colsample_bytree": 0.8}
    models = (LGBMClassifier(random_state=s, verbose=-1, n_jobs=1, **sampling) for s in range(30))
    scores = [m.fit(x[:30_000], y[:30_000]).predict_proba(x[30_000:])[:, 1] for m in models]
    return y[30_000:], scores


def lightgbm_retrains(metric, random, runs, erratic=False, first=1):
    """Series of 20 retrains, each with --modelgate-update, after recording `first` runs."""
    truth, scores = boosted_trees(erratic)
    for _ in range(max(1, runs // 100)):
        files = ABSENT
        order = random.permutation(30)
        for step, chosen in enumerate([order[:first], *order[first : first + 20, None]]):
            baseline = decode(files, "gate")
            load = partial(lambda known, _: EffectiveBaseline(known, known), baseline)
            gate = StoredGate(Owner("t.py", "t"), [], load, Mode(True), "enough", Surroundings())
            gate.optimize(metric)
            for seed in chosen:
                gate.predictions(y_true=truth, y_score=scores[seed], threshold=0.5, run=seed)
            done = gate.conclude()
            files = done.files or files
            if step:
                yield not done.result.passed


def eight_goals(random, runs):
    people = Population("binary")
    for _ in range(runs):
        rows, gate = people.sample(random, 5_000)[0], Gate()
        gate.optimize("accuracy")
        gate.satisfice(*(f"{x} >= baseline" for x in ("precision", "recall", "f1", "roc_auc")))
        gate.satisfice("specificity >= baseline", "log_loss <= baseline", "brier <= baseline")
        first, second = ({k: x[rows] for k, x in model.items()} for model in people.models[:2])
        swap = random.random(5_000) < 0.5
        for model, chosen in ((gate, swap), (gate.baseline, ~swap)):
            outputs = {name: np.where(chosen, first[name], second[name]) for name in first}
            model.predictions(y_true=people.truth["y_true"][rows], **outputs)
        yield not gate.judge().passed


def small_slices(worst, random, runs):
    site = np.arange(600) // 30
    for _ in range(runs):
        gate = Gate()
        gate.satisfice("accuracy >= 0.9", by="site")
        right = random.random(600) < np.where(site == 0, worst, 0.95)
        gate.scores(name="accuracy", values=right, higher_is_better=True, slices={"site": site})
        yield not gate.judge().passed


def error_rates(old, new, rows, random, runs):
    """Two models whose errors are independent."""
    truth = np.arange(rows) % 2
    for _ in range(runs):
        after, before = (truth ^ (random.random(rows) < rate) for rate in (new, old))
        yield blocked(truth, [after], [before], "error_rate")


def rare_positives(broken, random, runs):
    """50 countries. If `broken`, the new model gives a score of 0 throughout five of them."""
    for _ in range(max(20, runs // 10)):
        truth, country = random.random(100_000) < 0.0035, random.integers(50, size=100_000)
        shared = 2.5 * truth + 0.9 * random.normal(size=100_000)
        old, new = (1 / (1 + np.exp(4 - shared - 0.3 * random.normal(size=100_000))) for _ in "ab")
        new[broken & (country < 5)] = 0
        yield blocked(truth, [new], [old], "average_precision", country, "y_score")


def best_of_thirty(accuracy, random, runs):
    """Half of the variance of the candidates' errors is shared."""
    truth = np.arange(300) % 2
    for _ in range(runs // 5):
        gate, hard = Gate(), random.normal(size=300)
        gate.optimize("accuracy")
        gate.satisfice("accuracy >= 0.9")
        for number in range(30):
            wrong = (hard + random.normal(size=300)) / 2**0.5 > ndtri(accuracy)
            gate.candidate(str(number)).predictions(y_true=truth, y_pred=truth ^ wrong)
        yield gate.judge().winner is None


SIMULATED = {
    "equal: 8 relative goals, 5,000 rows": eight_goals,
    "equal: error rate 0.1, 200 rows": partial(error_rates, 0.1, 0.1, 200),
    "equal: error rate 0.1, 1,000 rows": partial(error_rates, 0.1, 0.1, 1_000),
    "equal: error rate 0.01, 1,000 rows": partial(error_rates, 0.01, 0.01, 1_000),
    "equal: error rate 0.01, 5,000 rows": partial(error_rates, 0.01, 0.01, 5_000),
    "worse: error rate 0.01 to 0.035, 200 rows": partial(error_rates, 0.01, 0.035, 200),
    "good: `accuracy >= 0.9` on 20 slices of 30 rows, all 0.95": partial(small_slices, 0.95),
    "bad: the same with one slice at 0.75": partial(small_slices, 0.75),
    "equal: `average_precision` by 50 countries, 0.35% positives": partial(rare_positives, False),
    "worse: the same, with five countries all scored 0": partial(rare_positives, True),
    "bad: best of 30 candidates at 0.87, `accuracy >= 0.9`, 300 rows": partial(
        best_of_thirty, 0.87
    ),
    "good: the same with all at 0.94": partial(best_of_thirty, 0.94),
    "equal: LightGBM retrains with updates, `accuracy`": partial(lightgbm_retrains, "accuracy"),
    "equal: LightGBM, `roc_auc`": partial(lightgbm_retrains, "roc_auc"),
    "equal: LightGBM, `log_loss`": partial(lightgbm_retrains, "log_loss"),
    "equal: LightGBM with twice the seed noise, `accuracy`": partial(
        lightgbm_retrains, "accuracy", erratic=True
    ),
    "equal: that LightGBM, with 5 runs recorded": partial(
        lightgbm_retrains, "accuracy", erratic=True, first=5
    ),
}
PUBLISHED = {
    "equal: BERT seeds on MNLI, one run a side": partial(reseeds, "mnli_matched"),
    "equal: BERT seeds on HANS, one run a side": partial(reseeds, "hans"),
    "equal: HANS, 5 stored runs and 1 new": hans_runs,
    "equal: HANS, 5 stored runs and 1 new, by 30 subcases": partial(hans_runs, by=True),
    "equal: HANS, 3 stored runs and 1 new": partial(hans_runs, stored=3),
    "worse: HANS, 5 stored runs, and 1 new that is 6 points lower": partial(hans_runs, drop=0.06),
    "worse: CIFAR-10 pairs with a significant drop": partial(cifar_pairs, drops=True),
    "the same, as bare numbers with a tolerance of 0.02": partial(
        cifar_pairs, drops=True, tolerance=0.02
    ),
    "the other ordered pairs of the 30 CIFAR-10 models": partial(cifar_pairs, drops=False),
}


def run_case(name, runs, data):
    random = np.random.default_rng(1)
    outcomes = list(
        SIMULATED[name](random, runs) if name in SIMULATED else PUBLISHED[name](random, runs, data)
    )
    return {"gate": name, "runs": len(outcomes), "blocked": 100 * np.mean(outcomes)}
