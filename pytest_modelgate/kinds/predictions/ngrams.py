"""Counts the n-grams that translations share with their references, many segments at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain, count, pairwise

import numpy as np
import pandas as pd

from pytest_modelgate.errors import GateError, suggest
from pytest_modelgate.stats.design import Array

BLEU_ORDER, CHRF_ORDER = 4, 6
WIDTHS = {"bleu": 1 + 2 * BLEU_ORDER, "chrf": 3 * CHRF_ORDER}
"""How many counts each metric takes from a segment."""
TOKENIZERS = ("13a", "intl", "zh", "char", "none", "ja-mecab", "ko-mecab")
"""Those of sacrebleu that download nothing."""
_CHARACTERS_AT_ONCE = 1 << 16
_BETA = 2


def check_tokenizer(name: object) -> None:
    if not isinstance(name, str) or name not in TOKENIZERS:
        raise GateError(
            f"tokenize={name!r} is not a tokenizer. {suggest(str(name), TOKENIZERS)} For one of "
            "your own, give it as normalize=, with tokenize='none'."
        )


def tokenizer(name: str) -> Callable[[str], str]:
    """A function that puts spaces between tokens."""
    try:
        from sacrebleu.metrics.bleu import BLEU
    except ImportError:
        raise GateError("bleu needs sacrebleu's tokenizers. Run: pip install sacrebleu") from None
    try:
        made: Callable[[str], str] = BLEU(tokenize=name).tokenizer
    except RuntimeError:
        raise GateError(
            f"tokenize={name!r} needs MeCab. Run: pip install 'sacrebleu[{name[:2]}]'"
        ) from None
    if name != "13a":
        return made
    # Its rules never look past a space and leave plain words alone, and it caches the others.
    return lambda text: " ".join([x if x.isalnum() else made(x) for x in text.split(" ")])


def bleu_counts(outputs: Array, references: list[list[str]]) -> Array:
    """For tokenized segments: the closest reference's length, and each order's hits and n-grams."""
    return np.concatenate([_bleu(*block) for block in _blocks(outputs, references)])


def chrf_counts(outputs: Array, references: list[list[str]]) -> Array:
    """For each segment and its best reference: each order's hits, n-grams and true n-grams."""
    return np.concatenate([_chrf(*block) for block in _blocks(outputs, references)])


def chrf(counts: Array) -> Array:
    """The score of the counts along the last axis. Orders that a side lacks are left out."""
    hits, found, true = np.split(counts, 3, axis=-1)
    present = (found > 0) & (true > 0)
    orders = np.maximum(present.sum(axis=-1), 1)
    precision, recall = (
        (hits / np.where(present, size, np.inf)).sum(axis=-1) / orders for size in (found, true)
    )
    mean = _BETA**2 * precision + recall
    return np.asarray(100 * ((1 + _BETA**2) * precision * recall / np.where(mean > 0, mean, 1)))


def _blocks(outputs: Array, references: list[list[str]]) -> Iterator[tuple[list[str], Array]]:
    """The outputs and then the references of some segments, and the segment of each reference."""
    sizes = np.cumsum([len(x) + sum(map(len, y)) for x, y in zip(outputs, references, strict=True)])
    cuts = np.flatnonzero(np.diff(sizes // _CHARACTERS_AT_ONCE)) + 1
    for start, end in pairwise([0, *cuts.tolist(), len(outputs)]):
        own = references[start:end]
        segment = np.repeat(np.arange(end - start), list(map(len, own)))
        yield [*outputs[start:end], *chain.from_iterable(own)], segment


def _bleu(texts: list[str], segment: Array) -> Array:
    words, size = [text.split() for text in texts], len(texts) - len(segment)
    lengths = np.fromiter(map(len, words), np.intp, len(words))
    numbers = defaultdict[str, int](count().__next__)
    symbols = np.fromiter(map(numbers.__getitem__, chain(*words)), np.int64, lengths.sum())
    hits = np.zeros((size, BLEU_ORDER))
    for order, (gram, text, shared) in enumerate(_shared(symbols, lengths, segment, BLEU_ORDER)):
        most = pd.Series(shared).groupby(gram, sort=False).max().to_numpy()
        owner = segment[text[~pd.Series(gram).duplicated().to_numpy()]]
        hits[:, order] = np.bincount(owner, most, size)
    true = lengths[size:]
    closest = _first_by(segment, np.abs(true - lengths[segment]), true)
    return np.column_stack([true[closest], hits, _grams(lengths[:size], BLEU_ORDER)])


def _chrf(texts: list[str], segment: Array) -> Array:
    texts, size = ["".join(text.split()) for text in texts], len(texts) - len(segment)
    lengths = np.fromiter(map(len, texts), np.intp, len(texts))
    symbols = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<u4")
    orders = _shared(symbols.astype(np.int64), lengths, segment, CHRF_ORDER)
    hits = [np.bincount(text, shared, len(segment)) for _, text, shared in orders]
    true = _grams(lengths[size:], CHRF_ORDER)
    counts = np.column_stack([*hits, _grams(lengths[segment], CHRF_ORDER) * (true > 0), true])
    return np.asarray(counts[_first_by(segment, -chrf(counts))])


def _shared(
    symbols: Array, lengths: Array, segment: Array, orders: int
) -> Iterator[tuple[Array, Array, Array]]:
    """For each order: the n-grams of each reference, that reference, and how often both have them.

    An n-gram gets its number from its segment, its first n - 1 symbols and its last.
    """
    size, space = len(lengths) - len(segment), int(symbols.max(initial=0)) + 1
    text = np.repeat(np.arange(len(lengths)), lengths)
    gram, ends = np.concatenate([np.arange(size), segment])[text], np.cumsum(lengths)
    place = np.arange(len(symbols))
    for _ in range(orders):
        gram, distinct = pd.factorize(gram * space + symbols[place])
        in_output = np.bincount(gram[text < size], minlength=len(distinct))
        matched = (text >= size) & (in_output[gram] > 0)
        pair, pairs = pd.factorize(gram[matched] * len(segment) + text[matched] - size)
        own, reference = np.divmod(pairs, len(segment))
        yield own, reference, np.minimum(np.bincount(pair), in_output[own])
        # Only an n-gram that both sides have can start a longer one that they do.
        going = (np.bincount(own, minlength=len(distinct)) > 0)[gram] & (place + 1 < ends[text])
        gram, text, place = gram[going], text[going], place[going] + 1


def _grams(lengths: Array, orders: int) -> Array:
    return np.asarray(np.maximum(lengths[:, None] - np.arange(orders), 0))


def _first_by(segment: Array, *keys: Array) -> Array:
    """Each segment's reference with the lowest keys, and of equal ones the first."""
    order = np.lexsort((*keys[::-1], segment))
    return order[np.flatnonzero(np.diff(segment, prepend=-1))]
