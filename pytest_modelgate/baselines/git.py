"""Baselines as they are at a git ref."""

import hashlib
import os
import posixpath
import subprocess
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

from pytest_modelgate.baselines.files import SUMMARY, Files, gather
from pytest_modelgate.baselines.keys import FOLDER, relative
from pytest_modelgate.errors import GateError

_LINK, _SUBMODULE = "120000", "160000"
"""Git's modes for the entries whose content it does not hold."""
_FIXES = {
    _LINK: (
        "a symbolic link",
        "Give pytest the real path of the tests, or of the baselines with --modelgate-baseline-dir",
    ),
    _SUBMODULE: ("a repository of its own", "Start pytest inside it, with a ref of its own"),
}


class GitRef:
    """Keys are relative to `root`. The ref is resolved once, so a fetch cannot move it.

    It is a ref of the repository in which the run began, `start`, or else of the one around `root`.
    """

    def __init__(self, root: Path, name: str, start: Path, commit: str | None = None) -> None:
        self.name, self._root = name, root.resolve()
        self.top = repository_of(start.resolve()) or self._root
        self.top = Path(self._line("rev-parse", "--show-toplevel")).resolve()
        self._prefix = relative(self._root, self.top)
        self.commit = commit or self._resolve()

    def read(self, key: str) -> Files:
        files = gather(self._bytes, key)
        if files.summary is None:
            self.require_in_git(key + SUMMARY)
        return files

    def summary(self, key: str) -> bytes | None:
        return self._bytes(key + SUMMARY)

    def inherited(self) -> list[str]:
        """The ref's baselines, but for those that it gained after this branch left it."""
        at_fork = self._entries if self._fork == self.commit else self._listed(self._fork)
        return [
            relative(self.top / path, self._root).removesuffix(SUMMARY)
            for path in sorted(self._entries.keys() & at_fork.keys())
            if path.endswith(SUMMARY) and _is_baseline(path)
        ]

    def moved(self, key: str) -> bool:
        """Whether the ref has changed a baseline since this branch left it."""
        path = f":(literal){self._path(key + SUMMARY)}"
        return bool(self._git("diff-tree", "-r", self._fork, self.commit, "--", path))

    def uncommitted(self, counts: Callable[[Path], bool]) -> dict[str, str]:
        """A digest of each tracked file that differs from HEAD, by its path in the repository."""
        options = ("--no-optional-locks", "-c", "core.fileMode=false")
        status = self._git(*options, "status", "--porcelain", "-z", "-uno", "--no-renames")
        paths = (line[3:] for line in os.fsdecode(status).split("\0")[:-1])
        return {x: self._state(x) for x in paths if not _is_baseline(x) and counts(self.top / x)}

    def _state(self, path: str) -> str:
        with suppress(OSError), (self.top / path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
        # It was deleted, or is a submodule.
        diff = self._git("diff-index", "-p", "--submodule=diff", "HEAD", "--", f":(literal){path}")
        return hashlib.sha256(diff).hexdigest()

    def tracked(self) -> list[str]:
        return os.fsdecode(self._git("ls-files", "-z")).split("\0")[:-1]

    def require_in_git(self, name: str) -> None:
        """Refuse a path that git would not hold. The ref lacks it whether it is new or not."""
        path = PurePosixPath(self._path(name))
        if path.is_absolute() or path.parts[:1] == ("..",):
            raise self._unprotected(name, f"it lies outside {self.top}", "Keep it in git")
        for part in map(str, (*reversed(path.parents[:-1]), path)):
            if (mode := self._mode_here(part)) in _FIXES:
                what, fix = _FIXES[mode]
                raise self._unprotected(name, f"{part} is {what}", fix)
            if (mode := self._entries.get(part, ("", ""))[0]) in _FIXES:
                why = f"{part} is {_FIXES[mode][0]} at {self.name}"
                raise self._unprotected(name, why, "Merge the change that replaces it first")
        # A new folder brings its own .gitignore, so until a file exists only its folder counts.
        existing = f"./{path}" if (self.top / path).exists() else f"./{path.parent}/"
        if self._git("check-ignore", "--", existing, fine=(0, 1)):
            raise self._unprotected(name, "git ignores it", "Take it out of .gitignore")

    def _unprotected(self, name: str, why: str, fix: str) -> GateError:
        return GateError(
            f"The ref cannot protect {name}, because {why}. {fix}, or run "
            "without --modelgate-baseline-ref."
        )

    def _mode_here(self, path: str) -> str | None:
        if (full := self.top / path).resolve() != full:
            return _LINK
        return _SUBMODULE if (full / ".git").exists() else None

    @cached_property
    def _fork(self) -> str:
        try:
            return self._line("merge-base", "HEAD", self.commit)
        except GateError:
            return self.commit  # a shallow clone cannot tell, so the ref counts in full

    def _resolve(self) -> str:
        try:
            return self._line(
                "rev-parse", "--verify", "--end-of-options", f"{self.name}^{{commit}}"
            )
        except GateError:
            shallow = self._line("rev-parse", "--is-shallow-repository") == "true"
            fix = (
                "This clone is shallow: fetch it first, or clone in full (fetch-depth: 0 on "
                "GitHub, GIT_DEPTH: 0 on GitLab)."
                if shallow
                else "Check its spelling, or run git fetch."
            )
            raise GateError(f"git knows no commit {self.name!r}. {fix}") from None

    @cached_property
    def _entries(self) -> dict[str, tuple[str, str]]:
        return self._listed(self.commit)

    def _listed(self, commit: str) -> dict[str, tuple[str, str]]:
        """The mode and object id of each baseline file, link and submodule, by its path."""
        entries = {}
        for line in os.fsdecode(self._git("ls-tree", "-rz", commit)).split("\0")[:-1]:
            about, _, path = line.partition("\t")
            mode, _, object_id = about.split()
            if mode in _FIXES or _is_baseline(path):
                entries[path] = mode, object_id
        return entries

    def _path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self._prefix, name))

    def _bytes(self, name: str) -> bytes | None:
        path = self._path(name)
        mode, object_id = self._entries.get(path, (None, ""))
        if mode is None or mode in _FIXES:
            return None
        with suppress(OSError):  # most files are unchanged, and need no process to read them
            content = (self.top / path).read_bytes()
            if _object_id(content, len(object_id)) == object_id:
                return content
        return self._git("cat-file", "--filters", f"{self.commit}:{path}")

    def _line(self, *arguments: str) -> str:
        return os.fsdecode(self._git(*arguments)).rstrip("\r\n")

    def _git(self, *arguments: str, fine: tuple[int, ...] = (0,)) -> bytes:
        try:
            done = subprocess.run(
                ["git", *arguments], cwd=self.top, stdin=subprocess.DEVNULL, capture_output=True
            )
        except OSError as error:
            raise GateError(f"git cannot be run ({error.strerror}). Install it.") from None
        if done.returncode not in fine:
            raise GateError(f"git says: {os.fsdecode(done.stderr).strip()}")
        return done.stdout


def repository_of(folder: Path) -> Path | None:
    """The top of the work tree that holds a folder."""
    return next((top for top in (folder, *folder.parents) if (top / ".git").exists()), None)


def _is_baseline(path: str) -> bool:
    return path.split("/")[-2:-1] == [FOLDER]


def _object_id(content: bytes, digits: int) -> str:
    blob = b"blob %d\0%b" % (len(content), content)
    return hashlib.new(
        "sha1" if digits == 40 else "sha256", blob, usedforsecurity=False
    ).hexdigest()
