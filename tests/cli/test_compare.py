"""`modelgate compare` on files."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from harness import DATA, ROOT, labels, needs_data, wrong_on

from pytest_modelgate import Gate
from pytest_modelgate.cli import main
from pytest_modelgate.inputs import eval_logs
from pytest_modelgate.inputs.eval_logs.base import parsed

LOGS = ROOT / "tests" / "inputs" / "eval_logs" / "logs"
COLUMNS = ["--id", "id", "--y-true", "label", "--y-pred", "pred"]


@pytest.fixture
def compare(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    truth, rows = labels(1000), np.arange(1000)
    known = pd.DataFrame({"id": rows, "label": truth, "site": np.where(rows < 300, "a", "b")})
    known.to_csv("labels.csv", index=False)
    for name, wrong in {"old": range(100), "same": range(2, 102), "worse": range(160)}.items():
        pred = wrong_on(truth, wrong)
        table = known.assign(pred=pred, right=1 * (pred == truth), loss=1 * (pred != truth))
        table.to_csv(f"{name}.csv", index=False)
        table[["id", "pred"]][::-1].to_json(f"{name}.jsonl", orient="records", lines=True)

    def run(*arguments):
        try:
            code = main(["compare", *map(str, arguments)])
        except SystemExit as stop:
            code = stop.code
        return code, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(
    "files",
    [
        "{}.csv --baseline old.csv",
        "{}.csv --baseline old.jsonl",
        "{}.jsonl --baseline old.jsonl --labels labels.csv",
        "{}.csv --baseline champion",
    ],
)
def test_the_exit_code_is_the_verdict(compare, files):
    gate = Gate()
    gate.predictions("old.csv", y_true="label", y_pred="pred", id="id")
    gate.save("champion")
    goal = [*COLUMNS, "--optimize", "accuracy", "--by", "site", "--report", "out/gate.json"]
    assert compare(*files.format("same").split(), *goal)[0] == 0
    code, text = compare(*files.format("worse").split(), *goal)
    assert code == 1
    assert "0.900 -> 0.840" in text
    assert "site=a" in text
    assert json.loads(Path("out/gate.json").read_text())["passed"] is False


def test_limits_need_no_baseline(compare):
    assert compare("old.csv", *COLUMNS, "--satisfice", "accuracy >= 0.85")[0] == 0
    assert compare("worse.csv", *COLUMNS, "--satisfice", "accuracy >= 0.85")[0] == 1


def test_a_score_whose_name_suggests_a_cost_needs_its_direction(compare):
    files = ["worse.csv", "--baseline", "old.csv", "--id", "id"]
    assert compare(*files, "--scores", "right", "--optimize", "right")[0] == 1
    loss = [*files, "--scores", "loss", "--optimize", "loss"]
    assert compare(*loss)[0] == 2
    assert compare(*loss, "--lower-is-better", "loss")[0] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("gone.csv --satisfice f1>0.5", "There is no file"),
        ("old.csv --baseline gone.csv --optimize f1", "no file 'gone.csv'"),
        ("old.csv --optimize f1", "--baseline OLD"),
        ("old.csv", "There is no goal"),
        ("old.csv --satisfice acuracy>0.5", "Did you mean 'accuracy'"),
        ("old.csv --satisfice f1>0.5 --by region", "no column 'region'"),
        ("old.csv --satisfice f1>0.5 --report gate.txt", "End it in"),
        ("worse.csv --baseline old.csv --satisfice f1>0.5", "No goal compares with old.csv"),
        ("old.csv --baseline ./old.csv --optimize f1", "is its own baseline"),
        ("old.csv --satisfice ndcg>0.5", "These columns do not give ndcg"),
        ("old.csv --satisfice roc_auc>0.5", "there is no --y-score."),
        ("old.csv --optimize f1>0.5", "write --satisfice 'f1>0.5'"),
        ("old.csv --satisfice f1>0.5 --by y_pred=", "--by: there is no column 'y_pred='"),
        ("old.csv --satisfice f1>0.5 --task quiz", "--task picks from an eval log"),
        ("old.csv --satisfice f1>0.5 --sample site", "--sample belongs to --scores"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_no_old_report(compare, tmp_path, arguments, message):
    (tmp_path / "gate.md").write_text("passed")
    code, text = compare("--report", "gate.md", *arguments.split(), *COLUMNS)
    assert (code, (tmp_path / "gate.md").exists()) == (2, False)
    assert message in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--optimize", "accuracy", "--optimize", "f1"], "give --optimize once"),
        (["--baseline", ""], "the path is empty"),
        (["old.csv"], "goes after --baseline"),
        (["--y_score", "p"], "Did you mean --y-score?"),
    ],
)
def test_a_slip_in_the_options_is_never_passed_over(compare, arguments, message):
    code, text = compare("same.csv", *COLUMNS, *arguments)
    assert code == 2 and message in text


def test_files_with_other_rows_are_told_what_to_do(compare):
    pd.read_csv("same.csv")[:900].to_csv("short.csv", index=False)
    code, text = compare("short.csv", "--baseline", "old.csv", *COLUMNS, "--optimize", "f1")
    assert code == 1 and "Both files need the same ids and labels" in text


def test_two_prompts_of_one_log_are_parsed_once(compare, monkeypatch):
    reads = []
    monkeypatch.setattr(eval_logs, "parsed", lambda *x: reads.append(x) or parsed(*x))
    log, score = LOGS / "promptfoo.json", ["--scores", "score", "--optimize", "score"]
    tasks = ["--task", "Long: {{word}}", "--baseline-task", "Short: {{word}}"]
    assert "0.333 -> " in compare(log, "--baseline", log, *score, *tasks)[1]
    assert len(reads) == 1


def test_a_log_that_was_cut_short_says_so(compare):
    Path("cut.json").write_bytes((LOGS / "inspect.json").read_bytes()[:-100])
    code, text = compare("cut.json", "--scores", "choice", "--satisfice", "choice>0")
    assert code == 2 and "The log was cut short" in text


@pytest.mark.parametrize("arguments", [["--help"], ["compare", "--help"]])
def test_help_imports_no_numpy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "pytest_modelgate.cli", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "usage: modelgate" in done.stdout and "numpy" not in done.stderr


def test_a_report_never_replaces_an_input(compare, tmp_path):
    pd.read_csv("old.csv").to_json("old.json", orient="records")
    assert compare("old.json", *COLUMNS, "--satisfice", "f1>0.5", "--report", "old.json")[0] == 2
    assert len(pd.read_json(tmp_path / "old.json")) == 1000


@needs_data
@pytest.mark.parametrize(("old", "code"), [("resnet_basic_56", 0), ("darc", 1)])
def test_published_models(compare, old, code):
    file = DATA / "cifar10_test_30models.csv"
    columns = [*COLUMNS[:-1], "resnet_basic_44", "--baseline-column", old]
    assert compare(file, "--baseline", file, *columns, "--optimize", "accuracy")[0] == code


@needs_data
@pytest.mark.parametrize(("new", "old", "code"), [("6b", "175b", 1), ("175b", "6b", 0)])
def test_two_eval_logs(compare, new, old, code):
    new, old = (DATA / "llm" / "lm_eval" / f"{size}_verification" for size in (new, old))
    score = ["--scores", "exact_match", "--optimize", "exact_match", "--filter", "flexible-extract"]
    assert compare(new, "--baseline", old, *score)[0] == code
    assert "Give --filter one of" in compare(new, "--baseline", old, *score[:4])[1]
