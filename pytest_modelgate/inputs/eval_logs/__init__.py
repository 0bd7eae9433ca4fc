"""Reads the logs of lm-evaluation-harness, Inspect and promptfoo."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from pytest_modelgate.errors import GateError, some
from pytest_modelgate.inputs.eval_logs import inspect_ai, lm_eval, promptfoo
from pytest_modelgate.inputs.eval_logs.base import Log, as_frame, parsed, reading
from pytest_modelgate.inputs.files.base import read_utf8

_LOG_NAME = re.compile(r"[^.].*\.(eval|jsonl?(\.gz|\.bz2|\.xz)?)", re.IGNORECASE)
_TELLING_KEYS = (b'"eval"', b'"promptIdx"', b'"resps"', b'"configs"')
"""A file with none of these is no log, which shows without parsing it."""
_MOST_LISTED = 100


def read_eval_log(
    path: str | os.PathLike[str],
    *,
    task: str | None = None,
    model: str | None = None,
    filter: str | None = None,
) -> pd.DataFrame:
    """A log of lm-evaluation-harness, Inspect or promptfoo, with a row for each sample.

    The columns are `id`, `sample`, each score, `error`, and then usage and metadata. `path` is a
    file or a folder of logs. Where it has several tasks, models or filters, name one. promptfoo's
    prompts count as tasks, and its providers as models.
    """
    given = Path(path).expanduser()
    if not given.exists():
        raise GateError(
            f"There is no file {str(given)!r}. A relative path starts from {Path.cwd()}."
        )
    if not (logs := _logs_in(given)):
        raise GateError(
            f"{given} holds no log of lm-evaluation-harness, Inspect or promptfoo. Any other table "
            "of scores goes straight to scores(path, ...)."
        )
    return table_of(logs, given, task, model, filter)


def find_logs(path: Path) -> list[Log]:
    """The logs in a file or folder. A plain table has none."""
    may_have = path.is_dir() or (path.exists() and _LOG_NAME.fullmatch(path.name))
    return _logs_in(path) if may_have else []


def table_of(
    logs: list[Log], given: Path, task: str | None, model: str | None, filter: str | None
) -> pd.DataFrame:
    """The samples of the one that is meant, among the logs that were found at a path."""
    logs = _chosen(logs, "model", model, lambda log: log.model, given)
    log, *others = _chosen(logs, "task", task, lambda log: log.task, given)
    if others:
        files = ", ".join(str(x.path.relative_to(given)) for x in (log, *others)[:_MOST_LISTED])
        raise GateError(f"{given} has several runs of {log.task!r}. Give one's file: {files}.")
    with reading(log.path):
        if not (rows := log.rows()):
            raise GateError(f"{log.path} has no samples. Run the evaluation again, and log them.")
        frame = as_frame(_chosen(rows, "filter", filter, lambda row: row.filter, given))
        if (repeated := frame.duplicated(["id", "sample"])).any():
            raise GateError(
                f"{log.path} has {repeated.sum():,} samples twice ({some(frame['id'][repeated])}). "
                "Write each run to a file of its own."
            )
    return frame


def _logs_in(path: Path) -> list[Log]:
    files = [path]
    if path.is_dir():
        inside = (*path.glob("*"), *path.glob("[!.]*/*"))
        files = sorted(x for x in inside if _LOG_NAME.fullmatch(x.name) and x.is_file())
    logs: list[Log] = []
    covered: set[Path] = set()
    for file in files:
        if file not in covered:  # lm-eval's results bring the samples of all their tasks
            found = _logs_of(file)
            logs += found
            covered.update(log.path for log in found)
    return list(dict.fromkeys(logs))


def _logs_of(path: Path) -> list[Log]:
    with reading(path):
        if path.suffix.lower() == ".eval":
            return inspect_ai.archive_logs(path)
        if logs := lm_eval.named_logs(path):
            return logs
        text = read_utf8(path, "utf-8")
        if not any(key in text for key in _TELLING_KEYS):
            return []
        content = parsed(text, path)
        return next(
            filter(None, (x.logs(path, content) for x in (inspect_ai, lm_eval, promptfoo))), []
        )


def _chosen[T](
    items: Sequence[T], what: str, wanted: str | None, name: Callable[[T], str | None], path: Path
) -> list[T]:
    names = list(dict.fromkeys(map(name, items)))
    if wanted in names or (wanted is None and len(names) == 1):
        return [item for item in items if wanted is None or name(item) == wanted]
    if names == [None]:
        raise GateError(f"{path} has no {what}s. Leave out {what}=.")
    listed = ", ".join(map(repr, names[:_MOST_LISTED])) + (", ..." if names[_MOST_LISTED:] else "")
    problem = f"several {what}s" if wanted is None else f"no {what} {wanted!r}"
    raise GateError(f"{path} has {problem}. Give {what}= one of: {listed}.")
