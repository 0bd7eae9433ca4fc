"""Reads a test's markers into its goals and the key of its baseline."""

import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import pytest

from pytest_modelgate.baselines.keys import Owner, relative
from pytest_modelgate.errors import GateError, closest, suggest
from pytest_modelgate.goals.grammar import Goal, optimizing, satisficing, second_optimize
from pytest_modelgate.kinds.catalog import check_goal
from pytest_modelgate.plugin.marked import MOST_SAMPLES, is_case, is_sample_count

_COMPARISON = re.compile(r"(?:(?<!-)[<>≤≥]=?|==|\s=)\s*(?:[-+.$\d]|baseline)")
_MEANT = {
    "satisfice": "satisfice",
    "optimize": "optimize",
    "maximize": "optimize",
    "minimize": "optimize",
}


@dataclass(frozen=True)
class Declaration:
    """What a test's markers say."""

    goals: tuple[Goal, ...]
    owner: Owner
    key: str
    rolling: bool


def declaration(item: pytest.Item, base: PurePosixPath) -> Declaration:
    _refuse_misspelt(item)
    if base.parts and not item.path.is_relative_to(item.config.rootpath):
        raise GateError(
            f"--modelgate-baseline-dir mirrors the folders under {item.config.rootpath}, and this "
            "test lies outside it. Give a --rootdir that holds every test."
        )
    for name in () if is_case(item) else ("samples", "id", "group"):
        if setting(item, name, None) is not None:
            raise GateError(f"modelgate({name}=...) is for the cases of a suite. Add suite=True.")
    goals = _optimizing_goal(item)
    for marker in reversed(list(item.iter_markers("satisfice"))):
        goals += _call(satisficing, marker)
    for goal in goals:
        check_goal(goal)
    return Declaration(tuple(goals), *identity(item, base), setting(item, "rolling", False))


def identity(item: pytest.Item, base: PurePosixPath) -> tuple[Owner, str]:
    """A test as the owner of a baseline, and that baseline's key."""
    classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    function = "::".join([*classes, getattr(item, "originalname", item.name)])
    callspec = None if is_case(item) else getattr(item, "callspec", None)
    name = setting(item, "name", None)
    owner = Owner(item.path.name, function, callspec.id if callspec else "", name)
    return owner, owner.key(base / relative(item.path.parent, item.config.rootpath))


def positional_parameter(item: pytest.Item) -> str | None:
    """A parameter that pytest numbered for want of an id, as in `model0` or `<lambda>1`."""
    return numbered(item, set(given_ids(item)))


def numbered(item: pytest.Item, given: set[str]) -> str | None:
    """As `positional_parameter`, with the words of the ids that the user has `given`."""
    if (callspec := getattr(item, "callspec", None)) is None:
        return None
    for name, value in callspec.params.items():
        if not isinstance(value, str | int | float):
            stem = re.escape(str(getattr(value, "__name__", name)))
            if set(re.findall(rf"(?<![^-]){stem}_?[0-9]+(?![^-])", callspec.id)) - given:
                return str(name)
    return None


def given_ids(item: pytest.Item) -> Iterator[str]:
    for marker in item.iter_markers("parametrize"):
        for listed in (*marker.args[1:], *marker.kwargs.values()):
            for case in listed if isinstance(listed, list | tuple) else ():
                if isinstance(text := getattr(case, "id", case), str):
                    yield from text.split("-")


def _refuse_misspelt(item: pytest.Item) -> None:
    """pytest only warns of an unknown marker, and the gate would pass without that goal."""
    known = {re.split(r"[:(]", line)[0].strip() for line in item.config.getini("markers")}
    for marker in item.iter_markers():
        unknown = marker.name not in known and (marker.args or marker.kwargs)
        if unknown and (match := closest(marker.name, _MEANT)):
            raise GateError(
                f"There is no marker {marker.name!r}. Did you mean {_MEANT[match]!r}? "
                "If it is your own, list it under markers in pytest's configuration."
            )


def _optimizing_goal(item: pytest.Item) -> list[Goal]:
    """The nearest `optimize`. A parameter's marker is nearer than its function's."""
    callspec = getattr(item, "callspec", None)
    of_parameter = {id(marker) for marker in callspec.marks} if callspec else set()
    levels: dict[object, list[Goal]] = {"parameter": []}
    for node, marker in item.iter_markers_with_node("optimize"):
        level = levels.setdefault("parameter" if id(marker) in of_parameter else node, [])
        if (goal := _call(optimizing, marker)) not in level:  # a rerun applies markers again
            level.append(goal)
        if len(level) > 1:
            raise GateError(second_optimize(*level[::-1]))
    return next(filter(None, levels.values()), [])


def setting(item: pytest.Item, name: str, default: Any) -> Any:
    """An argument of the nearest `modelgate` marker that gives it."""
    given = [_call(_modelgate, marker)[name] for marker in item.iter_markers("modelgate")]
    return next((value for value in given if value is not None), default)


def _modelgate(
    name: str | None = None,
    *,
    rolling: bool | None = None,
    suite: bool | None = None,
    samples: int | None = None,
    id: str | list[str] | None = None,
    group: str | None = None,
) -> dict[str, Any]:
    if name is not None and not (isinstance(name, str) and name.strip()):
        raise GateError(f"modelgate(name={name!r}) is no name. Give text, such as 'wake-word'.")
    if name and _COMPARISON.search(name):
        raise GateError(
            f"modelgate() takes a baseline's name, and would never judge the goal {name!r}. "
            f"Write @pytest.mark.satisfice({name!r})."
        )
    for keyword, flag in (("rolling", rolling), ("suite", suite)):
        if flag is not None and not isinstance(flag, bool):
            raise GateError(f"modelgate({keyword}={flag!r}) takes True or False.")
    if samples is not None and not is_sample_count(samples):
        raise GateError(
            f"modelgate(samples={samples!r}) takes a number from 1 to {MOST_SAMPLES:,}."
        )
    ids = id if isinstance(id, list | tuple) and id else [id]
    for keyword, given in (*(("id", part) for part in ids), ("group", group)):
        if given is not None and not (isinstance(given, str) and given):
            raise GateError(f"modelgate({keyword}=...) takes a parameter's name, not {given!r}.")
    return {"name": name, "rolling": rolling, "samples": samples, "id": id, "group": group}


def _call[T](read: Callable[..., T], marker: Any) -> T:
    signature = inspect.signature(read)
    keywords = [p.name for p in signature.parameters.values() if p.default is not p.empty]
    for keyword in marker.kwargs.keys() - signature.parameters.keys():
        raise GateError(
            f"{marker.name}() has no argument {keyword!r}. {suggest(keyword, keywords)}"
        )
    try:
        signature.bind(*marker.args, **marker.kwargs)
    except TypeError as error:
        hint = " It takes one metric; give the others to satisfice()." if read is optimizing else ""
        raise GateError(f"{marker.name}(): {error}.{hint}") from None
    return read(*marker.args, **marker.kwargs)
