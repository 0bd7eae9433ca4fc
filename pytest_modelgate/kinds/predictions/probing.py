"""Recognises a function from text to text by what it does, however it is written.

A baseline keeps no text, so a function that has learnt to drop "uh" would flatter today's outputs
alone. It is tried on a fixed sentence, and on the texts that its own code and data hold.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

_SENTENCE = (
    "Um,  Dr. O'Neil's CAFÉ won't open [noise] (at 12.50) - the colour's twenty-one ４%! 你好。"
)
_DEEPEST, _MOST_ITEMS = 6, 5_000
"""What lies deeper, or in a larger collection, is a library's own model or vocabulary."""


def fingerprint(fn: Callable[[str], str]) -> str:
    made = _tried(fn, _SENTENCE)
    own = f" {' 0 '.join(sorted(_texts_in(fn)))} "
    lost = sorted(_words(own) - _words(_tried(fn, f"0{own}0")))
    return hashlib.sha256(ascii([made, lost]).encode()).hexdigest()[:8]


def _tried(fn: Callable[[str], str], text: str) -> str:
    with suppress(Exception):  # it need only work on the user's own texts
        return str(fn(text))
    return text


def _words(text: str) -> Counter[str]:
    return Counter(re.findall(r"[^\W\d_]+", text.casefold()))


def _texts_in(fn: object) -> set[str]:
    """Patterns come without their escapes, so that they may match themselves."""
    texts, level = set(), [fn]
    for _ in range(_DEEPEST):
        level = list({id(x): x for thing in level for x in _held_by(thing)}.values())
        texts |= {x for x in level if isinstance(x, str)}
        if len(level) > _MOST_ITEMS:
            break
    return {re.sub(r"\\[A-Za-z]", " ", text).replace("\\", "") for text in texts}


def _held_by(thing: Any) -> Iterable[object]:
    match thing:
        case re.Pattern():
            return [thing.pattern]
        case FunctionType():
            named = [thing.__globals__.get(name) for name in _names(thing.__code__)]
            cells = [x.cell_contents for x in thing.__closure__ or () if x != CellType()]
            constants = [x for x in thing.__code__.co_consts if x is not thing.__doc__]
            return [*constants, *named, *cells, *(thing.__defaults__ or ())]
        case CodeType():
            return thing.co_consts
        case MethodType():
            return [thing.__self__, thing.__func__]
        case partial():
            return [thing.func, *thing.args, *thing.keywords.values()]
        case Mapping() | list() | tuple() | set() | frozenset():
            # One that has taken in the sentence is a cache, which holds whatever it has seen.
            items = list(thing) if len(thing) <= _MOST_ITEMS else []
            return [] if any(x is _SENTENCE for x in items) else items
        case ModuleType() | type():
            return []
    return list(getattr(thing, "__dict__", {}).values())


def _names(code: CodeType) -> list[str]:
    inner = (x for x in code.co_consts if isinstance(x, CodeType))
    return [*code.co_names, *(name for x in inner for name in _names(x))]
