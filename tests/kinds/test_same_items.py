"""Items are matched within their row, however the rows fall into blocks."""

import numpy as np
import pytest

from pytest_modelgate.inputs.hashing import mix
from pytest_modelgate.kinds import same_items
from pytest_modelgate.kinds.rows.items import Items


def items(chosen):
    return Items(chosen.sum(axis=1), mix(np.nonzero(chosen)[1].astype(np.uint64)))


@pytest.mark.parametrize("at_once", [1, 7, 10_000])
@pytest.mark.parametrize("share", [0, 0.1, 0.8])
def test_each_item_is_found_in_its_own_row(at_once, share, monkeypatch):
    monkeypatch.setattr(same_items, "_AT_ONCE", at_once)
    random = np.random.default_rng(0)
    true, found = random.random((50, 6)) < share, random.random((50, 6)) < 0.2
    places = np.where(true, np.cumsum(true).reshape(true.shape) - 1, -1)
    assert same_items.places_among(items(true), items(found)).tolist() == places[found].tolist()
