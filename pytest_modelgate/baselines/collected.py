"""Which tests exist, as far as one run can tell. Paths and keys are relative to `root`."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import cache
from itertools import accumulate
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from pytest_modelgate.baselines.keys import Owner, folder_of


@dataclass
class CollectedTests:
    root: Path
    patterns: Sequence[str]
    """What test files are called."""
    base: PurePosixPath
    """The folder that this run keeps baselines under."""
    keys: set[str] = field(default_factory=set)
    """The baseline that each collected test has, or would have."""
    gates: set[str] = field(default_factory=set)
    """The keys of those that are gates."""
    tests: dict[str, dict[str, set[str]]] = field(default_factory=dict)
    """The classes and functions of each file, with the parameters of their tests."""
    whole: set[str] = field(default_factory=set)
    """The files of which every test was collected."""

    def __post_init__(self) -> None:
        # A file may own thousands of baselines, and each of them asks the same of it.
        self._source = cache(lambda file: _read_source(self.root / file))
        self._test_files = cache(self._list_test_files)
        self._parameter_words = cache(self._split_parameters)

    def to_plain(self) -> tuple[Any, ...]:
        return self.keys, self.gates, self.tests, self.whole

    def absorb(self, plain: tuple[Any, ...]) -> None:
        for own, theirs in zip(self.to_plain(), plain, strict=True):
            own.update(theirs)

    def doubt(self, key: str, owner: Owner) -> str | None:
        """Why the test of a baseline that none has claimed may still exist. None if it cannot."""
        folder = folder_of(key, self.base)
        if folder is None or not (self.root / folder).is_dir():
            return f"there is no folder {folder} here, so it may be another project's"
        tails = (PurePosixPath(*folder.parts[start + 1 :]) for start in range(len(folder.parts)))
        if not self._test_files(folder) and any(self._mirrors(x, owner) for x in tails):
            return "it may belong to a run with another --modelgate-baseline-dir"
        files = self._possible_files(key, owner)
        if unseen := [file for file in files if file not in self.whole]:
            return f"this run did not collect all of {unseen[0]}"
        named = [file for file in files if self._leaves_out(file, owner)]
        return f"its test was not collected, but {named[0]} still names it" if named else None

    def seems_gone(self, key: str, owner: Owner) -> bool:
        """Whether no gate is left for a baseline. This needs no proof: nothing is deleted."""
        if key in self.gates:
            return False
        unseen = (file for file in self._possible_files(key, owner) if file not in self.whole)
        return not any(
            owner.name in self._source(file).texts or self._defines(file, owner) for file in unseen
        )

    def _possible_files(self, key: str, owner: Owner) -> list[str]:
        """The files that may hold its test. A named or moved baseline can have any neighbour's."""
        if (folder := folder_of(key, self.base)) is None:
            return []
        files = {str(folder / owner.file)} if (self.root / folder / owner.file).exists() else set()
        if owner.name or owner.key(self.base / folder) != key:
            files |= self._test_files(folder)
        return sorted(files)

    def _mirrors(self, folder: PurePosixPath, owner: Owner) -> bool:
        """Whether the test may be in `folder`, while its baseline is kept somewhere else."""
        return bool(self._possible_files(owner.key(self.base / folder), owner))

    def _defines(self, file: str, owner: Owner) -> bool:
        """Whether the source defines it. A method may be inherited, so its class will do."""
        source, outermost = self._source(file), owner.function.partition("::")[0]
        inherits = outermost in source.names and outermost not in source.with_tests
        return PurePosixPath(file).name == owner.file and (
            owner.function in source.names or inherits
        )

    def _leaves_out(self, file: str, owner: Owner) -> bool:
        """Whether the source has a test or case that it leaves out here, say for want of a GPU."""
        names, texts, _ = self._source(file)
        if PurePosixPath(file).name == owner.file:
            tests = self.tests.get(file, {})
            for path in enclosing(owner.function):
                if path not in tests:
                    return path in names or owner.name in texts
            if owner.parameters not in tests[owner.function]:
                known = self._parameter_words(file, owner.function)
                new = set(owner.parameters.split("-")) - known
                return owner.parameters in texts or (bool(new) and new <= texts)
        return owner.name in texts

    def _list_test_files(self, folder: PurePosixPath) -> set[str]:
        patterns = [PurePosixPath(pattern).name for pattern in self.patterns]
        names = (path.name for path in (self.root / folder).glob("*.py"))
        return {str(folder / name) for name in names if any(fnmatch(name, x) for x in patterns)}

    def _split_parameters(self, file: str, function: str) -> set[str]:
        return {word for case in self.tests[file][function] for word in case.split("-")}


class _Source(NamedTuple):
    names: set[str]
    """What the file defines or imports, a method as `Class::name`."""
    texts: set[str]
    """Its constants."""
    with_tests: set[str]
    """The classes that define a test of their own."""


def enclosing(function: str) -> Iterator[str]:
    """`A`, `A::B` and `A::B::test_c`, for the last of them."""
    return accumulate(function.split("::"), "{}::{}".format)


def _read_source(path: Path) -> _Source:
    try:
        tree = ast.parse(path.read_bytes())
    except OSError, SyntaxError, ValueError:
        return _Source(set(), set(), set())
    names = set(_defined(tree, ""))
    texts = {str(node.value) for node in ast.walk(tree) if isinstance(node, ast.Constant)}
    return _Source(
        names, texts, {name.partition("::test")[0] for name in names if "::test" in name}
    )


def _defined(node: ast.AST, prefix: str) -> Iterator[str]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield prefix + child.name
            yield from _defined(child, f"{prefix}{child.name}::")
        elif isinstance(child, ast.alias):
            yield prefix + (child.asname or child.name)
        else:
            yield from _defined(child, prefix)
