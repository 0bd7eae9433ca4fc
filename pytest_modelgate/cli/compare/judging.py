"""Checks the options against each other, judges the gate and prints it."""

import os
import shutil
import sys
from argparse import Namespace
from dataclasses import replace

from pytest_modelgate.baselines import standalone
from pytest_modelgate.cli.compare.files import Files
from pytest_modelgate.cli.compare.wording import in_terms_of_options
from pytest_modelgate.errors import GateError, some
from pytest_modelgate.gate import Gate
from pytest_modelgate.reports.result import Result
from pytest_modelgate.reports.terminal import render
from pytest_modelgate.reports.writing import check_ending

_BELONGS_TO = {
    "tolerance": "optimize",
    "baseline_column": "baseline",
    "baseline_task": "baseline",
    "baseline_model": "baseline",
    "sample": "scores",
    "threshold": "y_score",
}
"""Options that would be ignored without another."""
_STALE = (
    "Both files need the same ids and labels. Run both models on the same rows, or give them one "
    "table of labels with --labels FILE."
)


def judge(arguments: Namespace) -> int:
    _clear_reports(arguments)
    _check(arguments)
    with in_terms_of_options():
        result = _result(arguments)
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    print(render(result, shutil.get_terminal_size().columns, colour=colour))
    for path in arguments.report:
        result.save(path, title=str(arguments.new))
    return 0 if result.passed else 1


def _result(arguments: Namespace) -> Result:
    old, files = arguments.baseline, Files(arguments)
    stored = old is not None and standalone.exists(old)
    gate = Gate(evidence=arguments.evidence or "enough", baseline=old if stored else None)
    if arguments.optimize:
        gate.optimize(arguments.optimize, tolerance=arguments.tolerance, by=arguments.by)
    if arguments.satisfice:
        gate.satisfice(*arguments.satisfice, by=arguments.by)
    files.measure(gate, old=False)
    if old is not None and not stored:
        files.measure(gate.baseline, old=True)
    files.refuse_unused_options()
    result = gate.judge()
    _check_goals(result, arguments, files.score_names)
    if not stored and any(verdict.status == "stale" for verdict in result.verdicts):
        return replace(result, notes=(*result.notes, _STALE))
    return result


def _clear_reports(arguments: Namespace) -> None:
    """A run that ends in an error must not leave an old green report."""
    inputs = [x for x in (arguments.new, arguments.baseline, arguments.labels) if x and x.exists()]
    for path in map(check_ending, arguments.report):
        if path.exists() and (standalone.exists(path) or any(map(path.samefile, inputs))):
            raise GateError(f"--report {path} would replace an input. Give another path.")
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise GateError(f"--report {path}: {error.strerror}.") from None


def _check(arguments: Namespace) -> None:
    outputs = [*filter(None, [arguments.y_pred]), *(arguments.y_score or ())]
    if not (arguments.optimize or arguments.satisfice):
        raise GateError("There is no goal. Give --optimize METRIC or --satisfice GOAL.")
    if not (outputs or arguments.scores):
        raise GateError(
            "Name the model's column: --y-pred or --y-score beside --y-true, or --scores for a "
            "score of each example, as in an eval log."
        )
    if outputs and not arguments.y_true:
        raise GateError("Name the column of labels, with --y-true.")
    for option, needed in _BELONGS_TO.items():
        if getattr(arguments, option) is not None and not getattr(arguments, needed):
            text = f"--{option} belongs to --{needed}. Give that too."
            raise GateError(text.replace("_", "-"))
    if arguments.baseline_column and len([*outputs, *(arguments.scores or ())]) > 1:
        raise GateError("--baseline-column stands for one column. Give OLD the names that NEW has.")
    for column in (*arguments.lower_is_better, *arguments.higher_is_better):
        if column not in (arguments.scores or ()):
            raise GateError(f"{column!r} has a direction, but is not among the --scores.")
    if arguments.baseline and _is_one_model(arguments):
        raise GateError(
            f"{arguments.new} is its own baseline, so any model would pass. Name the old model's "
            "file, or its part of this one with --baseline-column, --baseline-model or "
            "--baseline-task."
        )


def _is_one_model(arguments: Namespace) -> bool:
    own = (None, arguments.y_pred, *(arguments.y_score or ()), *(arguments.scores or ()))
    return (
        arguments.new.resolve() == arguments.baseline.resolve()
        and arguments.baseline_column in own
        and arguments.baseline_task in (None, arguments.task)
        and arguments.baseline_model in (None, arguments.model)
    )


def _check_goals(result: Result, arguments: Namespace, scores: list[str]) -> None:
    """A goal that these files cannot answer is bad input, and says nothing of the model."""
    for verdict in (v for v in result.verdicts if v.code == "never_measured"):
        have = [f"{some(scores, 8)} from --scores"] if scores else []
        have += ["metrics of predictions, such as accuracy or mae"] if arguments.y_true else []
        raise GateError(
            f"These columns do not give {verdict.metric}. They give {', and '.join(have)}."
        )
    if arguments.baseline is None and any(v.status == "no_baseline" for v in result.verdicts):
        raise GateError("A goal compares with a baseline. Name its file with --baseline OLD.")
    if arguments.baseline and not any(v.relative for v in result.verdicts):
        raise GateError(
            f"No goal compares with {arguments.baseline}. Give --optimize METRIC, or a goal such "
            "as --satisfice 'f1 >= baseline'."
        )
