"""Finds the baseline that a gate had at a git ref under another name."""

import json
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice, product

from pytest_modelgate.baselines.collected import CollectedTests
from pytest_modelgate.baselines.files import SUMMARY, BaselineStore, Ref, at
from pytest_modelgate.baselines.keys import Owner, folder_of
from pytest_modelgate.baselines.summary import owner_of, read_summary
from pytest_modelgate.errors import GateError
from pytest_modelgate.kinds.metric import Key
from pytest_modelgate.results import Json

_MOST_TIED = 10
"""How many equally likely predecessors a gate is given. It reads each of them."""


class Renames:
    """Matches the gates that are new on a branch with the ref's baselines that lost theirs."""

    def __init__(self, tree: BaselineStore, ref: Ref, collected: CollectedTests) -> None:
        self._tree, self._ref, self._collected = tree, ref, collected

    @cached_property
    def orphans(self) -> dict[str, Json]:
        """The summaries of the ref's baselines whose gate is gone from this branch.

        If the ref has none in this run's folder of baselines, they may have been moved there.
        """
        with at(self._ref):
            keys = self._ref.inherited()
            keys = [key for key in keys if folder_of(key, self._collected.base)] or keys
            unclaimed = [key for key in keys if key not in self._collected.gates]
            summaries = {key: _summary(self._ref, key) for key in unclaimed}
        return {
            key: summary
            for key, summary in summaries.items()
            if summary and self._collected.seems_gone(key, owner_of(summary))
        }

    def predecessors(self, key: str, owner: Owner, compared: Collection[Key]) -> list[str]:
        """The orphans that a new gate is likeliest to have had: one, if it is clear."""
        own = _summary(self._tree, key)
        return self._continued_by(own, owner) or self._left_behind.likeliest(compared, owner, own)

    def _continued_by(self, own: Json | None, owner: Owner) -> list[str]:
        """The likeliest of the orphans whose history or model a baseline has."""
        if own is None:
            return []
        history = _entries(own)
        earlier = (history[: end + 1] for end in range(len(history)))
        return self._by_origin.likeliest([_model(own), *earlier], owner, own)

    @cached_property
    def _by_origin(self) -> _Index:
        return _Index(self.orphans, lambda summary: (_model(summary), _entries(summary)))

    @cached_property
    def _left_behind(self) -> _Index:
        """The orphans that did not move with their test, by the measurements that they compare."""
        moved = set()
        for key in self._collected.gates - set(self._ref.inherited()):
            with suppress(GateError):  # its own test says so
                if own := _summary(self._tree, key):
                    moved.update(self._continued_by(own, owner_of(own)))
        return _Index({old: x for old, x in self.orphans.items() if old not in moved}, _compared)


class _Index:
    """Finds baselines by a trait, in a time that does not grow with their number."""

    def __init__(
        self, summaries: dict[str, Json], traits: Callable[[Json], Iterable[Hashable]]
    ) -> None:
        self._keys: dict[Hashable, dict[str, str]] = {}
        """For a trait and a likeness, the first key of each model that has them."""
        for key, summary in sorted(summaries.items()):
            model = _model(summary)
            for entry in product(traits(summary), _likenesses(owner_of(summary), summary)):
                self._keys.setdefault(entry, {}).setdefault(model, key)

    def likeliest(self, traits: Collection[Hashable], owner: Owner, own: Json | None) -> list[str]:
        """Of the baselines with any of the traits, those most like a gate's: one for each model."""
        for likeness in _likenesses(owner, own):
            tied: dict[str, str] = {}
            for trait in traits:
                for model, key in islice(self._keys.get((trait, likeness), {}).items(), _MOST_TIED):
                    tied[model] = min(key, tied.get(model, key))
            if tied:
                return sorted(tied.values())
        return []


def _likenesses(owner: Owner, summary: Json | None) -> Iterator[tuple[object, ...]]:
    """Each choice of what two baselines may have in common, the most telling first."""
    data = summary["history"][-1]["data"] if summary else None
    return product(*((x, ...) for x in (data, owner.parameters, owner.function, owner.file)))


def _summary(store: BaselineStore, key: str) -> Json | None:
    content = store.summary(key)
    return None if content is None else read_summary(content, key + SUMMARY)


def _entries(summary: Json) -> tuple[str, ...]:
    return tuple(json.dumps(entry, sort_keys=True) for entry in summary["history"])


def _model(summary: Json) -> str:
    """Text that is equal for baselines of the same outputs."""
    figures = [x["about"] for x in summary["measurements"] if "rows" not in x]
    return json.dumps([summary["rows_sha256"], figures], sort_keys=True)


def _compared(summary: Json) -> set[Key]:
    return {Key(x["kind"], x["name"]) for x in summary["measurements"] if x["compared"]}
