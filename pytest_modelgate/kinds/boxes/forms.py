"""The forms that boxes come in: COCO's files and objects, and a dict of arrays for each image."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.errors import GateError, some
from pytest_modelgate.inputs.arrays import to_array, to_scalar
from pytest_modelgate.inputs.files.base import read_utf8
from pytest_modelgate.inputs.garbage import collector_paused
from pytest_modelgate.inputs.source import is_path
from pytest_modelgate.stats.design import Array

FORMATS = ("xyxy", "xywh", "cxcywh")
_OF_BOXES = ("boxes", "labels", "scores", "iscrowd", "area")
_FORMS = (
    "Give a COCO file, dict or object, or a list with a dict of 'boxes' and 'labels' for each "
    "image (and 'scores' in the results)."
)


@dataclass(frozen=True)
class Listing:
    """Boxes as one argument gave them. Columns are not checked yet."""

    boxes: Array
    """Left, top, width and height."""
    labels: Any
    numbers: Mapping[str, Any]
    """For results the score; for the truth the area, NaN if not given, and the crowd flag."""
    images: Sequence[Mapping[str, Any]] = ()
    """The fields of each image that it lists."""
    image_ids: Any = None
    lengths: Array | None = None
    """Each image's number of boxes, if they come image by image."""
    box_images: Any = None
    """Otherwise the id of each box's image."""
    classes: Mapping[Any, str] = field(default_factory=dict)


@collector_paused()
def read_listing(given: Any, argument: str, format: str | None, encoding: str) -> Listing:
    if is_path(given):
        given = _load(Path(given).expanduser(), encoding)
    given = getattr(given, "dataset", given) if hasattr(given, "getAnnIds") else given
    if isinstance(given, pd.DataFrame):
        given = given.to_dict("records")
    is_truth = argument == "truth"
    if isinstance(given, Mapping) and ("annotations" in given or "images" in given):
        return _coco(given, is_truth)
    if isinstance(given, Mapping) and all(isinstance(x, Mapping) for x in given.values()):
        given = [{**entry, "image_id": key} for key, entry in given.items()]
    if isinstance(given, Mapping | bytes) or not isinstance(given, Iterable):
        raise GateError(f"it is of type {type(given).__name__}. {_FORMS}")
    entries = given if isinstance(given, list) else list(given)
    if others := [x for x in set(map(type, entries)) if not issubclass(x, Mapping)]:
        raise GateError(f"it holds a {others[0].__name__}. {_FORMS}")
    if is_truth and not entries:
        raise GateError("it has no images. Check the data that it was taken from.")
    if entries and not {"bbox", "category_id"} & set(entries[0]):
        return _by_image(entries, is_truth, format)
    return _coco({"annotations": entries}, is_truth)


def _load(path: Path, encoding: str) -> Any:
    try:
        return json.loads(read_utf8(path, encoding))
    except OSError as error:
        raise GateError(f"{path.absolute()} cannot be read: {error.strerror or error}.") from None
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise GateError(f"{path} is not JSON ({error}). Export it in COCO's format.") from None


def _coco(document: Mapping[str, Any], is_truth: bool) -> Listing:
    images, boxes = document.get("images"), document.get("annotations")
    if not isinstance(boxes, list) or (is_truth and not (images and isinstance(images, list))):
        raise GateError(
            "COCO's labels have a list of 'images', which includes those without objects, and a "
            "list of 'annotations'. Give the labels first and the results second."
        )
    cells = _field(boxes, "bbox", "box")
    try:
        corners = np.fromiter(chain.from_iterable(cells), float)
        fits = set(map(len, cells)) <= {4} and str not in set(map(type, cells))
    except TypeError, ValueError:
        fits = False
    if not fits:
        raise GateError("a 'bbox' is not four numbers. Give [left, top, width, height].")
    listed = (corners.reshape(-1, 4), _field(boxes, "category_id", "box"))
    of_boxes = _field(boxes, "image_id", "box")
    if not is_truth:
        return Listing(*listed, {"score": _field(boxes, "score", "box")}, box_images=of_boxes)
    assert images is not None
    categories = document.get("categories") or []
    numbers = _field(categories, "id", "category")
    return Listing(
        *listed,
        {
            "area": [box.get("area") for box in boxes],
            "iscrowd": [box.get("iscrowd") or 0 for box in boxes],
        },
        images,
        _field(images, "id", "image"),
        box_images=of_boxes,
        classes={k: x.get("name", k) for k, x in zip(numbers, categories, strict=True)},
    )


def _field(records: Sequence[Any], name: str, what: str) -> list[Any]:
    try:
        return list(map(itemgetter(name), records))
    except KeyError, TypeError, IndexError:
        places = (at for at, x in enumerate(records) if not isinstance(x, Mapping) or name not in x)
        raise GateError(
            f"every {what} needs {name!r}, but some lack it (at {some(places)} of the list)."
        ) from None


def _by_image(images: list[Mapping[str, Any]], is_truth: bool, format: str | None) -> Listing:
    each = [_array(x, "boxes") for x in _field(images, "boxes", "image")]
    if format is None:
        raise GateError(
            "say how its boxes are written: format='xyxy' for corners, as torchvision gives them, "
            "'xywh' for a corner and a size, or 'cxcywh' for a centre and a size."
        )
    for at, boxes in enumerate(each):
        if boxes.size and (boxes.shape[1:] != (4,) or boxes.dtype.kind not in "iuf"):
            raise GateError(
                f"the 'boxes' of the image at {at} are {boxes.dtype} of shape {boxes.shape}. "
                "Give four numbers for each box."
            )
    each = [_corner_and_size(boxes.reshape(-1, 4), format) for boxes in each]
    lengths = np.array([len(boxes) for boxes in each])
    numbers = (
        {name: _joined(images, name, lengths, x) for name, x in (("area", np.nan), ("iscrowd", 0))}
        if is_truth
        else {"score": _joined(images, "scores", lengths)}
    )
    fields = [_scalars(image, is_truth) for image in images]
    named = any("image_id" in image for image in images)
    ids = _field(fields, "image_id", "image") if named else None
    labels = _joined(images, "labels", lengths)
    return Listing(np.concatenate(each, dtype=float), labels, numbers, fields, ids, lengths)


def _array(given: Any, name: str) -> Array:
    if given is None or np.isscalar(given):
        raise GateError(f"{name!r} is {given!r}. Give a list or array, with an entry for each box.")
    return to_array(given, repr(name))


def _corner_and_size(boxes: Array, format: str) -> Array:
    """In the precision of the boxes, as torchvision converts them."""
    boxes = boxes.astype(boxes.dtype if boxes.dtype.kind == "f" else float)
    with np.errstate(invalid="ignore"):
        if format == "xyxy":
            boxes[:, 2:] -= boxes[:, :2]
        elif format == "cxcywh":
            boxes[:, :2] -= boxes[:, 2:] / 2
    return boxes


def _joined(
    images: list[Mapping[str, Any]], name: str, lengths: Array, default: float | None = None
) -> Array:
    """A value for each box, from all images."""
    parts = []
    for at, (image, length) in enumerate(zip(images, lengths.tolist(), strict=True)):
        if name in image:
            values = _array(image[name], name).ravel()
        else:
            values = np.zeros(0) if default is None else np.full(length, default)
        if len(values) != length:
            raise GateError(
                f"the image at {at} has {length:,} 'boxes' and {len(values):,} {name!r}. Give one "
                "for each box, with the labels first and the results second."
            )
        if length:
            parts.append(values)
    return np.concatenate(parts) if parts else np.zeros(0)


def _scalars(image: Mapping[str, Any], is_truth: bool) -> dict[str, Any]:
    """The fields that describe the whole image. Its masks and the like are let go."""
    names = [x for x in image if x not in _OF_BOXES and (is_truth or x == "image_id")]
    values = {x: to_scalar(image[x]) for x in names if getattr(image[x], "ndim", 0) <= 1}
    return {name: value for name, value in values.items() if not hasattr(value, "shape")}
