"""Tables in files: each format's reader, chosen by the file's suffix."""

import os
from pathlib import Path

from pytest_modelgate.errors import GateError
from pytest_modelgate.inputs.files.base import COMPRESSED, read_utf8
from pytest_modelgate.inputs.files.delimited import Delimited
from pytest_modelgate.inputs.files.options import Options
from pytest_modelgate.inputs.files.parquet import Parquet, ParquetFolder
from pytest_modelgate.inputs.files.records import Records
from pytest_modelgate.inputs.files.workbook import Workbook
from pytest_modelgate.inputs.frames import Frame

_PARQUET = (".parquet", ".pq")
_NOT_READ = (
    *(".xls", ".xlsb", ".ods", ".numbers", ".zip", ".zst", ".tar", ".db", ".sqlite"),
    *(".pkl", ".pickle", ".npy", ".npz", ".pt", ".h5", ".feather", ".arrow"),
)


def open_file(given: str | os.PathLike[str], options: Options) -> Frame:
    path = Path(given).expanduser()
    try:
        if not path.exists():
            raise GateError(
                f"There is no file {os.fspath(given)!r}. A relative path starts from {Path.cwd()}; "
                "for a file beside the test, use Path(__file__).parent / name."
            )
        return _open(path, options)
    except OSError as error:
        raise GateError(f"{path} cannot be read: {error.strerror or error}.") from None


def parts_of_folder(given: str | os.PathLike[str]) -> list[Frame]:
    """The files of a Parquet folder that have rows. Empty for anything else."""
    if not os.path.isdir(Path(given).expanduser()):  # noqa: PTH112 (it never raises)
        return []
    folder = open_file(given, Options())
    return [*folder.files] if isinstance(folder, ParquetFolder) else []


def _open(path: Path, options: Options) -> Frame:
    suffix = path.suffix.lower()
    if suffix in _PARQUET or any(x.suffix.lower() in _PARQUET for x in path.rglob("*.*")):
        return ParquetFolder(path) if path.is_dir() else Parquet(path)
    if suffix in (".xlsx", ".xlsm"):
        return Workbook(path, options)
    if suffix in COMPRESSED:
        suffix = Path(path.stem).suffix.lower()
    if suffix in _NOT_READ:
        raise GateError(
            f"{path}: {suffix} files are not read. Load it and pass the table, or save it as "
            "CSV, TSV, JSON, JSON Lines, Parquet or xlsx."
        )
    content = read_utf8(path, options.encoding)
    if suffix in (".json", ".jsonl", ".ndjson"):
        return Records(str(path), content, options.record_path)
    return Delimited(str(path), content, options)
