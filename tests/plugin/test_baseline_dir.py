"""--modelgate-baseline-dir keeps baselines in a folder that mirrors the tests' folders."""

import shutil

import pytest
from scenes import PRUNE, UPDATE, changed, gate, gates, outcomes, record, write

from pytest_modelgate.cli import main

REF, STORE = "--modelgate-baseline-ref=main", "--modelgate-baseline-dir=store"


def test_baselines_outside_the_project(project, tmp_path, capsys):
    folder = tmp_path / "not" / "yet"
    option = f"--modelgate-baseline-dir={folder}"
    write(project, gate("a", 100), gate("gone", 100), name="deep/test_model.py")
    run = project.run(option, UPDATE)
    named = run.report["baselines"][0].removeprefix("Recorded ").partition(": ")[0]
    assert (project.path / named).resolve() == folder / "deep/__baselines__/test_model.test_a.json"
    assert (run.code, project.baselines()) == (0, {})

    run = write(project, gate("a", 300), name="deep/test_model.py").run(option)
    assert (run.code, run.verdicts[0]["baseline"]) == (1, 0.9)
    assert "needs --modelgate-baseline-dir too" in run.text

    shutil.copytree(folder / "deep", folder / "theirs")
    run = write(project, gate("a", 100), name="deep/test_model.py").run(option, PRUNE)
    assert "there is no folder theirs here" in run.text
    assert [path.parts[-3] for path in folder.rglob("*gone.json")] == ["theirs"]
    assert main(["show", str(folder / "deep")]) == 0
    assert "accuracy 0.9" in capsys.readouterr().out


def test_a_new_folder_does_not_start_a_gate_afresh(project):
    before = record(write(project, gate("a", 100)), UPDATE)
    run = write(project, gate("a", 300)).run(STORE, UPDATE)
    assert (run.code, project.baselines()) == (1, before)
    assert "Move both of its files there" in run.text
    assert project.run(STORE, "--modelgate-accept=another machine").code == 0


def test_a_run_without_the_option_does_not_prune_the_folder(project):
    before = record(write(project, gate("a", 0, 'optimize("accuracy")')), STORE, UPDATE)
    write(project, gate("a", 0, 'satisfice("accuracy >= 0.9")'))
    assert "another --modelgate-baseline-dir" in project.run(PRUNE).text
    assert project.baselines() == before


def test_a_renamed_test_is_pointed_to_its_baseline_in_the_folder(project):
    record(write(project, gate("old", 100)), STORE, UPDATE)
    run = write(project, gate("new", 100)).run(STORE)
    assert "from test_model.test_old to test_model.test_new" in run.text


@pytest.mark.parametrize("on_main", [(), (STORE,), ("--modelgate-baseline-dir=old",)])
def test_a_ref_protects_the_folder_and_a_move_to_it(project, git, on_main):
    record(write(project, gate("a", 100), gate("b", 100)), UPDATE, *on_main)
    git.commit()
    for folder in ("store", "__baselines__"):
        shutil.rmtree(project.path / folder, ignore_errors=True)
    before = project.baselines()
    after = record(write(project, gate("a", 400), gate("b", 100)), UPDATE, STORE)
    assert changed(before, after) == {"a", "b"}
    run = project.run(REF, STORE)
    assert (run.code, outcomes(run)) == (1, {"a": "failed", "b": "passed"})
    assert gates(run)["a"]["verdicts"][0]["baseline"] == 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (f"{REF} --modelgate-baseline-dir=../elsewhere", "it lies outside"),
        (f"{REF} --modelgate-baseline-dir=.cache", "git ignores it"),
        ("--modelgate-baseline-dir=", "needs a folder"),
        ("--modelgate-baseline-dir=test_model.py", "needs a folder"),
        ("--modelgate-baseline-dir ../elsewhere", "with the equals sign"),
    ],
)
def test_a_folder_that_cannot_serve_is_a_usage_error(project, git, options, message):
    write(project, gate("a", 0))
    git.commit()
    run = project.run(*options.split())
    assert (run.code, message in run.text) == (pytest.ExitCode.USAGE_ERROR, True)
