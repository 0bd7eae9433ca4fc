"""Gathers the rows of all cases, and reports each suite's gate as one more test."""

import json
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import pytest

from pytest_modelgate.errors import GateError, counted, some
from pytest_modelgate.gate.suite.encoding import decoded
from pytest_modelgate.gate.suite.row import Case, Row
from pytest_modelgate.inputs.one_way import KEY_VARIABLE
from pytest_modelgate.plugin.collection import CollectionRecorder
from pytest_modelgate.plugin.options import Settings
from pytest_modelgate.plugin.stores import BaselineStores
from pytest_modelgate.plugin.suites.item import SuiteAttempt, SuiteItem
from pytest_modelgate.plugin.suites.plan import Plan
from pytest_modelgate.plugin.suites.saved import SavedCases


class SuiteJudge:
    """Lives in the process that sees every report, so that workers need share no disk."""

    def __init__(
        self,
        config: pytest.Config,
        settings: Settings,
        stores: BaselineStores,
        recorder: CollectionRecorder,
    ) -> None:
        self._config, self._settings = config, settings
        self._stores, self._recorder = stores, recorder
        self._rows: dict[str, Row] = {}
        self._unsaved: dict[str, str] = {}
        """For each case that should have been saved and was not, why."""
        self._plans: list[Plan] = []
        try:
            self._saved = SavedCases(config.rootpath, settings)
            self.loaded = self._saved.load(settings.load)
        except (GateError, OSError) as error:
            option = "--modelgate-load" if settings.load else "--modelgate-save"
            raise pytest.UsageError(f"{option}: {error}") from None

    def take_plans(self, text: str) -> None:
        """Every xdist worker has collected the same."""
        self._plans = self._plans or decoded(json.loads(text))

    def take_row(self, key: str, text: str, failed_the_run: bool) -> None:
        """A case that was skipped, or failed the run, is not saved: the next run tries it again."""
        row = Row(*json.loads(text))
        if key not in self._rows or self._rows[key].state == "passed":  # --dist=each
            self._rows[key] = row
        if not failed_the_run and row.state != "skipped":
            self._save(key, row)

    def _save(self, key: str, row: Row, time: str | None = None) -> None:
        try:
            if not self._saved.save(key, row, time):
                self._unsaved[key] = f"ids, labels and slices are saved only under a {KEY_VARIABLE}"
        except OSError as error:
            self._unsaved[key] = error.strerror or str(error)

    def report(self, session: pytest.Session, collected: list[Plan], *, stopped: bool) -> None:
        """`collected` has the suites of this process, which are none under xdist.

        A run that `stopped` early says nothing of the suites that it never reached.
        """
        plans = collected or self._plans
        if self._rows and not plans:  # every worker has crashed
            session.testsfailed += 1
        for plan in plans:
            started = any(key in self._rows or key in self.loaded for key in plan.cases)
            if stopped and not started:
                continue
            for key in plan.cases.keys() & self.loaded.keys() - self._rows.keys():
                row, time, folder = self.loaded[key]
                if plan.whole and folder != self._settings.save:
                    self._save(key, row, time)
            item = SuiteItem.of(plan, session)
            attempt = SuiteAttempt(item, self._settings, self._stores, self._recorder)
            session.testscollected += 1
            item.run(attempt, partial(self._judge, plan, attempt))

    def _judge(self, plan: Plan, attempt: SuiteAttempt) -> None:
        rows = {key: self.loaded[key].row for key in plan.cases if key in self.loaded} | self._rows
        ended = [(case, rows[key]) for key, case in plan.cases.items() if key in rows]
        notes = [*self._on_loaded(plan), *self._on_unsaved(plan)]
        if unusable := [(case, row) for case, row in ended if row.state == "unusable"]:
            raise GateError(
                f"{_listed(case for case, _ in unusable)} cannot be judged: "
                f"{unusable[0][1].message}"
            )
        if not plan.whole:
            self._leave_unjudged(plan)
        skipped = [(case, row) for case, row in ended if row.state == "skipped"]
        if len(skipped) == len(plan.cases):
            pytest.skip(skipped[0][1].message)
        unrun = [case for key, case in plan.cases.items() if key not in rows]
        causes = [f"{_listed(unrun)} never ended"] if unrun else []
        if skipped:
            causes.append(f"{_listed(case for case, _ in skipped)} skipped")
        if causes:
            raise GateError(
                f"Of {counted(len(plan.cases), 'cases')}, {' and '.join(causes)}. A suite is "
                "judged only in full: let every case run, or take it out of the parameters."
            )
        attempt.conclude_suite(ended, notes)

    def _leave_unjudged(self, plan: Plan) -> None:
        part = f"{plan.selected:,} of {counted(len(plan.cases), 'cases')}"
        if self._settings.save is None:
            pytest.skip(f"not judged: this run has only {part}")
        for problem in self._on_unsaved(plan):
            raise GateError(problem)
        pytest.skip(f"not judged: this run has {part}, to be joined with --modelgate-load")

    def _on_loaded(self, plan: Plan) -> list[str]:
        used = [self.loaded[k] for k in plan.cases if k in self.loaded and k not in self._rows]
        if not used:
            return []
        times = sorted({one.time[:16].replace("T", " ") for one in used})
        when = " to ".join(dict.fromkeys((times[0], times[-1])))
        folders = some(sorted({self._shown(one.folder) for one in used}))
        total = counted(len(plan.cases), "cases")
        return [f"Loaded {len(used):,} of {total} from {folders}, measured {when} UTC."]

    def _on_unsaved(self, plan: Plan) -> list[str]:
        whys = [self._unsaved[key] for key in plan.cases if key in self._unsaved]
        return [f"Could not save {counted(len(whys), 'cases')}: {whys[0]}."] if whys else []

    def _shown(self, folder: Path) -> str:
        start = self._config.invocation_params.dir
        return str(folder.relative_to(start) if folder.is_relative_to(start) else folder)


def _listed(cases: Iterable[Case]) -> str:
    ids = [case.id for case in cases]
    return f"{counted(len(ids), 'cases')} ({some(dict.fromkeys(ids))})"
