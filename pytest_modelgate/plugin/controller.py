"""The side of the plugin that sees every report: it alone writes baselines and report files."""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from pytest_modelgate.errors import GateError
from pytest_modelgate.plugin.marked import COUNTED, ROW
from pytest_modelgate.plugin.options import Settings
from pytest_modelgate.plugin.worker import Worker

if TYPE_CHECKING:
    from pytest_modelgate.plugin.finish import SessionFinish
    from pytest_modelgate.plugin.outcomes import Logged
    from pytest_modelgate.plugin.suites.judge import SuiteJudge


class Controller:
    def __init__(self, config: pytest.Config, settings: Settings, worker: Worker) -> None:
        self._config, self._settings, self._worker = config, settings, worker
        self._gates: dict[str, Logged] = {}
        self._failed: set[tuple[str, object]] = set()
        """The node id of each failure, and the xdist worker that it came from."""
        self._interrupted = False
        self._finish: SessionFinish | None = None
        self._commit: str | None = None
        if settings.ref:
            try:
                self._commit = worker.stores.pinned_commit()
            except GateError as error:
                raise pytest.UsageError(f"--modelgate-baseline-ref: {error}") from None
        self._suites: SuiteJudge | None = None
        if settings.load or settings.save:  # the checkout counts as it is before any test
            worker.loaded = set(self._suite_judge().loaded)

    def _suite_judge(self) -> SuiteJudge:
        if self._suites is None:
            from pytest_modelgate.plugin.suites.judge import SuiteJudge

            worker = self._worker
            self._suites = SuiteJudge(self._config, self._settings, worker.stores, worker.recorder)
        return self._suites

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["modelgate_loaded"] = list(self._worker.loaded)
        node.workerinput["modelgate_commit"] = self._commit
        node.workerinput["modelgate_base"] = str(self._settings.base)
        if not node.gateway.spec.popen or node.gateway.spec.chdir or node.gateway.spec.via:
            channel = node.workerinput["modelgate_channel"] = node.gateway.newchannel()
            channel.setcallback(lambda asked: channel.send(self._worker.stores.answer(*asked)))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        output = getattr(node, "workeroutput", {})
        if collected := output.get("modelgate"):
            self._worker.collected.absorb(collected)
        if plans := output.get("modelgate_suites"):
            self._suite_judge().take_plans(plans)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        """Suites are judged last, however the tests before them have ended."""
        stopped = True
        try:
            result = yield
            stopped = False
            return result
        finally:
            runner = self._worker.suites
            if (self._suites or runner) and not self._settings.dry:
                self._suite_judge().report(session, runner.plans if runner else [], stopped=stopped)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(
        self, report: pytest.TestReport
    ) -> tuple[str, str, tuple[str, dict[str, bool]]] | None:
        if getattr(report, COUNTED, False):
            return "counted against a gate", "f", ("COUNTED", {"yellow": True})
        return None

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._failed.add((report.nodeid, None))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        test = (report.nodeid, getattr(report, "node", None))
        if report.failed:
            self._failed.add(test)
        elif str(report.outcome) == "rerun":  # its failed subtests were reported already
            self._failed.discard(test)
        # Taken off, so that plugins which log whole reports do not log a baseline's rows.
        if (row := report.__dict__.pop(ROW, None)) and not self._settings.dry:
            self._suite_judge().take_row(*row)
        message = report.__dict__.pop("modelgate", None)
        if message is not None or report.nodeid in self._gates:
            self._gates.setdefault(report.nodeid, []).append((report, message or {}))

    def pytest_keyboard_interrupt(self) -> None:
        """Also called for pytest.exit(), whose exit code may be 0."""
        self._interrupted = True

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        settings = self._settings
        if self._gates or settings.reports or settings.prune or settings.ref:
            from pytest_modelgate.plugin.finish import SessionFinish

            self._finish = SessionFinish(session, settings, self._worker)
            failed = sorted({nodeid for nodeid, _ in self._failed})
            self._finish.close(self._gates, failed, interrupted=self._interrupted)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._finish:
            self._finish.show(terminalreporter)
