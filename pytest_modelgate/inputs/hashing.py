"""Fingerprints: fast 64-bit hashes of ids and labels, for use in memory.

They can be inverted, so a baseline stores only what `one_way` makes of them. Stored baselines and
`split` depend on every bit of them.

A whole number has one hash, whatever its dtype and even if it is written as text: 7, 7.0 and "7"
are one id, and "007" is another. Other text is hashed as composed (NFC) UTF-8, eight bytes at a
time, straight from Arrow's buffers where it has them.
"""

import hashlib
import unicodedata
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.stats.blocks import blocks
from pytest_modelgate.stats.design import Array

WHOLE_NUMBER = r"0|-?[1-9][0-9]{0,17}"
_DIGITS = 18
_LIMIT = 10**_DIGITS
_BLOCK = 1 << 14
"""Rows worked on at once, so that they stay in the processor's cache."""
_SHORT = 128
"""Text of more bytes than this is hashed with BLAKE2."""
_TEXT_SEED = 0xA0761D6478BD642F
_NO_VALUE = "\0no value"

Encoded = tuple[bytes, Array, Array]
"""UTF-8 text, and the start and length of each row in it."""


def mix(values: Array) -> Array:
    """The SplitMix64 finalizer, which gives distinct inputs distinct hashes."""
    mixed = values + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    mixed ^= mixed >> np.uint64(31)
    return mixed


def hash_values(values: Array | pd.Series) -> Array:
    if not isinstance(values.dtype, np.dtype) or values.dtype.kind not in "biuf":
        hashes = hash_text(values)
        return hash_each(np.asarray(values, dtype=object)) if hashes is None else hashes
    numbers, hashes = np.asarray(values), np.empty(values.shape, np.uint64)
    for block in blocks(len(numbers), 8 * _BLOCK):
        hashes[block] = _hash_numbers(numbers[block])
    return hashes


def _hash_numbers(numbers: Array) -> Array:
    if numbers.dtype.kind == "f":
        numbers = numbers.astype(np.float64, copy=False)
        whole = (numbers == np.trunc(numbers)) & (np.abs(numbers) < _LIMIT)
        bits = np.where(whole, np.where(whole, numbers, 0).astype(np.int64), numbers.view(np.int64))
        return mix(bits.view(np.uint64))
    if max(int(numbers.max(initial=0)), -int(numbers.min(initial=0))) >= _LIMIT:
        return hash_values(numbers.astype(str).astype(object))
    return mix(numbers.astype(np.int64, copy=False).view(np.uint64))


def hash_each(values: Array) -> Array:
    """Hash Python values of mixed types."""
    items = values.tolist()
    if all(isinstance(x, int) and abs(x) < _LIMIT for x in items):
        return mix(np.array(items, dtype=np.int64).view(np.uint64))
    number = np.array([isinstance(x, float | bool) for x in items], dtype=bool)
    texts = [_NO_VALUE if x is None else str(x) for x in values[~number]]
    hashes = np.empty(len(values), np.uint64)
    hashes[~number] = hash_values(np.array(texts, dtype=object))
    if number.any():
        hashes[number] = hash_values(values[number].astype(float))
    return hashes


def hash_text(values: Array | pd.Series) -> Array | None:
    """The hashes, if every row is text."""
    try:
        parts = [hash_encoded(*block) for block in encoded_blocks(values)]
    except TypeError:
        return None
    return np.concatenate([np.zeros(0, np.uint64), *parts])


def encoded_blocks(values: Array | pd.Series) -> Iterator[Encoded]:
    """The rows as UTF-8, some thousands at a time. Raises TypeError unless every row is text."""
    arrow = _arrow_text(values)
    if arrow is not None and arrow.null_count:
        raise TypeError("a row has no value")
    rows: Any = np.asarray(values, dtype=object) if arrow is None else arrow
    for start in range(0, len(values), _BLOCK):
        block = rows[start : start + _BLOCK]
        yield _encode(block.tolist()) if arrow is None else _buffers(block.combine_chunks())


def _arrow_text(values: Array | pd.Series) -> Any:
    array: Any = getattr(values, "array", None)
    if not isinstance(array, pd.arrays.ArrowExtensionArray):
        return None
    arrow = array.__arrow_array__()
    return arrow if str(arrow.type) in ("string", "large_string") else None


def _encode(texts: list[str]) -> Encoded:
    joined = unicodedata.normalize("NFC", "\0".join(texts))
    data = f"{joined}\0".encode(errors="surrogatepass")
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == 0)
    if len(ends) > len(texts):
        ends = ends[np.cumsum([text.count("\0") + 1 for text in texts]) - 1]
    starts = np.append(0, ends[:-1] + 1)
    return data, starts, ends - starts


def _buffers(array: Any) -> Encoded:
    _, offsets, content = array.buffers()
    width = np.int32 if str(array.type) == "string" else np.int64
    edges = np.frombuffer(offsets, width, len(array) + 1, array.offset * width().itemsize)
    data = bytes(memoryview(content or b"")[edges[0] : edges[-1]])
    if not data.isascii() and not unicodedata.is_normalized("NFC", data.decode()):
        return _encode(array.to_pylist())
    return data, (edges[:-1] - edges[0]).astype(np.intp), np.diff(edges).astype(np.intp)


def hash_encoded(data: bytes, starts: Array, lengths: Array) -> Array:
    padded = data + bytes(_SHORT + 8)
    words: Array = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    masks = np.array([(1 << 8 * size) - 1 for size in range(9)], dtype=np.uint64)
    shortest, longest = int(lengths.min()), int(lengths.max())
    hashes = lengths.astype(np.uint64) + np.uint64(1)
    hashes *= np.uint64(_TEXT_SEED)
    for done in range(0, min(longest, _SHORT), 8):
        word = words[done:][starts]
        if done + 8 > shortest:
            word &= masks.take(lengths - done, mode="clip")
        word ^= hashes
        hashes = mix(word) if done < shortest else np.where(lengths > done, mix(word), hashes)
    if longest > _SHORT:
        long = np.flatnonzero(lengths > _SHORT)
        spans = zip(starts[long].tolist(), lengths[long].tolist(), strict=True)
        digests = [hashlib.blake2b(data[at : at + n], digest_size=8).digest() for at, n in spans]
        hashes[long] = np.frombuffer(b"".join(digests), "<u8")
    if shortest <= _DIGITS + 1:
        rows, numbers = _whole_numbers(np.frombuffer(padded, np.uint8), starts, lengths)
        hashes[rows] = mix(numbers.view(np.uint64))
    return hashes


def _whole_numbers(data: Array, starts: Array, lengths: Array) -> tuple[Array, Array]:
    """The rows that match WHOLE_NUMBER, and their values."""
    zero, first = np.uint8(ord("0")), data.take(starts)
    negative = first == ord("-")
    rows = np.flatnonzero((first - zero < 10) | negative)
    numbers = np.zeros(len(rows), np.int64)
    if not len(rows):
        return rows, numbers
    negative = negative[rows]
    starts, lengths = starts[rows] + negative, lengths[rows] - negative
    whole = (lengths > 0) & (lengths <= _DIGITS)
    whole &= (data.take(starts) != zero) | ((lengths == 1) & ~negative)
    for place in range(int(np.max(lengths * whole))):
        digits, inside = data[place:].take(starts) - zero, lengths > place
        whole &= (digits < 10) | ~inside
        numbers = np.where(inside, numbers * 10 + digits, numbers)
    return rows[whole], np.where(negative, -numbers, numbers)[whole]
