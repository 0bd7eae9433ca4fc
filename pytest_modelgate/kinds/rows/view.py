"""A table's outputs as metrics read them."""

from pytest_modelgate.errors import GateError
from pytest_modelgate.inputs.columns import Coded
from pytest_modelgate.kinds.rows.table import Table
from pytest_modelgate.stats.design import Array


class CannotScore(GateError):
    """A metric needs what the outputs lack. The fix is no use where they are a baseline's."""

    cause = ""

    @classmethod
    def of(cls, cause: str, fix: str) -> CannotScore:
        error = cls(f"{cause}. {fix}")
        error.cause = cause
        return error


class RowView:
    def __init__(self, table: Table) -> None:
        self.table = table
        self._floats: dict[str, Array] = {}

    def column(self, name: str) -> Array:
        """An output as float64."""
        if name not in self._floats:
            values = self.table.outputs.get(name)
            if values is None or isinstance(values, Coded):
                raise CannotScore.of(f"there is no {name}", "Pass it with the other outputs.")
            self._floats[name] = values.astype(float, copy=False)
        return self._floats[name]
