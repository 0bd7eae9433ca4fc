"""Errors in the words of the command line: `--sep` where Python's advise `sep=`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pytest_modelgate.errors import GateError

_PHRASES = {
    "; for a file beside the test, use Path(__file__).parent / name": "",
    " Pass it to predictions().": " Name its column with that option.",
    "predictions(..., positive=...)": "--positive CLASS",
    "by= or where=": "--by",
    "optimize() takes": "--optimize takes",
    "values: ": "--scores: ",
    "id: ": "--id: ",
}
_KEYWORDS = (
    "task|model|filter|id|group|weight|sample|by|tolerance|positive|threshold|classes|logits"
    "|encoding|sep|decimal|names|sheet_name|record_path"
)
_PYTHON = re.compile(
    r"(?<!\w)'[^']*'"  # users' text, which stays as it is
    rf"|(?P<phrase>{'|'.join(map(re.escape, _PHRASES))})(?<!\wid: )"
    r"|satisfice\((?P<goal>'[^']*')\)"
    rf"|(?<![^ (])(?P<name>(?:{_KEYWORDS})(?==)|y_(?:true|pred|score)(?=[=:, ]|\. ))"
    r"=?(?P<value>(?=['\w]))?"
)


@contextmanager
def in_terms_of_options() -> Iterator[None]:
    try:
        yield
    except GateError as error:
        raise GateError(_PYTHON.sub(_reworded, str(error))) from None


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """With two files, an error must say which."""
    try:
        yield
    except GateError as error:
        raise GateError(error if str(path) in str(error) else f"In {path}: {error}") from None


def _reworded(found: re.Match[str]) -> str:
    if found["name"]:
        return f"--{found['name'].replace('_', '-')}{'' if found['value'] is None else ' '}"
    if found["goal"]:
        return f"--satisfice {found['goal']}"
    return _PHRASES.get(found["phrase"], found[0])
