"""The end of a run: decides whether it passed, writes baselines, and publishes the reports."""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import cast

import pytest

from pytest_modelgate.baselines.files import ROWS, SUMMARY, Files
from pytest_modelgate.baselines.keys import FOLDER, folder_of, relative, shared_baseline_message
from pytest_modelgate.baselines.pruning import deletions_of_orphans, orphans
from pytest_modelgate.baselines.store import WorkTree, Write
from pytest_modelgate.errors import GateError, counted, some
from pytest_modelgate.plugin.options import Settings
from pytest_modelgate.plugin.outcomes import Logged, Outcome, outcome
from pytest_modelgate.plugin.publishing import add_to_junit, github_commands, publish
from pytest_modelgate.plugin.worker import Worker
from pytest_modelgate.reports.run import RunReport
from pytest_modelgate.reports.summary import summary
from pytest_modelgate.reports.text import escape_unencodable, inert, printable

_FINE = (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
_MOST_SENTENCES = 10
"""How many baselines the terminal names for each action."""


class SessionFinish:
    """`close` ends the run, and `show` prints its summary."""

    def __init__(self, session: pytest.Session, settings: Settings, worker: Worker) -> None:
        self._session, self._settings, self._worker = session, settings, worker
        self._tree = WorkTree(session.config.rootpath)
        self._base = session.config.rootpath / settings.base
        self._run = RunReport(passed=False)
        self._evident: list[str] = []
        """The problems that pytest's own output shows."""
        self._decisions: dict[str, str] = {}
        """The sentence on each baseline that a gate wrote or kept, and its action."""

    def close(self, logged: Mapping[str, Logged], failed: list[str], *, interrupted: bool) -> None:
        session, settings = self._session, self._settings
        outcomes = [] if settings.dry else [outcome(reports) for reports in logged.values()]
        outcomes.sort(key=lambda one: one.gate.test)
        escape_unencodable(sys.stdout)
        placeholders = sum("placeholder" in one.message for one in outcomes)
        if session.exitstatus == pytest.ExitCode.OK and 0 < placeholders == session.testscollected:
            session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED  # as without this plugin
        self._evident = _evident(session, sorted(set(failed) - set(logged)), failed, interrupted)
        problems = _shared_baselines(outcomes)
        red = [one.gate.test for one in outcomes if one.gate.outcome == "failed"]
        if not interrupted:
            lost = (one.gate.test for one in outcomes if one.unfinished)
            problems += [f"{test} started and never reported." for test in lost]
        blocked = bool(red or failed or problems or interrupted or session.exitstatus not in _FINE)
        lines: list[str] = []
        try:
            if not blocked:
                lines = self._write(outcomes)
            elif settings.writes:
                cause = f"{min(failed)} failed" if failed else "the run did not end well"
                lines = [f"No baseline was written, because {cause}."]
            if settings.ref and not interrupted:
                lines += self._gone(outcomes)
            elif not interrupted:
                lines += self._perhaps_renamed(outcomes)
            if settings.base.parts and any(one.gate.result.notes for one in outcomes):
                lines.append(
                    f"The baselines are under {self._base.resolve()}, so a command that changes "
                    "them needs --modelgate-baseline-dir too."
                )
        except GateError as error:
            problems.append(str(error))
        passed = not (blocked or problems) and session.exitstatus == pytest.ExitCode.OK
        gates = tuple(one.gate for one in outcomes if not one.only_read)
        run = RunReport(passed, gates, tuple(lines), (*problems, *self._evident))
        self._run = publish(run, settings.reports)
        if settings.junit and self._own_problems:
            add_to_junit(settings.junit, self._own_problems)
        if (red or self._own_problems) and session.exitstatus in _FINE:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        if session.config.getoption("no_summary", False):
            self._count_problems()

    def show(self, terminal: pytest.TerminalReporter) -> None:
        config = self._session.config
        writer = config.get_terminal_writer()
        run = replace(self._run, baselines=self._shortened(), problems=self._own_problems)
        if lines := summary(run, writer.fullwidth, colour=writer.hasmarkup):
            terminal.section("model gates")
            for line in [*lines, *github_commands(run, config.rootpath)]:
                terminal.line(line)
        self._count_problems()

    def _count_problems(self) -> None:
        """Have pytest count each as an error, so that its last line is not just "60 passed"."""
        terminal = self._session.config.pluginmanager.get_plugin("terminalreporter")
        for text in self._own_problems if terminal else ():
            report = pytest.CollectReport("modelgate", "failed", inert(printable(text)), [])
            cast(pytest.TerminalReporter, terminal).stats.setdefault("error", []).append(report)

    def _shortened(self) -> tuple[str, ...]:
        """The sentences on baselines, with only the first few for each action."""
        lines: list[str] = []
        totals, seen = Counter(self._decisions.values()), Counter[str]()
        for sentence in self._run.baselines:
            action = self._decisions.get(sentence, "")
            seen[action] += 1
            if not action or seen[action] <= _MOST_SENTENCES:
                lines.append(sentence)
            elif seen[action] == totals[action]:
                more = totals[action] - _MOST_SENTENCES
                lines.append(f"{_verb(action)} {counted(more, 'more baselines')}.")
        return tuple(lines)

    @property
    def _own_problems(self) -> tuple[str, ...]:
        return tuple(text for text in self._run.problems if text not in self._evident)

    def _write(self, outcomes: list[Outcome]) -> list[str]:
        """Carry out the decisions of the gates that passed, and say what each was."""
        decided = [one.message for one in outcomes if one.gate.passed and "action" in one.message]
        writes = {m["key"]: Write(m["read"], Files(*m["files"])) for m in decided if "files" in m}
        kept = [m["key"] for m in decided if "files" not in m]
        self._decisions = {_sentence(m["action"], m["key"], m["why"]): m["action"] for m in decided}
        lines = list(self._decisions)
        if self._settings.prune:
            deletions, doubts = deletions_of_orphans(
                self._stored(), self._tree, self._worker.collected
            )
            action = "would delete" if self._settings.dry else "deleted"
            pruned = [_sentence(action, key, "its test no longer exists") for key in deletions]
            pruned += [_sentence("kept", key, why) for key, why in doubts.items()]
            lines += pruned or ["No baseline is without its test."]
            writes |= {} if self._settings.dry else deletions
        self._tree.write(writes, kept)
        return lines

    def _stored(self) -> list[str]:
        """The baselines in the folders that the run was given."""
        config = self._session.config
        paths = (config.invocation_params.dir / arg.partition("::")[0] for arg in config.args)
        folders = {path.parent if path.is_file() else path for path in paths}
        return self._keys_under({relative(folder, config.rootpath) for folder in folders})

    def _keys_under(self, test_folders: Iterable[str]) -> list[str]:
        base, skip = self._settings.base, self._session.config.getini("norecursedirs")
        places = (self._base / folder for folder in test_folders)
        if base.parts:  # a folder outside rootdir has no mirror
            places = (x for x in places if ".." not in x.relative_to(self._base).parts)
        return [str(base / key) for key in WorkTree(self._base).keys(places, skip)]

    def _perhaps_renamed(self, outcomes: list[Outcome]) -> list[str]:
        """A new gate beside a baseline that has lost its test may be that test."""
        new = [m["key"] for _, m, _ in outcomes if "key" in m and m["read"] is None]
        beside = self._keys_under(
            {f"{folder_of(key, self._settings.base)}/{FOLDER}" for key in new}
        )
        if not (lost := list(orphans(beside, self._tree, self._worker.collected))):
            return []
        old, key = (Path(key).name for key in (lost[0], new[0]))
        how = f", from {old} to {key}" if len(lost) == len(new) == 1 else ""
        return [
            f"The test of {some(Path(key).name for key in lost)} is gone. If it was renamed, keep "
            f"its baseline by renaming its {SUMMARY} and {ROWS} too{how}. "
            "If not: pytest --modelgate-prune"
        ]

    def _gone(self, outcomes: list[Outcome]) -> list[str]:
        """A sentence for each of the ref's baselines that has lost its test."""
        taken = {key for one in outcomes for key in one.message.get("predecessors", ())}
        return [
            f"No gate of this run took over {key}{SUMMARY} at {self._settings.ref}, "
            "whose test is gone from this branch."
            for key in self._worker.stores.renames.orphans
            if key not in taken and not self._settings.dry
        ]


def _sentence(action: str, key: str, why: str) -> str:
    return f"{_verb(action)} {key}{SUMMARY}: {why.removesuffix('.')}."


def _verb(action: str) -> str:
    return "Added rows to" if action == "rows added" else action.capitalize()


def _evident(
    session: pytest.Session, others: list[str], failed: list[str], interrupted: bool
) -> list[str]:
    if others:
        return [f"Other tests failed: {some(others)}."]
    if interrupted and not (failed and session.config.getoption("maxfail")):
        return ["The run was interrupted."]
    if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
        return ["No test ran."]
    unexplained = session.exitstatus != pytest.ExitCode.OK and not failed
    return [f"pytest ended with exit code {int(session.exitstatus)}."] if unexplained else []


def _shared_baselines(outcomes: list[Outcome]) -> list[str]:
    """Goals that are declared in a test's body show only now."""
    owners: dict[str, str] = {}
    return [
        shared_baseline_message(first, gate.test, key)
        for gate, message, _ in outcomes
        if (key := message.get("key"))
        and (first := owners.setdefault(key.casefold(), gate.test)) != gate.test
    ]
