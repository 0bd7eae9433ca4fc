"""The side of the plugin that collects and runs gates: the one process, or each xdist worker."""

from __future__ import annotations

import os
from collections.abc import Generator
from contextlib import nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, TextIO, cast

import pytest

from pytest_modelgate.errors import GateError
from pytest_modelgate.plugin.marked import (
    SAMPLE,
    argument,
    is_case,
    is_gate,
    is_sample_count,
    uses_fixture,
)
from pytest_modelgate.plugin.options import Settings

if TYPE_CHECKING:
    from pytest_modelgate.baselines.collected import CollectedTests
    from pytest_modelgate.gate import Gate
    from pytest_modelgate.plugin.attempt import Attempt
    from pytest_modelgate.plugin.collection import CollectionRecorder
    from pytest_modelgate.plugin.stores import BaselineStores
    from pytest_modelgate.plugin.suites.runner import CaseRunner
    from pytest_modelgate.plugin.timing_lock import TimingLock

_ATTEMPT: pytest.StashKey[Attempt] = pytest.StashKey()


class Worker:
    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self._config, self._settings = config, settings
        self._timing_lock: TimingLock | None = None
        self._terminal: TextIO | None = None
        self._in_test_body = False
        self.suites: CaseRunner | None = None
        self.loaded: set[str] = set(getattr(config, "workerinput", {}).get("modelgate_loaded", ()))
        """The cases of suites that need not run."""

    @cached_property
    def collected(self) -> CollectedTests:
        from pytest_modelgate.baselines.collected import CollectedTests

        return CollectedTests(
            self._config.rootpath, self._config.getini("python_files"), self._settings.base
        )

    @cached_property
    def recorder(self) -> CollectionRecorder:
        from pytest_modelgate.plugin.collection import CollectionRecorder

        return CollectionRecorder(self._config, self.collected)

    @cached_property
    def stores(self) -> BaselineStores:
        from pytest_modelgate.plugin.stores import BaselineStores

        return BaselineStores(self._config, self._settings.ref, self.collected)

    def gate(self, item: pytest.Item) -> Gate:
        """The `modelgate` fixture. That of a case has only a gate's measuring methods."""
        if self.suites is None or not is_case(item):
            return self.attempt(item).gate
        from pytest_modelgate.plugin.attempt import surroundings

        around = surroundings(self._timing_lock, self._terminal)
        return cast("Gate", self.suites.recorder(cast(pytest.Function, item), around))

    def attempt(self, item: pytest.Item) -> Attempt:
        if _ATTEMPT not in item.stash:
            from pytest_modelgate.plugin.attempt import Attempt, surroundings

            around = surroundings(self._timing_lock, self._terminal)
            item.stash[_ATTEMPT] = Attempt(item, self._settings, self.stores, self.recorder, around)
        return item.stash[_ATTEMPT]

    def _add_cases(self, cases: list[pytest.Function]) -> str | None:
        if self.suites is None:
            from pytest_modelgate.plugin.suites.runner import CaseRunner

            self.suites = CaseRunner(self._config, self._settings)
            self._config.pluginmanager.register(self.suites, "modelgate-suites")
        return self.suites.add(cases, self.recorder)

    @pytest.hookimpl(trylast=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        samples = argument(metafunc.definition, "samples")
        if is_sample_count(samples) and argument(metafunc.definition, "suite") is True:
            if SAMPLE not in metafunc.fixturenames:
                metafunc.fixturenames.append(SAMPLE)
            metafunc.parametrize(SAMPLE, range(samples), ids="sample{}".format)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        """Parse goals at collection, so that a mistake shows before any model is loaded."""
        report = yield
        for item in report.result:
            if isinstance(item, pytest.Item) and is_gate(item):
                item.add_marker("modelgate")
                if error := self.recorder.add_gate(item):
                    return pytest.CollectReport(report.nodeid, "failed", error, [])
        cases = [x for x in report.result if isinstance(x, pytest.Function) and is_case(x)]
        # The session reports once more those cases that were named on the command line.
        if cases and cases[0].parent is collector and (error := self._add_cases(cases)):
            return pytest.CollectReport(report.nodeid, "failed", error, [])
        if self._settings.prune or self._settings.ref:
            self.recorder.add_tests(collector, report)
        if report.skipped:
            from pytest_modelgate.plugin.skipped import placeholders, skip_reason

            if items := placeholders(collector, skip_reason(report), self._settings.base):
                return pytest.CollectReport(report.nodeid, "passed", None, [*items])
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        xdist = getattr(self._config, "workerinput", None)
        if self.suites:
            self.suites.select(session.items, self.loaded)
        gated = any(is_gate(item) or uses_fixture(item) for item in session.items)
        if xdist and (gated or self.suites or self._settings.prune or self._settings.ref):
            self._config.workeroutput["modelgate"] = self.collected.to_plain()  # type: ignore[attr-defined]
        if not gated:
            return
        if os.isatty(2):  # only between tests is it not captured
            self._terminal = os.fdopen(os.dup(2), "w", errors="replace")
            self._config.add_cleanup(self._terminal.close)
        if xdist:
            from pytest_modelgate.plugin.timing_lock import TimingLock

            self._timing_lock = TimingLock(xdist["testrunuid"])
            self._config.add_cleanup(self._timing_lock.leave)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self) -> Generator[None, object, object]:
        with self._timing_lock.testing() if self._timing_lock else nullcontext():
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None]:
        if is_gate(item):
            self.attempt(item)
        return (yield)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        __tracebackhide__ = True
        self._in_test_body = True
        try:
            yield
        finally:
            self._in_test_body = False
        if _ATTEMPT in item.stash or is_gate(item):
            self.attempt(item).conclude()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None]:
        """Observers see only a final result, while fixtures last, and cannot hide its failure."""
        __tracebackhide__ = True
        attempt = item.stash.get(_ATTEMPT, None)
        try:
            if attempt:
                attempt.announce()
        finally:
            yield
        if attempt.has_late_goals() if attempt else is_gate(item):
            raise GateError(
                "A goal was declared after the test had ended, so it was never judged. Declare it "
                "in the test, or in a fixture before its yield."
            )

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if _ATTEMPT not in item.stash and not is_gate(item):
            return report
        attempt = self.attempt(item)
        if call.excinfo:
            attempt.ended_with(call.excinfo.value, report)
        if report.skipped and not self._in_test_body:  # in the body, it is a subtest's report
            attempt.fail_if_unjudged(report)
        if call.when == "teardown":
            # A rerun starts afresh, and a finished test lets go of its data.
            del item.stash[_ATTEMPT]
        attempt.sign(report)
        return report
