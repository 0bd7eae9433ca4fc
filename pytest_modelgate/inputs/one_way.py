"""One-way hashes, which are all that a baseline keeps of ids, labels and classes.

A fingerprint goes through BLAKE2s with no key and then, if `MODELGATE_KEY` is set, with that key.
Each step needs only the result of the one before, so a stored baseline can gain a step without
its data.
"""

import hashlib
import os
from collections.abc import Sequence
from itertools import product

import numpy as np

from pytest_modelgate.progress import counting
from pytest_modelgate.stats.blocks import blocks
from pytest_modelgate.stats.design import Array

KEY_VARIABLE = "MODELGATE_KEY"
_SPARE_BITS = 20
"""Beyond the bits that number all pairs of rows: two ids in a million baselines share a hash."""
_BLOCK = 1 << 16
_DIGEST = np.dtype([("hash", "<u8"), ("pad", "<u2")])


def hash_keys() -> tuple[bytes, ...]:
    """The key of each step."""
    secret = os.environ.get(KEY_VARIABLE, "").strip()
    return (b"", hashlib.blake2s(os.fsencode(secret)).digest()) if secret else (b"",)


def key_check() -> str | None:
    """What a baseline stores to recognise its secret key. None if none is set."""
    keys = hash_keys()
    return hidden_text("key", keys[1:], 12) if keys[1:] else None


def hidden_text(text: str, keys: Sequence[bytes], digits: int = 64) -> str:
    for key in keys:
        text = hashlib.blake2s(text.encode(errors="replace"), key=key).hexdigest()[:digits]
    return text


def hidden(hashes: Array, keys: Sequence[bytes], rows: int | None = None) -> tuple[Array, Array]:
    """The one-way hashes, and for each a 16-bit pad that hides its row's label check.

    The ids of a table of so many `rows` are cut to the bits that pairing needs.
    """
    bits = 64 if rows is None else min(64, 2 * rows.bit_length() + _SPARE_BITS)
    hashes, pads = hashes.astype(np.uint64), np.zeros(len(hashes), np.uint16)
    for block, key in counting("hashing ids", list(product(blocks(len(hashes), _BLOCK), keys))):
        digests = np.frombuffer(_digests(hashes[block], key), _DIGEST)
        hashes[block] = digests["hash"] >> np.uint64(64 - bits)
        pads[block] ^= digests["pad"]
    return hashes, pads


def _digests(hashes: Array, key: bytes) -> bytes:
    fresh, digests = hashlib.blake2s(key=key, digest_size=_DIGEST.itemsize).copy, []
    for value in hashes.astype("<u8").view("V8").tolist():
        state = fresh()
        state.update(value)
        digests.append(state.digest())
    return b"".join(digests)
