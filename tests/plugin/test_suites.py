"""A parametrized test as one gate."""

import shlex
import shutil

import pytest

GATE = "test_model.py::test_bot"


def suite(project, body, marks='satisfice("pass_rate >= 0.5")', n=40, marker="", more=""):
    """Cases q0, q1, ..., with the number `i` and a `topic` of a or b."""
    lines = "\n    ".join(body.split("\n"))
    return project.write(
        f"import os, time\n{more}\n"
        f'@pytest.mark.modelgate(suite=True, id="question"{marker})\n'
        f"@pytest.mark.{marks}\n"
        f'@pytest.mark.parametrize("question, i, topic", '
        f'[(f"q{{i}}", i, "ab"[i % 2]) for i in range({n})])\n'
        f"def test_bot(question, i, topic, request):\n"
        f"    gate = lambda: request.getfixturevalue('modelgate')\n    {lines}\n"
    )


def values(run):
    return {v["metric"]: v["value"] for v in run.verdicts if v["slice"] is None}


def junit_failures(run):
    return [x.get("name") for x in run.junit.iter("testcase") if x.find("failure") is not None]


def test_one_verdict_covers_every_workers_cases(project):
    marks = 'satisfice("pass_rate >= 0.9", evidence="measured")'
    run = suite(project, "time.sleep(0.02 * (i < 5))\nassert i >= 5", marks, n=10).run()
    assert (run.code, run.report["passed"]) == (1, False)
    assert [(v["value"], v["n"]) for v in run.verdicts] == [(0.5, 10)]
    assert junit_failures(run) == ["test_bot"]
    assert "1 failed, 5 passed, 5 counted against a gate" in run.output
    assert f"FAIL {GATE} 1 of 1 goal not met: pass_rate, 10 rows" in run.text


def test_a_wrong_answer_does_not_fail_the_run(serial_project):
    run = suite(serial_project, "assert i > 1").run()
    assert run.code == 0 and "ff......" in run.output
    assert "39 passed, 2 counted against a gate" in run.output
    assert (run.junit[0].get("tests"), run.junit[0].get("failures")) == ("41", "0")


def test_newly_failing_cases_come_with_a_command_that_reruns_them(serial_project):
    project = serial_project
    source = """
        ODD = ["it's $(x) `y`", "a::b[c]", "서울 <b>", "::error::x", "a\\nb", "plain"]
        @pytest.mark.modelgate(suite=True, id="question")
        @pytest.mark.optimize("pass_rate")
        @pytest.mark.parametrize("question", [*ODD, *(f"q{i}" for i in range(40))])
        def test_bot(question):
            assert question != "q0", "always wrong"
            assert WORSE is False or question not in ODD, f"bad <i>{len(question)}"
        """
    assert project.write(source + "\n        WORSE = False").run("--modelgate-update").code == 0
    project.write(source + "\n        WORSE = True")
    run = project.run("--modelgate-report=r.html", "--modelgate-report=r.md")
    assert run.code == 1 and "6 newly failing cases:" in run.output
    assert "plain: bad <i>5" in run.output and "always wrong" not in run.output
    assert "bad &lt;i&gt;5" in (project.path / "r.html").read_text("utf-8")
    assert "- `plain`: `bad <i>5`" in (project.path / "r.md").read_text("utf-8")
    command = next(x for x in run.output.splitlines() if x.startswith("  pytest "))
    again = project.pytester.runpytest(*shlex.split(command)[1:])
    again.assert_outcomes(failed=6, skipped=1)


def test_errors_stay_in_the_denominator(serial_project):
    body = "assert i >= 10\nif i < 20: raise OSError('rate limit')"
    marks = 'satisfice("pass_rate >= 0.5", "exception_rate <= 0.2")'
    run = suite(serial_project, body, marks, n=100).run()
    assert run.code == 0 and values(run) == {"pass_rate": 0.8, "exception_rate": 0.1}
    run = suite(serial_project, "if i < 1: raise OSError('rate limit')").run("--modelgate-accept=x")
    assert run.code == 1 and run.statuses == ["pass", "fail"]
    assert junit_failures(run) == ["test_bot[q0-0-a]", "test_bot"]


def test_samples_are_not_rows(serial_project):
    marks = 'satisfice("pass_rate >= 0.7", "pass@3 >= 0.7", "p50(duration) <= 2 s")'
    run = suite(serial_project, "assert i >= 4", marks, n=20, marker=", samples=10").run()
    first = run.verdicts[0]
    assert (first["value"], first["n"], values(run)["pass@3"]) == (0.8, 20, 0.8)
    assert 0.5 < first["low"] < 0.62 and run.report["gates"][0]["rows"] == 20
    assert run.code == 0 and "161 passed, 40 counted" in run.output


@pytest.mark.parametrize(
    ("body", "options", "code", "said"),
    [
        ("assert i", ["-k", "q0"], 1, "not judged: this run has only 1 of 40 cases"),
        ("assert i", ["-k", "not q0"], 0, "not judged: this run has only 39 of 40 cases"),
        ("assert i", [f"{GATE}[q1-1-b]"], 0, "not judged: this run has only 1 of 40 cases"),
        ("1 / (i - 3)", ["-x"], 1, "36 cases (q4, q5, q6, ...) never ended"),
        ("i or pytest.skip('quota')", [], 1, "1 case (q0) skipped"),
        ("pytest.skip('no API key')", [], 0, "no API key"),
        ("i < 9 or pytest.exit('bye', returncode=0)", [], 1, "never ended"),
        ("i == 3 and os._exit(1)", ["-n", "1"], 1, "1 case (q3) never ended"),
    ],
)
def test_missing_cases_never_pass_and_store_nothing(serial_project, body, options, code, said):
    run = suite(serial_project, body, 'optimize("pass_rate")').run("--modelgate-update", *options)
    assert run.code == code and said in run.text
    assert [gate["passed"] for gate in run.report["gates"]] == [False]
    assert serial_project.baselines() == {}


def test_a_file_that_is_collected_twice_has_one_gate(serial_project):
    run = suite(serial_project, "assert i").run("--keep-duplicates", *["test_model.py"] * 2)
    assert run.code == 0 and [gate["rows"] for gate in run.report["gates"]] == [40]


def test_a_failed_subtest_fails_its_case(serial_project):
    body = "with request.getfixturevalue('subtests').test():\n    assert i > 3"
    run = suite(serial_project, body).run()
    assert run.code == 0 and values(run) == {"pass_rate": 0.9}


def test_last_failed_runs_the_case_that_raised_as_a_plain_test(serial_project):
    suite(serial_project, "1 / i").run()
    run = suite(serial_project, "assert True").run("--lf")
    assert "1 passed, 1 skipped" in run.output and not run.report["gates"][0]["passed"]


def test_under_a_ref_a_part_of_a_suite_fails(serial_project, git):
    suite(serial_project, "assert i", 'optimize("pass_rate")').run("--modelgate-update")
    git.commit()
    ref = "--modelgate-baseline-ref=HEAD"
    run = serial_project.run(ref, "--modelgate-prune")
    assert run.code == 0 and len(serial_project.baselines()) == 2 and "is gone" not in run.text
    assert serial_project.run(ref, "-k", "not q0").code == 1


def test_reruns_retry_exceptions_but_never_a_wrong_answer(serial_project):
    body = "again = request.node.execution_count > 1\nassert i > 3 or again\n1 / (i > 9 or again)"
    marks = 'satisfice("pass_rate >= 0.5", "exception_rate <= 0.5")'
    run = suite(serial_project, body, marks).run("-p", "rerunfailures", "--reruns=2")
    assert run.code == 0 and "6 rerun" in run.output
    assert values(run) == {"pass_rate": 0.9, "exception_rate": 0}
    assert run.report["gates"][0]["rows"] == 40


def test_async_cases_and_timeouts(serial_project):
    pytest.importorskip("pytest_timeout")
    source = """
        import asyncio
        SLOW = pytest.param(0, marks=pytest.mark.timeout(0.2))
        @pytest.mark.asyncio
        @pytest.mark.modelgate(suite=True)
        @pytest.mark.satisfice("pass_rate >= 0.5", "exception_rate <= 0.5", evidence="measured")
        @pytest.mark.parametrize("i", [SLOW, 1, 2, 3, 4, 5])
        async def test_bot(i):
            await asyncio.sleep(0 if i else 30)
            assert i != 1
            if i == 2:
                pytest.fail("wrong")
        """
    scope = "-oasyncio_default_fixture_loop_scope=function"
    run = serial_project.write(source).run("-p", "asyncio", "-p", "timeout", scope)
    assert run.code == 0
    assert values(run) == pytest.approx({"pass_rate": 0.5, "exception_rate": 1 / 6})
    assert serial_project.run().code == 1  # with no plugin to await it, nothing was answered


GRADE = "gate().scores(name='grade', values={}, higher_is_better=True{})"


def test_a_case_that_ends_early_counts_at_the_worst_end(serial_project):
    grade = GRADE.format(5, ", range=(1, 5), group='question'")
    body = f"assert i\n{grade}\n1 / (i - 1)"
    goals = '"grade >= 2", "exception_rate <= 0.5", "pass_rate >= 0.5"'
    marks = f'satisfice({goals}, by="topic", evidence="measured")'
    run = suite(serial_project, body, marks).run()
    assert run.code == 0 and values(run)["grade"] == pytest.approx(4.8)


@pytest.mark.parametrize(
    ("goal", "code"),
    [
        ('"p50(duration) <= 9 s"', 1),
        ('"pass_rate >= 0.5", where={"topic": "b"}', 1),
        ('"pass_rate >= 0.5", where={"topic": "a"}', 0),
        ('"pass^2 >= 0.5"', 0),
    ],
)
def test_a_failed_assertion_that_no_goal_judges_fails_the_gate(serial_project, goal, code):
    marks = f'satisfice({goal}, evidence="measured")'
    run = suite(serial_project, "assert i != 2", marks, n=6, marker=", samples=2").run()
    assert (run.code, run.report["gates"][0]["passed"]) == (code, not code)
    assert ('such as satisfice("pass_rate >= 0.9")' in run.text) == bool(code)


@pytest.mark.parametrize("define", ["def", "@pytest.mark.asyncio\n    async def"])
def test_a_case_that_returns_in_place_of_asserting_fails_the_gate(serial_project, define):
    source = f"""
    @pytest.mark.modelgate(suite=True)
    @pytest.mark.satisfice("pass_rate >= 0", "exception_rate <= 1", evidence="measured")
    @pytest.mark.parametrize("i", [1, 2])
    {define} test_bot(i):
        return i == 7
    """
    scope = "-oasyncio_default_fixture_loop_scope=function"
    run = serial_project.write(source).run("-p", "asyncio", scope)
    assert (run.code, run.report["gates"][0]["passed"]) == (1, False)
    assert "2 cases (1, 2) cannot be judged: The case returned False" in run.text


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (f"assert i\n{GRADE.format(5, '')}", "did not measure grade (q0). Give scores() a range="),
        (f"i and {GRADE.format(5, ', range=(1, 5)')}", "Give it in every case"),
        (GRADE.format(5, ", version=str(i > 9)"), "The cases disagree on version="),
        (GRADE.format("5 + (i == 7)", ", range=(1, 5)"), "lie outside range=(1, 5)"),
        (GRADE.format("i or None", ""), "is no number"),
        (f"try: {GRADE.format('i or None', '')}\nexcept ValueError: pass", "(q0) cannot be judged"),
        (f"{GRADE.format(5, '')}\n{GRADE.format(5, '')}", "has given grade already"),
        ("gate().satisfice('grade >= 1')", "Declare goals with markers"),
        ("assert i\ngate().predictions(y_true=1, y_pred=1)", "No case may be left out"),
    ],
)
def test_a_gap_or_slip_in_the_measurements_fails_the_gate(serial_project, body, said):
    marks = 'satisfice("grade >= 1", "exception_rate <= 1")'
    run = suite(serial_project, body, marks, n=12).run("--tb=line")
    assert run.code == 1 and said in run.text and not run.report["gates"][0]["passed"]


@pytest.mark.parametrize(
    ("marker", "parameters", "said"),
    [
        ("suite=True", "[{'q': 1}, {'q': 2}]", "only its position for an id"),
        ("suite=True, id='case'", "[{'q': 1}]", "Name a part of it"),
        ("suite=True, id='case.qq'", "[{'q': 1}]", "Did you mean 'case.q'?"),
        ("suite=True, id='case.q'", "[{'q': 1}, {'q': 1}]", "Several cases share 1 id (1)"),
        ("suite=True, id='case.q'", "[{'q': 1}, {}]", "has no value in test_bot[case1]"),
        ("suite=True, samples=0", "[1]", "takes a number from 1 to 1,000"),
        ("samples=3", "[1]", "Add suite=True"),
        ("suite=1", "[1]", "takes True or False"),
        ("suite=True", "[1]", "names 'topic', which is no parameter"),
        ("suite=True", "[pytest.param(1, marks=pytest.mark.optimize('x'))]", "no goals of its own"),
    ],
)
def test_a_slip_shows_before_any_call_is_paid_for(serial_project, marker, parameters, said):
    by = "by='topic'" if "topic" in said else ""
    source = f"""
        @pytest.mark.modelgate({marker})
        @pytest.mark.optimize("pass_rate", {by})
        @pytest.mark.parametrize("case", {parameters})
        def test_bot(case): ...
        """
    run = serial_project.write(source).run()
    assert run.code == pytest.ExitCode.INTERRUPTED and said in run.text


EVERYTHING = """
    def per_word(sums):
        return sums[0] / sums[1]

    def measure(gate, k, **more):
        ids = np.arange(50) + 50 * k
        truth = np.array(["cat", "dog"])[ids % 2]
        gate.predictions(y_true=truth, y_pred=np.where(ids % 9, truth, "cat"), id=ids, **more)
        counts = np.column_stack([ids % 3, ids % 5 + 3])
        gate.statistics(name="slips", values=counts, fn=per_word, higher_is_better=False,
                        id=ids, **more)
        queries = [f"q{i}" for i in ids]
        found = {q: ["a", "b"] if n % 3 else ["b", "a"] for n, q in enumerate(queries)}
        slices = {"slices": {"site": dict.fromkeys(queries, "xy"[k % 2])}} if more else {}
        gate.rankings({q: {"a": 1} for q in queries}, found, **more | slices)
        tags = [["B-X", "O"]] * 50
        gate.entities(y_true=tags, y_pred=[*tags[1:], ["O", "O"]], id=ids, **more)
        frames = np.zeros(3600)
        frames[[10, 500 + k]] = 1
        slices = {"slices": {"site": "xy"[k % 2]}} if more else {}
        gate.triggers(f"r{k}", scores=frames, frame=1, threshold=0.5,
                      events=[(10, 12)] * (k > 0), **slices)
        gate.latency(seconds=np.full(100, 0.01), append=True)
        gate.record("size", "3 MB") if k == 0 or not more else None

    pytestmark = [
        pytest.mark.optimize("own_accuracy"),
        pytest.mark.satisfice("recall[dog] >= 0.5", "slips <= 1", by="site"),
        pytest.mark.satisfice("mrr >= 0.5", "entity_f1 >= 0.5", by="site"),
        pytest.mark.satisfice("false_triggers <= baseline", evidence="measured"),
        pytest.mark.satisfice("detection_rate >= 0.5", evidence="measured"),
        pytest.mark.satisfice("latency_p50 <= 1 s", "size <= 4 MB"),
    ]
    """
AS_SUITE = """
    class TestAll:
        @pytest.mark.modelgate(suite=True)
        @pytest.mark.parametrize("k, site", [(k, "xy"[k % 2]) for k in range(4)])
        def test_all(self, modelgate, k, site):
            measure(modelgate, k)
    """
AS_ONE = """
    class TestAll:
        def test_all(self, modelgate):
            for k in range(4):
                measure(modelgate, k, append=True, slices={"site": ["xy"[k % 2]] * 50})
    """
HOOKS = """
    from pytest_modelgate import CustomMetric
    def pytest_modelgate_metrics():
        return [CustomMetric("own_accuracy", lambda a, b: np.mean(a == b), higher_is_better=True)]
    def pytest_modelgate_result(item, result):
        (item.config.rootpath / "seen.txt").write_text(f"{item.nodeid} {result.rows}")
    """


def test_batches_on_workers_with_their_own_disks_equal_one_test(serial_project, tmp_path_factory):
    project, name = serial_project.write(HOOKS, "deep/er/conftest.py"), "deep/er/test_all.py"
    project.write(EVERYTHING + AS_ONE, name).run("--modelgate-update")
    one = project.run()
    (project.path / "seen.txt").unlink()
    project.write(EVERYTHING + AS_SUITE, name)
    homes = [shutil.copytree(project.path, tmp_path_factory.mktemp("at") / "x") for _ in range(2)]
    run = project.run("-d", *(f"--tx=popen//chdir={x}" for x in homes))
    assert run.code == 0 and run.verdicts == one.verdicts and run.verdicts[0]["code"] == "unchanged"
    assert (project.path / "seen.txt").read_text() == f"{name}::TestAll::test_all 200"


@pytest.mark.parametrize(
    ("call", "goal", "size"),
    [
        (
            "masks(y_true=[np.array([[0, 1]])] * 2, y_pred=[np.array([[0, 1]])] * 2, classes=2)",
            "miou",
            "8 images",
        ),
        ("predictions(y_true='a b c d', y_pred='a b c')", "wer", "4 rows"),
        (
            "predictions({'a': [0, 1], 'b': [1, 1]}, y_true='a', y_pred='b', group='topic')",
            "f1",
            "8 rows",
        ),
        (
            "scores(name='ok', values=[1, 0], sample=[0, 1], higher_is_better=True)",
            "pass@2(ok)",
            "4 rows",
        ),
    ],
)
def test_what_cases_measure_takes_their_ids_and_parameters(serial_project, call, goal, size):
    marks = f'satisfice("{goal} >= 0.1", by="topic", evidence="measured")'
    run = suite(serial_project, f"gate().{call}", marks, n=4).run()
    assert run.statuses == ["pass"] * 3 and size in run.text


def test_single_predictions_and_a_live_baseline(serial_project):
    body = (
        "gate().predictions(y_true=topic, y_pred='a' if i < 20 else topic)\n"
        "gate().baseline.predictions(y_true=topic, y_pred=topic)"
    )
    run = suite(serial_project, body, 'optimize("accuracy")', marker=", samples=2").run()
    (verdict,) = run.verdicts
    assert (verdict["status"], verdict["baseline"], verdict["value"]) == ("fail", 1, 0.75)


def test_junit_shows_why_a_loss_was_accepted(serial_project):
    serial_project.classifier(50).run("--modelgate-update")
    run = serial_project.classifier(300).run("--modelgate-accept=a smaller model")
    (shown,) = run.junit.iter("property")
    assert "0.950 -> 0.700" in shown.get("value") and "a smaller model" in shown.get("value")


def test_the_summary_counts_rows_and_not_a_denominator(serial_project):
    run = serial_project.classifier(50, 'satisfice("recall >= 0.5")').run()
    assert "recall 0.950, 1,000 rows" in run.text
