"""JSON and JSON Lines. Unlike pandas, `json` keeps "007" and long integers as they are."""

import io
import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from itertools import chain, islice
from typing import Any

import numpy as np

from pytest_modelgate.errors import GateError, some, suggest
from pytest_modelgate.inputs.columns import Origin
from pytest_modelgate.inputs.files.base import File
from pytest_modelgate.inputs.frames import Record, flattened

_BATCH = 500
"""Lines parsed at once. More would wake the garbage collector while their records live."""
_WORTH_ARROW = 1 << 17
_ARROW_TYPES: Mapping[frozenset[type], str] = {
    frozenset({str}): "large_string",
    frozenset({bool}): "bool",
    frozenset({int}): "int64",
    frozenset({float}): "double",
    frozenset({int, float}): "double",
}


class Records(File):
    """Whether the file is one document or has a record on each line goes by its content."""

    def __init__(self, title: str, content: bytes, record_path: str | None) -> None:
        super().__init__(title)
        self._content, self._record_path = content, record_path

    @cached_property
    def names(self) -> list[str]:
        names: dict[str, None] = {}
        for batch in self._batches():
            names |= dict.fromkeys(chain.from_iterable(flattened(batch)))
        return list(names)

    def find(self, name: str) -> str | None:
        return name if name in self._types else super().find(name)

    def _load(self, texts: Collection[str], numbers: Collection[str]) -> Mapping[str, Any]:
        names = [*texts, *numbers]
        if (table := self._with_arrow(names, numbers)) is not None:
            return {name: table[name] for name in names}
        columns: dict[str, list[Any]] = {name: [] for name in names}
        for batch in self._batches():
            if any("." in name for name in names):
                batch = flattened(batch)
            for name, values in columns.items():
                values += [record.get(name) for record in batch]
        return columns

    def _with_arrow(self, names: list[str], numbers: Collection[str]) -> Any:
        """Many lines, several times as fast, if each column keeps the type that it starts with."""
        if len(self._content) < _WORTH_ARROW or not self._has_lines or not find_spec("pyarrow"):
            return None
        types = {name: _ARROW_TYPES.get(frozenset(self._types.get(name, ()))) for name in names}
        types |= {name: "double" for name in numbers if types[name] == "int64"}
        if None in types.values() or any("." in name for name in names):
            return None
        arrow, reader = import_module("pyarrow"), import_module("pyarrow.json")
        options = reader.ParseOptions(
            explicit_schema=arrow.schema(types.items()), unexpected_field_behavior="ignore"
        )
        try:
            return reader.read_json(arrow.BufferReader(self._content), parse_options=options)
        except arrow.ArrowException:
            return None

    @cached_property
    def _types(self) -> dict[str, set[type]]:
        """The types of the first records' values, nulls aside."""
        types: dict[str, set[type]] = {}
        for record in flattened(next(self._batches())[:100]):
            for name, value in record.items():
                types.setdefault(name, set()).update([] if value is None else [type(value)])
        return types

    def _batches(self) -> Iterator[list[Record]]:
        return self._lines() if self._has_lines else iter([self._document])

    def detach(self) -> None:
        super().detach()
        vars(self).pop("_document", None)

    @cached_property
    def _has_lines(self) -> bool:
        first = [line for _, line in islice(self._numbered(), 2)]
        try:
            record = json.loads(first[0]) if first[0].lstrip().startswith(b"{") else None
        except ValueError, RecursionError:
            return False
        if record is None or len(first) > 1:
            return record is not None
        return not _lists(record) and _as_records(record) is None

    def _numbered(self) -> Iterator[tuple[int, bytes]]:
        lines = enumerate(io.BytesIO(self._content), 1)
        return ((number, line) for number, line in lines if not line.isspace())

    def _lines(self) -> Iterator[list[Record]]:
        lines = self._numbered()
        while batch := list(islice(lines, _BATCH)):
            records = []
            with suppress(ValueError, RecursionError):
                records = json.loads(b"[%b]" % b",".join([line for _, line in batch]))
            if len(records) != len(batch) or set(map(type, records)) != {dict}:
                records = [self._record(line, number) for number, line in batch]
            yield records

    def _record(self, line: bytes, number: int) -> Record:
        if not isinstance(record := self._parse(line.rstrip(), number), dict):
            raise GateError(
                f'{self.title}, line {number}: this is no record. Write each as {{"name": value}}.'
            )
        return record

    @cached_property
    def _document(self) -> list[Record]:
        document = self._parse(self._content, 1)
        lists = _lists(document)
        if (records := self._chosen(lists) if lists else _as_records(document)) is None:
            raise GateError(
                f"{self.title} holds no table. Give a list of records, or columns of equal length "
                'as in {"label": [...], "prediction": [...]}.'
            )
        if not records:
            raise GateError(f"{self.title} has no rows. Check the step that writes it.")
        return records

    def _chosen(self, lists: dict[str, list[Record]]) -> list[Record]:
        """The list that record_path= names, or else one at the top that has no rival."""
        if (path := self._record_path) is not None:
            if path not in lists:
                raise GateError(f"{self.title} has no list {path!r}. {suggest(path, lists)}")
            return lists[path]
        top = [rows for name, rows in lists.items() if "." not in name]
        if len(top) == 1 and sum(x[0].keys() == top[0][0].keys() for x in lists.values()) == 1:
            return top[0]
        longest = max(lists, key=lambda name: len(lists[name]))
        sizes = some((f"{name!r} ({len(rows):,})" for name, rows in lists.items()), 8)
        raise GateError(
            f"{self.title} has records under {sizes}. Say which are the rows, as in "
            f"record_path={longest!r}."
        )

    def _parse(self, text: bytes, line: int) -> Any:
        try:
            return json.loads(text.decode())
        except json.JSONDecodeError as error:
            raise GateError(
                f"{self.title}, line {line + error.lineno - 1}, column {error.colno}: this is not "
                f"JSON ({error.msg}: {error.doc[error.pos : error.pos + 20]!r}). "
                "JSON has no comments, code fences or commas after a last item."
            ) from None
        except (ValueError, RecursionError) as error:
            raise GateError(f"{self.title}, line {line}: this cannot be read ({error}).") from None

    def origin(self, name: str, size: int) -> Origin:
        column = f"{self.title}, column {name!r}"
        if not self._has_lines:
            return Origin(column, "record")
        if self._line_count == size:
            return Origin(column, "line")
        return Origin(column, "line", 0, np.array([number for number, _ in self._numbered()]))

    @cached_property
    def _line_count(self) -> int:
        return self._content.count(b"\n") + (not self._content.endswith(b"\n"))


def _lists(document: Any, prefix: str = "") -> dict[str, list[Record]]:
    """The lists of records under a document's keys, by their path."""
    found: dict[str, list[Record]] = {}
    for name, part in document.items() if isinstance(document, dict) else ():
        if isinstance(part, dict):
            found |= _lists(part, f"{prefix}{name}.")
        elif isinstance(part, list) and part and all(isinstance(item, dict) for item in part):
            found[prefix + name] = part
    return found


def _as_records(document: Any) -> list[Record] | None:
    """The rows of a list of records, of a dict of columns, or of `DataFrame.to_json`."""
    if isinstance(document, list):
        return document if all(isinstance(item, dict) for item in document) else None
    if not isinstance(document, dict) or not document:
        return None
    if isinstance(names := document.get("columns"), list) and "data" in document:
        with suppress(TypeError, ValueError):
            return [dict(zip(map(str, names), row, strict=True)) for row in document["data"]]
    parts = list(document.values())
    if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    if all(isinstance(part, dict) for part in parts):
        keys = dict.fromkeys(chain.from_iterable(parts))
        return [{name: part.get(key) for name, part in document.items()} for key in keys]
    return None
