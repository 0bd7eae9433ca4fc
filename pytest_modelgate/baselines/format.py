"""A baseline's two files: a JSON summary for people, and the model's outputs as `.npz`."""

import json
from collections.abc import Iterable, Mapping

from pytest_modelgate.baselines import format_1
from pytest_modelgate.baselines.baseline import Baseline
from pytest_modelgate.baselines.files import ABSENT, ROWS, SUMMARY, Files, digest
from pytest_modelgate.baselines.rows import pack, read_arrays, with_arrays
from pytest_modelgate.baselines.summary import (
    FORMAT,
    damaged,
    owner_of,
    read_summary,
    refuse_pointer,
)
from pytest_modelgate.errors import GateError
from pytest_modelgate.inputs.one_way import hash_keys
from pytest_modelgate.kinds.metric import Key
from pytest_modelgate.kinds.registry import KINDS
from pytest_modelgate.kinds.stored import Stored, StoredModel
from pytest_modelgate.results import Json
from pytest_modelgate.stats.design import Array


def encode(baseline: Baseline) -> Files:
    """The same baseline always gives the same bytes."""
    listed, earlier = _listed(baseline.stored), _listed(baseline.earlier)
    assert all(x.steps for _, x in listed + earlier), "fingerprints must never be written"
    rows = pack([stored for _, stored in listed + earlier])
    summary = {
        "format": FORMAT,
        "test": baseline.owner.test,
        "name": baseline.owner.name,
        "values": dict(baseline.values),
        "standard_errors": dict(baseline.standard_errors),
        "key": baseline.key_check,
        "measurements": [_entry(k, x, k in baseline.compared) for k, x in listed],
        "earlier": [_entry(k, x, True) for k, x in earlier],
        "rows_sha256": digest(rows),
        "history": baseline.history,
    }
    text = json.dumps(summary, indent=2, allow_nan=False, ensure_ascii=False)
    return Files(f"{text}\n".encode(errors="backslashreplace"), rows)


def decode(files: Files, key: str) -> Baseline | None:
    """None only if neither file exists: nothing broken is ever taken for a first run."""
    if files == ABSENT:
        return None
    if files.summary is None:
        raise GateError(
            f"{key}{ROWS} has lost its summary, {key}{SUMMARY}. Restore that from git, "
            "or delete the rows too."
        )
    summary = read_summary(files.summary, key + SUMMARY)
    entries = summary["measurements"] + summary["earlier"]
    if unknown := [entry["kind"] for entry in entries if entry["kind"] not in KINDS]:
        raise GateError(
            f"{key}{SUMMARY} holds a measurement of the kind {unknown[0]!r}, which this version "
            "does not know. Upgrade pytest-modelgate."
        )
    rows = _rows(files, summary, key) if any("rows" in entry for entry in entries) else None
    try:
        baseline = _baseline(summary, rows)
        baseline.measurements, baseline.earlier_measurements  # noqa: B018 (each kind checks its own)
    except ValueError as error:
        raise damaged(key + SUMMARY, str(error)) from None
    return baseline


def same_outputs(one: StoredModel, other: StoredModel) -> bool:
    """Whether two models would be stored alike."""

    def content(model: StoredModel) -> tuple[object, ...]:
        stored = [x.hidden(hash_keys()) for _, x in _listed(model)]
        return sorted(model), [x.about for x in stored], digest(pack(stored))

    return content(one) == content(other)


def _listed(model: StoredModel) -> list[tuple[Key, Stored]]:
    """An entry for each run. Those with rows come first, so a new figure moves no array."""
    keys = sorted(model, key=lambda key: (not model[key][0].size, key))
    return [(key, run) for key in keys for run in model[key]]


def _entry(key: Key, stored: Stored, compared: bool) -> Json:
    entry: Json = {**key._asdict(), "compared": compared, "about": stored.about}
    if stored.size:
        labels = stored.labels and stored.labels.whole
        entry |= {"rows": stored.size, "counts": stored.counts, "labels": labels}
    return entry | ({"metric_values": stored.metric_values} if stored.metric_values else {})


def _baseline(summary: Json, rows: bytes | None) -> Baseline:
    arrays, steps = read_arrays(rows) if rows else {}, 2 if summary["key"] else 1
    if summary["format"] == 1:
        arrays, steps = format_1.upgraded_arrays(arrays), 0
    own = summary["measurements"]
    return Baseline(
        owner_of(summary),
        _model(enumerate(own), arrays, steps),
        summary["values"],
        summary["standard_errors"],
        frozenset(Key(entry["kind"], entry["name"]) for entry in own if entry["compared"]),
        tuple(summary["history"]),
        summary["key"],
        _model(enumerate(summary["earlier"], len(own)), arrays, steps),
    )


def _model(
    entries: Iterable[tuple[int, Json]], arrays: Mapping[str, Array], steps: int
) -> StoredModel:
    model: dict[Key, tuple[Stored, ...]] = {}
    for number, entry in entries:
        key = Key(entry["kind"], entry["name"])
        size, counts = entry.get("rows", 0), entry.get("counts", "rows")
        own_values = entry.get("metric_values", {})
        stored = Stored(entry["about"], size, counts, metric_values=own_values, steps=steps)
        if "rows" in entry:
            stored = with_arrays(stored, entry["labels"], arrays, number)
        model[key] = (*model.get(key, ()), stored)
    return model


def _rows(files: Files, summary: Json, key: str) -> bytes:
    if files.rows is None:
        raise GateError(
            f"{key}{ROWS} is missing. Commit it beside its summary; if a rule in .gitignore "
            "keeps it out, use git add --force."
        )
    refuse_pointer(files.rows, key + ROWS)
    if digest(files.rows) != summary["rows_sha256"]:
        raise GateError(
            f"{key}{ROWS} does not match its summary. Restore both files from one commit."
        )
    return files.rows
