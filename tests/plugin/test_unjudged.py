"""A gate that did not run, or a goal that was not judged, never makes a green run."""

import pytest
from reports.samples import on_github, parse, words
from scenes import UPDATE, gate, gates, outcomes, record, write

REF = "--modelgate-baseline-ref=main"
LIMIT = 'satisfice("accuracy >= 0.9")'
STRICT = 'pytest.mark.satisfice("accuracy >= 0.99")'
NO_TORCH = "pytest.importorskip('nowhere')"
CONFTEST = """
@pytest.fixture
def judged(modelgate):
    return modelgate

def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: (item.module.__name__, item.fixturenames))
"""
UNIMPORTED = """
@pytest.mark.slow
def test_by_fixture(judged): pass

class TestMarked:
    pytestmark = pytest.mark.optimize("f1")
    def test_method(self): pass

def test_stored(imported_fixture): pass

def test_no_gate(): scipy.optimize
"""
SKIPPED = {"marker", "run_time", "empty[NOTSET]", "by_fixture", "TestMarked", "stored", "folder"}


@pytest.fixture
def skipping(project, git):
    record(write(project, gate("stored", 0), name="test_torch.py"))
    project.write(CONFTEST, "conftest.py").pytester.makeini("[pytest]\nmarkers = slow")
    write(project, NO_TORCH, UNIMPORTED, name="test_torch.py")
    project.write(NO_TORCH, "gpu/conftest.py")
    write(project, gate("folder", 0), name="gpu/deep/test_gpu.py")
    project.write(f"{NO_TORCH}\ndef test_plain(): pass", "test_plain.py")
    write(
        project,
        gate("good", 0, LIMIT),
        gate("estimate", 0, "", then="assert modelgate.estimate('accuracy').low > 0.9"),
        gate("marker", 0, f"{LIMIT} @skip(reason='no GPU')"),
        gate("run_time", 0, LIMIT, then="pytest.skip()"),
        gate("empty", 0, f"{LIMIT} @parametrize('model', [])", "model"),
        gate("not_run", 0, f"{LIMIT} @xfail(run=False)"),
        gate("known_miss", 200, f"{LIMIT} @xfail"),
        "@pytest.mark.skip\ndef test_other(): pass",
    )
    git.commit()
    return project


def test_every_report_names_the_gates_that_were_skipped(skipping):
    run = skipping.run("--modelgate-report=r.md", "--modelgate-report=r.html")
    expected = dict.fromkeys(SKIPPED, "skipped") | dict.fromkeys(
        ["not_run", "known_miss"], "xfailed"
    )
    assert (run.code, outcomes(run)) == (0, expected | {"good": "passed"})
    assert "SKIP test_model.py::test_marker no GPU" in run.text
    assert "SKIP test_torch.py::TestMarked could not import 'nowhere'" in run.text
    markdown, page = ((skipping.path / x).read_text("utf-8") for x in ("r.md", "r.html"))
    for text in (words(on_github(markdown)), words(parse(page))):
        assert all(name in text for name in (*SKIPPED, "no GPU", "could not import"))
    assert "Not every gate passed" in page


def test_under_a_ref_a_skipped_gate_fails_unless_it_is_deselected(skipping):
    run = skipping.run(REF)
    expected = dict.fromkeys([*SKIPPED, "not_run"], "failed")
    assert (run.code, outcomes(run)) == (1, expected | {"good": "passed", "known_miss": "xfailed"})
    assert "This gate was skipped (no GPU)" in gates(run)["marker"]["error"]
    assert len(run.junit.findall(".//error") + run.junit.findall(".//failure")) == len(expected)

    leaving_out = ["-m", "not slow", "-k", "good or torch and not method", "--ignore=gpu"]
    run = skipping.run(REF, *leaving_out, "--deselect=test_torch.py::test_stored")
    assert (run.code, outcomes(run)) == (0, {"good": "passed"})


def test_a_run_in_which_no_file_can_be_imported_ran_no_test(project):
    run = write(project, NO_TORCH, gate("a", 0)).run()
    assert (run.code, outcomes(run)) == (pytest.ExitCode.NO_TESTS_COLLECTED, {"a": "skipped"})


LATE = f"""
@pytest.fixture
def marks(request, modelgate):
    request.applymarker({STRICT})

@pytest.fixture
def marks_at_teardown(request):
    yield
    request.applymarker({STRICT})

@pytest.fixture
def declares_at_teardown(modelgate):
    yield
    modelgate.satisfice("accuracy >= 0.99")

def test_without_fixture(request):
    request.applymarker({STRICT})

def test_plain_until_teardown(marks_at_teardown):
    pass
"""


def test_a_late_goal_is_judged_or_refused(project):
    write(
        project,
        LATE,
        gate("in_fixture", 50, arguments="marks"),
        gate("in_body", 50, arguments="request", then=f"request.applymarker({STRICT})"),
        gate("met", 0, arguments="marks"),
        gate(
            "name", 0, arguments="request", then="request.applymarker(pytest.mark.modelgate('x'))"
        ),
        gate("marked", 50, arguments="marks_at_teardown"),
        gate("declared", 50, arguments="declares_at_teardown"),
    )
    run = project.run(UPDATE)
    found = gates(run)
    assert (run.code, project.baselines()) == (1, {})
    assert [name for name in found if found[name]["passed"]] == ["met"]
    for name in ("in_fixture", "in_body", "without_fixture"):
        last = found[name]["verdicts"][-1]
        assert (last["goal"], last["status"]) == ("accuracy >= 0.99", "fail")
    assert "applied after the gate was built" in found["name"]["error"]
    assert "after the gate was judged" in found["declared"]["error"]
    for name in ("marked", "plain_until_teardown"):
        assert "it was never judged" in found[name]["error"]


def test_a_goal_is_not_taken_for_a_name(project):
    write(project, gate("a", 50, f'{LIMIT} @modelgate("recall >= 0.99")'))
    write(project, gate("b", 0, f'{LIMIT} @modelgate("lr=0.1, v1->2")'), name="test_named.py")
    run = project.run("--continue-on-collection-errors")
    assert (run.code, outcomes(run)) == (1, {"b": "passed"})
    assert "Write @pytest.mark.satisfice('recall >= 0.99')" in run.text


SUBTESTS = """
import collections
RUNS = collections.Counter()

def fail_once(subtests, name):
    RUNS[name] += 1
    with subtests.test("flaky"):
        assert RUNS[name] > 1
    with subtests.test("optional"):
        pytest.skip()

@pytest.mark.flaky
def test_plain(subtests):
    fail_once(subtests, "plain")
"""


def test_a_rerun_that_passes_after_a_failed_subtest_passes(project, git):
    then = "fail_once(subtests, 'a')"
    write(project, SUBTESTS, gate("a", 0, 'optimize("accuracy") @flaky', "subtests", then))
    git.commit()
    run = project.run(UPDATE, REF, "-prerunfailures")
    assert (run.code, run.report["passed"], gates(run)["a"]["attempts"]) == (0, True, 2)
    assert len(project.baselines()) == 2
    assert outcomes(project.run("-omarkers=flaky")) == {"a": "failed"}
