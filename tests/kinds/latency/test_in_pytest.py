"""Timings in a real run: beside other workers, on a terminal, under coverage, and stored."""

import json
import os
import shutil
import sys
from contextlib import suppress

import pytest
from harness import ROOT


def test_a_timing_runs_alone_under_xdist(serial_project):
    """Each piece of work logs its start and its end, so no outcome depends on speed."""
    source = """
        import time

        def work(name, seconds):
            for mark in "+-":
                with open("log", "a") as log:
                    log.write(f"{mark}{name} ")
                time.sleep(seconds * (mark == "+"))

        @pytest.mark.parametrize("k", range(8))
        def test_other(k):
            work("other", 0.1)

        @pytest.mark.parametrize("k", [1, 2])
        @pytest.mark.satisfice("latency <= 1 min")
        def test_timed(modelgate, k):
            modelgate.latency(lambda x: work(k, 0.002), range(20))

        test_later = test_other
        """
    run = serial_project.write(source).run("-n", "2")
    assert (run.code, run.statuses) == (0, ["pass", "pass"])
    log = (serial_project.path / "log").read_text().split()
    for name in ("1", "2"):
        start, end = log.index(f"+{name}"), len(log) - log[::-1].index(f"-{name}")
        assert set(log[start:end]) == {f"+{name}", f"-{name}"}
        assert log[:start].count("+other") == log[:start].count("-other")


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
def test_progress_reaches_the_terminal_past_capture(serial_project, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    serial_project.write("""
        @pytest.mark.satisfice("latency <= 1 s")
        def test_slow(modelgate):
            calls = []
            modelgate.latency(calls.append, range(99), clock=lambda: len(calls) / 10)
        """)
    ours, theirs = os.openpty()
    with serial_project.pytester.popen([sys.executable, "-m", "pytest"], theirs, theirs) as run:
        os.close(theirs)
        output = b""
        with os.fdopen(ours, "rb", buffering=0) as screen, suppress(OSError):
            while chunk := screen.read(4096):
                output += chunk
    assert run.returncode == 0
    assert b"of at most 60 s" in output


@pytest.mark.parametrize("core", ["sysmon", "ctrace"])
def test_coverage_pauses_and_goes_on(serial_project, monkeypatch, core):
    monkeypatch.setenv("COVERAGE_CORE", core)
    serial_project.write("""
        import sys

        async def model(x):
            assert sys.gettrace() is None

        @pytest.mark.asyncio
        @pytest.mark.satisfice("latency <= 1 min")
        async def test_timed(modelgate):
            modelgate.latency(model, range(9))
            after = 1
        """)
    plugins = ("-p", "pytest_cov", "-p", "asyncio")
    done = serial_project.pytester.runpytest_subprocess(*plugins, "--cov=.", "--cov-report=json")
    done.assert_outcomes(passed=1)
    covered = json.loads((serial_project.path / "coverage.json").read_text())
    assert covered["files"]["test_model.py"]["missing_lines"] in ([], [6])


def test_a_stored_timing(serial_project, monkeypatch):
    def run(seconds, *options):
        source = f"""
            @pytest.mark.optimize("latency", tolerance="10%")
            def test_model(modelgate):
                modelgate.latency(seconds=np.full(100, {seconds}))
            """
        return serial_project.write(source).run(*options)

    assert run(0.01, "--modelgate-update").code == 0
    stored = serial_project.baselines()
    assert run(0.0095, "--modelgate-update").code == 0
    assert serial_project.baselines() == stored
    assert run(0.0105).statuses == ["pass"]
    assert run(0.012).statuses == ["fail"]
    monkeypatch.setattr("platform.machine", lambda: "riscv64")
    elsewhere = run(0.005)
    assert (elsewhere.code, elsewhere.statuses) == (1, ["stale"])
    assert "baseline=old_fn" in elsewhere.text


def test_an_interleaved_baseline_is_never_stored(project):
    project.write("""
        @pytest.mark.satisfice("latency <= baseline + 10%")
        def test_model(modelgate):
            calls = []
            modelgate.latency(calls.append, range(9), baseline=calls.append, clock=calls.__len__,
                              budget=1e4)
        """)
    assert project.run("--modelgate-update").statuses == ["pass"]
    assert project.baselines() == {}


def test_a_failing_model_shows_its_own_traceback(project):
    run = project.write("""
        @pytest.mark.satisfice("latency <= 1 s")
        def test_model(modelgate):
            modelgate.latency(lambda x: 1 / x, [0])
        """).run()
    assert run.code == 1
    assert "timing the input 0" in run.text and "stopwatch.py" not in run.text


def test_the_slower_example_fails_after_few_calls(serial_project):
    shutil.copytree(ROOT / "example_project", serial_project.path, dirs_exist_ok=True)
    import sklearn.svm  # noqa: F401 (it cannot be loaded twice)

    run = serial_project.run("--fault=slower", "tests/test_digits.py::test_digits")
    (unmet,) = [verdict for verdict in run.verdicts if verdict["status"] != "pass"]
    assert (unmet["metric"], unmet["status"]) == ("latency_p95", "fail")
    assert unmet["n"] < 15
