"""What the file readers share: options, bytes, and columns that are parsed when first needed."""

import bz2
import codecs
import gzip
import importlib
import lzma
import unicodedata
import zlib
from abc import abstractmethod
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from pytest_modelgate.errors import GateError, is_lfs_pointer
from pytest_modelgate.inputs.columns import Origin
from pytest_modelgate.inputs.frames import Frame
from pytest_modelgate.stats.design import Array

COMPRESSED: Mapping[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma}


def read_utf8(path: Path, encoding: str) -> bytes:
    """A text file as UTF-8, with no byte-order mark and with "\\n" to end its lines."""
    content = path.read_bytes()
    try:
        if packer := COMPRESSED.get(path.suffix.lower()):
            content = packer.decompress(content)
    except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError) as error:
        raise GateError(f"{path} cannot be unpacked: {error}. Export it again.") from None
    try:
        if encoding != "utf-8" or not content.isascii():
            content = content.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise GateError(
            f"{path} is not {encoding.upper()} text (line {line:,}). Save it as UTF-8, or name its "
            "encoding, as in encoding='cp1252' or encoding='utf-16'."
        ) from None
    except LookupError, TypeError, UnicodeError:
        raise GateError(f"encoding={encoding!r} is unknown. Give one such as 'cp1252'.") from None
    if is_lfs_pointer(content):
        raise GateError(f"{path} is a Git LFS pointer. Fetch the file with: git lfs pull")
    if not content or content.isspace():
        raise GateError(f"{path} is empty. Check the step that writes it.")
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content


def library(module: str, extra: str, path: Path) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise GateError(
            f"Reading {path} needs {module.partition('.')[0]}. "
            f"Install it, or pytest-modelgate's {extra!r} extra."
        ) from None


def folded(name: str) -> str:
    """A column's name without its case and spacing."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


class File(Frame):
    """A file, parsed once for all the columns that are expected of it."""

    is_file = True

    def __init__(self, title: str) -> None:
        self.title = title
        self._texts: set[str] = set()
        self._numbers: set[str] = set()
        self._loaded: dict[str, Any] = {}

    @abstractmethod
    def _load(self, texts: Collection[str], numbers: Collection[str]) -> Mapping[str, Any]:
        """These columns. Those in `numbers` may come as floats."""

    def expect(self, texts: Collection[str], numbers: Collection[str]) -> None:
        self._texts.update(texts)
        self._numbers.update(numbers)

    def find(self, name: str) -> str | None:
        found = self._by_folded_name.get(folded(name), [])
        return self._only([known for known in found if known == name] or found, name)

    def column(self, name: str) -> Any:
        if name not in self._loaded:
            texts = {found for wanted in self._texts if (found := self.find(wanted))}
            numbers = {found for wanted in self._numbers if (found := self.find(wanted))} - texts
            texts |= {name} - numbers
            self._loaded |= self._load(texts - set(self._loaded), numbers - set(self._loaded))
        return self._loaded[name]

    def take(self, rows: Array) -> pd.DataFrame:
        self.expect(self.names, ())
        return pd.DataFrame({name: pd.Series(self.column(name)) for name in self.names}).iloc[rows]

    def detach(self) -> None:
        self._texts, self._numbers, self._loaded = set(), set(), {}

    def origin(self, name: str, size: int) -> Origin:
        return Origin(f"{self.title}, column {name!r}", "row")

    @property
    def _wanted(self) -> set[str]:
        return {folded(name) for name in self._texts | self._numbers}

    @cached_property
    def _by_folded_name(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.names:
            names.setdefault(folded(name), []).append(name)
        return names
