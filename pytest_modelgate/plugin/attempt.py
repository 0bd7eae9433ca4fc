"""One run of one gate test."""

import json
import traceback
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, TextIO

import pytest

from pytest_modelgate.baselines.baseline import Baseline
from pytest_modelgate.baselines.effective import EffectiveBaseline, effective_at
from pytest_modelgate.baselines.files import SUMMARY, digest
from pytest_modelgate.baselines.format import decode
from pytest_modelgate.baselines.promotion import Mode
from pytest_modelgate.errors import GateError, GateFailed
from pytest_modelgate.gate.stored import Conclusion, StoredGate
from pytest_modelgate.goals.grammar import Goal, parse_evidence
from pytest_modelgate.kinds.custom import CustomMetric
from pytest_modelgate.kinds.latency.surroundings import Surroundings
from pytest_modelgate.kinds.metric import Key
from pytest_modelgate.plugin.collection import CollectionRecorder
from pytest_modelgate.plugin.markers import Declaration, declaration, identity, positional_parameter
from pytest_modelgate.plugin.options import Settings
from pytest_modelgate.plugin.skipped import Placeholder, skip_reason
from pytest_modelgate.plugin.stores import BaselineStores
from pytest_modelgate.reports.rows import acceptances

if TYPE_CHECKING:
    from pytest_modelgate.plugin.timing_lock import TimingLock


def surroundings(timing_lock: TimingLock | None, terminal: TextIO | None) -> Surroundings:
    around = Surroundings(terminal=terminal)
    return replace(around, alone=lambda: timing_lock.alone(around.show)) if timing_lock else around


def explained(error: GateError, item: pytest.Item) -> str:
    """The message with the test's own line, in place of a traceback."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename == str(item.path)]
    places = [f"\n\n{item.location[0]}:{f.lineno}: {f.line}" for f in own[-1:]]
    return f"GateError: {error}{''.join(places)}"


class Attempt:
    """Builds a test's gate, has it judged, and tells the controller the result."""

    gate_type = StoredGate

    def __init__(
        self,
        item: pytest.Item,
        settings: Settings,
        stores: BaselineStores,
        recorder: CollectionRecorder,
        around: Surroundings,
    ) -> None:
        self._item, self._settings, self._around = item, settings, around
        self._stores, self._recorder = stores, recorder
        self._conclusion: Conclusion | None = None
        self._failure: GateFailed | None = None
        self._judged_goals: tuple[Goal, ...] = ()
        # xdist may add a group to the test's own id.
        parent = item.parent.nodeid if item.parent else ""
        self._message: dict[str, Any] = {"test": f"{parent}::{item.name}"}
        if isinstance(item, Placeholder):
            self._message["placeholder"] = True

    @cached_property
    def gate(self) -> StoredGate:
        declared, evidence = self._declared, parse_evidence(self._settings.evidence)
        gate = self.gate_type(
            declared.owner, declared.goals, self._effective, self._mode, evidence, self._around
        )
        for given in reversed(self._item.ihook.pytest_modelgate_metrics(config=self._item.config)):
            for m in [given] if isinstance(given, CustomMetric) else given:
                if not isinstance(m, CustomMetric):
                    raise GateError(
                        f"pytest_modelgate_metrics returned {m!r}. Return a list of "
                        "CustomMetric(name, fn, higher_is_better=...)."
                    )
                gate.metric(
                    m.name,
                    m.fn,
                    higher_is_better=m.higher_is_better,
                    uses=m.uses,
                    columns=m.columns,
                )
        return gate

    def conclude(self) -> None:
        __tracebackhide__ = True
        gate, before, now = self.gate, self._declared, self._read_markers()
        if replace(before, goals=now.goals) != now:
            raise GateError(
                "A modelgate(...) marker was applied after the gate was built, so it has no "
                "effect. Apply it before the modelgate fixture is set up."
            )
        gate.declare(now.goals)
        self._judged_goals = now.goals
        self._settle(gate.conclude())

    def _settle(self, conclusion: Conclusion) -> None:
        __tracebackhide__ = True
        self._conclusion = conclusion
        if not conclusion.result.passed:
            self._failure = GateFailed(str(conclusion.result))
            raise self._failure

    def has_late_goals(self) -> bool:
        """Whether a marker has added a goal since the gate was judged."""
        return bool(self._conclusion and set(self._read_markers().goals) - set(self._judged_goals))

    def fail_if_unjudged(self, report: pytest.TestReport) -> None:
        """Under a ref, a gate may not be skipped. `report` is that of a skip or an xfail."""
        if self._settings.ref is None or self._conclusion is not None:
            return
        why = f" ({reason})" if (reason := skip_reason(report)) else ""
        report.outcome = "failed"
        report.longrepr = (
            f"This gate was skipped{why}, and under --modelgate-baseline-ref every gate must be "
            "judged. Make it run, or leave it out with --deselect, -k or -m."
        )
        vars(report).pop("wasxfail", None)

    def ended_with(self, error: BaseException, report: pytest.TestReport) -> None:
        """Take note of the exception that a phase of the test ended with."""
        if report.when == "call" and error is not self._failure:
            self._conclusion = None  # unittest tells only now that the body never finished
        if report.failed and isinstance(error, GateFailed):
            report.longrepr = str(error)
        elif report.failed and isinstance(error, GateError):
            report.longrepr = explained(error, self._item)

    def announce(self) -> None:
        """Call the `pytest_modelgate_result` hook."""
        if self._conclusion:
            result = self._conclusion.result
            self._item.ihook.pytest_modelgate_result(item=self._item, result=result)

    def sign(self, report: pytest.TestReport) -> None:
        """Mark a report as a gate's. The last one carries what the controller needs to know."""
        report.__dict__["modelgate"] = self._whole_message() if report.when == "teardown" else {}
        if report.when == "teardown" and self._conclusion:  # JUnit shows these properties
            reasons = acceptances(self._conclusion.result)
            report.user_properties += [("modelgate_accepted", text) for text in reasons]

    def _whole_message(self) -> dict[str, Any]:
        """Only plain text and bytes are safe on a report that xdist will send."""
        message = dict(self._message)
        if (conclusion := self._conclusion) is None:
            return message
        message["result"] = json.dumps(conclusion.result.to_json(), allow_nan=False, default=_plain)
        message["history"] = json.dumps(conclusion.history)
        if conclusion.decision:
            message |= {"action": conclusion.decision.action, "why": conclusion.decision.why}
        if conclusion.files:
            message["files"] = tuple(conclusion.files)
        return message

    @cached_property
    def _declared(self) -> Declaration:
        """The markers as they were when the gate was built."""
        return self._read_markers()

    def _read_markers(self) -> Declaration:
        return declaration(self._item, self._settings.base)

    @property
    def _mode(self) -> Mode:
        settings = self._settings
        accepting = (settings.accept, settings.accept_data)
        return Mode(settings.update, *accepting, self._declared.rolling, settings.ref)

    @cached_property
    def _own(self) -> Baseline | None:
        if name := positional_parameter(self._item):
            raise GateError(
                f"The parameter {name!r} has only its position for an id, so reordering would "
                "swap baselines. Name each case: pytest.param(..., id='small'), or ids=[...]."
            )
        self._recorder.refuse_sharing(self._declared)
        files = self._stores.tree.read(self._declared.key)
        self._message |= {"key": self._declared.key, "read": digest(files.summary)}
        return decode(files, self._declared.key)

    def _effective(self, compared: Collection[Key]) -> EffectiveBaseline:
        ref, key = self._stores.ref, self._declared.key
        if not compared and not (ref and ref.summary(key)):  # there is nothing to have dropped
            return EffectiveBaseline(None, None)
        own = self._own
        if ref is None:
            if own is None and self._mode.accept is None:
                self._refuse_to_leave_behind()
            return EffectiveBaseline(own, own)

        def predecessors() -> list[str]:
            found = self._stores.renames.predecessors(key, self._declared.owner, compared)
            self._message["predecessors"] = found
            return found

        return effective_at(ref, key, own, predecessors, accepting=self._mode.accept is not None)

    def _refuse_to_leave_behind(self) -> None:
        """A new folder for baselines must not start a gate afresh."""
        key, beside = self._declared.key, identity(self._item, PurePosixPath())[1]
        if beside != key and self._stores.tree.summary(beside) is not None:
            raise GateError(
                f"This gate's baseline is {beside}{SUMMARY}, and --modelgate-baseline-dir looks "
                f"for {key}{SUMMARY}. Move both of its files there, or start afresh with "
                '--modelgate-accept="why".'
            )


def _plain(value: Any) -> Any:
    """A numpy value that has strayed into a result must not take the run down."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
