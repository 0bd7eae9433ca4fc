"""A baseline's rows file: the model's outputs as an uncompressed `.npz`, with no names in it."""

import io
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from pytest_modelgate.inputs.columns import Coded, Column
from pytest_modelgate.kinds.stored import LabelDigest, Ragged, Stored, require
from pytest_modelgate.stats.design import Array


def pack(measurements: Sequence[Stored]) -> bytes | None:
    """The same measurements always give the same bytes. None if none has rows."""
    if not any(stored.size for stored in measurements):
        return None
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for number, stored in enumerate(measurements):
            for name, array in _arrays(stored).items():
                entry = zipfile.ZipInfo(f"{number}.{name}.npy")
                entry.create_system = 3
                with archive.open(entry, "w", force_zip64=True) as member:
                    np.lib.format.write_array(
                        member, np.ascontiguousarray(array), allow_pickle=False
                    )
    return buffer.getvalue()


def read_arrays(content: bytes) -> dict[str, Array]:
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            entries = archive.zip.infolist()
            require(all(x.compress_type == zipfile.ZIP_STORED for x in entries), "compressed")
            return {name: np.asarray(array) for name, array in archive.items()}
    except Exception as error:  # zipfile and numpy raise a dozen kinds between them
        raise ValueError(f"the rows are no plain .npz file ({error})") from None


def with_arrays(
    stored: Stored, labels: str | None, archive: Mapping[str, Array], number: int
) -> Stored:
    """A measurement of the summary with its arrays. Raises ValueError if they do not fit it."""
    arrays, size = _starting(archive, f"{number}."), stored.size
    ids, checks = arrays.get("id"), arrays.get("label_checks")
    outputs = _starting(arrays, "output.")
    for name, second in _starting(arrays, "second.").items():
        require(second.ndim == 1 and second.dtype.kind in "iuf", f"{name} is not numbers")
        outputs[name] = _both_classes(second)
    if ids is not None:
        fits = _are_hashes(ids) and len(ids) == size and (ids[1:] >= ids[:-1]).all()
        require(fits, "the ids are not one rising hash for each row")
    require((checks is None) == (labels is None), "half a digest of the labels")
    if checks is not None:
        require(checks.shape == (size,) and checks.dtype == "<u2", "the label checks do not fit")
    classes = _starting(arrays, "column_classes.")
    require(all(map(_are_hashes, classes.values())), "the classes of a matrix are no hashes")
    return replace(
        stored,
        columns={name: _column(name, values, arrays, size) for name, values in outputs.items()},
        column_classes=classes,
        ids=ids,
        labels=None if checks is None or labels is None else LabelDigest(labels, checks),
    )


def _arrays(stored: Stored) -> dict[str, Array]:
    arrays = {"id": stored.ids, "label_checks": stored.labels and stored.labels.checks}
    arrays |= {f"column_classes.{name}": x for name, x in sorted(stored.column_classes.items())}
    for name, values in sorted(stored.columns.items()):
        if isinstance(values, Coded):
            arrays[f"classes.{name}"], values = values.hashes, values.codes
        elif isinstance(values, Ragged):
            arrays[f"lengths.{name}"], values = _narrow(values.lengths), values.items
        if values.shape[1:] == (2,) and np.array_equal(values, _both_classes(values[:, 1])):
            arrays[f"second.{name}"] = _narrow(values[:, 1])
        else:
            arrays[f"output.{name}"] = _narrow(values)
    return {name: array for name, array in arrays.items() if array is not None}


def _both_classes(second: Array) -> Array:
    """Two probabilities, of which the first is just what the second leaves."""
    return np.column_stack([1 - second.astype(float), second])


def _narrow(values: Array) -> Array:
    """The smallest dtype that loses nothing, whatever dtype the values came in."""
    with np.errstate(all="ignore"):
        for dtype in ("u1", "<i2", "<i4", "<i8", "<f4"):
            if np.array_equal(values[:64].astype(dtype), values[:64], equal_nan=True):
                narrow = values.astype(dtype, copy=False)
                if np.array_equal(narrow, values, equal_nan=True):
                    return narrow
    return values.astype("<f8" if values.dtype.kind == "f" else "<u8", copy=False)


def _starting(arrays: Mapping[str, Array], prefix: str) -> dict[str, Array]:
    return {name.removeprefix(prefix): x for name, x in arrays.items() if name.startswith(prefix)}


def _column(name: str, values: Array, arrays: Mapping[str, Array], size: int) -> Column | Ragged:
    require(values.ndim and values.dtype.kind in "iuf", f"{name} is not numbers")
    if (lengths := arrays.get(f"lengths.{name}")) is not None:
        counts = lengths.shape == (size,) and lengths.dtype.kind in "iu" and lengths.min() >= 0
        require(counts and lengths.sum() == len(values), f"the lengths of {name} do not fit")
        return Ragged(values, lengths.astype(np.intp))
    require(len(values) == size and values.size, f"{name} is not {size:,} rows")
    if (classes := arrays.get(f"classes.{name}")) is None:
        return values
    known = _are_hashes(classes) and 0 <= values.min() <= values.max() < len(classes)
    coded = values.ndim == 1 and values.dtype.kind != "f"
    require(known and coded, f"{name} has classes that are not listed")
    return Coded.anonymous(values, classes)


def _are_hashes(values: Array) -> bool:
    return values.ndim == 1 and values.dtype == "<u8"
