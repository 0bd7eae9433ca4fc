"""A Parquet folder or a Dask DataFrame gives the verdicts of the one table that it holds."""

import os

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from pytest_modelgate import Gate, GateError

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "id": [f"row-{number}" for number in range(900)],
        "label": np.repeat(["cat", "dog", "fox"], 300),  # most parts have one class
        "site": RANDOM.choice(["a", "b"], 900),
        "unused": RANDOM.random(900),
    }
)
TABLE["old"], TABLE["new"] = (
    TABLE["label"].where(RANDOM.random(900) > errors, "dog") for errors in (0.1, 0.2)
)


def measured(data, **arguments):
    gate = Gate()
    gate.optimize("f1_macro", by="site")
    gate.predictions(data, y_true="label", y_pred="new", id="id", **arguments)
    gate.baseline.predictions(TABLE, y_true="label", y_pred="old", id="id", **arguments)
    return gate


def verdicts(data, **arguments):
    return [(v.status, v.value, v.change_low) for v in measured(data, **arguments).judge().verdicts]


@pytest.mark.parametrize("arguments", [{}, {"ignore": "fox"}])
def test_a_folder_is_read_a_file_at_a_time(tmp_path, monkeypatch, arguments):
    TABLE.to_parquet(tmp_path, partition_cols=["label"])
    monkeypatch.delattr("pyarrow.concat_tables")
    assert verdicts(tmp_path, **arguments) == verdicts(TABLE, **arguments)
    late = measured(tmp_path, **arguments).estimate("accuracy", where={"old": "cat"})
    assert late == measured(TABLE, **arguments).estimate("accuracy", where={"old": "cat"})


def test_an_id_in_two_files_is_an_error(tmp_path):
    for name in "ab":
        TABLE.to_parquet(tmp_path / f"{name}.parquet")
    with pytest.raises(GateError, match="900 of 1,800 rows repeat an id"):
        measured(tmp_path)


def folder_of(tmp_path, *tables):
    for number, columns in enumerate(tables):
        pd.DataFrame(columns).to_parquet(tmp_path / f"{number}.parquet")
    return tmp_path


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("order", [1, -1])
def test_each_file_keeps_its_own_types(tmp_path, order, whole):
    tables = [
        {"y": [], "p": []},
        {"y": np.float32([1, 2]), "p": [1, 2], "site": [None, None]},
        {"y": [1.7e9, 1.7e9], "p": [1.7e9 + 0.5] * 2, "site": ["a", "a"]},
        {"y": [3, 4], "p": [3, 4]},
    ]
    gate, weight = Gate(), np.ones(6) if whole else None
    gate.predictions(folder_of(tmp_path, *tables[::order]), y_true="y", y_pred="p", weight=weight)
    assert gate.estimate("mae").value == pytest.approx(1 / 6)
    assert gate.estimate("mae", where={"site": "a"}).value == 0.5


def test_fractions_are_not_cast_to_an_earlier_files_booleans(tmp_path):
    gate, folder = Gate(), folder_of(tmp_path, {"q": [True, True]}, {"q": [0.1, 0.1]})
    gate.scores(folder, name="q", values="q", higher_is_better=True)
    assert gate.estimate("q").value == pytest.approx(0.55)
    with pytest.raises(GateError, match="do not fit together"):
        Gate().scores(folder, name="q", values="q", higher_is_better=True, weight=np.ones(4))


def test_a_partition_may_also_be_a_column_of_its_files(tmp_path):
    for site, rows in TABLE.groupby("site"):
        (tmp_path / f"site={site}").mkdir()
        rows.to_parquet(tmp_path / f"site={site}" / "part.parquet")
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "site=b").rename(tmp_path / "_elsewhere")
    (tmp_path / "site=b").symlink_to("_elsewhere")
    assert verdicts(tmp_path) == verdicts(TABLE)


def test_a_delta_table_is_refused_as_it_holds_deleted_rows(tmp_path):
    (folder_of(tmp_path, TABLE) / "_delta_log").mkdir()
    with pytest.raises(GateError, match="is a Delta table"):
        measured(tmp_path)


def test_an_array_beside_a_folder_pairs_with_its_rows(tmp_path):
    for name, rows in {"a": TABLE[:400], "b": TABLE[400:]}.items():
        rows.to_parquet(tmp_path / f"{name}.parquet")
    weight = TABLE["unused"].to_numpy()
    assert verdicts(tmp_path, weight=weight) == verdicts(TABLE, weight=weight)


def test_dask_computes_the_parts_on_its_cluster():
    here = os.getpid()

    def elsewhere(text):
        assert os.getpid() != here
        return text

    frame = dd.from_pandas(TABLE, npartitions=5)
    with LocalCluster(1, 1, dashboard_address=None) as cluster, Client(cluster):
        assert verdicts(frame) == verdicts(TABLE)
        gate = Gate()
        gate.predictions(frame, y_true="label", y_pred="new", normalize=elsewhere)
        assert gate.estimate("accuracy").value == (TABLE["label"] == TABLE["new"]).mean()


def test_empty_partitions_and_columns_that_stayed_behind():
    frame = dd.from_pandas(TABLE, npartitions=9)
    gate = Gate()
    gate.scores(frame[frame["label"] == "dog"], name="x", values="unused", higher_is_better=True)
    assert gate.estimate("x").n == 300
    with pytest.raises(GateError, match="declared before measuring"):
        gate.estimate("x", where={"site": "a"})
    with pytest.raises(GateError, match="Did you mean 'label'"):
        Gate().predictions(frame, y_true="lable", y_pred="new")
