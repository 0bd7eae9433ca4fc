"""The `modelgate` fixture inside a case."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from pytest_modelgate.errors import GateError
from pytest_modelgate.gate.gate import Gate
from pytest_modelgate.gate.recorder import Recorder
from pytest_modelgate.gate.recorder.base import RowArguments, Shared, measuring
from pytest_modelgate.gate.recorder.parts import run_name
from pytest_modelgate.gate.suite.encoding import encoded
from pytest_modelgate.gate.suite.row import BASELINE, OWN_SCORES, Case, Model, Row, digest
from pytest_modelgate.goals.grammar import parse_range
from pytest_modelgate.inputs.arrays import objects, to_scalar
from pytest_modelgate.inputs.categories import plain
from pytest_modelgate.inputs.source import Source
from pytest_modelgate.kinds.metric import Key
from pytest_modelgate.kinds.rankings.queries import QuerySource
from pytest_modelgate.kinds.rows.table import Table

_OF_THE_ROW = ("weight", "group", "labels", "slices")


@dataclass
class CaseContext:
    """What the recorders of one case have in common."""

    case: Case
    parameter: Callable[[str], Any]
    """The value of a parameter, or of "case.topic". Raises LookupError if there is none."""
    names: Mapping[str, Any]
    """What the test's module defines."""
    checked: set[str]
    """The arguments of scores() that earlier cases have shown to be right."""
    shared: Shared
    models: dict[Model, CaseRecorder] = field(default_factory=dict)
    scores: list[tuple[Model, dict[str, Any], dict[str, Any]]] = field(default_factory=list)
    functions: dict[str, Any] = field(default_factory=dict)
    """For each of the user's statistics, what it takes to make its metric again."""

    def recorder(self, model: Model = ()) -> CaseRecorder:
        if model not in self.models:
            self.models[model] = CaseRecorder(self, model)
        return self.models[model]

    def filled(self, row: Row) -> Row:
        """The row with all that was measured. Nothing can be added afterwards."""
        self.shared.concluded = True
        self.recorder((BASELINE,))  # latency(baseline=) measures it too
        parts = [(model, *x) for model, one in self.models.items() for x in one._parts.each()]
        private = any(isinstance(part[-1], Table) for part in parts)
        private |= any("slices" in own or "group" in own for _, _, own in self.scores)
        whole = encoded((parts, self.functions)) if parts else None
        return row._replace(scores=self.scores, parts=whole, private=private)


class CaseRecorder(Recorder):
    """Has a gate's measuring methods. What it measures is added to the suite's gate."""

    _reads_parts = False  # it numbers a call's rows itself

    def __init__(self, context: CaseContext, model: Model) -> None:
        super().__init__(context.shared, context.shared.baseline if model == (BASELINE,) else None)
        self._context, self._model, self._case = context, model, context.case
        self._numbered = Counter[object]()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(Gate, name):
            raise AttributeError(name)
        raise GateError(
            f"A case of a suite only measures, so it has no {name}(). Declare goals with markers, "
            "and metrics with the pytest_modelgate_metrics hook."
        )

    @property
    def baseline(self) -> CaseRecorder:
        return self._context.recorder((BASELINE,))

    def candidate(self, name: str) -> CaseRecorder:
        return self._context.recorder(("candidate", name))

    @measuring
    def scores(self, data: Any = None, **given: Any) -> None:
        if given.get("name") in OWN_SCORES:
            raise GateError(f"A suite measures {given['name']} itself. Give yours another name.")
        value = given.get("values")
        is_one = data is None and (value is None or _is_one(value))
        if is_one and given.get("id") is None:
            return self._score(given)
        if is_one:
            given = self._as_row(given, "values")
        elif data is None and given.get("id") is None and given.get("sample") is not None:
            given["id"] = objects([self._case.id] * len(given["values"]))
        return super().scores(data, **given)

    @measuring
    def predictions(self, data: Any = None, **given: Any) -> None:
        if data is None and any(_is_one(given.get(name)) for name in ("y_true", "y_pred")):
            given = self._as_row(given, "y_true", "y_pred", "y_score")
        super().predictions(data, **given)

    @measuring
    def statistics(self, data: Any = None, **given: Any) -> None:
        fn = given.get("fn")
        if (name := next((k for k, x in self._context.names.items() if x is fn), None)) is None:
            raise GateError(
                "In a suite, fn= is called once all cases have ended. Define it, or import it by "
                "name, at the top level of the test's file."
            )
        if data is None and given.get("id") is None and np.ndim(given["values"]) == 1:
            given = self._as_row(given, "values")
        super().statistics(data, **given)
        span = parse_range(given.get("range"))
        self._context.functions[given["name"]] = (name, given["higher_is_better"], span)

    def triggers(self, recording: object, **given: Any) -> None:
        slices = {**self._case.columns, **(given.pop("slices", None) or {})}
        super().triggers(recording, slices=slices, **given)

    def _score(self, given: dict[str, Any]) -> None:
        """One number. It is kept as it is, and read along with those of all other cases."""
        if given.get("sample") is not None:
            raise GateError("A single score takes no sample=. Mark the suite with samples=.")
        value = to_scalar(given.get("values"))
        if not isinstance(value, Real) or not np.isfinite(float(value)):
            raise GateError(f"scores(values={value!r}) is no number. Give this case's score.")
        row = self._as_row(given, "values")
        common = {k: x for k, x in given.items() if k not in (*_OF_THE_ROW, "values", "append")}
        common = {name: x for name, x in sorted(common.items()) if x is not None}
        if isinstance(value, bool):
            common.setdefault("range", (0, 1))
        common |= {"range": parse_range(common.get("range")), "run": run_name(common.get("run"))}
        low, high = common["range"]
        if (key := repr(common)) not in self._context.checked or not low <= value <= high:
            row |= {"id": [self._case.id], "range": (low, high)}
            Recorder(Shared(())).scores(**row)
            self._context.checked.add(key)
        if "version" in common:
            common["version"] = str(common["version"])
        for model, other, _ in self._context.scores:
            if (model, other["name"], other["run"]) == (self._model, given["name"], common["run"]):
                raise GateError(f"This case has given {given['name']} already. Give it once.")
        own: dict[str, Any] = {"values": float(value)}
        if row.get("weight") is not None:
            own["weight"] = float(row["weight"][0])
        if row.get("group") is not None:
            own["group"] = str(plain(row["group"][0]))
        if row.get("labels") is not None:  # with the id, so that equal labels do not show
            own["labels"] = digest(self._case.id, plain(row["labels"][0]))
        if row.get("slices"):
            own["slices"] = {column: plain(x[0]) for column, x in row["slices"].items()}
        self._context.scores.append((self._model, common, own))

    def _as_row(self, given: dict[str, Any], *outputs: str) -> dict[str, Any]:
        """The arguments for one example, as columns of one row."""
        row = given | {name: [given[name]] for name in outputs if given.get(name) is not None}
        for name in ("id", "weight", "group", "labels"):
            if (value := given.get(name)) is not None:
                row[name] = [self._parameter_or(value)]
        if isinstance(slices := given.get("slices"), Mapping):
            row["slices"] = {name: [value] for name, value in slices.items()}
        return row

    def _parameter_or(self, value: object) -> object:
        try:
            return self._context.parameter(value) if isinstance(value, str) else value
        except LookupError:
            return value

    def _add_rows(self, key: Key, table: Table, source: Source, rows: RowArguments) -> None:
        """Rows get the case's id if they have none, and its parameters as columns."""
        case, size = self._case, table.size
        self._parts.check_free(key, rows.append, rows.run)
        if source.ids is None:
            source.read_ids(self._new_ids((key, run_name(rows.run)), size))
        elif case.sample is not None:
            raise GateError(
                "With samples=, the rows of a case take its id, so that its samples count as one. "
                "Leave out id=."
            )
        of_case = case.group if case.group is not None or case.sample is None else case.id
        if rows.group is None and of_case is not None:
            rows = rows._replace(group=_repeated(of_case, source, size))
        elif isinstance(rows.group, str) and not source.has(rows.group):
            value = self._parameter_or(rows.group)
            rows = (
                rows if value is rows.group else rows._replace(group=_repeated(value, source, size))
            )
        columns = {
            k: _repeated(x, source, size) for k, x in case.columns.items() if not source.has(k)
        }
        rows = rows._replace(slices={**columns, **(rows.slices or {})}, append=True)
        super()._add_rows(key, table, source, rows)

    def _new_ids(self, measurement: object, size: int) -> Any:
        case, first = self._case, self._numbered[measurement]
        self._numbered[measurement] += size
        stem = case.id if case.sample is None else f"{case.id}/sample{case.sample}"
        return objects([f"{stem}/{n}" if n else stem for n in range(first, first + size)])


def _is_one(value: object) -> bool:
    return isinstance(value, str | Real | np.generic) or getattr(value, "ndim", None) == 0


def _repeated(value: object, source: Source, size: int) -> object:
    """A column with one value. Rankings take theirs by query."""
    if isinstance(source, QuerySource) and source.ids:
        return dict.fromkeys(source.ids.names[0].tolist(), value)
    return objects([value] * size)
