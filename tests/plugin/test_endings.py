"""A run that does not end well writes no baseline and leaves no green report."""

import json

import pytest
from scenes import UPDATE, gate, gates, record, write

TEARDOWN = """
@pytest.fixture
def leaky():
    yield
    raise OSError("still open")
"""


@pytest.mark.parametrize(
    ("other", "options", "blocker"),
    [
        (gate("other", 200, 'satisfice("accuracy >= 0.9")'), ["-x"], "test_other failed"),
        (TEARDOWN + gate("other", 0, arguments="leaky"), [], "test_other failed"),
        (gate("other", 0, then="raise KeyboardInterrupt"), [], ""),
    ],
    ids=["-x", "teardown", "Ctrl-C"],
)
def test_one_test_blocks_the_promotion_of_another(project, other, options, blocker):
    before = record(write(project, gate("model", 100)))
    write(project, gate("model", 50), other)
    arguments = [UPDATE, "--modelgate-report=r.json", *project.options, *options]
    done = project.pytester.runpytest_inprocess(*arguments, no_reraise_ctrlc=True)
    report = json.loads((project.path / "r.json").read_text())
    assert (done.ret != 0, report["passed"], project.baselines()) == (True, False, before)
    assert report["gates"][-1]["outcome"] == "failed"
    (sentence,) = report["baselines"]
    assert sentence.startswith("No baseline was written")
    assert blocker in sentence


def test_an_early_exit_with_code_zero_is_no_full_run(serial_project):
    write(serial_project, gate("a", 0), "def test_b(): pytest.exit('enough', returncode=0)")
    run = serial_project.run(UPDATE)
    assert (run.report["passed"], serial_project.baselines()) == (False, {})
    assert run.report["problems"] == ["The run was interrupted."]


def test_a_crashed_worker_fails_its_gate(serial_project):
    write(serial_project, "import os", gate("a", 0), gate("b", 0, then="os._exit(0)"))
    run = serial_project.run(UPDATE, "-n2", "--max-worker-restart=0")
    assert (run.code, run.report["passed"], serial_project.baselines()) == (1, False, {})
    assert "crashed" in gates(run)["b"]["error"]


def test_a_gate_whose_reports_get_lost_fails_the_run(serial_project):
    conftest = """
        def pytest_runtest_protocol(item):
            item.ihook.pytest_runtest_logreport(
                report=item.ihook.pytest_runtest_makereport(
                    item=item,
                    call=pytest.CallInfo.from_call(
                        lambda: item.ihook.pytest_runtest_setup(item=item), "setup"
                    ),
                )
            )
            return True
        """
    run = write(serial_project.write(conftest, "conftest.py"), gate("a", 0)).run()
    assert (run.code, run.report["passed"]) == (1, False)
    assert "test_model.py::test_a started and never reported" in run.text


def test_shared_names_are_found_among_goals_declared_in_the_body(project):
    named, then = 'modelgate(name="cats")', "modelgate.optimize('accuracy')"
    run = write(project, gate("a", 0, named, then=then), gate("b", 9, named, then=then)).run(UPDATE)
    assert (run.code, run.report["passed"], project.baselines()) == (1, False, {})
    assert "share the baseline" in run.text


def test_a_baseline_that_another_update_replaced_meanwhile_stays(project):
    path = "__baselines__/test_model.test_a.json"
    before = record(write(project, gate("a", 100)))
    other = f"request.addfinalizer(lambda: open({path!r}, 'ab').write(b' '))"
    run = write(project, gate("a", 50, arguments="request", then=other)).run(UPDATE)
    assert (run.code, run.report["passed"]) == (1, False)
    assert "changed while the tests ran" in run.text
    assert project.baselines() == before | {path: before[path] + b" "}


def test_a_folder_that_cannot_be_written_fails_the_run(project):
    (project.path / "__baselines__/.gitignore.tmp").mkdir(parents=True)
    run = write(project, gate("a", 0)).run(UPDATE)
    assert (run.code, run.report["passed"], run.report["baselines"]) == (1, False, [])
    assert "The baselines cannot be written" in run.text
    assert "1 passed, 1 error in" in run.output.strip().splitlines()[-1]
    (error,) = run.junit.iter("error")
    assert "The baselines cannot be written" in error.get("message")
    assert (run.junit[0].get("tests"), run.junit[0].get("errors")) == ("2", "1")


def test_a_report_that_cannot_be_written_turns_the_others_red(project):
    blocker = gate("a", 0, 'satisfice("accuracy >= 0.9")', then="open('out', 'w').close()")
    run = write(project, blocker).run("--modelgate-report=out/r.md")
    assert (run.code, run.report["passed"]) == (1, False)
    assert "r.md cannot be written" in run.text


@pytest.mark.parametrize(
    ("name", "source"),
    [("conftest.py", "import nowhere"), ("test_a.py", "import os\ndef test_a(): os._exit(9)")],
    ids=["broken conftest", "killed"],
)
def test_an_old_report_is_gone_before_anything_can_go_wrong(quiet_pytester, name, source):
    (quiet_pytester.path / name).write_text(source)
    (old := quiet_pytester.path / "r.json").write_text('{"passed": true}')
    assert quiet_pytester.runpytest_subprocess("--modelgate-report", "r.json").ret != 0
    assert not old.exists()


@pytest.mark.parametrize("option", ["--collect-only", "--setup-only"])
def test_only_looking_writes_nothing(project, option):
    run = write(project, gate("a", 0)).run(option, UPDATE)
    assert (run.code, run.report, project.baselines()) == (0, None, {})


def test_a_run_with_no_test_is_not_green(project):
    report = write(project, gate("a", 0)).run("-k", "typo").report
    assert (report["passed"], report["problems"]) == (False, ["No test ran."])
