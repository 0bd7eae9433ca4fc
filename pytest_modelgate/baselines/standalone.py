"""A baseline at a path of the user's choice, which belongs to no test."""

import os
from pathlib import Path

from pytest_modelgate.baselines.baseline import Baseline
from pytest_modelgate.baselines.files import ABSENT, ROWS, SUMMARY, digest
from pytest_modelgate.baselines.format import decode, encode
from pytest_modelgate.baselines.keys import Owner
from pytest_modelgate.baselines.store import WorkTree, Write
from pytest_modelgate.errors import GateError

OWNER = Owner("", "")
_IN_A_FOLDER = "baseline"


def exists(path: str | os.PathLike[str]) -> bool:
    """Whether the path names a baseline, and not some other JSON file or folder."""
    summary = WorkTree(Path.cwd()).summary(key_of(path))
    return summary is not None and b'"rows_sha256"' in summary and b'"history"' in summary


class SavedBaselines:
    """What one gate reads and writes. It replaces no baseline that has moved since it read it."""

    def __init__(self) -> None:
        self._seen: dict[Path, str | None] = {}

    def read(self, path: str | os.PathLike[str]) -> Baseline:
        files = WorkTree(Path.cwd()).read(key := key_of(path))
        if (baseline := decode(files, key)) is None:
            raise GateError(f"There is no baseline {key}{SUMMARY}. Store one with gate.save(path).")
        self._seen[Path(key).resolve()] = digest(files.summary)
        return baseline

    def write(self, path: str | os.PathLike[str], baseline: Baseline) -> None:
        """It replaces a baseline, and never any other file."""
        tree, key, place = WorkTree(Path.cwd()), key_of(path), Path(key_of(path)).resolve()
        old = tree.summary(key)
        if not exists(path) and tree.read(key) != ABSENT:
            taken = key + (ROWS if old is None else SUMMARY)
            raise GateError(
                f"{taken} is there already, and is no baseline. Save under another name."
            )
        if self._seen.get(place, digest(old)) != digest(old):
            raise GateError(
                f"{key}{SUMMARY} has changed since this gate read it, so the model was not "
                "compared with it and is not saved. Judge it again on a new Gate(baseline=...)."
            )
        tree.write({key: Write(digest(old), files := encode(baseline))})
        if place in self._seen:
            self._seen[place] = digest(files.summary)


def key_of(given: str | os.PathLike[str]) -> str:
    """The path of both files, without their endings."""
    if not isinstance(given, str | os.PathLike) or not os.fspath(given):
        raise GateError(f"A baseline is given by its path, not by {given!r}.")
    path = Path(given).expanduser()
    if path.is_dir() or os.fspath(given).endswith(("/", os.sep)):
        return str(path / _IN_A_FOLDER)
    return str(path.with_suffix("") if path.suffix in (SUMMARY, ROWS) else path)
