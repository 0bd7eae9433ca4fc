"""The state of the checkout that cases are measured in."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pytest_modelgate.baselines.git import GitRef, repository_of
from pytest_modelgate.baselines.keys import relative
from pytest_modelgate.errors import GateError, some
from pytest_modelgate.gate.suite.row import digest
from pytest_modelgate.results import Json

SAVED = ".modelgate.jsonl"
"""How the name of a file of saved cases ends."""


class Checkout:
    """Its commit, and digests of the tracked files that differ from it.

    What runs write is no change: baselines, saved cases and the `reports`.
    """

    def __init__(self, root: Path, reports: Iterable[Path]) -> None:
        self.state: Json = {"commit": None, "changed": {}, "reports": []}
        if repository_of(root.resolve()) is None:
            return
        with suppress(GateError):  # there is no commit yet, or no git
            self._head = GitRef(root, "HEAD", root)
            self.state["commit"] = self._head.commit
        if self.state["commit"]:
            self._changed = self._head.uncommitted(lambda path: not path.name.endswith(SAVED))
            self.state["changed"] = {digest(path): x for path, x in self._changed.items()}
            self.state["reports"] = [digest(relative(x.resolve(), self._head.top)) for x in reports]

    def require(self, then: Json) -> None:
        """Refuse what was measured in another state."""
        now = self.state
        if then["commit"] != now["commit"]:
            old, new = (
                f"commit {x['commit'][:10]}" if x["commit"] else "no commit" for x in (then, now)
            )
            raise GateError(
                f"was measured at {old}, and this checkout is at {new}. Check out the one that "
                "was measured, or delete the file to run its cases again."
            )
        changed = {name for name, _ in then["changed"].items() ^ now["changed"].items()}
        if changed := changed - {*then["reports"], *now["reports"]}:
            paths = sorted({*self._head.tracked(), *self._changed})
            named = some(path for path in paths if digest(path) in changed) or "a file"
            raise GateError(
                f"was measured before a change to {named}. Undo the change, or delete the saved "
                "files to run their cases again."
            )
