"""The option `normalize=`, which evens out text before it is compared."""

import unicodedata
from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from pytest_modelgate.errors import GateError, some
from pytest_modelgate.inputs.arrays import objects
from pytest_modelgate.inputs.columns import Raw
from pytest_modelgate.kinds.predictions.probing import fingerprint


class Normalizer:
    """True stands for lower case with no punctuation. Otherwise it is the user's function."""

    def __init__(self, given: bool | Callable[[str], str]) -> None:
        if given is not True and not callable(given):
            raise GateError(
                f"normalize={given!r} is not understood. Give True for lower case with no "
                "punctuation, or a function from text to text."
            )
        self._fn = given if callable(given) else _without_case_and_punctuation

    @property
    def setting(self) -> str:
        """What a baseline stores."""
        if self._fn is _without_case_and_punctuation:
            return "True"
        return f"function {fingerprint(self._fn)}"

    def text(self, value: object) -> object:
        if not isinstance(value, str):
            return value
        if not isinstance(made := self._fn(value), str):
            raise GateError(
                f"normalize= turned {some([repr(value)])} into a {type(made).__name__}. "
                "Have it return text."
            )
        return made

    def column(self, raw: Raw) -> Raw:
        if raw.is_numeric:
            raise GateError(f"normalize= is for text, and {raw.argument} holds numbers.")
        coded = raw.spellings()
        texts = objects([self.text(name) for name in coded.names])
        if raw.untyped:
            texts[texts == ""] = None  # as an empty cell is
        return replace(raw, values=pd.Series(texts[coded.codes], dtype=object))


def normalizer_of(given: bool | Callable[[str], str] | None) -> Normalizer | None:
    return None if given is None or given is False else Normalizer(given)


def _without_case_and_punctuation(text: str) -> str:
    marks = {ord(x): None for x in set(text) if unicodedata.category(x).startswith("P")}
    return " ".join(text.lower().translate(marks).split())
