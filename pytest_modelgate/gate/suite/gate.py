"""Joins the rows of a suite's cases into one gate, and says which cases to look at."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pytest_modelgate.errors import GateError, counted, some
from pytest_modelgate.gate.recorder import Recorder
from pytest_modelgate.gate.stored import Conclusion, StoredGate
from pytest_modelgate.gate.suite.encoding import decoded
from pytest_modelgate.gate.suite.row import (
    BASELINE,
    DURATION,
    EXCEPTION_RATE,
    PASS_RATE,
    Case,
    Model,
    Row,
    measurement_of,
)
from pytest_modelgate.goals.grammar import Goal
from pytest_modelgate.inputs.arrays import objects
from pytest_modelgate.kinds.base import first_run
from pytest_modelgate.kinds.metric import Key
from pytest_modelgate.kinds.rows.pairing import pair
from pytest_modelgate.kinds.scores import ScoresKind
from pytest_modelgate.kinds.statistics import users_statistic
from pytest_modelgate.reports.result import shown
from pytest_modelgate.results import FailedCase

Ended = Sequence[tuple[Case, Row]]
Own = dict[str, Any]
"""The arguments of scores() that differ from case to case."""


def allows_exceptions(goals: Iterable[Goal]) -> bool:
    """A goal on a part of the cases says nothing of the others."""
    return any(goal.metric.name == EXCEPTION_RATE and not goal.where for goal in goals)


class SuiteGate(StoredGate):
    """Call `join` and then `conclude_suite`."""

    def join(self, ended: Ended, function: Callable[[str], Any]) -> None:
        """Measure all cases, in an order of their own. `function` finds one of the test's file."""
        self._ended = sorted(ended, key=lambda pair: (pair[0].id, pair[0].sample))
        self._named = {measurement_of(goal.metric) for goal in self._declared}
        rows = [row for _, row in self._ended]
        raised = [row.state == "raised" for row in rows]
        self._own_score(PASS_RATE, [row.state == "passed" for row in rows], higher_is_better=True)
        self._own_score(EXCEPTION_RATE, raised, higher_is_better=False)
        if DURATION in self._named:  # or no two runs would store the same baseline
            seconds = [row.seconds for row in rows]
            self._own_score(DURATION, seconds, higher_is_better=False, unit="s")
        self._advice: list[str] = []
        if any(raised) and not allows_exceptions(self._declared):
            what = f"{counted(sum(raised), 'cases')} raised an exception"
            self._allow_none(what, f"{EXCEPTION_RATE} <= 0", f"{EXCEPTION_RATE} <= 0.02")
        if failed := self._unjudged_failures():
            what = f"{counted(failed, 'cases')} failed an assertion"
            self._allow_none(what, f"{PASS_RATE} >= 1", f"{PASS_RATE} >= 0.9")
        self._join_scores()
        self._join_parts(function)

    def conclude_suite(
        self, notes: Sequence[str], command: Callable[[list[str]], str]
    ) -> Conclusion:
        """`command` runs some cases again."""
        conclusion = self.conclude()
        result = replace(conclusion.result, notes=(*notes, *self._advice, *conclusion.result.notes))
        if not result.passed and (cases := self._failed_cases()):
            result = replace(result, cases=cases, rerun=command([case.test for case in cases]))
        return replace(conclusion, result=shown(result))

    def _unjudged_failures(self) -> int:
        """How many failed cases no goal on the pass rate covers."""
        failed = np.array([row.state == "failed" for _, row in self._ended])
        table = first_run(self._measurements()[Key(ScoresKind.name, PASS_RATE)])
        for goal in self._declared:
            if measurement_of(goal.metric) == PASS_RATE:
                failed &= ~(table.by_sample or table).selected(goal.where)
        return int(failed.sum())

    def _allow_none(self, what: str, strict: str, example: str) -> None:
        """What no goal judges fails the gate."""
        self.satisfice(strict, evidence="measured")
        self._advice.append(
            f"{what}, and no goal allows for that, so {strict} applies. To allow some, add a goal "
            f'on all cases, such as satisfice("{example}").'
        )

    def _failed_cases(self) -> tuple[FailedCase, ...]:
        """Those that do worse than in the baseline or, if there are none, all that fail."""
        worse, failing = self._worse_ids(), dict[str, list[tuple[Case, Row]]]()
        for case, row in self._ended:
            if row.state != "passed":
                failing.setdefault(case.id, []).append((case, row))
        found = []
        for id, samples in failing.items():
            case, row = max(samples, key=lambda pair: pair[1].state == "raised")
            if not worse or id in worse:
                found.append(FailedCase(id, case.test, row.message, len(samples), bool(worse)))
        return tuple(sorted(found, key=lambda case: -case.failures))

    def _worse_ids(self) -> set[str]:
        comparison, key = self._comparison(), Key(ScoresKind.name, PASS_RATE)
        if key not in comparison.baseline:
            return set()
        new, old = first_run(comparison.measured[key]), first_run(comparison.baseline[key])
        pairing = pair(new, old, "labels", rescorable=False)
        if pairing.old is None:
            return set()
        worse = new.outputs["values"] + 1e-6 < pairing.old.outputs["values"]
        worse &= True if pairing.shared is None else pairing.shared
        return set(new.ids.texts(worse.nonzero()[0]))

    def _own_score(self, name: str, values: Sequence[float], **common: Any) -> None:
        self._scores(self, {"name": name, **common}, [{"values": float(x)} for x in values])

    def _scores(self, recorder: Recorder, common: dict[str, Any], own: Sequence[Own]) -> None:
        """One call of scores(), with a row for each case."""
        cases = [case for case, _ in self._ended]
        columns: dict[str, Any] = {"id": objects([case.id for case in cases])}
        if cases[0].sample is not None:
            columns["sample"] = [case.sample for case in cases]
        if cases[0].group is not None:
            columns["group"] = objects([case.group for case in cases])
        for name in ("values", "weight", "labels", "group"):
            if any(name in row for row in own):
                column = [row.get(name) for row in own]
                columns[name] = objects(column) if name in ("labels", "group") else column
        each = [{**x.columns, **row.get("slices", {})} for x, row in zip(cases, own, strict=True)]
        names = {name for row in each for name in row}
        slices = {name: objects([row.get(name) for row in each]) for name in sorted(names)}
        recorder.scores(**common, **columns, slices=slices)

    def _join_scores(self) -> None:
        given: dict[tuple[Model, str, str], tuple[dict[str, Any], dict[int, Own]]] = {}
        for at, (case, row) in enumerate(self._ended):
            for model, common, own in row.scores:
                name = common["name"]
                first, rows = given.setdefault((tuple(model), name, common["run"]), (common, {}))
                if common != first:
                    odd = min(k for k in {*common, *first} if common.get(k) != first.get(k))
                    raise GateError(
                        f"The cases disagree on {odd}= of {name}: {some([case.id])} gives "
                        f"{common.get(odd)!r} and others {first.get(odd)!r}. Give all the same."
                    )
                rows[at] = own
        for (model, name, run), (common, rows) in given.items():
            if name in self._named or len(rows) == len(self._ended):
                own = self._completed(common, rows)
                self._scores(self._recorder(model), common | {"run": run or None}, own)

    def _completed(self, common: dict[str, Any], rows: dict[int, Own]) -> list[Own]:
        """A case that raised, or failed before it gave its score, gets the worst there is."""
        name, worst = common["name"], common["range"][0 if common["higher_is_better"] else 1]
        lacking = [pair for at, pair in enumerate(self._ended) if at not in rows]
        if silent := [case for case, row in lacking if row.state == "passed"]:
            raise self._lacking(silent, name, "Give it in every case.")
        if lacking and not math.isfinite(worst):
            fix = "Give scores() a range=, and a case that ends early counts at its worst end."
            raise self._lacking([case for case, _ in lacking], name, fix)
        if lacking and any({"weight", "labels"} & row.keys() for row in rows.values()):
            fix = "With weight= or labels=, give it before anything that can fail."
            raise self._lacking([case for case, _ in lacking], name, fix)
        groups = {self._ended[at][0].id: row["group"] for at, row in rows.items() if "group" in row}
        completed = []
        for at, (case, row) in enumerate(self._ended):
            own = rows.get(at) or ({"group": groups.get(case.id, case.id)} if groups else {})
            spoilt = at not in rows or (row.state == "raised" and math.isfinite(worst))
            completed.append(own | {"values": worst} if spoilt else own)
        return completed

    def _join_parts(self, function: Callable[[str], Any]) -> None:
        having: dict[tuple[Model, Key], set[int]] = {}
        for at, (_, row) in enumerate(self._ended):
            parts, functions = decoded(row.parts) if row.parts else ((), {})
            for model, key, run, part in parts:
                self._recorder(model)._parts.add(key, part, append=True, run=run or None)
                having.setdefault((model, key), set()).add(at)
            for name, (fn, higher_is_better, span) in functions.items():
                metric = users_statistic(name, function(fn), higher_is_better, span)
                self._shared.custom.setdefault((name, metric.key), metric)
        failed = {at for at, (_, row) in enumerate(self._ended) if row.state != "passed"}
        for (_, key), places in having.items():
            if lacking := sorted(failed - places):
                fix = "No case may be left out: measure before anything that can fail."
                raise self._lacking([self._ended[at][0] for at in lacking], str(key), fix)

    def _recorder(self, model: Model) -> Recorder:
        if model == (BASELINE,):
            return self.baseline
        return self.candidate(model[1]) if model else self

    def _lacking(self, cases: list[Case], what: str, fix: str) -> GateError:
        return GateError(
            f"{len(cases):,} of {counted(len(self._ended), 'cases')} did not measure {what} "
            f"({some(case.id for case in cases)}). {fix}"
        )
