"""A script stores a model, judges against it, and writes reports."""

import json
from html.parser import HTMLParser

import numpy as np
import pytest
from harness import labels, wrong_on

from pytest_modelgate import Gate, GateError, Result
from pytest_modelgate.cli import main

TRUTH = labels(1000)


def model(wrong, rows=slice(None), **options):
    gate = Gate(**options)
    ids = np.arange(1000) + 10**11
    gate.predictions(y_true=TRUTH[rows], y_pred=wrong_on(TRUTH, range(wrong))[rows], id=ids[rows])
    return gate


def judged(gate, metric="accuracy"):
    gate.optimize(metric)
    return gate.judge()


@pytest.mark.parametrize("name", ["champion", "champion.json", "v1.2", "new/folder/", "."])
def test_a_saved_model_is_judged_against(tmp_path, name):
    path = f"{tmp_path}/{name}"
    model(100).save(path)
    same, better, worse = (judged(model(wrong, baseline=path)) for wrong in (100, 50, 150))
    assert [(x.passed, x.improved) for x in (same, better, worse)] == [
        (True, False),
        (True, True),
        (False, False),
    ]
    assert worse.verdicts[0].baseline == pytest.approx(0.9)
    assert sorted(x.suffix for x in tmp_path.rglob("*") if x.is_file()) == [".json", ".npz"]


def test_it_is_the_format_that_the_plugin_stores(serial_project, capsys):
    serial_project.classifier(100)
    path = serial_project.path / "__baselines__" / "test_model.test_model.json"
    perfect = Gate()
    perfect.optimize("accuracy")
    perfect.predictions(y_true=np.arange(1000) % 2, y_pred=np.arange(1000) % 2, id=range(1000))
    perfect.save(path)
    assert serial_project.run().verdicts[0]["status"] == "fail"
    assert serial_project.run("--modelgate-accept=why").code == 0
    gate = Gate(baseline=path)
    gate.predictions(y_true=np.arange(1000) % 2, y_pred=np.arange(1000) % 2, id=range(1000))
    assert gate.change("accuracy").value == pytest.approx(0.1)
    perfect.save(serial_project.path / "perfect")
    capsys.readouterr()
    assert main(["show", str(serial_project.path / "perfect")]) == 0
    assert "accuracy 1" in capsys.readouterr().out


def test_lost_rows_are_stale_unless_they_are_expected_to_turn_over(tmp_path):
    model(100).save(tmp_path)
    result = judged(model(100, slice(100, None), baseline=tmp_path))
    assert result.verdicts[0].status == "stale"
    assert "gate.save" in str(result)
    assert judged(model(100, slice(100, None), baseline=tmp_path, rolling=True)).passed


def by_half(first, second, **options):
    """A model with so many errors in each half of the rows."""
    gate = Gate(**options)
    gate.optimize("accuracy", by="half")
    y_pred = wrong_on(TRUTH, [*first, *(500 + row for row in second)])
    gate.predictions(y_true=TRUTH, y_pred=y_pred, slices={"half": np.arange(1000) // 500})
    return gate


def test_saving_each_improvement_lets_no_slice_sink(tmp_path):
    by_half(range(400), range(50)).save(tmp_path)
    passed = []
    for step in range(1, 6):  # each gains much on one half, and loses within noise on the other
        gate = by_half(range(400 - 60 * step), range(50 + 4 * step), baseline=tmp_path)
        passed.append((result := gate.judge()).passed)
        if result.improved:
            gate.save(tmp_path)
    assert passed[0]
    assert not passed[-1]
    history = json.loads((tmp_path / "baseline.json").read_text())["history"]
    assert [entry["action"] for entry in history[:2]] == ["recorded", "promoted"]


@pytest.mark.parametrize("stored", [True, False])
def test_a_gain_on_a_second_goal_is_no_improvement_if_the_first_is_worse(tmp_path, stored):
    ones, zeros = (np.flatnonzero(label == TRUTH) for label in (1, 0))
    old, new = wrong_on(TRUTH, [*ones[:50], *zeros[:100]]), wrong_on(TRUTH, ones[:52])
    first = Gate()
    first.predictions(y_true=TRUTH, y_pred=old)
    first.save(tmp_path)
    gate = Gate(baseline=tmp_path if stored else None)
    gate.satisfice("recall >= baseline", "precision >= baseline")
    gate.predictions(y_true=TRUTH, y_pred=new)
    if not stored:
        gate.baseline.predictions(y_true=TRUTH, y_pred=old)
    result = gate.judge()
    assert (result.passed, result.verdicts[1].improved, result.improved) == (True, True, False)


def test_one_run_does_not_earn_the_place_of_several(tmp_path):
    champion = Gate()
    for run in range(3):
        champion.predictions(y_true=TRUTH, y_pred=wrong_on(TRUTH, range(200 + run)), run=run)
    champion.save(tmp_path)
    gate = Gate(baseline=tmp_path)
    gate.predictions(y_true=TRUTH, y_pred=TRUTH)
    result = judged(gate)
    assert (result.verdicts[0].improved, result.improved) == (True, False)


def test_text_is_saved_only_with_the_goals_that_say_what_to_count(tmp_path):
    def transcriber(**options):
        gate, said = Gate(**options), [f"word {number}" for number in range(60)]
        gate.predictions(y_true=said, y_pred=["word 1"] * 60)
        return gate

    gate = transcriber()
    with pytest.raises(GateError, match="Declare them before saving"):
        gate.save(tmp_path)
    gate.optimize("wer")
    gate.save(tmp_path)
    assert judged(transcriber(baseline=tmp_path), "wer").passed


def test_a_rolling_window_moves_on_and_keeps_its_history(tmp_path):
    model(300, slice(400)).save(tmp_path)
    for start in range(100, 600, 100):
        gate = model(300, slice(start, start + 400), baseline=tmp_path, rolling=True)
        result = judged(gate)
        assert (result.passed, result.improved, result.should_save) == (True, False, True)
        gate.save(tmp_path)
    history = json.loads((tmp_path / "baseline.json").read_text())["history"]
    assert [entry["action"] for entry in history] == ["recorded", *["moved"] * 5]


def test_a_slower_job_does_not_replace_the_champion_that_it_never_met(tmp_path):
    model(100).save(tmp_path)
    best, good = (model(wrong, baseline=tmp_path) for wrong in (20, 80))
    assert judged(best).improved
    assert judged(good).improved
    best.save(tmp_path)
    best.save(tmp_path)
    with pytest.raises(GateError, match="has changed since this gate read it"):
        good.save(tmp_path)
    assert judged(model(20, baseline=tmp_path)).verdicts[0].code == "unchanged"


def test_a_live_baseline_cannot_stand_in_for_the_one_that_was_named(tmp_path):
    model(10).save(tmp_path)
    gate = model(100, baseline=tmp_path)
    ids = np.arange(1000) + 10**11
    gate.baseline.predictions(y_true=TRUTH, y_pred=wrong_on(TRUTH, range(200)), id=ids)
    with pytest.raises(GateError, match="the stored one would go unchecked"):
        judged(gate)


def test_a_promotion_keeps_a_figure_that_no_goal_reads_yet(tmp_path):
    for wrong, options in ((100, {}), (50, {"baseline": tmp_path})):
        gate = model(wrong, **options)
        gate.optimize("accuracy")
        gate.record("size", wrong, higher_is_better=False)
        gate.save(tmp_path)
    gate = Gate(baseline=tmp_path)
    gate.record("size", 60, higher_is_better=False)
    assert judged(gate, "size").verdicts[0].baseline == 50


def test_a_report_does_not_replace_a_baseline(tmp_path):
    model(100).save(tmp_path / "champion")
    result = judged(model(100, baseline=tmp_path / "champion"))
    with pytest.raises(GateError, match="is a baseline"):
        result.save(tmp_path / "champion.json")


def test_the_winner_is_saved(tmp_path):
    gate = Gate()
    gate.optimize("accuracy")
    for wrong in (100, 20, 60):
        gate.candidate(str(wrong)).predictions(y_true=TRUTH, y_pred=wrong_on(TRUTH, range(wrong)))
    gate.save(tmp_path / "best")
    assert json.loads((tmp_path / "best.json").read_text())["values"] == {"accuracy": 0.98}


def test_a_missing_baseline_is_an_error_at_once(tmp_path):
    with pytest.raises(GateError, match="There is no baseline"):
        Gate(baseline=tmp_path / "champion")


@pytest.mark.parametrize("name", ["metrics.json", "metrics.npz"])
def test_saving_replaces_a_baseline_and_no_other_file(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(GateError, match="is no baseline"):
        model(100).save(tmp_path / "metrics")
    assert (tmp_path / name).read_text() == "{}"
    for wrong in (100, 50):
        model(wrong).save(tmp_path / "champion")
    assert judged(model(50, baseline=tmp_path / "champion")).verdicts[0].code == "unchanged"


def test_what_could_not_be_compared_later_is_not_saved(tmp_path):
    gate = Gate()
    with pytest.raises(GateError, match="nothing to save"):
        gate.save(tmp_path)
    gate.scores(name="grade", values=np.arange(50), higher_is_better=True)
    with pytest.raises(GateError, match="needs id="):
        gate.save(tmp_path)


def test_a_result_writes_each_report(tmp_path):
    model(100).save(tmp_path)
    result = judged(model(150, baseline=tmp_path))
    assert isinstance(result, Result)
    for ending in ("json", "md", "html"):
        result.save(tmp_path / "reports" / f"gate.{ending}")
    assert json.loads((tmp_path / "reports/gate.json").read_text())["passed"] is False
    assert "1 of 1 gate failed" in (tmp_path / "reports/gate.md").read_text("utf-8")
    assert "Not ready to release" in (tmp_path / "reports/gate.html").read_text("utf-8")
    with pytest.raises(GateError, match=r"End it in \.json"):
        result.save(tmp_path / "gate.txt")


def test_a_notebook_gets_a_table_in_which_names_stay_text():
    name, gate, tags, texts = "<img src=x>", Gate(), set(), []
    gate.optimize("accuracy")
    gate.satisfice("accuracy >= 0.8", by="site")
    site = np.where(np.arange(1000) < 200, name, "other")
    y_pred = wrong_on(TRUTH, range(150))
    gate.candidate(name).predictions(y_true=TRUTH, y_pred=y_pred, slices={"site": site})
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(gate.judge()._repr_html_())
    assert "table" in tags
    assert "img" not in tags
    assert {name, "0.850"} <= set(texts)
