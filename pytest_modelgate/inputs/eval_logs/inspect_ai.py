"""Inspect's logs: a JSON document, or an .eval archive with a header and sample summaries."""

import json
import math
import zipfile
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytest_modelgate.errors import GateError, is_lfs_pointer, some
from pytest_modelgate.inputs.eval_logs.base import Log, Row, names_in
from pytest_modelgate.results import Json

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_USAGE = ("input_tokens", "output_tokens", "total_tokens", "total_cost")


def logs(path: Path, content: Any) -> list[Log]:
    if not (isinstance(content, dict) and {"eval", "status"} <= content.keys()):
        return []
    about = content["eval"]
    return [Log(about["task"], about["model"], path, lambda: _rows(path, content))]


def archive_logs(path: Path) -> list[Log]:
    """A run that has not ended has only the start of its header."""
    header = _member(path, "header.json") or _member(path, "_journal/start.json")

    def rows() -> list[Row]:
        return _rows(
            path, {"status": "started", **header, "samples": _member(path, "summaries.json")}
        )

    return [Log(header["eval"]["task"], header["eval"]["model"], path, rows)] if header else []


def _member(path: Path, name: str) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            if name not in archive.namelist():
                return None
            return json.loads(archive.read(name))
    except OSError:
        raise
    except Exception as error:  # zipfile and each decompressor have errors of their own
        if path.stat().st_size < 1024 and is_lfs_pointer(path.read_bytes()):
            raise GateError(f"{path} is a Git LFS pointer. Fetch it with: git lfs pull") from None
        raise GateError(f"{path} is damaged or cut short ({error}). Copy it again.") from None


def _rows(path: Path, log: Json) -> list[Row]:
    if log["status"] != "success" or log.get("invalidated"):
        state = "invalidated samples" if log.get("invalidated") else f"the status {log['status']!r}"
        raise GateError(
            f"{path} has {state}, so not every sample counts. Finish it with inspect eval-retry, "
            "or run it with --no-fail-on-error."
        )
    # A sample that was run again is written again.
    found = {(x["id"], x["epoch"]): x for x in log.get("samples") or ()}
    ids, epochs = log["eval"]["dataset"].get("sample_ids"), log["eval"]["config"].get("epochs")
    wanted = ((id, epoch + 1) for id in ids or () for epoch in range(epochs or 1))
    if found and (
        missing := some(f"{id}/{epoch}" for id, epoch in wanted if (id, epoch) not in found)
    ):
        raise GateError(f"{path} lacks samples of its dataset ({missing}). Run all of them.")
    place = {id: number for number, id in enumerate(ids or ())}
    samples = sorted(found.values(), key=lambda x: (place.get(x["id"], 0), x["epoch"]))
    return [
        Row(x["id"], x["epoch"], scores, bool(x.get("error")), _usage(x), _metadata(x))
        for x, scores in zip(samples, _scores(samples), strict=True)
    ]


def _scores(samples: list[Json]) -> list[dict[str, Any]]:
    """A scorer that gives a dict has a score for each key, named by the key as Inspect does."""
    given: list[Any] = [{} for _ in samples]
    for own, sample in zip(given, samples, strict=True):
        for scorer, score in (sample.get("scores") or {}).items():
            value = score["value"]
            for key, part in value.items() if isinstance(value, dict) else [(scorer, value)]:
                if part is not None and part == part:
                    own[scorer, key] = part
    names: list[Any] = names_in(given)
    uses, columns = Counter(key for _, key in names), {}
    for scorer, key in names:
        name = key if uses[key] == 1 or key == scorer else f"{scorer}.{key}"
        columns[name] = _numbers([own.get((scorer, key)) for own in given])
    return [{name: x[row] for name, x in columns.items()} for row in range(len(samples))]


def _numbers(values: list[Any]) -> list[Any]:
    """A sample with no grade is incorrect. Of other scores, the worst value is not known."""
    graded = all(isinstance(x, str) and x in _GRADES for x in values if x is not None)
    with suppress(ValueError, TypeError):
        return [(0.0 if graded else math.nan) if x is None else _number(x) for x in values]
    return values


def _number(value: Any) -> float:
    if isinstance(value, str):
        return float(_GRADES.get(value, _WORDS.get(value.lower(), value)))
    return float(value)


def _usage(sample: Json) -> Json:
    usage: Json = {name: sample[name] for name in ("total_time", "working_time") if name in sample}
    models = (sample.get("model_usage") or {}).values()
    for name in _USAGE:
        if name != "total_cost" or any(x.get(name) is not None for x in models):
            usage[name] = sum(x.get(name) or 0 for x in models)
    return usage


def _metadata(sample: Json) -> Json:
    return {**(sample.get("metadata") or {}), "target": sample.get("target")}
