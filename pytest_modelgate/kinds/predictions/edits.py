"""Edit distances between transcripts."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from pytest_modelgate.errors import GateError, some
from pytest_modelgate.inputs.arrays import objects
from pytest_modelgate.inputs.columns import Coded
from pytest_modelgate.stats.design import Array

_UNSPACED = {
    re.compile("[\u3040-\u30ff\u3400-\u9fff\uff66-\uff9f]"): 3,  # Chinese, Japanese
    re.compile("[\u0e00-\u109f\u1780-\u17ff]"): 8,  # Thai, Lao, Tibetan, Burmese, Khmer
}
"""Scripts that put no spaces between words, and a mean length that their words stay under."""
_FIXES = {
    "wer": "Use cer, or put spaces between the words on both sides, as with "
    "normalize=your_segmenter.",
    "bleu": "Use chrf, or pass tokenize='zh' for Chinese, 'ja-mecab' for Japanese, or 'char'.",
}


def transcripts(coded: Coded) -> Array:
    """Each row's text. Only Unicode composition and outer spaces are evened out."""
    texts = objects([unicodedata.normalize("NFC", str(name)).strip() for name in coded.names])
    return np.asarray(texts[coded.codes])


def require_words(references: Array, metric: str) -> None:
    """Refuse sentences that would count as one word, so that any mistake would cost the same."""
    foreign = [text for text in references if not text.isascii()]
    for script, longest in _UNSPACED.items():
        texts = [text for text in foreign if 2 * len(script.findall(text)) > len(text)]
        words = " ".join(texts).split()
        letters = sum(map(len, words))
        if letters > longest * len(words) or len(texts) == len(words) < letters:
            raise GateError(
                f"{metric} counts words between spaces, and references such as "
                f"{some([repr(max(texts, key=len))])} have none between theirs. {_FIXES[metric]}"
            )


def lengths(texts: Array, unit: str) -> Array:
    return np.fromiter(map(len, _pieces(texts, unit)), float, len(texts))


def distances(references: Array, hypotheses: Array, unit: str) -> Array:
    try:
        from rapidfuzz.distance import Levenshtein
    except ImportError:
        raise GateError("wer and cer need rapidfuzz. Run: pip install rapidfuzz") from None
    wrong = np.flatnonzero(references != hypotheses)
    pairs = (_pieces(texts[wrong], unit) for texts in (references, hypotheses))
    counts = np.zeros(len(references), np.int64)
    # With a low hint, a long document takes time by its edits, not by the square of its length.
    distance = partial(Levenshtein.distance, score_hint=0)
    counts[wrong] = np.fromiter(map(distance, *pairs, strict=True), np.int64, len(wrong))
    return counts


def _pieces(texts: Array, unit: str) -> Iterable[Sequence[str]]:
    """Each text's words or characters, made one text at a time."""
    return map(str.split, texts) if unit == "words" else texts
