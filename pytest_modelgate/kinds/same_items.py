"""Finds each of a model's items among the true items of its row."""

from itertools import pairwise

import numpy as np
import pandas as pd

from pytest_modelgate.kinds.rows.items import Items
from pytest_modelgate.stats.design import Array

_AT_ONCE = 2**15
"""Items looked up at once, so that their hash table stays in the processor's cache."""


def places_among(true: Items, found: Items) -> Array:
    """Each found item's place among the true ones by its name, or -1. No row repeats a true one."""
    edges = [np.append(x.starts, len(x.names)) for x in (true, found)]
    cuts = np.flatnonzero(np.diff((edges[0] + edges[1]) // _AT_ONCE)[:-1]) + 1
    places = np.empty(len(found.names), np.intp)
    for first, end in pairwise([0, *cuts.tolist(), len(true.lengths)]):
        theirs, ours = (slice(x[first], x[end]) for x in edges)
        known, wanted = (
            pd.Index(x.names[part] + x.rows[part].astype(np.uint64), copy=False)
            for x, part in ((true, theirs), (found, ours))
        )
        within = known.get_indexer(wanted)
        places[ours] = np.where(within < 0, -1, within + theirs.start)
    return places
