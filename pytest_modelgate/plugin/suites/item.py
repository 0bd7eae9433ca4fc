"""A suite's gate as a test of its own, which exists only once the cases have ended."""

import os
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, cast

import pytest

from pytest_modelgate.baselines.keys import relative
from pytest_modelgate.errors import GateError, GateFailed
from pytest_modelgate.gate.suite.gate import Ended, SuiteGate
from pytest_modelgate.kinds.latency.surroundings import Surroundings
from pytest_modelgate.plugin.attempt import Attempt
from pytest_modelgate.plugin.collection import CollectionRecorder
from pytest_modelgate.plugin.markers import Declaration
from pytest_modelgate.plugin.options import Settings
from pytest_modelgate.plugin.stores import BaselineStores
from pytest_modelgate.plugin.suites.plan import Plan
from pytest_modelgate.results import MOST_RERUN


class SuiteItem(pytest.Item):
    """What `pytest_modelgate_result` gets as the item of a suite."""

    plan: Plan

    @classmethod
    def of(cls, plan: Plan, session: pytest.Session) -> SuiteItem:
        path = Path(os.path.normpath(session.config.rootpath / plan.file))
        if not session.items:  # xdist's controller has collected nothing, so it lacks conftest.py
            folder = pytest.Dir.from_parent(session, path=path.parent)
            session.config.hook.pytest_make_collect_report(collector=folder)
        module = pytest.Module.from_parent(session, path=path, nodeid=plan.parents[0])
        parent: pytest.Collector = module
        for nodeid in plan.parents[1:]:
            parent = pytest.Class.from_parent(parent, name=nodeid.rpartition("::")[2])
        item = cls.from_parent(parent, name=plan.name)
        item.plan = plan
        return item

    def reportinfo(self) -> tuple[Path, int | None, str]:
        return self.path, self.plan.line, self.plan.declared.owner.function.replace("::", ".")

    def runtest(self) -> None:
        raise NotImplementedError("It has no fixtures and no body: see run().")

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        is_ours = isinstance(excinfo.value, GateError | GateFailed)
        return str(excinfo.value) if is_ours else super().repr_failure(excinfo, "short")

    def run(self, attempt: Attempt, judge: Callable[[], None]) -> None:
        """Log the reports of a test, without the hooks that would rerun it or time it out."""
        hook = self.config.hook
        hook.pytest_runtest_logstart(nodeid=self.nodeid, location=self.location)
        phases: dict[Literal["setup", "call", "teardown"], Callable[[], None]]
        phases = {"setup": lambda: None, "call": judge, "teardown": attempt.announce}
        for when, action in phases.items():
            call = pytest.CallInfo.from_call(action, when, reraise=KeyboardInterrupt)
            report = pytest.TestReport.from_item_and_call(self, call)
            if call.excinfo:
                attempt.ended_with(call.excinfo.value, report)
            if report.skipped and isinstance(report.longrepr, tuple):
                report.longrepr = (str(self.path), (self.plan.line or 0) + 1, report.longrepr[2])
                attempt.fail_if_unjudged(report)
            attempt.sign(report)
            hook.pytest_runtest_logreport(report=report)
        hook.pytest_runtest_logfinish(nodeid=self.nodeid, location=self.location)

    def function(self, name: str) -> Any:
        """A function of the test's file. Only now does xdist's controller import that."""
        module = self.getparent(pytest.Module)
        if (found := getattr(module and module.obj, name, None)) is None:
            raise GateError(f"{self.plan.file} has no function {name}, which its cases used.")
        return found

    def command(self, tests: list[str]) -> str:
        """What runs these cases as ordinary tests, from where this run began."""
        file = relative(self.path, self.config.invocation_params.dir)
        return shlex.join(
            ["pytest", *(f"{file}::{x.partition('::')[2]}" for x in tests[:MOST_RERUN])]
        )


class SuiteAttempt(Attempt):
    gate_type = SuiteGate

    def __init__(
        self,
        item: SuiteItem,
        settings: Settings,
        stores: BaselineStores,
        recorder: CollectionRecorder,
    ) -> None:
        super().__init__(item, settings, stores, recorder, Surroundings())
        self._suite = item

    def conclude_suite(self, ended: Ended, notes: Sequence[str]) -> None:
        gate = cast(SuiteGate, self.gate)
        gate.join(ended, self._suite.function)
        self._settle(gate.conclude_suite(notes, self._suite.command))

    def _read_markers(self) -> Declaration:
        return self._suite.plan.declared
