"""What the readers of evaluation logs share."""

import io
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from pytest_modelgate.errors import GateError
from pytest_modelgate.inputs.files.base import read_utf8
from pytest_modelgate.inputs.garbage import collector_paused


@dataclass(frozen=True)
class Row:
    """One sample of one example."""

    id: object
    sample: int
    scores: Mapping[str, Any]
    error: bool = False
    usage: Mapping[str, Any] = field(default_factory=dict)
    """Its time, tokens and cost."""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    filter: str | None = None


@dataclass(frozen=True)
class Log:
    """One model's run on one task. Its rows are read only if it is the one that is wanted."""

    task: str
    model: str
    path: Path
    rows: Callable[[], Sequence[Row]] = field(compare=False)


def read_json(path: Path, unread: Collection[str] = ()) -> Any:
    return parsed(read_utf8(path, "utf-8"), path, unread)


def parsed(content: bytes, path: Path, unread: Collection[str] = ()) -> Any:
    """A JSON document, or the list of a file's lines. Lines let go of their `unread` keys."""
    number = 0
    try:
        try:
            return json.loads(content)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
        records = []
        for number, line in enumerate(io.BytesIO(content)):  # noqa: B007
            if line.strip():
                records.append(record := json.loads(line.rstrip()))
                for key in unread:
                    record.pop(key, None)
    except json.JSONDecodeError as error:
        raise GateError(
            f"{path}, line {number + error.lineno:,}: this is not JSON ({error.msg}). The log was "
            "cut short or edited: use it as the harness wrote it."
        ) from None
    return records


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns what a log lacks into an error that names the file."""
    try:
        with collector_paused():
            yield
    except GateError:
        raise
    except OSError as error:
        raise GateError(f"{path} cannot be read: {error.strerror or error}.") from None
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
        problem = f"an entry lacks {error}" if isinstance(error, KeyError) else error
        raise GateError(f"{path} is not laid out as its harness writes logs: {problem}.") from None


def as_frame(rows: Sequence[Row]) -> pd.DataFrame:
    """A later column whose name is taken gets a prefix."""
    columns: dict[str, Any] = {"id": [x.id for x in rows], "sample": [x.sample for x in rows]}
    for prefix, records in (
        ("scores", [x.scores for x in rows]),
        ("log", [{"error": x.error, **x.usage} for x in rows]),
        ("metadata", [x.metadata for x in rows]),
    ):
        for name in names_in(records):
            values = [record.get(name) for record in records]
            is_score = prefix == "scores" and all(isinstance(x, int | float | None) for x in values)
            own = f"{prefix}.{name}" if name in columns else name
            columns[own] = pd.Series(values, dtype=float if is_score else None)
    return pd.DataFrame(columns)


def names_in(records: Iterable[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(name for record in records for name in record))
