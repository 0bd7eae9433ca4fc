"""Lists, arrays and tensors of any library as numpy or pandas, with none of them imported."""

from collections.abc import Iterable, Mapping, Set
from pathlib import PurePath
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd

from pytest_modelgate.errors import GateError
from pytest_modelgate.stats.design import Array

_SAMPLE = 2000


def objects(values: list[Any]) -> Array:
    return np.fromiter(values, dtype=object, count=len(values))


def mostly_distinct(values: Array | pd.Series) -> bool:
    """Whether a long column looks like ids or measurements, going by a sample of it."""
    if len(values) < _SAMPLE:
        return False
    step = len(values) // _SAMPLE
    sample = values.iloc[::step] if isinstance(values, pd.Series) else values[::step]
    return len(set(sample.tolist())) > 0.9 * len(sample)


def to_values(given: Any, argument: str, *, cells: bool = False) -> Array | pd.Series:
    """A Series for one value a row, else an array. It may share the user's memory.

    With `cells`, it is always a Series, whose rows may hold lists or arrays of any length.
    """
    if isinstance(given, pd.Index | pd.api.extensions.ExtensionArray):
        given = pd.Series(given.to_flat_index() if isinstance(given, pd.Index) else given)
    values = given if isinstance(given, pd.Series) else _from_arrow(given)
    if values is not None:
        values = _plain_dtype(values)
        if values.dtype != object:
            return values
        given = values.to_numpy()
    if (
        cells
        and isinstance(given, list | np.ndarray)
        and len(given)
        and getattr(given, "ndim", 1) == 1
    ) and any(map(_is_nested, given[:100])):
        return pd.Series(objects(list(given)), dtype=object)
    array = to_array(given, argument)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if cells and array.ndim > 1:
        array = objects(list(array))
    return _series(array) if array.ndim == 1 else array


def to_array(given: Any, argument: str) -> Array:
    if isinstance(given, Mapping | Set | bytes) or not (
        isinstance(given, Iterable) or hasattr(given, "__array__") or hasattr(given, "__len__")
    ):
        files = " Files go first, as in predictions((labels, outputs), ..., id='id')."
        raise GateError(
            f"{argument} is of type {type(given).__name__}. Give a column's name, "
            "or a list or array with one value for each row."
            + (files if isinstance(given, PurePath) else "")
        )
    if hasattr(given, "detach"):
        given = _from_tensor(given)
    elif hasattr(given, "toarray"):
        given = given.toarray()
    elif hasattr(given, "todense"):
        given = given.todense()
    elif hasattr(given, "__cuda_array_interface__") and hasattr(given, "get"):
        given = given.get()
    elif isinstance(given, np.ma.MaskedArray) and np.ma.is_masked(given):
        given = np.where(np.ma.getmaskarray(given), np.array(None), given.data)
    array = np.asarray(given) if hasattr(given, "__array__") else _from_list(list(given), argument)
    if array.dtype == object and array.ndim == 1 and len(array) and _is_nested(array[0]):
        array = _from_list(array.tolist(), argument)
    if array.dtype == np.float16 or (array.dtype.kind == "V" and "float" in array.dtype.name):
        return array.astype(np.float32)
    if array.dtype.kind in "cV":
        raise GateError(f"{argument} holds {array.dtype}. Give real numbers or text.")
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def to_scalar(given: Any) -> object:
    """A tensor or array of one element as a Python value. Anything else stays as it is."""
    if hasattr(given, "item") and not hasattr(given, "__array__"):
        return given.item()
    if not hasattr(given, "__array__") or (array := to_array(given, "the value")).size != 1:
        return given
    value = array.ravel()[0]
    if array.dtype.kind == "f":
        return float(str(value))  # float32's 0.9 is 0.9
    return value.item() if array.dtype.kind in "biuU" else value


def _from_tensor(tensor: Any) -> Any:
    tensor = tensor.detach().cpu()
    if "sparse" in str(getattr(tensor, "layout", "")) or getattr(tensor, "is_sparse", False):
        tensor = tensor.to_dense()
    # numpy has no bfloat16 or float8.
    return tensor.float() if str(tensor.dtype).startswith(("torch.bf", "torch.float8")) else tensor


def _is_nested(value: object) -> bool:
    return isinstance(value, list | tuple) or (
        hasattr(value, "__array__") and not isinstance(value, np.generic)
    )


def _from_list(items: list[Any], argument: str) -> Array:
    if items and isinstance(items[0], str):
        return objects(items)
    if items and hasattr(items[0], "detach"):
        items = [_from_tensor(item) if hasattr(item, "detach") else item for item in items]
        items = [np.asarray(item) for item in items]
    try:
        array = np.asarray(items)
    except ValueError:
        shapes = [
            len(item) if _is_nested(item) and hasattr(item, "__len__") else 0 for item in items
        ]
        row = next((row for row, shape in enumerate(shapes) if shape != shapes[0]), 0)
        raise GateError(
            f"{argument} has rows of different lengths, first at row {row}. Give one value for "
            "each row, or for scores one for each class. Join batches with numpy.concatenate."
        ) from None
    # numpy would turn the numbers beside text into text, and huge integers into floats.
    huge = array.dtype.kind == "f" and array.ndim == 1 and bool((np.abs(array) > 2**53).any())
    return np.array(items, dtype=object) if array.dtype.kind == "U" or huge else array


def _from_arrow(given: Any) -> pd.Series | None:
    """An Arrow array or a Polars series, with its text left in Arrow's buffers."""
    if hasattr(given, "to_arrow") and hasattr(given, "dtype"):
        try:
            given = given.to_arrow()
        except ImportError:
            return None
    if not hasattr(given, "null_count") or not hasattr(given, "type"):
        return None
    if str(given.type) == "string_view":
        given = given.cast("large_string")
    if str(given.type) in ("string", "large_string"):
        return pd.Series(pd.arrays.ArrowExtensionArray(given), copy=False)
    if str(given.type).startswith("dictionary"):
        # Polars numbers its categories without a sign, which older pyarrow cannot convert.
        return _from_arrow(given.cast(given.type.value_type))
    return pd.Series(given.to_pandas(integer_object_nulls=True), copy=False)


def _plain_dtype(values: pd.Series) -> pd.Series:
    """Numbers with a numpy dtype, where that loses nothing."""
    dtype = values.dtype
    if isinstance(dtype, pd.ArrowDtype):
        arrow = _from_arrow(values.array.__arrow_array__())
        assert arrow is not None
        values, dtype = arrow, arrow.dtype
    if dtype == np.float16:
        return values.astype(np.float32)
    if isinstance(dtype, pd.CategoricalDtype):
        numbers = dtype.categories.dtype.kind in "biuf" and not values.hasnans
        return values.astype(dtype.categories.dtype) if numbers else values
    if isinstance(dtype, np.dtype) or dtype.kind not in "biuf":
        return values.astype(object) if dtype.kind in "cS" else values
    plain = values.to_numpy(dtype=object) if values.hasnans else np.asarray(values)
    return pd.Series(plain, dtype=plain.dtype, copy=False)


def _series(array: Array) -> pd.Series:
    if array.dtype.kind in "SUT":
        array = array.astype(object)
    if array.dtype == object and len(array) and isinstance(array[0], bytes):
        array = objects([_text(value) for value in array.tolist()])
    values = pd.Series(array, dtype=object if array.dtype == object else None, copy=False)
    if array.dtype == object and len(array) and not isinstance(array[0], str):
        return values.infer_objects()
    return values


def _text(value: object) -> object:
    """Bytes as text. Parquet's UUIDs come as 16 bytes or as objects, by pyarrow's version."""
    if not isinstance(value, bytes):
        return value
    text = value.decode(errors="backslashreplace")
    is_uuid = len(value) == 16 and (text.encode() != value or not text.isprintable())
    return str(UUID(bytes=value)) if is_uuid else text
