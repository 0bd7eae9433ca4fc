"""Measuring in parts and from threads, and names that two measurements could share."""

import os
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier

import numpy as np
import pytest
from gates import limit, measured

from pytest_modelgate import Gate, GateError

IDS = np.arange(400)


def shard(gate, rows, wrong=False, **more):
    gate.predictions(y_true=rows % 2, y_pred=(rows + wrong) % 2, id=rows, **more)


def in_threads(gate, count, **more):
    """The first shard is wholly wrong. Nobody reads the futures."""
    start = Barrier(count)

    def work(number, rows):
        start.wait()
        shard(gate, rows, wrong=number == 0, **more)

    with ThreadPoolExecutor(count) as pool:
        for number, rows in enumerate(np.split(IDS, count)):
            pool.submit(work, number, rows)


def test_threads_append_every_shard():
    gate = Gate()
    in_threads(gate, 8, append=True)
    verdict = limit(gate, "accuracy >= 0.9")
    assert (verdict.status, verdict.value, verdict.n) == ("fail", 0.875, 400)


def test_threads_that_do_not_append_never_pass():
    gate = Gate()
    in_threads(gate, 2)
    with pytest.raises(GateError, match="give every call append=True"):
        limit(gate, "accuracy >= 0.9")


def test_a_batch_need_not_have_every_class():
    gate, truth = Gate(), np.array(["cat", "cat", "dog", "007", "7"])
    for label in truth:
        gate.predictions(y_true=[label], y_pred=["7" if label == "007" else label], append=True)
    assert gate.estimate("accuracy").value == 0.8

    gate = Gate()
    for label, score in [("cat", 0.1), ("dog", 0.9), ("cat", 0.7)]:
        gate.predictions(
            y_true=[label], y_score=[score], threshold=0.5, positive="dog", append=True
        )
    assert gate.estimate("accuracy").value == pytest.approx(2 / 3)


def test_files_that_write_numbers_in_different_ways_are_one_column(tmp_path):
    gate = Gate()
    for number, text in enumerate(["y;p\n1,5;2,5\n", "y,p\n1.5,3.5\n"]):
        (path := tmp_path / f"{number}.csv").write_text(text)
        gate.predictions(path, y_true="y", y_pred="p", append=True)
    gate.predictions(y_true=[0.5], y_pred=[3.5], append=True)
    assert gate.estimate("mae").value == 2


def test_parts_can_be_read_on_the_way_and_sliced_afterwards():
    gate = Gate()
    for right, site in [(1, "a"), (0, "b"), (1, "b")]:
        gate.predictions(
            {"y": [1], "p": [right], "site": [site]}, y_true="y", y_pred="p", append=True
        )
        gate.estimate("accuracy")
    assert gate.estimate("accuracy", where={"site": "b"}).value == 0.5


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"id": [2, 3]}, r"1 of 4 rows repeat an id \(2\), in different parts"),
        ({"id": None}, "disagree on id="),
        ({"weight": [1, 2]}, "disagree on weight="),
        ({"group": [1, 2]}, "disagree on group="),
        ({"threshold": 0.6}, r"disagree on threshold \(0.5 and 0.6\)"),
        ({"classes": [1, 0]}, "disagree on classes"),
        ({"y_score": [[0.5, 0.5]] * 2}, "disagree on the columns of y_score"),
    ],
)
def test_parts_that_disagree_are_refused(second, message):
    gate, given = (
        Gate(),
        {"y_true": [0, 1], "y_score": [0.2, 0.7], "threshold": 0.5, "append": True},
    )
    gate.predictions(**given, id=[1, 2])
    gate.predictions(**given | {"id": [3, 4]} | second)
    with pytest.raises(GateError, match=message):
        gate.estimate("accuracy")


def test_scores_of_two_versions_are_not_pooled():
    gate = Gate()
    for version in "12":
        gate.scores(name="grade", values=[1], higher_is_better=True, version=version, append=True)
    with pytest.raises(GateError, match="disagree on version"):
        gate.estimate("grade")


def test_a_figure_is_not_taken_for_a_measurement_of_its_name():
    gate = Gate()
    for name in ("predictions", "datasets", "events"):
        gate.record(name, 500)
    for goal in ("accuracy >= 0.9", "dev_rows >= 5", "detection_rate >= 0.5"):
        gate.satisfice(goal)
    assert {v.code for v in gate.judge().verdicts} == {"never_measured"}


@pytest.mark.parametrize(
    "own",
    [
        lambda gate: gate.scores(name="accuracy", values=[1] * 50, higher_is_better=True),
        lambda gate: gate.record("accuracy", 1),
    ],
)
def test_an_own_name_hides_no_built_in_metric(own):
    own(alone := Gate())
    assert limit(alone, "accuracy >= 0.9").status == "pass"
    own(both := measured([0, 1], [1, 0]))
    with pytest.raises(GateError, match=r"measured both by predictions\(\.\.\.\) and by"):
        limit(both, "accuracy >= 0.9")


def test_a_swallowed_error_blocks_the_gate():
    gate = Gate()
    for number in range(200):
        with suppress(GateError):
            gate.triggers(number, detections=[np.nan] * (number % 2), duration="1 h")
    with pytest.raises(GateError, match=r"triggers\(\) raised GateError: In the recording '1'"):
        limit(gate, "false_triggers <= 1 per 24 h")


def test_a_swallowed_bad_goal_blocks_the_gate():
    shard(gate := Gate(), IDS)
    with suppress(GateError):
        gate.satisfice("recall => 0.99")
    with pytest.raises(GateError, match=r"satisfice\(\) raised"):
        limit(gate, "accuracy >= 0.9")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_measuring_in_a_forked_child_is_refused():
    gate = Gate()
    if (child := os.fork()) == 0:
        try:
            shard(gate, IDS)
        except GateError as error:
            os._exit(7 if "forked process" in str(error) else 1)
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7


def test_a_gate_that_is_never_judged_gets_a_warning():
    def forgotten(judged):
        gate = Gate()
        gate.satisfice("accuracy >= 0.9")
        shard(gate, IDS)
        return judged and gate.judge()

    with warnings.catch_warnings(record=True, action="always") as seen:
        forgotten(judged=True)
        forgotten(judged=False)
    assert [
        "was never judged" in str(x.message) for x in seen if "test_a_gate_that" in str(x.message)
    ] == [True]


def test_one_and_true_are_one_label_beside_text():
    gate = Gate()
    gate.predictions(y_true=["cat", "dog"], y_pred=["cat", "dog"], append=True)
    gate.predictions(y_true=[0, 1], y_pred=[True, True], append=True)
    assert gate.estimate("accuracy").value == 0.75
