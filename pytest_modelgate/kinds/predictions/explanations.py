"""Lines that help to act on a verdict about predictions."""

import numpy as np

from pytest_modelgate.errors import counted, some
from pytest_modelgate.inputs.columns import Coded
from pytest_modelgate.kinds.rows.table import Table
from pytest_modelgate.stats.design import Array, Terms
from pytest_modelgate.stats.ranks import ranks

_ROWS_SHOWN = 3


def averaged_classes(table: Table, truth: Coded, predicted: Array, chosen: Array) -> list[str]:
    """What an average over the classes of the `chosen` rows is made of."""
    count = len(truth.names)
    labelled = np.bincount(truth.codes[chosen], minlength=count) > 0
    never = labelled & (np.bincount(predicted[chosen], minlength=count)[:count] == 0)
    junk = np.flatnonzero(chosen & (predicted >= count))
    lines = [f"classes averaged ({labelled.sum():,}): {some(truth.names[labelled], 6)}"]
    if never.any():
        lines.append(f"never predicted: {some(truth.names[never], 6)}")
    if len(junk):
        rows = f"{counted(len(junk), 'rows')} ({table.examples(junk)})"
        lines.append(f"answers that are no class, counted as misses: {rows}")
    return lines


def classes_that_lost(truth: Coded, wrong: Array, right: Array) -> list[str]:
    codes, names = truth.codes, truth.names
    if len(names) > len(codes) / 2:
        return []
    lost, won = (np.bincount(codes[x], minlength=len(names)) for x in (wrong, right))
    net = lost - won
    worst = sorted(np.flatnonzero(net > 0).tolist(), key=lambda k: (-net[k], str(names[k])))
    losses = some(f"{names[k]} (-{counted(int(net[k]), 'rows')})" for k in worst)
    return [f"classes that lost most: {losses}"] if worst else []


def positives_moved(table: Table, now: Array, before: Array) -> list[str]:
    moves = {"newly positive": now & ~before, "no longer positive": before & ~now}
    return [
        f"{title}: {counted(len(rows), 'rows')} ({table.examples(rows)})"
        for title, moved in moves.items()
        if len(rows := np.flatnonzero(moved))
    ]


def segments_that_lost(table: Table, losses: Array | None, chosen: Array) -> list[str]:
    """`losses` has what each segment adds to the drop."""
    if losses is None:
        return []
    rows = table.order[chosen[table.order]]
    rounding = 1e-9 * np.abs(losses).max()
    worse, better = rows[losses[rows] > rounding], rows[losses[rows] < -rounding]
    most = worse[np.argsort(-losses[worse].round(9), kind="stable")[:_ROWS_SHOWN]]
    counts = f"{len(worse):,} worse, {len(better):,} better"
    return [f"segments that lost most: {table.examples(most)} ({counts})"] if len(worse) else []


def rank_changes(table: Table, new: Terms, old: Terms, chosen: Array) -> list[str]:
    """The rows that moved furthest the wrong way. Rank 1 is the highest score."""
    kept = slice(None) if chosen.all() else chosen
    now, before = ((truth[kept], score[kept]) for truth, score in (new, old))
    move = _ranks(*now)
    move -= _ranks(*before)
    if new[1].ndim == 2:
        sides = {"rows that fell furthest in the ranking of their class": move > 0}
    else:
        sides = {
            "positives that fell furthest": now[0] & (move > 0),
            "negatives that rose furthest": ~now[0] & (move < 0),
        }
    lines, move = [], np.abs(move, out=move)
    for title, side in sides.items():
        if not side.any():
            continue
        places = np.flatnonzero(side & (move >= np.sort(move[side])[-_ROWS_SHOWN:][0]))
        rows = places if chosen.all() else np.flatnonzero(chosen)[places]
        furthest = np.lexsort(
            (rows if table.ids is None else table.ids.hashes[rows], -move[places])
        )
        shown = [
            f"{table.examples(rows[[i]])} "
            f"(rank {_rank(*before, places[i]):,.0f} to {_rank(*now, places[i]):,.0f})"
            for i in furthest[:_ROWS_SHOWN]
        ]
        lines.append(f"{title}: {', '.join(shown)}")
    return lines


def _ranks(truth: Array, score: Array) -> Array:
    """Each row's rank among all rows; for a matrix, by the score of the row's own class."""
    if score.ndim == 1:
        return ranks(score)
    own = np.zeros(len(score))
    for column in np.unique(truth):
        ordered, scores = np.sort(score[:, column]), score[truth == column, column]
        below, up_to = (ordered.searchsorted(scores, side) for side in ("left", "right"))
        own[truth == column] = len(score) - (below + up_to - 1) / 2
    return own


def _rank(truth: Array, score: Array, row: np.integer) -> float:
    """One row's, which is exact among any number of rows."""
    score = score if score.ndim == 1 else score[:, truth[row]]
    return (np.count_nonzero(score > score[row]) + np.count_nonzero(score >= score[row]) + 1) / 2
