"""What saves memory on millions of rows changes no verdict and no baseline."""

import gc
import weakref
from uuid import UUID

import numpy as np
import pandas as pd
import pytest

from pytest_modelgate import Gate, GateError
from pytest_modelgate.gate.recorder import parts
from pytest_modelgate.inputs import columns
from pytest_modelgate.stats import ranks

RANDOM, ROWS = np.random.default_rng(0), 900
NUMBERS = RANDOM.permutation(ROWS)
IDS = {
    "numbers": NUMBERS * 10**9,
    "text": [f"서울-{x}\0{'x' * (x % 300)}" for x in NUMBERS],
    "arrow": pd.array([f"row-{x}" for x in NUMBERS], "string[pyarrow]"),
    "times": pd.to_datetime(NUMBERS, unit="h"),
    "objects": [UUID(int=int(x)) for x in NUMBERS],
}
TABLE = pd.DataFrame({"label": np.repeat(["ok", "fraud", "ok"], ROWS // 3)})
TABLE["site"] = RANDOM.choice(np.array(["b", "a", None]), ROWS)
TABLE["weight"] = RANDOM.random(ROWS)
for name, noise in (("old", 0.3), ("new", 0.8)):
    TABLE[name] = ((TABLE["label"] == "fraud") + RANDOM.normal(0, noise, ROWS)).round(2)


def measured(model, table, id, **options):
    gate = Gate(**options)
    gate.optimize("f1", by="site")
    gate.satisfice("roc_auc >= baseline", "average_precision >= baseline", by="site")
    for start in range(0, ROWS, 200):
        gate.predictions(
            table[start : start + 200],
            y_true="label",
            y_score=model,
            positive="fraud",
            threshold=0.5,
            id=id,
            weight="weight",
            append=True,
        )
    return gate


def saving_memory(monkeypatch):
    monkeypatch.setattr(parts, "MANY_ROWS", 500)
    monkeypatch.setattr(columns, "_MANY_ROWS", 150)
    monkeypatch.setattr(ranks, "_STRETCH", 64)


@pytest.mark.parametrize("id", ["id", ["id", "label"]], ids=str)
@pytest.mark.parametrize("ids", IDS)
def test_the_baseline_and_the_report_are_the_same(tmp_path, monkeypatch, ids, id):
    def outcome(name):
        measured("old", table, id).save(tmp_path / name)
        result = measured("new", table[::-1], id, baseline=tmp_path / name).judge()
        return (tmp_path / f"{name}.npz").read_bytes(), str(result)

    table = TABLE.assign(id=IDS[ids])
    usual = outcome("usual")
    assert "positives that fell furthest" in usual[1]
    saving_memory(monkeypatch)
    assert outcome("shrunk") == usual


def test_single_precision_moves_no_value_and_hardly_an_interval(monkeypatch):
    def estimates():
        gate = measured("new", TABLE, None)
        return [gate.estimate(name) for name in ("roc_auc", "average_precision")]

    usual = estimates()
    monkeypatch.setattr(ranks, "_MOST_DOUBLES", 0)
    for single, double in zip(estimates(), usual, strict=True):
        assert single.value == double.value
        assert (single.low, single.high) == pytest.approx((double.low, double.high), abs=1e-7)


def test_the_tables_are_let_go_and_a_late_column_is_a_clear_error(monkeypatch):
    saving_memory(monkeypatch)
    wide = np.zeros(ROWS)
    kept = weakref.ref(wide)
    table = pd.DataFrame({**TABLE, "wide": wide}, copy=False)
    gate = measured("new", table, None)
    del wide, table
    gc.collect()
    assert kept() is None
    assert gate.estimate("f1", where={"site": "a"}).n > 0
    with pytest.raises(GateError, match="declared before measuring"):
        gate.estimate("f1", where={"wide": 0})


def test_a_repeated_id_is_named(monkeypatch):
    saving_memory(monkeypatch)
    table = TABLE.assign(id=[f"row-{x % 899}" for x in range(ROWS)])
    with pytest.raises(GateError, match=r"1 of 900 rows repeat an id \(row-0\)"):
        measured("new", table, "id").judge()


def test_a_slice_that_parts_write_as_text_and_as_numbers_stays_whole(monkeypatch):
    saving_memory(monkeypatch)
    gate, truth = Gate(), np.arange(200) % 2
    for y_pred, store in ((truth, (truth + 1).astype(str)), (1 - truth, truth + 1)):
        gate.predictions(y_true=truth, y_pred=y_pred, slices={"store": store}, append=True)
    assert gate.estimate("accuracy", where={"store": 1}).value == 0.5
