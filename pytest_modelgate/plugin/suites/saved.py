"""The files of `--modelgate-save`: one for each run, with a line for each case as it ends.

The first line has the state of the checkout. Any other holds a digest of its case and numbers.
Under `MODELGATE_KEY` it is encrypted, and only then does it also hold text: the assertion's
message, and a batch's ids, labels and slices.
"""

import base64
import hmac
import json
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from cryptography.fernet import Fernet, InvalidToken

from pytest_modelgate.errors import GateError
from pytest_modelgate.gate.suite.row import Row
from pytest_modelgate.inputs.one_way import KEY_VARIABLE, hash_keys
from pytest_modelgate.plugin.options import Settings
from pytest_modelgate.plugin.suites.checkout import SAVED, Checkout

_FORMAT = 1


class Loaded(NamedTuple):
    row: Row
    time: str
    """When it was measured, in UTC."""
    folder: Path


class SavedCases:
    def __init__(self, root: Path, settings: Settings) -> None:
        self._secret = b"".join(hash_keys())
        self._path = settings.save and settings.save / f"{uuid.uuid4().hex}{SAVED}"
        if settings.save or settings.load:
            reports = filter(None, (*settings.reports, settings.junit))
            self._checkout = Checkout(root, reports)

    def save(self, key: str, row: Row, time: str | None = None) -> bool:
        """False if the row is too private to be written without a key."""
        if self._path is None or (row.private and not self._secret):
            return self._path is None
        time = time or datetime.now(UTC).isoformat()
        line: dict[str, Any] = {"case": key, "time": time, "row": row._replace(message="")}
        if self._secret:
            line = {"sealed": _sealed(json.dumps(line | {"row": row}).encode(), self._secret)}
        with self._path.open("a", encoding="ascii") as file:
            if not file.tell():
                file.write(json.dumps({"format": _FORMAT, **self._checkout.state}) + "\n")
            file.write(json.dumps(line) + "\n")
        return True

    def load(self, folders: tuple[Path, ...]) -> dict[str, Loaded]:
        """Of a case that was saved several times, the latest."""
        found = [
            (key, Loaded(row, time, folder))
            for folder in folders
            for path in sorted(folder.rglob(f"*{SAVED}"))
            for key, time, row in self._read(path)
        ]
        return dict(sorted(found, key=lambda pair: pair[1].time))

    def _read(self, path: Path) -> Iterator[tuple[str, str, Row]]:
        # What follows the last line break was cut short when its run was killed.
        for number, text in enumerate(path.read_bytes().split(b"\n")[:-1], 1):
            try:
                line = json.loads(text)
                if number == 1:
                    self._check(line)
                    continue
                if "sealed" in line:
                    line = json.loads(_unsealed(line["sealed"], self._secret))
                yield (
                    line["case"],
                    datetime.fromisoformat(line["time"]).isoformat(),
                    Row(*line["row"]),
                )
            except GateError as error:
                raise GateError(f"{path} {error}") from None
            except ValueError, LookupError, TypeError, AttributeError:
                fix = "that line to run its case" if number > 1 else "the file to run its cases"
                raise GateError(
                    f"{path} is damaged in line {number}. Delete {fix} again."
                ) from None

    def _check(self, header: Any) -> None:
        if header["format"] != _FORMAT:
            raise GateError("was saved by another version of pytest-modelgate. Use that one.")
        self._checkout.require(header)


def _sealed(content: bytes, secret: bytes) -> str:
    return _cipher(secret).encrypt(content).decode()


def _unsealed(text: str, secret: bytes) -> bytes:
    if not secret:
        raise GateError(f"was saved under a {KEY_VARIABLE}, and none is set. Set the same one.")
    try:
        return _cipher(secret).decrypt(text)
    except InvalidToken:
        raise GateError(
            f"was saved under another {KEY_VARIABLE}, or has been changed since."
        ) from None


def _cipher(secret: bytes) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(hmac.digest(secret, b"saved cases", "sha256")))
