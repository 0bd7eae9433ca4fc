"""Runs the cases of suites, and puts what each measured on its last report."""

import inspect
import json
import reprlib
import traceback
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any

import pytest

from pytest_modelgate.errors import GateError
from pytest_modelgate.gate.recorder.base import Shared
from pytest_modelgate.gate.suite.encoding import encoded
from pytest_modelgate.gate.suite.gate import allows_exceptions
from pytest_modelgate.gate.suite.recorder import CaseContext, CaseRecorder
from pytest_modelgate.gate.suite.row import Row, State
from pytest_modelgate.goals.grammar import parse_evidence
from pytest_modelgate.kinds.latency.surroundings import Surroundings
from pytest_modelgate.plugin.attempt import explained
from pytest_modelgate.plugin.collection import CollectionRecorder
from pytest_modelgate.plugin.marked import COUNTED, ROW
from pytest_modelgate.plugin.options import Settings
from pytest_modelgate.plugin.skipped import skip_reason
from pytest_modelgate.plugin.suites.plan import Plan, parameter, read_plan

_PLACE = pytest.StashKey[tuple[Plan, str]]()
_GRAVITY: tuple[State, ...] = ("passed", "skipped", "failed", "raised")
_LONGEST_MESSAGE = 300


@dataclass
class _Running:
    """One attempt at a case."""

    item: pytest.Item
    plan: Plan
    key: str
    counts: bool
    """Whether it counts towards the gate, and is not an ordinary test."""
    state: State = "passed"
    message: str = ""
    seconds: float = 0.0
    context: CaseContext | None = None
    misused: bool = False
    """Whether the test itself is at fault, which no goal on exceptions excuses."""
    void: bool = False
    """Whether it is run again."""
    failed_the_run: bool = False

    def became(self, state: State, message: str) -> None:
        if _GRAVITY.index(state) > _GRAVITY.index(self.state):
            self.state, self.message = state, message[:_LONGEST_MESSAGE]


class CaseRunner:
    """A plugin for each process that has collected a suite."""

    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self._config, self._settings = config, settings
        self._collected: dict[str, Plan] = {}
        self.plans: list[Plan] = []
        """The suites of which this run has a case."""
        self._running: _Running | None = None
        self._checked: set[str] = set()

    def add(self, items: Iterable[pytest.Function], recorder: CollectionRecorder) -> str | None:
        """Take in the cases of a file or class. Returns the error in a suite, if there is one."""
        suites: dict[str, list[pytest.Function]] = {}
        for item in items:
            suites.setdefault(item.originalname, []).append(item)
        for name, cases in suites.items():
            try:
                plan = read_plan(cases, self._settings.base)
            except GateError as error:
                return f"GateError in {cases[0].nodeid.partition('::')[0]}::{name}: {error}"
            recorder.add_declared(plan.declared)
            plan = self._collected.setdefault(plan.test, plan)  # a file may be collected twice
            for item, key in zip(cases, plan.cases, strict=True):
                item.stash[_PLACE] = plan, key
        return None

    def select(self, items: list[pytest.Item], loaded: set[str]) -> None:
        """Note which cases this run covers, and take out those that have been `loaded`."""
        places = [item.stash.get(_PLACE, None) for item in items]
        for plan, _ in {place[1]: place for place in places if place}.values():
            plan.selected += 1
        self.plans = [plan for plan in self._collected.values() if plan.selected]
        items[:] = [
            item
            for item, place in zip(items, places, strict=True)
            if not (place and place[1] in loaded and self._counts(place[0]))
        ]
        if hasattr(self._config, "workeroutput"):
            self._config.workeroutput["modelgate_suites"] = json.dumps(encoded(self.plans))

    def recorder(self, item: pytest.Function, around: Surroundings) -> CaseRecorder:
        """The `modelgate` fixture of the case that is running."""
        running = self._running
        assert running is not None and running.item is item
        evidence = parse_evidence(self._settings.evidence)
        running.context = CaseContext(
            running.plan.cases[running.key],
            partial(parameter, item),
            vars(item.module),
            self._checked,
            Shared(running.plan.declared.goals, evidence, surroundings=around),
        )
        return running.context.recorder()

    def _counts(self, plan: Plan) -> bool:
        """A part of a suite that is saved is a shard. Any other part was picked by hand."""
        return plan.whole or self._settings.save is not None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None]:
        place = item.stash.get(_PLACE, None)
        self._running = _Running(item, *place, self._counts(place[0])) if place else None
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Function) -> Generator[None]:
        if self._running is None:
            return (yield)
        body = item.obj
        item.obj = _refusing_values(body)
        try:
            return (yield)
        finally:
            item.obj = body

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """A wrong answer is settled here, so that no plugin runs it again until it is right."""
        report = yield
        running, error = self._running, call.excinfo and call.excinfo.value
        if running is None or error is None or not report.failed:
            return report
        message = _message(error)
        if call.when == "call" and _is_wrong_answer(error, item):
            running.became("failed", message)
            if running.counts:
                _count(report, message)
        elif not isinstance(error, pytest.skip.Exception):
            running.became("raised", message)
            if isinstance(error, GateError):
                running.misused, running.message = True, message.removeprefix("GateError: ")
                report.longrepr = explained(error, item)
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if (running := self._running) is None or report.nodeid != running.item.nodeid:
            return
        if report.when != "teardown":
            running.seconds = report.duration
        if str(report.outcome) == "rerun":
            running.void = True
        elif report.failed:
            self._failed(running, report)
        elif report.skipped:
            running.became(
                "failed" if hasattr(report, "wasxfail") else "skipped", skip_reason(report)
            )
        if report.when == "teardown" and running.counts and not running.void:
            # Only plain text is safe on a report that xdist will send.
            vars(report)[ROW] = [running.key, json.dumps(_row(running)), running.failed_the_run]

    def _failed(self, running: _Running, report: pytest.TestReport) -> None:
        excusable = running.state == "raised" and report.when != "teardown" and not running.misused
        if excusable and running.counts and allows_exceptions(running.plan.declared.goals):
            _count(report, running.message)
        else:
            running.became("raised", report.longreprtext.strip().rpartition("\n")[2])
            running.failed_the_run = True


def _refusing_values(body: Callable[..., Any]) -> Callable[..., Any]:
    """pytest passes a test that ends in `return answer == expected`, with at most a warning."""

    def checked(value: object) -> object:
        if value is None or inspect.isawaitable(value):
            return value
        raise GateError(
            f"The case returned {reprlib.repr(value)}, which nothing checks. Write assert in place "
            "of return, or give the value to modelgate.scores()."
        )

    @wraps(body)
    def called(*args: Any, **kwargs: Any) -> object:
        return checked(body(*args, **kwargs))

    @wraps(body)
    async def awaited(*args: Any, **kwargs: Any) -> object:
        return checked(await body(*args, **kwargs))

    return awaited if inspect.iscoroutinefunction(body) else called


def _row(running: _Running) -> Row:
    context = running.context
    failure = context and context.shared.failed_call  # even if the test has caught it
    if failure or running.misused:
        running.failed_the_run = True
        return Row("unusable", message=failure or running.message)
    row = Row(running.state, running.seconds, running.message)
    return context.filled(row) if context else row


def _count(report: pytest.TestReport, message: str) -> None:
    """To other plugins, a case that counts against its gate is an expected failure."""
    report.outcome = "skipped"
    vars(report).update({"wasxfail": f"counts against the gate: {message}", COUNTED: True})


def _is_wrong_answer(error: BaseException, item: Any) -> bool:
    """A failed assertion, or the test's own `pytest.fail`. A timeout also ends in one of those."""
    if isinstance(error, BaseExceptionGroup):
        return all(_is_wrong_answer(inner, item) for inner in error.exceptions)
    if not isinstance(error, pytest.fail.Exception):
        return isinstance(error, AssertionError)
    modules = {
        frame.f_globals.get("__name__") for frame, _ in traceback.walk_tb(error.__traceback__)
    }
    return item.function.__module__ in modules and "pytest_timeout" not in modules


def _message(error: BaseException) -> str:
    """The first line of an assertion's message, or of an exception with its type."""
    text = str(error).strip().partition("\n")[0]
    if isinstance(error, AssertionError) and text:
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__
