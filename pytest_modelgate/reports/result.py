"""A result as users get it: one that prints, shows in a notebook and writes reports."""

import os
from dataclasses import dataclass, fields
from pathlib import Path

from pytest_modelgate import results
from pytest_modelgate.baselines import standalone
from pytest_modelgate.baselines.promotion import MOVES, Action
from pytest_modelgate.errors import GateError
from pytest_modelgate.judge.stored import clear_gains, is_worse, leading
from pytest_modelgate.reports.notebook import notebook_table
from pytest_modelgate.reports.run import GateReport, RunReport
from pytest_modelgate.reports.terminal import render
from pytest_modelgate.reports.writing import check_ending, write_report


@dataclass(frozen=True)
class Result(results.Result):
    """Every verdict of one gate. Ask `passed`: a Result has no truth value."""

    improved: bool = False
    """Whether the model has earned the baseline's place: it passed, with a clear gain."""
    should_save: bool = False
    """Whether an update would store it: as an improvement, or to take in its rows or runs."""

    def save(self, path: str | os.PathLike[str], *, title: str = "gate") -> None:
        """Write a `.json`, `.md` or `.html` report, in which the gate goes by `title`."""
        file = check_ending(Path(path).expanduser())
        if file.suffix == ".json" and standalone.exists(file):
            raise GateError(f"{file} is a baseline. Give the report another name.")
        gate = GateReport(title, self.passed, self, "passed" if self.passed else "failed")
        try:
            write_report(RunReport(self.passed, (gate,)), file)
        except OSError as error:
            raise GateError(f"The report {file} cannot be written: {error.strerror}.") from None

    def _repr_html_(self) -> str:
        return notebook_table(self)


def shown(result: results.Result, action: Action | None = None) -> Result:
    """`action` is what an update would do with a stored baseline, where that is known."""
    if action is None:
        first = leading(result.deciding)
        worse = first is not None and is_worse(first, repeatable=True)
        action = "promoted" if clear_gains(result.deciding) and not worse else "kept"
    own = {field.name: getattr(result, field.name) for field in fields(results.Result)}
    return Result(
        **{**own, "text": render(result)},
        improved=result.passed and action == "promoted",
        should_save=result.passed and action in MOVES,
    )
