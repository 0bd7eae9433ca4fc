"""Judgements or results in any of their forms, as a value for each document of each query."""

import json
from collections.abc import Collection, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path, PurePath
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
import pandas as pd

from pytest_modelgate.errors import GateError, some
from pytest_modelgate.inputs.arrays import objects, to_array
from pytest_modelgate.inputs.files.base import read_utf8
from pytest_modelgate.inputs.files.options import read_options
from pytest_modelgate.inputs.ids import Ids
from pytest_modelgate.inputs.source import Source, is_path
from pytest_modelgate.kinds.rankings.trec import QRELS, RUN, read_trec
from pytest_modelgate.stats.design import Array

FORMS = (
    "Give a table with a row for each document, a TREC file, or a dict such as "
    "{query: {doc: value}} or {query: [doc, ...]}. For a class or a number for each example, use "
    "predictions(); for each sentence's tags or spans, entities()."
)


class Names(NamedTuple):
    """The column arguments. `value` is that of the relevance or of the score."""

    query: Any
    doc: Any
    value: Any


OPTIONAL_DOC = ["doc"]
"""The default of one table that holds both: without that column, documents go by position."""
_BEIR = Names("query-id", "corpus-id", "score")
_ID_TYPES = (str, bytes, int, float, np.generic, UUID, PurePath)


@dataclass(frozen=True, eq=False)
class Listing:
    queries: Ids
    query: Array
    """Each document's place in `queries`."""
    docs: Ids
    values: Array
    source: Source
    source_query: Array
    """The query of each row of `source`, which has a row for each document or for each query."""
    by_position: bool = False
    """Whether the documents have no ids."""

    def pairs(self, documents: Array) -> str:
        """A few documents with their queries, for an error."""
        texts = self.queries.texts(self.query[documents[:4]]), self.docs.texts(documents[:4])
        return some(f"{doc} for {query}" for query, doc in zip(*texts, strict=True))


def read_listing(
    given: Any, value: str, names: Names, options: Mapping[str, Any], also: Collection[Any] = ()
) -> Listing:
    """`value` is "relevance" or "score". `also` has other arguments that will be read."""
    if is_path(given):
        return _from_file(given, value, names, options, also)
    if isinstance(given, pd.Series) and len(given) and _is_collection(given.iloc[0]):
        return _from_lists(list(given.index), list(given), value)
    if isinstance(given, Mapping) and not _is_table(given, names):
        return _from_lists(list(given), list(given.values()), value)
    plain = isinstance(given, list | tuple | np.ndarray | pd.Series) and not _has_records(given)
    if plain and isinstance(names.query, str):
        raise GateError(f"it has no columns, so its queries have no names. {FORMS}")
    return _from_table(Source(list(given) if type(given) is tuple else given, {}), value, names)


def with_scores(judged: Listing, score: Any) -> Listing:
    """The results in a table that also holds the judgements."""
    source = judged.source
    lacking = isinstance(score, str) and (not source.has(score) or source.has(_BEIR.query))
    if lacking or judged.source_query is not judged.query:
        raise GateError(
            "rankings() has no results. Give them after the judgements or, for one table that "
            "holds both, name the model's scores with score=."
        )
    return replace(judged, values=_numbers(source, score, "score"))


def _from_file(
    path: Any, value: str, names: Names, options: Mapping[str, Any], also: Collection[Any]
) -> Listing:
    source, file = Source(path, options), Path(path).expanduser()
    suffixes = {suffix.lower() for suffix in file.suffixes[-2:]}
    if suffixes & {".parquet", ".pq", ".xlsx", ".xlsm", ".jsonl", ".ndjson"}:
        return _from_table(source, value, names, also)
    content = read_utf8(file, read_options(options).encoding)
    if ".json" in suffixes:
        nested = None
        with suppress(ValueError, RecursionError):  # the reader of tables says what is wrong
            nested = json.loads(content)
        if isinstance(nested, dict) and not _is_table(nested, names):
            return _from_lists(list(nested), list(nested.values()), value)
        return _from_table(source, value, names, also)
    for wanted in (names, _BEIR):
        source.expect(wanted.query, wanted.doc, *also, numbers=[wanted.value])
        if not isinstance(wanted.query, str) or source.has(wanted.query):
            return _from_table(source, value, wanted)
    form, other = (QRELS, RUN) if value == "relevance" else (RUN, QRELS)
    if form.begins(content):
        table = read_trec(str(file), content, form)
        return _from_table(Source(table, {}), value, Names("query", "doc", value))
    if other.begins(content):
        raise GateError(f"{file} is a TREC {other.name} file. Give the qrels, then the run.")
    raise GateError(
        f"{file} has no column {names.query!r}, only {some(map(repr, source.names), 6)}. Name its "
        f"columns with query=, doc= and {value}=, and if it has no header with names=[...]. "
        f"Without either, {form}."
    )


def _from_table(source: Source, value: str, names: Names, also: Collection[Any] = ()) -> Listing:
    source.expect(names.query, names.doc, *also, numbers=[names.value])
    if isinstance(names.query, str) and not source.has(names.query) and source.has(_BEIR.query):
        names = _BEIR
    each = source.keys(names.query, "query")
    query = pd.factorize(each.hashes)[0]
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(query), prepend=-1))
    queries = Ids(each.hashes[firsts], tuple(x.iloc[firsts] for x in each.names))
    source.ids = each  # so that errors name the query
    unnamed = names.doc is None or (names.doc is OPTIONAL_DOC and not source.has("doc"))
    docs = _by_position(query) if unnamed else source.keys(names.doc, "doc")
    values = _numbers(source, names.value, value)
    return Listing(queries, query, docs, values, source, query, unnamed)


def _by_position(query: Array) -> Ids:
    places = pd.Series(query).groupby(query).cumcount()
    return Source(None, {}).keys(places, "doc")


def _numbers(source: Source, given: Any, argument: str) -> Array:
    if argument == "score" and isinstance(given, str) and given.lower() == "rank":
        raise GateError("The highest score comes first, unlike a rank. Give minus the rank.")
    return source.column(given, argument).numbers().astype(float, copy=False)


def _from_lists(keys: list[Any], lists: list[Any], value: str) -> Listing:
    if not keys:
        raise GateError("it has no queries. Check the step that makes it.")
    source = Source({"query": objects(keys)}, {})
    queries = source.read_ids("query")
    assert queries is not None
    docs, values = zip(*map(_entries, keys, lists, [value] * len(keys), strict=True), strict=True)
    query = np.repeat(np.arange(len(keys)), list(map(len, docs)))
    no_docs = Ids(np.zeros(0, np.uint64))
    listing = Listing(queries, query, no_docs, np.zeros(0), source, np.arange(len(keys)))
    if not len(query):
        return listing
    flat = Source(None, {})
    flat.ids = Ids(queries.hashes[query], tuple(x.iloc[query] for x in queries.names))
    names = flat.keys(np.fromiter(chain.from_iterable(docs), object, len(query)), "doc")
    if (ids := names.names[0]).dtype.kind == "f" and (ids % 1).any():
        raise GateError(f"its lists hold fractions, which are no document ids. {FORMS}")
    try:
        numbers = np.fromiter(chain.from_iterable(values), float, len(query))
    except ValueError, TypeError, OverflowError:  # reading them as a column says which
        numbers = objects(list(chain.from_iterable(values)))
    return replace(listing, docs=names, values=_numbers(flat, numbers, value))


def _entries(query: Any, given: Any, value: str) -> tuple[Collection[Any], Collection[Any]]:
    """One query's documents and their values."""
    if isinstance(given, Mapping):
        return given, given.values()
    docs = given if type(given) is list else _as_list(query, given, value)
    if docs and not isinstance(docs[0], _ID_TYPES):
        if all(isinstance(doc, list | tuple) and len(doc) == 2 for doc in docs):
            return [doc for doc, _ in docs], [number for _, number in docs]
        raise GateError(f"{query!r} lists {type(docs[0]).__name__} objects. Give their ids.")
    return docs, [1] * len(docs) if value == "relevance" else range(0, -len(docs), -1)


def _as_list(query: Any, given: Any, value: str) -> list[Any]:
    if isinstance(given, pd.Series):
        raise GateError(f"{query!r} has a Series. Give its .to_dict(), or its ids as a list.")
    if value == "relevance" and isinstance(given, str | int | np.integer):
        return [given]
    if not _is_collection(given) or (value == "score" and isinstance(given, Set)):
        raise GateError(f"{query!r} has a {type(given).__name__}, not a list or dict. {FORMS}")
    return list(to_array(given, "doc").tolist() if hasattr(given, "__array__") else given)


def _is_collection(given: Any) -> bool:
    return isinstance(given, Collection) and not isinstance(given, str | bytes)


def _is_table(given: Mapping[Any, Any], names: Names) -> bool:
    """Whether a dict's keys are columns, and not queries."""
    named = [name for name in names if isinstance(name, str)]
    return sum(name in given for name in named) >= min(2, len(named)) > 0


def _has_records(given: Any) -> bool:
    first = next(iter(given), None)
    return isinstance(first, Mapping | np.void) or hasattr(first, "_fields")
