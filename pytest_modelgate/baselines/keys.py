"""Where a gate's baseline lives, and whose it is.

A key is a baseline's path from pytest's rootdir, without its ending: BASE/TESTS/__baselines__/NAME.
TESTS is the test's folder, and BASE is `.` unless the run names a folder for its baselines.
"""

import hashlib
import os
import re
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pytest_modelgate.baselines.files import SUMMARY

FOLDER = "__baselines__"
_LONGEST = 100


class Owner(NamedTuple):
    """The test that a baseline belongs to."""

    file: str
    """The name of its file, without its folder."""
    function: str
    """With the classes around it: `TestModel::test_accuracy`."""
    parameters: str = ""
    name: str | None = None
    """From `modelgate(name=...)`."""

    @classmethod
    def parse(cls, test: str, name: str | None) -> Owner:
        file, _, rest = test.partition("::")
        function, _, parameters = rest.partition("[")
        return cls(file, function, parameters.removesuffix("]"), name)

    @property
    def test(self) -> str:
        """Empty for a baseline that a script saved."""
        test = f"{self.file}::{self.function}" if self.file else ""
        return f"{test}[{self.parameters}]" if self.parameters else test

    def key(self, folder: PurePosixPath) -> str:
        """The baseline's path without its ending. Users' text never becomes a path as it is."""
        stem = self.name or f"{PurePosixPath(self.file).stem}.{self.function.replace('::', '.')}"
        label = f"{stem}-{self.parameters}" if self.parameters else stem
        safe = re.sub(r"[^A-Za-z0-9_.-]+|^[.-]|\.{2,}", "_", label)[:_LONGEST]
        # Some file systems ignore case, and parameters and names often differ in nothing else.
        own_words = self.parameters + (self.name or "")
        if safe != label or own_words != own_words.lower():
            safe += "-" + hashlib.sha256(label.encode(errors="replace")).hexdigest()[:8]
        return str(folder / FOLDER / safe)


def folder_of(key: str, base: PurePosixPath) -> PurePosixPath | None:
    """The folder of the tests that may own a baseline, or None if it does not lie under `base`."""
    folder = PurePosixPath(key).parent.parent
    return folder.relative_to(base) if folder.is_relative_to(base) else None


def shared_baseline_message(test: str, other: str, key: str) -> str:
    return (
        f"{test} and {other} share the baseline {key}{SUMMARY}. "
        "Give each its own modelgate(name=...)."
    )


def relative(path: Path, root: Path) -> str:
    """The path from `root`, or the whole path if there is none, as across Windows drives."""
    try:
        return Path(os.path.relpath(path, root)).as_posix()
    except ValueError:
        return path.as_posix()
