"""How each recording's counts move as the threshold falls, in a form that a baseline can keep."""

from dataclasses import replace
from numbers import Real
from typing import cast

import numpy as np
import pandas as pd

from pytest_modelgate.errors import GateError
from pytest_modelgate.kinds.rows.view import CannotScore, RowView
from pytest_modelgate.kinds.stored import Ragged, Stored, require
from pytest_modelgate.kinds.triggers.counting import STRETCHES
from pytest_modelgate.kinds.triggers.peaks import DEPTHS, MOST_INSIDE, MOST_OUTSIDE
from pytest_modelgate.kinds.triggers.sweep import Sweep
from pytest_modelgate.kinds.triggers.timeline import Timeline, TriggerTable
from pytest_modelgate.stats.design import Array

_SURELY_SWEPT = MOST_OUTSIDE // 100
"""The false triggers that the deepest sweep reaches, if a hundred frames make one."""


class SweepView(RowView):
    table: TriggerTable

    def steps(self, rate: float) -> Ragged:
        """The steps of the table's rows, which pairing may have put in another order."""
        timeline, rows = self.table.timeline, self.column("row").astype(np.intp)
        if timeline is None:
            stored = self.table.stored
            assert stored is not None
            if rate > (swept := stored.about["per_hour"]) * (1 + 1e-9):
                cause = f"its sweep ends at {swept:.3g} false triggers an hour"
                raise CannotScore.of(cause, "Record it again.")
            return cast(Ragged, stored.columns["steps"])[rows]
        if name := timeline.without.get("scores"):
            cause = f"the recording {name!r} has detections=, which no threshold changes"
            raise CannotScore.of(cause, "Give scores= and frame=.")
        if rate not in timeline.steps:
            timeline.steps[rate] = steps_of(timeline, rate)
        return timeline.steps[rate][rows]


def stored_sweep(stored: Stored, view: SweepView, rate: float) -> Stored:
    columns = {name: stored.columns[name] for name in ("hours", "events")}
    columns["steps"] = ranked(view.steps(rate))
    return replace(stored, columns=columns, about={**stored.about, "per_hour": rate})


def loaded_sweep(stored: Stored) -> Stored:
    steps, events = stored.columns["steps"], stored.numbers("events")
    stored.numbers("hours")
    require(isinstance(stored.about.get("per_hour"), Real), "its sweep has no limit")
    require(isinstance(steps, Ragged) and steps.items.shape[1:] == (3,), "it has lost its steps")
    assert isinstance(steps, Ragged)
    items = steps.items.astype(float)
    known = (items[:, 1] >= 0) & (items[:, 1] - STRETCHES < events.repeat(steps.lengths))
    require(known.all(), "its sweep has events that the recordings lack")
    steps = Ragged(items, steps.lengths)
    return replace(
        stored, columns={**stored.columns, "steps": steps, "row": np.arange(stored.size)}
    )


def steps_of(timeline: Timeline, rate: float) -> Ragged:
    """For each recording, rows of (threshold, item, change), as far as `rate` an hour needs them.

    An item is a stretch, whose false triggers change, or `STRETCHES` plus the number of an event.
    """
    for depth in DEPTHS:
        swept = timeline.sweep(depth, MOST_INSIDE)
        if settled := _settled(timeline, swept, rate):
            break
    allowed = rate * timeline.hours.sum()
    if not settled and swept.false.change.sum() <= allowed > _SURELY_SWEPT:
        raise GateError(
            f"the limit allows {allowed:,.0f} false triggers, and at {swept.floor:.6g} or lower "
            "too many frames fire to try every threshold. Give a tighter limit."
        )
    false, hits = swept.false, swept.hits
    recording, stretch = timeline.stretch_at(false.item)
    # A recording that alone is far over the limit of all is over that of any slice.
    count = pd.Series(false.change).groupby(recording).cumsum().groupby(recording).cummax()
    kept = count.to_numpy() <= _beyond_doubt(allowed) + 1
    own = timeline.event_recording[hits.item]
    event = STRETCHES + hits.item - timeline.event_recording.searchsorted(own)
    columns = {
        "recording": np.append(recording[kept], own),
        "step": np.append(false.step[kept], hits.step),
        "item": np.append(stretch[kept], event),
    }
    changes = pd.Series(np.append(false.change[kept], hits.change))
    net = changes.groupby([pd.Series(x, name=name) for name, x in columns.items()]).sum()
    found, step, item, change = net[net != 0].reset_index().to_numpy(np.int64).T
    items = np.column_stack([swept.thresholds[step], item, change])
    return Ragged(items, np.bincount(found, minlength=len(timeline.names)))


def ranked(steps: Ragged) -> Ragged:
    """The steps with the order of their thresholds in the place of the scores."""
    items = steps.items.copy()
    items[:, 0] = np.unique(items[:, 0], return_inverse=True)[1]
    return Ragged(items, steps.lengths)


def _beyond_doubt(allowed: Array | float) -> Array:
    """More false triggers than noise could make of those that are allowed."""
    return np.asarray(2 * allowed + 30)


def _settled(timeline: Timeline, swept: Sweep, rate: float) -> bool:
    """Whether the whole, and every slice, is far over the limit or has detected all it can."""
    if swept.floor == -np.inf:
        return True
    recordings = len(timeline.names)
    false = np.bincount(timeline.recording_at(swept.false.item), swept.false.change, recordings)
    hits = np.bincount(timeline.event_recording[swept.hits.item], swept.hits.change, recordings)
    missed = np.bincount(timeline.event_recording, minlength=recordings) - hits
    finest = pd.factorize(pd.Series([frozenset(r.slices.items()) for r in timeline.recordings]))[0]
    for part in (np.zeros_like(finest), finest):
        count, hours, left = (np.bincount(part, x) for x in (false, timeline.hours, missed))
        if ((count <= _beyond_doubt(rate * hours)) & (left > 0) & (hours > 0)).any():
            return False
    return True
