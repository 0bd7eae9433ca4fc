"""Puts a run's report where it was asked for, and where GitHub Actions looks."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from pytest_modelgate.baselines.git import repository_of
from pytest_modelgate.baselines.keys import relative
from pytest_modelgate.reports import github
from pytest_modelgate.reports.run import RunReport
from pytest_modelgate.reports.text import printable
from pytest_modelgate.reports.writing import write_report


def publish(run: RunReport, paths: Iterable[Path]) -> RunReport:
    """The run as published. A report that cannot be written fails it, in the others too."""
    paths = list(paths)
    for path in paths:
        try:
            write_report(run, path)
        except OSError as error:
            problem = f"The report {path} cannot be written: {error.strerror}."
            failed = replace(run, passed=False, problems=(*run.problems, problem))
            for other in paths:
                with suppress(OSError):
                    other.unlink()
            return publish(failed, (other for other in paths if other != path))
    if run.gates and _on_github() and (summary := os.environ.get("GITHUB_STEP_SUMMARY")):
        # Nobody asked for it, so a container that cannot reach the file must not fail the run.
        with suppress(OSError), Path(summary).open("ab") as file:
            file.write(_bytes(github.step_summary(run, file.tell())))
    return run


def add_to_junit(path: Path, problems: Sequence[str]) -> None:
    """pytest has written that file by the time that baselines and reports are written."""
    with suppress(OSError, ElementTree.ParseError):  # the exit code tells in any case
        tree = ElementTree.parse(path)
        for suite in tree.iter("testsuite"):
            for text in map(printable, problems):
                about = {"classname": "modelgate", "name": "end of the run", "time": "0"}
                case = ElementTree.SubElement(suite, "testcase", about)
                ElementTree.SubElement(case, "error", message=text).text = text
            for count in ("tests", "errors"):
                suite.set(count, str(int(suite.get(count, 0)) + len(problems)))
        tree.write(path, encoding="utf-8", xml_declaration=True)


def github_commands(run: RunReport, root: Path) -> list[str]:
    if not _on_github():
        return []
    # A container may mount the checkout anywhere, so the runner's path for it comes second.
    root = root.resolve()
    top = repository_of(root) or Path(os.environ.get("GITHUB_WORKSPACE", root)).resolve()
    return github.annotations(run, relative(root, top) if root.is_relative_to(top) else "")


def _on_github() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def _bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
