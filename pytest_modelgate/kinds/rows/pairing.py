"""Pairs a baseline's rows with today's, and tells when they can no longer be compared."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pytest_modelgate.errors import counted
from pytest_modelgate.inputs.columns import Coded, Column, row_hashes
from pytest_modelgate.inputs.ids import Ids
from pytest_modelgate.inputs.one_way import hash_keys, hidden, hidden_text, key_check
from pytest_modelgate.kinds.rows.table import Table
from pytest_modelgate.kinds.stored import positions
from pytest_modelgate.results import Code
from pytest_modelgate.stats.blocks import blocks
from pytest_modelgate.stats.design import Array


@dataclass(frozen=True)
class Pairing:
    old: Table | None
    """The baseline, row for row beside today's table. Only the `shared` rows mean anything."""
    changes: dict[Code, str]
    """Why the comparison no longer stands, the gravest first."""
    shared: Array | None = None
    """Which of today's rows can be compared; None for all."""
    added: Array | None = None
    """Which of today's rows the baseline lacks; None for none."""
    left: float = 0.0
    """The share of the baseline's rows that today's table has."""
    unchanged: bool = False
    """Whether the outputs are identical on the shared rows."""


def pair(new: Table, old: Table, labels: str, *, rescorable: bool) -> Pairing:
    """`labels` is what to call the truth. Unless `rescorable`, relabelled rows are not compared."""
    changes = _changed_settings(new, old)
    if (new.ids is None) != (old.ids is None):
        changes["rows_changed"] = "only one of the baseline and this run has id="
    elif new.ids is None and new.size != old.size:
        changes["rows_changed"] = (
            f"the baseline has {counted(old.size, old.counts)} and this run {new.size:,}, "
            "with no id= to pair them by"
        )
    if "rows_changed" in changes:
        return Pairing(None, changes)
    theirs = _rows_in(old, new)
    shared = None if theirs is None or theirs.min() >= 0 else theirs >= 0
    added, kept = (None, new.size) if shared is None else (~shared, int(shared.sum()))
    if kept and (relabelled := _relabelled(new, old, theirs, shared, kept == old.size)) is not None:
        changes["labels_changed"] = _describe(relabelled, new, labels)
        if new.ids is None and _look_shuffled(new, relabelled):
            return Pairing(None, changes)
        if not rescorable:
            shared = np.ones(new.size, dtype=bool) if shared is None else shared.copy()
            shared[relabelled] = False
    if kept < old.size:
        total = counted(old.size, old.counts)
        changes["rows_changed"] = f"{old.size - kept:,} of the baseline's {total} are gone"
    if shared is not None and not shared.any():
        return Pairing(None, changes)
    left = kept / old.size
    if old.stored is not None:
        old = _with_known_classes(old, new)
    if theirs is not None:
        theirs = theirs if added is None else np.where(added, theirs.max(), theirs)
        old = replace(old, size=new.size, outputs={k: x[theirs] for k, x in old.outputs.items()})
    return Pairing(old, changes, shared, added, left, _unchanged(new, old, shared))


def _changed_settings(new: Table, old: Table) -> dict[Code, str]:
    changes = [
        f"{name} changed from {old.settings.get(name)} to {new.settings.get(name)}"
        for name in sorted({*new.settings, *old.settings})
        if new.settings.get(name) != old.settings.get(name)
    ]
    if new.higher_is_better != old.higher_is_better:
        changes.append("higher_is_better changed")
    if old.has_labels and not new.has_labels:
        changes.append("only the baseline has labels=")
    return {"settings_changed": "; ".join(changes)} if changes else {}


def _rows_in(old: Table, new: Table) -> Array | None:
    """For each of today's rows, its position in the baseline or -1. None if it is the same."""
    if new.ids is None or old.ids is None or new.ids is old.ids:
        return None
    if old.stored is not None:
        return _against_stored(new.ids, old.ids)[0]
    if np.array_equal(new.ids.hashes, old.ids.hashes):
        return None
    places = _places(new.ids.hashes, old.ids.hashes[old.order])
    return np.where(places < 0, -1, old.order[places])


def _against_stored(new: Ids, old: Ids) -> tuple[Array, Array]:
    """Each row's position among the stored ids, which are sorted, and the pad of its label."""
    for check, known, places, pads in new.pairings:
        if check == key_check() and (known is old.hashes or np.array_equal(known, old.hashes)):
            return places, pads
    one_way, pads = hidden(new.hashes, hash_keys(), len(old.hashes))
    places = _places(one_way, old.hashes)
    new.pairings.append((key_check(), old.hashes, places, pads))
    return places, pads


def _places(wanted: Array, known: Array) -> Array:
    """Each hash's position among sorted ones, or -1. Searching in order is far faster."""
    places = np.empty(len(wanted), np.int32)
    for block in blocks(len(wanted)):
        order = np.argsort(wanted[block])
        ordered = wanted[block][order]
        found = np.minimum(known.searchsorted(ordered), len(known) - 1)
        places[block][order] = np.where(known[found] == ordered, found, -1)
    return places


def _pads(new: Table, old: Table) -> Array:
    """What hides the label checks of today's rows in a stored baseline."""
    if new.ids is None or old.ids is None:
        return hidden(positions(new.size), hash_keys())[1]
    return _against_stored(new.ids, old.ids)[1]


def _relabelled(
    new: Table, old: Table, theirs: Array | None, shared: Array | None, all_kept: bool
) -> Array | None:
    """The rows whose label changed; None if none did. A change can slip by the 16-bit checks."""
    rows = slice(None) if theirs is None else theirs
    if new.truth is None or not old.has_labels:
        return None
    if old.stored is None:
        assert old.truth is not None
        if theirs is None and _equal(new.truth, old.truth, None):
            return None
        differs = new.label_hashes() != old.label_hashes()[rows]
    else:
        now, then = new.label_digest(shared), old.stored.labels
        assert now is not None and then is not None
        if all_kept and hidden_text(now.whole, hash_keys()) == then.whole:
            return None
        differs = now.checks ^ _pads(new, old) != then.checks[rows]
    changed = np.flatnonzero(differs if shared is None else differs & shared)
    return changed if len(changed) or (old.stored is not None and all_kept) else None


def _describe(relabelled: Array, new: Table, what: str) -> str:
    if not len(relabelled):
        return "a label changed"
    order = ", or rows without id= moved" if new.ids is None else ""
    count = counted(len(relabelled), new.counts)
    return f"the {what} of {count} changed ({new.examples(relabelled)}){order}"


def _look_shuffled(new: Table, relabelled: Array) -> bool:
    """Whether a quarter as many labels differ as would if the rows came in another order."""
    shares = np.unique(new.label_hashes(), return_counts=True)[1] / new.size
    return bool(len(relabelled) / new.size > (1 - shares @ shares) / 4 > 0)


def _with_known_classes(old: Table, new: Table) -> Table:
    """The stored classes that today's table has too get their fingerprints back."""
    if not old.column_classes and not any(isinstance(x, Coded) for x in old.outputs.values()):
        return old
    known = pd.unique(np.concatenate(new.class_hashes()))
    stored_forms = pd.Index(hidden(known, hash_keys())[0])

    def opened(hashes: Array) -> Array:
        found = stored_forms.get_indexer(pd.Index(hashes))
        return np.where(found < 0, hashes, known[found])

    outputs = {
        name: Coded.anonymous(x.codes, opened(x.hashes)) if isinstance(x, Coded) else x
        for name, x in old.outputs.items()
    }
    classes = {name: opened(hashes) for name, hashes in old.column_classes.items()}
    return replace(old, outputs=outputs, column_classes=classes)


def _unchanged(new: Table, old: Table, shared: Array | None) -> bool:
    return all(
        name in old.outputs
        and _equal(column, old.outputs[name], shared)
        and np.array_equal(new.column_classes.get(name, ()), old.column_classes.get(name, ()))
        for name, column in new.outputs.items()
    )


def _equal(new: Column, old: Column, rows: Array | None) -> bool:
    if rows is not None:
        new, old = new[rows], old[rows]
    if isinstance(new, Coded) or isinstance(old, Coded):
        return np.array_equal(row_hashes(new), row_hashes(old))
    return np.array_equal(new, old, equal_nan=new.dtype.kind == "f")
