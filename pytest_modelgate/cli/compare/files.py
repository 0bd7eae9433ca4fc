"""Measures a model from its table or eval log."""

import re
from argparse import Namespace
from dataclasses import fields
from functools import lru_cache
from pathlib import Path
from typing import Any

from pytest_modelgate.cli.compare.wording import naming
from pytest_modelgate.errors import GateError, some
from pytest_modelgate.gate.recorder import Recorder
from pytest_modelgate.inputs.eval_logs import find_logs, table_of
from pytest_modelgate.inputs.files.options import Options
from pytest_modelgate.inputs.source import Source
from pytest_modelgate.kinds.catalog import known_metric
from pytest_modelgate.reports.text import printable

_OF_LOGS = ("task", "filter", "model", "baseline_task", "baseline_model")
_SOUNDS_BAD = re.compile(
    r"loss|err|cost|price|latenc|duration|time|second|token|perplex|toxic|halluc|fail|wrong|dist",
    re.IGNORECASE,
)


class Files:
    def __init__(self, arguments: Namespace) -> None:
        self._arguments = arguments
        self._options = {x.name: y for x in fields(Options) if (y := getattr(arguments, x.name))}
        self._columns = {re.sub(r"[^\w.@/-]+", "_", x): x for x in arguments.scores or ()}
        self.score_names = list(self._columns)
        # Only a file that has both models is worth keeping in memory.
        self._logs = lru_cache(int(arguments.new == arguments.baseline))(find_logs)
        self._read_a_log = False

    def measure(self, model: Recorder, *, old: bool) -> None:
        arguments = self._arguments
        path = arguments.baseline if old else arguments.new
        with naming(path):
            self._measure(model, *self._open(path, old=old), old=old)

    def refuse_unused_options(self) -> None:
        for name in _OF_LOGS:
            if getattr(self._arguments, name) is not None and not self._read_a_log:
                raise GateError(
                    f"--{name.replace('_', '-')} picks from an eval log, and this is read as a "
                    "plain table. Leave it out, or give a log with --scores and no labels."
                )

    def _measure(
        self, model: Recorder, data: Any, rows: dict[str, Any], sample: str | None, *, old: bool
    ) -> None:
        arguments = self._arguments
        own_name = arguments.baseline_column if old else None
        if not old:
            rows |= {"weight": arguments.weight, "group": _one_or_many(arguments.group)}
        if arguments.y_pred or arguments.y_score:
            model.predictions(
                data,
                y_true=arguments.y_true,
                y_pred=arguments.y_pred and (own_name or arguments.y_pred),
                y_score=arguments.y_score and (own_name or _one_or_many(arguments.y_score)),
                threshold=arguments.threshold,
                positive=arguments.positive,
                classes=arguments.classes,
                logits=arguments.logits,
                **rows,
            )
        for name, column in self._columns.items():
            higher = _higher_is_better(column, name, arguments, announce=not old)
            values = own_name or column
            model.scores(
                data, name=name, values=values, higher_is_better=higher, sample=sample, **rows
            )

    def _open(self, path: Path, *, old: bool) -> tuple[Any, dict[str, Any], str | None]:
        """A model's `data`, the arguments that read its rows, and the column of its samples."""
        arguments, options = self._arguments, self._options
        ids, labels = _one_or_many(arguments.id), arguments.labels
        if not (arguments.y_true or labels or options) and (logs := self._logs(path)):
            self._read_a_log = True
            model = (arguments.baseline_model if old else None) or arguments.model
            task = (arguments.baseline_task if old else None) or arguments.task
            log = table_of(logs, path, task, model, arguments.filter)
            return log, {"id": ids or "id"}, "sample"
        if not ids:
            names = some(map(repr, Source(path, options).names), 8)
            raise GateError(
                f"Name the column that tells the rows apart, with --id. It has {names}."
            )
        if (
            old
            and not labels
            and arguments.y_true
            and not Source(path, options).has(arguments.y_true)
        ):
            labels = arguments.new
        return (labels, path) if labels else path, {"id": ids, **options}, arguments.sample


def _one_or_many(columns: list[str] | None) -> Any:
    return columns[0] if columns and len(columns) == 1 else columns


def _higher_is_better(column: str, name: str, arguments: Namespace, *, announce: bool) -> bool:
    """The wrong direction would pass a worse model, so a name that suggests a cost has none."""
    if column in (*arguments.lower_is_better, *arguments.higher_is_better):
        return column not in arguments.lower_is_better
    if (metric := known_metric(name)) is not None and metric.higher_is_better is not None:
        return metric.higher_is_better
    if _SOUNDS_BAD.search(column):
        raise GateError(
            f"Is less {column} better? Say so with --lower-is-better or --higher-is-better."
        )
    if announce:
        print(printable(f"Higher {name} counts as better; if not, give --lower-is-better."))
    return True
