"""Multi-label predictions: forms, rare labels, messages and stored baselines."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from gates import guard, limit
from harness import DATA, needs_data
from kinds import test_protocol as protocol
from scenes import Store
from scipy import sparse, special
from sklearn import metrics as sk

from pytest_modelgate import Gate, GateError

LABELS = ["tabby", "beagle", "koi", "wren"]
RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.random((600, 4)) < 0.3
NOISE = RANDOM.normal(size=TRUTH.shape)
AVERAGES = [
    f"{x}_{y}" for x in ("precision", "recall", "f1") for y in ("micro", "macro", "samples")
]
METRICS = ["f1_micro", "f1_macro", "f1_samples", "exact_match", "hamming_loss", "recall[koi]"]


def scores(skill=3.0):
    """Simulated. `skill` is one number, or one for each label."""
    return special.expit((TRUTH - 0.5) * skill + NOISE)


def listed(matrix, names=LABELS):
    return [[names[k] for k in np.flatnonzero(row)] for row in matrix]


def measured(y_true, y_pred=None, data=None, old=None, **arguments):
    gate = Gate()
    gate.predictions(data, y_true=y_true, y_pred=y_pred, multilabel=True, **arguments)
    if old is not None:
        gate.baseline.predictions(y_true=y_true, multilabel=True, **arguments | old)
    return gate


def values(gate, metrics=METRICS):
    return [gate.estimate(name).value for name in metrics]


def test_every_form_gives_the_same(tmp_path):
    found = scores() >= 0.5
    expected = pytest.approx(values(measured(TRUTH, found, classes=LABELS)))
    true_table, found_table = (pd.DataFrame(x, columns=LABELS) for x in (TRUTH, found))
    for wrap in (sparse.csr_matrix, sparse.coo_array, np.ndarray.tolist, np.float32, listed):
        assert values(measured(wrap(TRUTH), wrap(found), classes=LABELS)) == expected
    for y_true, y_pred in [
        (listed(TRUTH), list(map(set, listed(found)))),
        (pd.Series(listed(TRUTH)), [row * 2 for row in listed(found)]),
        (true_table, found_table[LABELS[::-1]]),
        (true_table.astype("Int64"), found),
        (listed(TRUTH), found_table),
        (pl.from_pandas(true_table), pl.Series(listed(found))),
    ]:
        assert values(measured(y_true, y_pred)) == expected
    table = true_table.join(found_table.astype(int).add_prefix("is_"))
    table = table.assign(true=listed(TRUTH), found=listed(found))
    table.to_csv(tmp_path / "t.csv")
    table.to_parquet(tmp_path / "t.parquet")
    table.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    for data in (table, tmp_path / "t.csv", tmp_path / "t.parquet"):
        assert values(measured(LABELS, [f"is_{x}" for x in LABELS], data)) == expected
    for data in (table, tmp_path / "t.jsonl", tmp_path / "t.parquet"):
        assert values(measured("true", "found", data)) == expected


def test_lists_of_numbers_are_labels_unless_they_are_a_matrix():
    assert values(measured([[0, 1], [1, 2]], [[0, 1], [0, 1]]), ["f1_micro"]) == [0.75]
    assert values(measured([[0], [], [1]], [[0, 1]] * 3), ["precision_micro"]) == [1 / 3]
    assert values(measured([[0, 1], [1, 0]], [[0, 1], [0, 1]]), ["f1_micro"]) == [0.5]
    assert values(measured([[0], [1]], [[0], [0]]), ["f1_micro"]) == [0.5]
    assert values(measured([[0, 1]], [[1, 0]], classes=range(3)), ["f1_micro"]) == [1]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_threshold_for_each_label(dtype):
    limits, score = [0.3, 0.5, 0.7, 0.9], scores().round(1)
    expected = values(measured(TRUTH, score >= limits, classes=LABELS))
    by_name = dict(zip(LABELS[::-1], limits[::-1], strict=True))
    table = pd.DataFrame(score.astype(dtype), columns=LABELS)
    for threshold in (limits, np.array(limits), by_name, pd.Series(by_name)):
        assert values(measured(listed(TRUTH), y_score=table, threshold=threshold)) == expected


def test_logits_go_through_the_sigmoid():
    plain = measured(TRUTH, y_score=scores(), threshold=0.7)
    logits = measured(TRUTH, y_score=special.logit(scores()), threshold=0.7, logits=True)
    names = ["f1_macro", "roc_auc", "log_loss[1]"]
    assert values(logits, names) == pytest.approx(values(plain, names))


def test_empty_rows_and_absent_labels_cost_a_right_model_nothing():
    truth = [[1, 0, 0], [0, 0, 0]]
    assert values(measured(truth, truth), AVERAGES) == [1] * 9


def test_a_flattened_matrix_does_not_flatter():
    truth = np.eye(100, dtype=int)
    found = np.roll(truth, 1, axis=1)
    found[:7] = truth[:7]
    assert limit(measured(truth, found), "f1_micro >= 0.9").value == pytest.approx(0.07)


@pytest.mark.parametrize("seed", range(5))
def test_rare_and_invented_labels_give_scikit_learns_values(seed):
    random = np.random.default_rng(seed)
    truth, found = (random.random((40, 30)) < np.geomspace(0.3, 0.003, 30) for _ in "ab")
    found |= truth & (random.random(truth.shape) < 0.5)
    gate = measured(listed(truth, range(30)), listed(found, range(30)))
    for name in AVERAGES:
        metric, average = name.split("_")
        counted = (truth if name == "recall_macro" else truth | found).any(axis=0)
        options = {"average": average, "zero_division": 0, "labels": np.flatnonzero(counted)}
        expected = getattr(sk, f"{metric}_score")(truth, found, **options)
        expected += (~(truth | found).any(axis=1)).mean() if average == "samples" else 0
        assert gate.estimate(name).value == pytest.approx(expected)


def test_labels_with_no_true_row_are_left_out_of_roc_auc():
    truth = TRUTH & [True, True, True, False]
    expected = sk.roc_auc_score(truth[:, :3], scores()[:, :3])
    assert values(measured(truth, y_score=scores()), ["roc_auc"]) == [pytest.approx(expected)]


def test_a_huge_sparse_matrix_stays_sparse():
    truth = sparse.eye(2000, 200_000, format="csr")
    assert values(measured(truth, truth), ["f1_macro", "hamming_loss"]) == pytest.approx([1, 0])


def test_a_custom_metric_gets_matrices():
    gate, found = measured(listed(TRUTH), listed(scores() > 0.5)), scores() > 0.5
    gate.metric("jaccard", lambda y, p: (y & p).sum() / (y | p).sum(), higher_is_better=True)
    assert values(gate, ["jaccard"]) == [sk.jaccard_score(TRUTH, found, average="micro")]


@pytest.mark.parametrize("metric", [*METRICS[:-1], "roc_auc", "average_precision"])
def test_a_failure_names_the_labels(metric):
    options = {"y_score": scores([3, 3, 0.5, 3]), "threshold": 0.5, "classes": LABELS}
    verdict = guard(measured(TRUTH, old={"y_score": scores()}, **options), metric)
    assert verdict.status == "fail"
    assert any(x.startswith("labels that lost most") and ": koi (" in x for x in verdict.details)
    goal = f"{metric} <= 0.02" if metric == "hamming_loss" else f"{metric} >= 0.98"
    assert ": koi (" in limit(measured(TRUTH, **options), goal).details[0]


def test_outputs_that_became_constant_on_a_slice_fail():
    found = scores(6) > 0.5
    new = found & (np.arange(600) >= 25)[:, None]
    gate = measured(TRUTH, new, old={"y_pred": found}, slices={"late": np.arange(600) >= 25})
    gate.optimize("f1_micro", by="late", tolerance=0.1)
    assert [v.status for v in gate.judge().verdicts if v.slice == {"late": False}] == ["fail"]


def test_the_mean_over_slices_and_over_runs():
    half, gate, each = np.arange(600) % 2, Gate(), []
    for run, skill in enumerate((2.0, 2.1, 2.2)):
        found = scores(skill) > 0.5
        given = {"y_true": TRUTH, "multilabel": True, "run": run, "slices": {"half": half}}
        gate.predictions(y_pred=found, **given)
        gate.baseline.predictions(y_pred=scores(skill + 2) > 0.5, **given)
        each += [sk.f1_score(TRUTH[half == k], found[half == k], average="macro") for k in (0, 1)]
    verdict = guard(gate, "mean(f1_macro)", by="half")
    assert (verdict.status, verdict.value) == ("fail", pytest.approx(np.mean(each)))


@pytest.mark.parametrize(
    ("y_true", "y_pred", "message"),
    [
        (TRUTH, TRUTH, "multilabel=True"),
        (sparse.csr_matrix(TRUTH), sparse.csr_matrix(TRUTH), "multilabel=True"),
        (listed(TRUTH), listed(TRUTH), "multilabel=True"),
        ([{"a"}, {"a", "b"}], [{"a"}, {"b"}], "multilabel=True"),
        ([["B-X", "O"], ["O"]], [["O", "O"], ["O"]], r"row\. For lists of tags.*entities\("),
        ([[(0, 1, "X")], []], [[], []], r"row\. For lists of tags.*entities\("),
        (["d1", "d2"], [["d1", "d3"], ["d4", "d2"]], r"rankings\(\)"),
        ({"q": {"d": 1}}, {"q": ["d"]}, r"rankings\(\)"),
    ],
)
def test_without_multilabel_the_error_names_the_right_way(y_true, y_pred, message):
    with pytest.raises(GateError, match=message):
        Gate().predictions(y_true=y_true, y_pred=y_pred)


@pytest.mark.parametrize(
    ("arguments", "metric", "message"),
    [
        ({"y_pred": scores()}, "f1_micro", "y_score=, with a threshold="),
        ({"y_pred": scores().tolist()}, "f1_micro", "y_score=, with a threshold="),
        ({"y_pred": np.where(TRUTH, 1, np.nan)}, "f1_micro", "no value"),
        ({"y_pred": TRUTH[:, :3]}, "f1_micro", "3 columns, and there are 4 labels"),
        ({"y_pred": TRUTH[:5]}, "f1_micro", "y_pred has 5 rows"),
        ({"y_pred": listed(TRUTH)}, "f1_micro", "no predicted label is among the true"),
        ({"y_pred": ["a;b"] * 600, "y_true": pd.Series(["a"] * 600)}, "f1_micro", "are no lists"),
        ({"y_true": [[1, 0, 0], [0, 1]], "y_pred": [[1], []]}, "f1_micro", "unequal length"),
        ({"y_true": [["a"], None], "y_pred": [[], []]}, "f1_micro", r"Give \[\] for no labels"),
        ({"y_true": [["Cat"], []], "y_pred": [["cat"], []]}, "f1_micro", "differ only in case"),
        ({"y_true": listed(TRUTH), "y_score": scores()}, "roc_auc", "Which label is each column"),
        (
            {"y_true": listed(TRUTH), "y_pred": TRUTH, "classes": list("abcd")},
            "f1",
            "classes= lacks",
        ),
        ({"y_score": scores()}, "f1_micro", "0.5 is never assumed"),
        ({"y_score": scores(), "threshold": [0.5, 0.5]}, "f1_micro", "has 2 numbers"),
        ({"y_score": scores(), "threshold": {0: 0.5}}, "f1_micro", "differ in 1, 2, 3"),
        ({"y_score": scores(), "logits": True}, "roc_auc", "probabilities already"),
        ({"y_pred": TRUTH, "ignore": -100}, "f1_micro", "ignore= is for one label a row"),
        ({"y_pred": TRUTH}, "f1", "name a label"),
        ({"y_pred": TRUTH, "classes": LABELS}, "f1[beagel]", "Did you mean 'beagle'"),
        ({"y_pred": TRUTH}, "mcc", "no multi-label form"),
        ({"y_pred": TRUTH}, "roc_auc", "there is no y_score"),
        ({"y_pred": TRUTH * 0}, "precision_micro", "no label was predicted"),
        ({"y_true": TRUTH * 0, "y_pred": TRUTH * 0}, "f1_macro", "there are no true labels"),
        ({"y_true": [[], []], "y_pred": [[], ["a"]]}, "f1_micro", "there are no true labels"),
    ],
)
def test_bad_input_is_named(arguments, metric, message):
    with pytest.raises(GateError, match=message):
        measured(**{"y_true": TRUTH} | arguments).estimate(metric)


def model(skill, metric="f1_macro", rows=slice(None), truth=TRUTH, threshold=0.5):
    def body(gate):
        gate.optimize(metric)
        given = {"y_true": truth[rows], "y_score": scores(skill)[rows], "id": np.arange(600)[rows]}
        gate.predictions(**given, threshold=threshold, classes=LABELS, multilabel=True)

    return body


def first(store, body, **mode):
    return store.run(body, **mode).result.verdicts[0]


@pytest.mark.parametrize("metric", [*METRICS, "roc_auc", "average_precision[koi]"])
def test_record_regress_and_promote(metric):
    store, live = Store(model(2, metric)), Gate()
    model(0.5, metric)(live)
    live.baseline.predictions(
        y_true=TRUTH,
        y_score=scores(2),
        threshold=0.5,
        classes=LABELS,
        id=range(600),
        multilabel=True,
    )
    stored = first(store, model(0.5, metric, rows=slice(None, None, -1)))
    assert stored.status == "fail"
    assert stored.change_low == pytest.approx(live.judge().verdicts[0].change_low)
    store.update(model(6, metric))
    assert first(store, model(2, metric)).status == "fail"


def test_new_scores_or_thresholds_are_no_unchanged_model():
    store = Store(model(3, "roc_auc", threshold=None))
    assert first(store, model(3, "roc_auc", threshold=None)).code == "unchanged"
    assert first(store, model(1, "roc_auc", threshold=None)).status == "fail"
    assert first(store, model(3)).code == "cannot_rescore"
    assert first(Store(model(3)), model(3, threshold=0.9)).status == "fail"


def test_changed_labels_are_stale_and_the_model_is_still_judged_under_them():
    store, truth = Store(model(3)), TRUTH ^ (np.arange(600) < 5)[:, None]
    assert first(store, model(3, truth=truth)).code == "labels_changed"
    assert first(store, model(1, truth=truth), accept_data="relabelled").status == "fail"


def test_a_baseline_with_one_label_a_row_is_stale_either_way():
    def single(gate):
        gate.optimize("f1_macro")
        gate.predictions(y_true=TRUTH[:, 0], y_pred=TRUTH[:, 1], id=np.arange(600))

    for old, new in ((single, model(3)), (model(3), single)):
        store = Store(old)
        assert "multilabel=True" in first(store, new).reason
        store.run(new, update=True, accept="another task")
        assert first(store, new).code == "unchanged"


def label_lists(gate, rows, **more):
    part = protocol.DATA.iloc[rows]
    true = [[x, "door"][: row % 3] for row, x in part.label.items()]
    found = [[x, "door", f"secret-{row % 2}"][row % 4 :] for row, x in part.label.items()]
    gate.predictions(part, y_true=true, y_pred=found, multilabel=True, **protocol.LAYOUT, **more)


def label_scores(gate, rows, **more):
    given = {"y_true": TRUTH[rows], "y_score": scores()[rows], "threshold": 0.5, "classes": LABELS}
    gate.predictions(protocol.DATA.iloc[rows], **given, multilabel=True, **protocol.LAYOUT, **more)


@protocol.every_invariant
def test_the_invariants_of_every_kind_hold(invariant):
    invariant(label_lists, "predictions", ["f1_macro >= baseline", "hamming_loss <= baseline"])
    invariant(label_scores, "predictions", ["f1_micro >= baseline", "roc_auc >= baseline"])


def check_ecg(gate, expected, truth, found):
    """The expected values score a row with no labels on either side 0, where it is right."""
    empty = (~(truth.astype(bool) | found.astype(bool)).any(axis=1)).mean()
    wanted = {x: expected[x] + (empty if x.endswith("samples") else 0) for x in AVERAGES}
    wanted |= {"exact_match": expected["subset_accuracy"]}
    wanted |= {x: expected[x] for x in ("hamming_loss", "f1_weighted")}
    wanted |= dict(zip([f"f1[{x}]" for x in truth], expected["f1_per_label"], strict=True))
    assert values(gate, wanted) == pytest.approx(list(wanted.values()), abs=1e-9)


@needs_data
def test_ecg_findings_give_scikit_learns_values():
    expected = json.loads((DATA / "expected_tasks.json").read_text("utf-8"))["multilabel"]
    truth, systems = pd.read_csv(DATA / "multilabel" / "gold.csv"), expected["systems"]
    for name in ("dnn", "medical_students"):
        found = pd.read_csv(DATA / "multilabel" / f"{name}.csv")
        check_ecg(measured(truth, found), systems[name], truth, found)
    for name in ("seed_1", "seed_2"):
        score, own = np.load(DATA / "multilabel" / f"{name}.npy"), systems[name]
        for title, threshold in (("0.5", 0.5), ("paper_thresholds", expected["paper_thresholds"])):
            gate = measured(truth, y_score=score, threshold=threshold)
            check_ecg(gate, own[f"at_{title}"], truth, score > threshold)
        wanted = [own["roc_auc_macro"], own["average_precision_macro"]]
        assert values(gate, ["roc_auc", "average_precision"]) == pytest.approx(wanted, abs=1e-9)


def test_a_mean_over_no_labels_blocks():
    gate = Gate()
    for model, first in ((gate, ["koi"]), (gate.baseline, [])):
        rest = [[]] * 9
        slices = {"blank": [False] + [True] * 9}
        model.predictions(
            y_true=[["koi"], *rest], y_pred=[first, *rest], multilabel=True, slices=slices
        )
    gate.satisfice("f1_macro >= baseline", where={"blank": True})
    (verdict,) = gate.judge().verdicts
    assert not verdict.passed and "there are no true labels" in verdict.reason
