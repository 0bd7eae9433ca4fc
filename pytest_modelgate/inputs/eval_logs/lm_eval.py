"""lm-evaluation-harness's logs: a results file, and beside it a file of samples for each task."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pytest_modelgate.errors import GateError
from pytest_modelgate.inputs.eval_logs.base import Log, Row, read_json
from pytest_modelgate.results import Json

_TIME = r"(\d{4}-\d\d-\d\dT[\d.-]*\d)"
_SAMPLES = re.compile(rf"samples_(.+)_{_TIME}\.jsonl(?:\.\w+)?")
_RESULTS = re.compile(rf".+_{_TIME}\.json(?:\.\w+)?")
_BULK = ("arguments", "resps", "filtered_resps")
"""The prompts and replies, which take most of a line."""
_NOT_SCORES = (
    *_BULK,
    "doc_id",
    "doc",
    "target",
    "filter",
    "doc_hash",
    "prompt_hash",
    "target_hash",
)
_RENAMED = {"perplexity": "loglikelihood"}
"""The harness logs a document's log-likelihood under that name, where higher is better."""


def named_logs(path: Path) -> list[Log]:
    """The log of a file of samples that still has the harness's name for it."""
    if not (match := _SAMPLES.fullmatch(path.name)):
        return []
    beside = (read_json(x) for x, found in _beside(path, _RESULTS) if found[1] == match[2])
    results: Json = next(filter(_are_results, beside), {})
    return [_task_log(match[1], path, results)]


def logs(path: Path, content: Any) -> list[Log]:
    lines = content if isinstance(content, list) else [content]
    if lines and isinstance(lines[0], dict) and {"doc_id", "resps"} <= lines[0].keys():
        return [Log(path.stem, path.parent.name, path, lambda: list(map(_row, lines)))]
    if not _are_results(content):
        return []
    time = (match := _RESULTS.fullmatch(path.name)) and match[1]
    files = {found[1]: x for x, found in _beside(path, _SAMPLES) if found[2] == time}
    tasks = {task: _task_log(task, files.get(task, path), content) for task in content["configs"]}
    groups = {name: parts for name, parts in (content.get("group_subtasks") or {}).items() if parts}

    def members(name: str) -> list[str]:
        return (
            [task for part in groups[name] for task in members(part)] if name in groups else [name]
        )

    def joined(group: str) -> list[Row]:
        return [
            replace(row, id=f"{task}/{row.id}", metadata={"task": task, **row.metadata})
            for task in members(group)
            for row in tasks[task].rows()
        ]

    model = _model(path, content)
    return [*(Log(name, model, path, partial(joined, name)) for name in groups), *tasks.values()]


def _are_results(content: Any) -> bool:
    return isinstance(content, dict) and {"results", "configs"} <= content.keys()


def _beside(path: Path, name: re.Pattern[str]) -> Iterator[tuple[Path, re.Match[str]]]:
    return ((x, found) for x in sorted(path.parent.iterdir()) if (found := name.fullmatch(x.name)))


def _model(path: Path, results: Json) -> str:
    return str(results.get("model_name") or path.parent.name)


def _task_log(task: str, path: Path, results: Json) -> Log:
    """`path` is the file of samples, or where there is none the results."""

    def rows() -> list[Row]:
        lines = (
            read_json(path, _BULK)
            if _SAMPLES.fullmatch(path.name)
            else results.get("samples", {}).get(task)
        )
        if lines is None:
            raise GateError(
                f"{path} has no samples of {task} beside it. Run lm_eval with --log_samples, and "
                "keep its files' names."
            )
        found = [_row(line) for line in (lines if isinstance(lines, list) else [lines])]
        documents = results.get("n-samples", {}).get(task, {}).get("effective", 0)
        filters = {
            x.partition(",")[2] for x in results.get("results", {}).get(task, ()) if "," in x
        }
        if len(found) < (expected := documents * len(filters)):
            raise GateError(
                f"{path} has {len(found):,} of the {expected:,} lines that its results count. "
                "Copy it again."
            )
        return found

    return Log(task, _model(path, results), path, rows)


def _row(line: Json) -> Row:
    """A metric of the whole corpus, such as F1 or BLEU, logs a list. That is no score."""
    names = line.get("metrics") or [name for name in line if name not in _NOT_SCORES]
    scores = {_RENAMED.get(x, x): line[x] for x in names if not isinstance(line[x], list | dict)}
    metadata = {x: line[x] for x in names if isinstance(line[x], list | dict)}
    metadata |= {name: line[name] for name in ("target", "doc_hash") if name in line}
    metadata |= {f"doc.{k}" if k in metadata else k: x for k, x in line["doc"].items()}
    return Row(line["doc_id"], 0, scores, metadata=metadata, filter=line.get("filter"))
