"""A baseline notices an edit to `normalize=` that changes what it does, and no other."""

import builtins
import re
from functools import lru_cache, partial
from types import MappingProxyType

import jiwer
import pytest

from pytest_modelgate import Gate
from pytest_modelgate.kinds.predictions.probing import fingerprint


def without(words, text):
    return " ".join(word for word in text.lower().split() if word not in words)


def by_pattern(words):
    pattern = re.compile(rf"\b({'|'.join(words)})\b")
    return lambda text: pattern.sub("", text)


def by_table(words, kind=dict):
    table = kind(dict.fromkeys(words, ""))
    return lru_cache(lambda text: " ".join(table.get(word, word) for word in text.split()))


FORMS = {
    "partial": lambda words: partial(without, words),
    "pattern": by_pattern,
    "table": by_table,
    "read-only table": partial(by_table, kind=getattr(builtins, "frozendict", MappingProxyType)),
    "jiwer": lambda words: jiwer.Compose([jiwer.ToLowerCase(), jiwer.RemoveSpecificWords(words)]),
}


@pytest.mark.parametrize("form", FORMS)
def test_one_more_word_that_is_dropped_shows(form):
    before, again, after = (FORMS[form](x) for x in (["er"], ["er"], ["er", "uh"]))
    assert fingerprint(before) == fingerprint(again) != fingerprint(after)


def test_names_messages_and_caches_do_not_show():
    cache = {}

    def lower(text):
        """Lower case, once for each text."""
        assert text, "there is nothing to read"
        return cache.setdefault(text, text.lower().replace(" uh", ""))

    first = fingerprint(lower)
    lower("uh um, what else")
    assert first == fingerprint(lower) == fingerprint(lambda x: x.lower().replace(" uh", ""))


def test_a_more_lenient_function_cannot_hide_a_worse_model(tmp_path):
    def transcriber(fillers, normalize, **options):
        gate, said = Gate(**options), [f"turn on lamp {number}" for number in range(60)]
        gate.optimize("wer")
        heard = [text + " uh" * fillers for text in said]
        gate.predictions(y_true=said, y_pred=heard, normalize=normalize)
        return gate

    transcriber(1, lambda text: text.lower()).save(tmp_path)
    worse = transcriber(3, lambda text: text.lower().replace(" uh", ""), baseline=tmp_path)
    assert worse.judge().verdicts[0].status == "stale"
