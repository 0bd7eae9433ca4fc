"""Logs that the harnesses wrote themselves.

Those in logs/ are of stand-in models, from inspect_ai 0.3.299, lm-eval 0.4.13 and promptfoo
0.121.20, with their events and tracebacks removed.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from harness import DATA, needs_data

from pytest_modelgate import Gate, GateError, read_eval_log

LOGS = Path(__file__).parent / "logs"
SHORT = "Short: {{word}}"


def gated(log, column):
    gate = Gate()
    gate.scores(log, name="x", values=column, id="id", sample="sample", higher_is_better=True)
    return gate


def edited(folder, name, change):
    content = json.loads((LOGS / name).read_text())
    change(content)
    (folder / name).write_text(json.dumps(content))
    return folder / name


def test_inspect_counts_an_errored_sample_as_incorrect():
    log = read_eval_log(LOGS / "inspect.json")
    assert list(log)[:7] == ["id", "sample", "choice", "polite", "complete", "judge", "error"]
    assert log["choice"].tolist() == [1, 1, 1, 1, 1, 0, 0, 0]
    assert log["error"].tolist() == [False] * 5 + [True] + [False] * 2
    assert gated(log, "choice").estimate("x").value == 0.625  # Inspect leaves it out: 0.75
    assert log.loc[0, ["complete", "total_tokens", "topic"]].tolist() == [0.5, 23, "y"]


def test_a_missing_number_is_not_guessed():
    log = read_eval_log(LOGS / "inspect.json")
    with pytest.raises(GateError, match="3 of 8 rows have no value"):
        gated(log, "judge")


def test_both_of_inspects_formats_agree():
    pd.testing.assert_frame_equal(*(read_eval_log(LOGS / f"inspect.{x}") for x in ("eval", "json")))


def test_grades_of_another_scale_stay_text(tmp_path):
    def change(log):
        log["samples"][0]["scores"]["choice"]["value"] = "B"

    with pytest.raises(GateError, match="are not numbers"):
        gated(read_eval_log(edited(tmp_path, "inspect.json", change)).dropna(), "choice")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda log: log.update(status="cancelled"), "status 'cancelled'"),
        (lambda log: log.update(invalidated=True), "invalidated"),
        (lambda log: log["samples"].pop(), r"lacks samples of its dataset \(4/2\)"),
        (lambda log: log.pop("samples"), "has no samples"),
        (lambda log: log["samples"][0].pop("epoch"), "an entry lacks 'epoch'"),
        (lambda log: log.clear(), "holds no log"),
    ],
)
def test_an_incomplete_log_is_refused(tmp_path, change, message):
    with pytest.raises(GateError, match=message):
        read_eval_log(edited(tmp_path, "inspect.json", change))


@pytest.mark.parametrize("name", ["inspect.eval", "inspect.json", "promptfoo.jsonl"])
def test_a_file_that_was_cut_short(tmp_path, name):
    (tmp_path / name).write_bytes((LOGS / name).read_bytes()[:-200])
    with pytest.raises(GateError, match="cut short"):
        read_eval_log(tmp_path / name)


def test_a_folder_with_two_runs_lists_them(tmp_path):
    (tmp_path / "other.json").write_text("{}")
    shutil.copy(LOGS / "inspect.json", tmp_path / "monday.json")
    assert len(read_eval_log(tmp_path, task="quiz", model="mockllm/model")) == 8
    shutil.copy(LOGS / "inspect.json", tmp_path / "tuesday.json")
    with pytest.raises(GateError, match=r"several runs .* monday\.json, tuesday\.json"):
        read_eval_log(tmp_path)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("lm_eval", {}, "several tasks. Give task= one of: 'quiz', 'quiz_a', 'quiz_b'"),
        ("promptfoo.json", {}, "several tasks.*'Short: {{word}}', 'Long: {{word}}'"),
        ("inspect.json", {"model": "model"}, "no model 'model'.*'mockllm/model'"),
        ("inspect.json", {"filter": "none"}, "no filters"),
        ("absent.json", {}, "There is no file"),
    ],
)
def test_the_error_lists_the_choices(name, arguments, message):
    with pytest.raises(GateError, match=message):
        read_eval_log(LOGS / name, **arguments)


@pytest.mark.parametrize("task", ["quiz", "quiz_a", "quiz_b"])
def test_multiple_choice_tasks_and_their_group(task):
    (path,) = (LOGS / "lm_eval").glob("results_*")
    expected, log = json.loads(path.read_text())["results"][task], read_eval_log(path, task=task)
    assert gated(log, "acc").estimate("x").value == expected["acc,none"]
    assert log["acc_norm"].mean() == pytest.approx(1 / 3)
    assert len(log) == expected["sample_len"]
    assert list(log)[:5] == ["id", "sample", "acc", "acc_norm", "error"]
    assert set(log["subject"]) == {"x", "y"}
    pd.testing.assert_frame_equal(read_eval_log(LOGS / "lm_eval", task=task), log)


def test_lm_eval_samples_that_are_missing_or_written_twice(tmp_path):
    (path,) = shutil.copytree(LOGS / "lm_eval", tmp_path / "run").glob("samples_quiz_a*")
    lines = path.read_text().splitlines(keepends=True)
    assert len(read_eval_log(shutil.copy(path, tmp_path / "renamed.jsonl"))) == 6
    for kept, message in ((lines[:4], "4 of the 6 lines"), (lines * 2, "6 samples twice")):
        path.write_text("".join(kept))
        with pytest.raises(GateError, match=message):
            read_eval_log(path)
    path.unlink()
    with pytest.raises(GateError, match="--log_samples"):
        read_eval_log(path.parent, task="quiz")


@pytest.mark.parametrize("name", ["promptfoo.json", "promptfoo.jsonl"])
def test_promptfoo_keeps_errors_and_finds_repeats(name):
    log = read_eval_log(LOGS / name, task=SHORT)
    theirs = json.loads((LOGS / "promptfoo.json").read_text())["results"]["prompts"][0]["metrics"]
    totals = log[["success", "score", "error", "cost"]].sum().tolist()
    names = ("testPassCount", "score", "testErrorCount", "cost")
    assert totals == pytest.approx([theirs[x] for x in names])
    assert log.groupby("id")["sample"].agg(list).tolist() == [[0, 1]] * 6
    assert gated(log, "success").estimate("x").value == pytest.approx(4 / 12)
    first = log[log["sample"] == 0].set_index("word")
    assert first["has"].dropna().to_dict() == {"a": 1, "b": 0, "error": 0, "c": 1, "d": 0}
    assert first["inner"].dropna().to_dict() == {"throw": 0}


def test_promptfoo_ids_do_not_depend_on_the_order_of_tests(tmp_path):
    def reverse(log):
        for result in log["results"]["results"]:
            result["testIdx"] = 100 - result["testIdx"]

    paths = LOGS / "promptfoo.json", edited(tmp_path, "promptfoo.json", reverse)
    first, second = (read_eval_log(x, task=SHORT).groupby("id")["score"].mean() for x in paths)
    pd.testing.assert_series_equal(first, second)


def test_promptfoo_tests_and_providers_that_share_a_name_stay_apart(tmp_path):
    def change(log):
        for result in log["results"]["results"]:
            result["prompt"]["label"] = SHORT
            if result["testCase"]["vars"]["word"] == "b":
                result["testCase"]["vars"]["word"] = "d"

    path = edited(tmp_path, "promptfoo.json", change)
    with pytest.raises(GateError, match=r"'stand-in', 'stand-in \(2\)'"):
        read_eval_log(path)
    assert read_eval_log(path, model="stand-in")["id"].nunique() == 6


def published(tool):
    return json.loads((DATA / "expected_tasks.json").read_text())[tool]


@needs_data
@pytest.mark.parametrize("model", ["175b_verification", "6b_verification"])
def test_published_lm_eval(model):
    folder, expected = DATA / "llm" / "lm_eval", published("lm_eval")[model]
    with pytest.raises(GateError, match="'strict-match', 'flexible-extract'"):
        read_eval_log(folder, model=model)
    for name in ("strict-match", "flexible-extract"):
        log = read_eval_log(folder, model=model, filter=name)
        found = gated(log, "exact_match").estimate("x")
        assert (found.value, found.n) == (expected[f"exact_match,{name}"], 200)


@needs_data
@pytest.mark.parametrize("name", ["gpt-4.eval", "gpt-3.5-turbo.json.gz"])
def test_published_inspect(name):
    expected = published("inspect")[name.removesuffix(".eval").removesuffix(".json.gz")]
    gate = gated(read_eval_log(DATA / "llm" / "inspect" / name), "verify")
    reducers = {"mean": "x", "pass_at_2": "pass@2(x)", "pass_at_5": "pass@5(x)"}
    for theirs, ours in (reducers | {"at_least_5": "pass^5(x)"}).items():
        assert gate.estimate(ours).value == pytest.approx(expected[theirs]["accuracy"], rel=1e-12)


@needs_data
@pytest.mark.parametrize("name", ["results.json.gz", "results.jsonl.gz"])
@pytest.mark.parametrize("model", ["gpt-4", "gpt-3.5-turbo"])
def test_published_promptfoo(name, model):
    log, expected = (
        read_eval_log(DATA / "llm" / "promptfoo" / name, model=model),
        published("promptfoo")[model],
    )
    found = gated(log, "success").estimate("x")
    assert (found.value, found.n) == (pytest.approx(expected["testPassCount"] / 300), 60)
    assert (log["score"].sum(), log["error"].sum()) == (expected["score"], 0)
