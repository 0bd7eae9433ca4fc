"""Where a run reads baselines: the controller's work tree and git ref, from any machine."""

from functools import cached_property
from typing import Any

import pytest

from pytest_modelgate.baselines.collected import CollectedTests
from pytest_modelgate.baselines.files import BaselineStore, Files, Ref
from pytest_modelgate.baselines.git import GitRef
from pytest_modelgate.baselines.keys import FOLDER, folder_of
from pytest_modelgate.baselines.renames import Renames
from pytest_modelgate.baselines.store import WorkTree
from pytest_modelgate.errors import GateError


class BaselineStores:
    """The work tree's baselines, and the ref's if the run has one."""

    def __init__(self, config: pytest.Config, ref: str | None, collected: CollectedTests) -> None:
        self._root, self._collected = config.rootpath, collected
        given = getattr(config, "workerinput", {})
        self.tree: BaselineStore = WorkTree(self._root)
        self.ref: Ref | None = None
        if channel := given.get("modelgate_channel"):
            self.tree = _Remote(channel, None)
            self.ref = _Remote(channel, ref) if ref else None
        elif ref:
            self.ref = GitRef(
                self._root, ref, config.invocation_params.dir, given.get("modelgate_commit")
            )

    def pinned_commit(self) -> str:
        """The ref's commit. Raises if the ref cannot protect the run's folder of baselines."""
        assert isinstance(self.ref, GitRef)
        if (base := self._collected.base).parts:
            self.ref.require_in_git(str(base / FOLDER))
        return self.ref.commit

    @cached_property
    def renames(self) -> Renames:
        assert self.ref is not None
        return Renames(self.tree, self.ref, self._collected)

    def answer(self, at_ref: bool, method: str, key: str) -> tuple[Any, str | None]:
        """The controller's reply to a worker that may not share its disk, or else an error."""
        try:
            if self.ref and method == "inherited":
                return self.ref.inherited(), None
            if self.ref and method == "moved":
                return self.ref.moved(key), None
            store = self.ref if self.ref and at_ref else self.tree
            folder = folder_of(key, self._collected.base)
            if not at_ref and folder and not (self._root / folder).is_dir():
                raise GateError(
                    f"The controller has no folder {folder} in {self._root}. "
                    "Give it and its workers the same tests and the same rootdir."
                )
            return tuple(store.read(key)) if method == "read" else store.summary(key), None
        except Exception as error:  # a worker that got no reply would wait for ever
            return None, str(error) or repr(error)


class _Remote:
    """Asks the controller, since a worker's own checkout may be out of date or lack .git."""

    def __init__(self, channel: Any, ref: str | None) -> None:
        self._channel, self.name = channel, ref or ""

    def read(self, key: str) -> Files:
        return Files(*self._ask("read", key))

    def summary(self, key: str) -> bytes | None:
        content: bytes | None = self._ask("summary", key)
        return content

    def inherited(self) -> list[str]:
        return list(self._ask("inherited", ""))

    def moved(self, key: str) -> bool:
        return bool(self._ask("moved", key))

    def _ask(self, method: str, key: str) -> Any:
        self._channel.send((bool(self.name), method, key))
        reply, error = self._channel.receive()
        if error:
            raise GateError(error)
        return reply
