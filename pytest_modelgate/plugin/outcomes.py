"""What became of one gate, read from pytest's reports on it."""

import json
from typing import Any, NamedTuple

import pytest

from pytest_modelgate.plugin.skipped import skip_reason
from pytest_modelgate.reports.run import GateReport
from pytest_modelgate.reports.terminal import render
from pytest_modelgate.results import Result

Logged = list[tuple[pytest.TestReport, dict[str, Any]]]
"""A gate's reports, each with the message that came on it."""


class Outcome(NamedTuple):
    gate: GateReport
    message: dict[str, Any]
    unfinished: bool

    @property
    def only_read(self) -> bool:
        """Whether it passed with no goal and no baseline, as when it only calls estimate()."""
        return self.gate.passed and not self.gate.result.verdicts and "key" not in self.message


class _Table(str):
    """A failure's text that is laid out again for the terminal, in its width and colours."""

    result: Result

    def toterminal(self, writer: Any) -> None:
        writer.line(render(self.result, writer.fullwidth, colour=writer.hasmarkup))


def outcome(logged: Logged) -> Outcome:
    """The last attempt counts, unless an earlier one failed for good, as under --dist=each."""
    attempts: list[Logged] = []
    running: dict[object, Logged] = {}
    for report, message in logged:
        worker = getattr(report, "node", None)
        if worker not in running or _begins_again(report, running[worker]):
            attempts.append([])
            running[worker] = attempts[-1]
        running[worker].append((report, message))
    final = (attempt for attempt in attempts if not _was_rerun(attempt))
    failed = (attempt for attempt in final if any(report.failed for report, _ in attempt))
    return _outcome(next(failed, attempts[-1]), len(attempts))


def _begins_again(report: pytest.TestReport, attempt: Logged) -> bool:
    """With reruns, subtests are reported ahead of their attempt's setup."""
    if report.when == "setup":
        return not all(_is_subtest(earlier) for earlier, _ in attempt)
    return _is_subtest(report) and (attempt[-1][0].when == "teardown" or _was_rerun(attempt))


def _was_rerun(attempt: Logged) -> bool:
    return any(str(report.outcome) == "rerun" for report, _ in attempt)


def _is_subtest(report: pytest.TestReport) -> bool:
    return isinstance(report, pytest.SubtestReport)


def _outcome(attempt: Logged, attempts: int) -> Outcome:
    reports = [report for report, _ in attempt]
    message = next((message for _, message in attempt if message), {})
    result = Result.from_json(json.loads(message["result"])) if "result" in message else Result(())
    failure = next((report for report in reports if report.failed), None)
    skipped = next((r for r in reports if r.skipped and not _is_subtest(r)), None)
    word, error = "passed", None
    if failure and isinstance(failure.longrepr, str) and not result.passed:
        table = _Table(failure.longrepr)
        table.result, failure.longrepr, word = result, table, "failed"
    elif failure:
        crash = getattr(failure.longrepr, "reprcrash", None)
        word, error = "failed", crash.message if crash else failure.longreprtext
    elif skipped:
        word = "xfailed" if hasattr(skipped, "wasxfail") else "skipped"
    elif "result" not in message:
        word, error = "failed", "The test started and never reported."
    elif not result.passed:
        word = "failed"
    path, line, _ = reports[0].location
    gate = GateReport(
        message.get("test", reports[0].nodeid),
        word == "passed",
        result,
        word,
        error,
        path,
        None if line is None else line + 1,
        attempts,
        tuple(json.loads(message.get("history", "[]"))),
        skip_reason(skipped) if skipped and not failure else None,
    )
    return Outcome(gate, message, not (failure or skipped or "result" in message))
