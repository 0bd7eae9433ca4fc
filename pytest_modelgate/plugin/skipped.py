"""Gates in a file or folder that was skipped at collection, as by `importorskip`.

Such a file cannot be imported, so its gates are read from its source. Each is collected as a
placeholder that skips, which pytest can then select, deselect and report like any other test.
"""

import ast
import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from types import ModuleType

import pytest

from pytest_modelgate.baselines.files import SUMMARY
from pytest_modelgate.baselines.keys import FOLDER, relative

_GATE_WORDS = frozenset(("modelgate", "mark.modelgate", "mark.satisfice", "mark.optimize"))
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class Placeholder(pytest.Function):
    """A test function or class that is a gate, in a file that cannot be imported."""

    line = 0

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.line, self.name


def skip_reason(report: pytest.TestReport | pytest.CollectReport) -> str:
    """Why a test was skipped or expected to fail."""
    if isinstance(report.longrepr, tuple):
        return report.longrepr[2].removeprefix("Skipped").removeprefix(": ")
    return str(getattr(report, "wasxfail", "")).removeprefix("reason: ")


def placeholders(
    collector: pytest.Collector, reason: str, base: PurePosixPath
) -> list[pytest.Item]:
    if isinstance(collector, pytest.Directory):
        inner = (child for child in collector.collect() if isinstance(child, pytest.Collector))
        return [item for child in inner for item in placeholders(child, reason, base)]
    if (module := collector.getparent(pytest.Module)) is None:
        return []
    gates = dict(_gates(module, base))
    if collector is not module:
        gates = {node: words for node, words in gates.items() if node.name == collector.name}
    elif gates:
        module.obj = ModuleType(module.path.stem)  # or a hook that reads it would import it again
    return [_placeholder(module, node, words, reason) for node, words in gates.items()]


def _placeholder(
    module: pytest.Module, node: _Definition, marks: set[str], reason: str
) -> Placeholder:
    item = Placeholder.from_parent(module, name=node.name, callobj=lambda *_: None)
    item.line = node.lineno - 1
    item.add_marker(pytest.mark.skip(reason=reason))
    # The arguments of its markers are unknown, so it gets only those that -m asks about.
    for name in {"modelgate"} | (marks & set(re.findall(r"\w+", module.config.option.markexpr))):
        item.add_marker(name)
    item.extra_keyword_matches |= {x.name for x in node.body if isinstance(x, _Definition)}
    return item


def _gates(module: pytest.Module, base: PurePosixPath) -> Iterator[tuple[_Definition, set[str]]]:
    """The tests that use the fixture or a marker or have a baseline, with their markers' names."""
    own = list(_statements(module.path))
    conftests = (node.path / "conftest.py" for node in module.listchain()[:-1])
    statements = [*(node for path in conftests for node in _statements(path)), *own]
    gate_words = _gate_words(statements)
    of_module = _words(node for node in own if "pytestmark" in _names(node))
    common = of_module | _words(node for node in statements if _is_autouse(node))
    folder = base / relative(module.path.parent, module.config.rootpath)
    files = (module.config.rootpath / folder / FOLDER).glob(f"{module.path.stem}.*{SUMMARY}")
    stored = {re.split("[.-]", x.name.removeprefix(f"{module.path.stem}."))[0] for x in files}
    for node in own:
        if not isinstance(node, _Definition):
            continue
        words = _words([node])
        if isinstance(node, ast.ClassDef):
            is_test = module.classnamefilter(node.name) or "TestCase" in words
        else:
            is_test = module.funcnamefilter(node.name)
        if is_test and (node.name in stored or gate_words & (words | common)):
            decorators = (x for y in ast.walk(node) for x in getattr(y, "decorator_list", ()))
            yield node, of_module | _words(decorators)


def _gate_words(statements: list[ast.AST]) -> set[str]:
    """The plugin's own names, and those of the fixtures and aliases that are built on them."""
    uses = [(_names(node), _words([node])) for node in statements]
    found = set(_GATE_WORDS)
    while more := {name for names, words in uses if words & found for name in names} - found:
        found |= more
    return found


def _statements(path: Path) -> Iterator[ast.AST]:
    """A file's definitions and assignments, also those under `if` or `try`."""
    try:
        waiting: list[ast.AST] = [ast.parse(path.read_bytes())]
    except OSError, SyntaxError, ValueError:
        return
    while waiting:
        node = waiting.pop()
        if _names(node):
            yield node
        else:
            waiting += reversed(list(ast.iter_child_nodes(node)))


def _names(node: ast.AST) -> set[str]:
    """What a statement defines."""
    if isinstance(node, ast.Assign):
        return {target.id for target in node.targets if isinstance(target, ast.Name)}
    return {node.name} if isinstance(node, _Definition) else set()


def _is_autouse(node: ast.AST) -> bool:
    calls = (x for x in getattr(node, "decorator_list", ()) if isinstance(x, ast.Call))
    return any(keyword.arg == "autouse" for call in calls for keyword in call.keywords)


def _words(nodes: Iterable[ast.AST]) -> set[str]:
    """The names that code uses, with `mark.NAME` for a marker, and the fixtures that it names."""
    words = set()
    for node in (inner for outer in nodes for inner in ast.walk(outer)):
        match node:
            case ast.Name(id=name) | ast.arg(arg=name):
                words.add(name)
            case ast.Attribute(ast.Name("mark") | ast.Attribute(attr="mark"), name):
                words |= {name, f"mark.{name}"}
            case ast.Attribute(attr=name):
                words.add(name)
            case ast.Call(ast.Attribute(attr="usefixtures" | "getfixturevalue"), arguments):
                words |= {str(x.value) for x in arguments if isinstance(x, ast.Constant)}
    return words
