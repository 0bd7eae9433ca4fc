"""Baselines in a real git repository, through pull requests."""

import shutil

import numpy as np
import pytest
from scenes import UPDATE, Store, gate, gates, outcomes, record, write

from pytest_modelgate.baselines import renames
from pytest_modelgate.baselines.summary import owner_of

REF = "--modelgate-baseline-ref=main"
FOLDER = "__baselines__"
SIZE = "modelgate.record('size', 5, higher_is_better=False)"


def forget(project, *names):
    for name in names:
        for path in project.path.glob(f"{FOLDER}/test_model.test_{name}.*"):
            path.unlink()


def on_own_rows(name, wrong, number, **more):
    return gate(name, f"{wrong}, first={number}000", **more)


def test_a_branch_cannot_lower_its_own_bar(project, git):
    names = ["same", "better", "accepted", "rerecorded", "deleted", "renamed", "moved", "planted"]
    names += ["extended"]

    def models(**wrong):
        numbers = {name: names.index(name.removesuffix("_2")) + 1 for name in wrong}
        return [on_own_rows(name, wrong[name], numbers[name]) for name in wrong]

    record(write(project, *models(**dict.fromkeys(names, 100))))
    git.commit()
    git("switch", "--create", "branch")
    record(write(project, *models(accepted=200)), "--modelgate-accept=half the size")
    forget(project, "rerecorded", "renamed", "planted")
    for ending in (".json", ".npz"):
        git("mv", *(f"{FOLDER}/test_model.test_{name}{ending}" for name in ("moved", "moved_2")))
    goals = 'optimize("accuracy") @satisfice("size <= baseline")'
    tests = [
        *models(same=100, better=50, accepted=200, rerecorded=200, renamed_2=200, moved_2=100),
        on_own_rows("extended", 100, 9, marks=goals, then=SIZE),
        gate("new", 0, 'optimize("size")', then=SIZE),
    ]
    record(write(project, *tests, *models(planted=200)))
    forget(project, "deleted")
    write(project, *tests, *models(planted=100, deleted=200))
    git.commit()

    run = project.run(REF)
    failed = {name for name, outcome in outcomes(run).items() if outcome == "failed"}
    assert (run.code, failed) == (1, {"rerecorded", "deleted", "renamed_2", "planted"})
    notes = {name: " ".join(found["notes"]) for name, found in gates(run).items()}
    assert notes["same"] == notes["moved_2"] == ""
    assert notes["accepted"].endswith("It was accepted: half the size")
    assert notes["new"].startswith("New since main")
    assert "test_model.test_renamed.json at main" in notes["renamed_2"]
    assert f'--modelgate-accept="why" {REF}' in notes["rerecorded"]
    for name in ("better", "rerecorded", "deleted", "renamed_2"):
        assert gates(run)[name]["verdicts"][0]["baseline"] == 0.9
    assert "stores a worse baseline (0.8)" in gates(run)["planted"]["verdicts"][0]["reason"]

    assert project.pytester.runpytest(REF, UPDATE).ret == 1
    record(project, REF, "--modelgate-accept=agreed in review")
    git.commit()
    record(project, REF)
    git("switch", "main")
    git("merge", "branch")
    record(project, REF, UPDATE)
    assert git("status", "--porcelain") == ""

    git("switch", "--create", "second")
    assert write(project, *models(accepted=300)).pytester.runpytest(REF).ret == 1


@pytest.mark.parametrize("narrowing", [(), ("other/test_new.py",)])
def test_moving_a_test_and_changing_its_rows_is_no_way_round(project, git, narrowing):
    record(write(project, gate("old", 100), gate("stays", 100)))
    git.commit()
    forget(project, "old")
    write(project, gate("stays", 100))
    record(write(project, gate("new", "0, rows=900"), name="other/test_new.py"))
    run = project.run(REF, *narrowing)
    assert (run.code, gates(run)["new"]["verdicts"][0]["status"]) == (1, "stale")


def test_a_branch_may_be_behind_but_may_not_set_its_baseline_back(project, git):
    record(write(project, gate("a", 100)))
    git.commit()
    git("branch", "behind")
    record(write(project, gate("a", 50)))
    git.commit()
    git("checkout", "behind", "--", FOLDER)
    assert "this branch stores a worse baseline (0.9)" in project.run(REF).text
    git("switch", "--force", "behind")
    assert project.run(REF).code == 1
    assert write(project, gate("a", 50)).run(REF).code == 0


def test_an_unclear_rename_asks_and_an_acceptance_settles_it(project, git):
    record(write(project, gate("a", 100), gate("b", 200)))
    git.commit()
    record(write(project, gate("c", 150)))
    assert "it may be any of them" in project.run(REF).text
    record(project, REF, "--modelgate-accept=one model for both")
    assert project.run(REF).code == 0


def test_many_renamed_gates_are_matched_without_comparing_each_pair(
    serial_project, git, monkeypatch
):
    def cases(name, wrong):
        marks = 'optimize("accuracy") @parametrize("k", range(20))'
        return write(serial_project, gate(name, f"{wrong} + k", marks, "k"))

    record(cases("old", 100))
    git.commit()
    forget(serial_project, "old-*")
    record(cases("new", 50))
    looks = []
    monkeypatch.setattr(renames, "owner_of", lambda x: looks.append(x) or owner_of(x))
    found = gates(serial_project.run(REF))
    baselines = [found[f"new[{k}]"]["verdicts"][0]["baseline"] for k in range(20)]
    assert baselines == pytest.approx([0.9 - k / 1000 for k in range(20)])
    assert 20 <= len(looks) <= 5 * 20


def test_gates_that_main_gained_later_are_not_taken_for_renamed(project, git):
    record(write(project, gate("stays", 100), gate("dropped", 0, 'optimize("size")', then=SIZE)))
    git.commit()
    git("branch", "branch")
    record(write(project, gate("later", 0), name="test_later.py"))
    git.commit()
    git("switch", "branch")
    record(write(project, gate("stays", 100), gate("new", 300)))
    run = project.run(REF)
    assert run.code == 0
    (sentence,) = run.report["baselines"]
    assert "test_dropped.json at main, whose test is gone" in sentence


def test_a_merge_conflict_and_the_way_out(project, git):
    record(write(project, gate("a", 100)))
    git.commit()
    git("branch", "branch")
    for branch, wrong in (("main", 70), ("branch", 40)):
        git("switch", branch)
        record(write(project, gate("a", wrong)))
        git.commit()
    git("merge", "main", check=False)
    assert "merge-conflict markers" in write(project, gate("a", 40)).run(UPDATE).text
    git("checkout", "--theirs", FOLDER)
    assert "Promoted" in project.run(UPDATE).text
    git.commit()
    history = gates(run := project.run())["a"]["history"]
    assert [entry["values"]["accuracy"] for entry in history] == [0.9, 0.93, 0.96]
    assert (run.code, project.run(REF).code) == (0, 0)


def test_ignore_rules_and_crlf_checkouts_change_nothing(project, git):
    (project.path / ".gitattributes").write_text("* text eol=crlf\n*.npz filter=lfs\n")
    git("config", "core.autocrlf", "true")
    before = record(write(project, gate("a", 100)))
    git.commit()
    assert set(before) < set(git("ls-files").split())
    assert git("check-attr", "filter", max(before)).endswith("unset\n")
    shutil.rmtree(project.path / FOLDER)
    git("checkout", "--", FOLDER)
    assert record(project, UPDATE, REF) == before
    assert git("status", "--porcelain") == ""


def test_git_stores_a_promotion_as_a_small_delta(git):
    random, ids = np.random.default_rng(0), np.arange(50_000)
    store, y_pred = Store(), random.integers(10, size=len(ids))

    def body(gate):
        gate.optimize("accuracy")
        gate.predictions(y_true=ids % 10, y_pred=y_pred, id=ids)

    for _ in range(5):
        y_pred = np.where(random.random(len(ids)) < 0.05, ids % 10, y_pred)
        (git.path / "rows").write_bytes(store.update(body).files.rows)
        git.commit()
    git("gc")
    (pack,) = git.path.glob(".git/objects/pack/*.pack")
    assert pack.stat().st_size < 1.3 * len(store.files.rows)


def test_a_ref_that_git_lacks_is_a_usage_error(project, git):
    write(project, gate("a", 0))
    git.commit()
    run = project.run("--modelgate-baseline-ref=--all")
    assert (run.code, "git knows no commit '--all'" in run.text) == (4, True)
