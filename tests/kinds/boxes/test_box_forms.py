"""Every form of boxes gives the same values, and a bad one an error that names the cause."""

import gc
import gzip
import json

import numpy as np
import pandas as pd
import pytest
from detections import by_image, coco_objects, scene, values
from gates import by_slice

from pytest_modelgate import Gate, GateError

TRUTH, RESULTS = scene(1)
TARGETS, OUTPUTS = by_image(TRUTH, RESULTS)
IDS = [x["image_id"] for x in TARGETS]
XYXY = {"format": "xyxy"}


class Tensor:
    """What is read of a PyTorch tensor."""

    def __init__(self, array):
        self._array = np.asarray(array)
        self.dtype, self.ndim, self.shape = self._array.dtype, self._array.ndim, self._array.shape

    def detach(self):
        return self

    cpu = detach

    def __array__(self, dtype=None, copy=None):
        return self._array


def each(entries, **changes):
    return [x | {name: change(x[name]) for name, change in changes.items()} for x in entries]


def tensors(entries):
    return [{name: Tensor(value) for name, value in x.items()} for x in entries]


def without(entries, name):
    return [{key: value for key, value in x.items() if key != name} for x in entries]


def sized(corners):
    return np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])


def centred(corners):
    return np.hstack([(corners[:, :2] + corners[:, 2:]) / 2, sized(corners)[:, 2:]])


def rewritten(change, format):
    return each(TARGETS, boxes=change), each(OUTPUTS, boxes=change), {"format": format}


FORMS = {
    "objects": lambda: (*coco_objects(TRUTH, RESULTS), {}),
    "a table": lambda: (TRUTH, pd.DataFrame(RESULTS), {}),
    "ids as text": lambda: (TRUTH, each(RESULTS, image_id=str, category_id=str), {}),
    "numbers as text": lambda: (TRUTH, each(RESULTS, score=str), {}),
    "corners": lambda: (TARGETS, OUTPUTS, XYXY),
    "sizes": lambda: rewritten(sized, "xywh"),
    "centres": lambda: rewritten(centred, "cxcywh"),
    "plain lists": lambda: rewritten(np.ndarray.tolist, "xyxy"),
    "unsigned": lambda: rewritten(lambda x: x.astype(np.uint16), "xyxy"),
    "tensors": lambda: (tensors(TARGETS), iter(tensors(OUTPUTS)), XYXY),
    "ids of shape 1": lambda: (each(TARGETS, image_id=lambda x: Tensor([x])), OUTPUTS, XYXY),
    "no ids": lambda: (without(TARGETS, "image_id"), OUTPUTS, XYXY),
    "another order": lambda: (TARGETS[::-1], OUTPUTS[::-1], XYXY),
    "outputs by id": lambda: (TRUTH, dict(zip(IDS, OUTPUTS, strict=True)), XYXY),
    "COCO results": lambda: (TARGETS, RESULTS, XYXY),
    "another id": lambda: (TRUTH, RESULTS, {"id": "file_name"}),
}


@pytest.fixture(scope="module")
def expected():
    return values(TRUTH, RESULTS)


@pytest.mark.parametrize("form", FORMS)
def test_forms(form, expected):
    truth, results, options = FORMS[form]()
    assert values(truth, results, **options) == expected


def test_files(tmp_path, expected):
    truth, results = tmp_path / "truth.json", tmp_path / "results.json.gz"
    results.write_bytes(gzip.compress(json.dumps(RESULTS).encode()))
    truth.write_text(json.dumps(TRUTH, indent=1), "utf-8-sig", newline="\r\n")
    assert values(str(truth), results) == expected
    truth.write_text(json.dumps(TRUTH), "utf-16")
    with pytest.raises(GateError, match=r"truth: .*truth\.json is not UTF-8"):
        values(truth, RESULTS)
    assert values(truth, RESULTS, encoding="utf-16") == expected
    truth.write_text(json.dumps(TRUTH)[:-9])
    with pytest.raises(GateError, match=r"truth\.json is not JSON"):
        values(truth, RESULTS)


def test_classes_name_the_numbers():
    wanted = values(TRUTH, RESULTS, ["box_ap[kind1]"])["box_ap[kind1]"]
    named = values(TARGETS, OUTPUTS, ["box_ap[dog]"], classes=["cat", "dog"], **XYXY)
    assert named["box_ap[dog]"] == wanted
    with pytest.raises(
        GateError, match=r"No true box has the class 'Kind1'\. Did you mean 'kind1'"
    ):
        values(TRUTH, RESULTS, ["box_ap[Kind1]"])
    with pytest.raises(GateError, match=r"Several classes are named 'cat'\. Use its number"):
        values(TRUTH, RESULTS, ["box_ap[cat]"], classes=["cat", "cat"])


def test_the_fields_of_images_are_columns_and_the_inputs_stay_as_they_were():
    targets = [x | {"half": Tensor(x["image_id"] % 2), "masks": np.zeros((1, 2))} for x in TARGETS]
    found = []
    for truth, results, options in ((TRUTH, RESULTS, {}), (targets, OUTPUTS, XYXY)):
        gate = Gate()
        gate.boxes(truth, results, **options)
        gate.satisfice("box_ap >= 0", by="half")
        found.append({half: verdict.value for half, verdict in by_slice(gate).items()})
    assert found[0] == found[1] and len(found[0]) == 2
    assert scene(1) == (TRUTH, RESULTS)
    assert np.array_equal(OUTPUTS[1]["boxes"], by_image(TRUTH, RESULTS)[1][1]["boxes"])


def first(**fields):
    return [RESULTS[0] | fields, *RESULTS[1:]]


@pytest.mark.parametrize(
    ("truth", "results", "options", "message"),
    [
        (RESULTS, TRUTH, {}, "truth: .*labels first"),
        (OUTPUTS, TARGETS, XYXY, "results: .*'scores'.* labels first"),
        ("gone.json", RESULTS, {}, "gone.json cannot be read"),
        (TRUTH, None, {}, "results: it is of type NoneType"),
        (TRUTH, [[1, 2, 3, 4]], {}, "it holds a list"),
        (TRUTH, first(image_id=10**6), {}, r"truth does not list \(1000000\)"),
        (TRUTH, first(score=float("nan")), {}, "score: 1 of .* no value"),
        (TRUTH, first(bbox=[0, 0, 1]), {}, "not four numbers"),
        (TRUTH, first(bbox=[0, 0, 1, float("inf")]), {}, "1 of .* NaN or infinity"),
        (TRUTH, first(category_id=None), {}, "no value"),
        (TRUTH, [*RESULTS, {"bbox": [0, 0, 1, 1]}], {}, "every box needs 'category_id'"),
        (TRUTH, each(RESULTS, category_id="kind{}".format), {}, "Write both in the same way"),
        (TARGETS, each(OUTPUTS, labels=lambda x: x + 0.5), XYXY, "no classes"),
        (TRUTH | {"images": TRUTH["images"] * 2}, RESULTS, {}, "repeat an id"),
        (TRUTH, RESULTS, XYXY, "Leave format= out"),
        (TRUTH, OUTPUTS, XYXY, "its 'image_id'"),
        (without(TARGETS, "image_id"), RESULTS, XYXY, "give each image of the truth an 'image_id'"),
        (TARGETS, [], XYXY, "results is empty"),
        ([], [], XYXY, "it has no images"),
        (TRUTH, without(RESULTS, "bbox"), {}, "every box needs 'bbox'"),
        (TARGETS, OUTPUTS[1:], XYXY, "24 images, and 25 in the truth"),
        (TARGETS, each(OUTPUTS, boxes=np.ravel), XYXY, "four numbers for each box"),
        (TARGETS, OUTPUTS, {"format": "corners"}, "Choose from 'xyxy'"),
        (TRUTH, RESULTS, {"max_detections": 0}, "1 or more"),
        (TRUTH, RESULTS, {"id": [1, 2]}, "id has 2 rows and truth has 25"),
        (TRUTH, RESULTS, {"group": "video"}, "no column 'video'"),
    ],
)
def test_bad_input(truth, results, options, message):
    with pytest.raises(GateError, match=message):
        values(truth, results, **options)


def test_parts_must_have_their_own_images_and_the_same_classes():
    def in_parts(second, **options):
        gate = Gate()
        gate.satisfice("box_ap >= 0")
        gate.boxes(TARGETS[:12], OUTPUTS[:12], append=True, classes=["a", "b"], **XYXY)
        gate.boxes(TARGETS[second:], OUTPUTS[second:], append=True, **options, **XYXY)
        return gate.judge().verdicts[0].value

    assert in_parts(12, classes=["a", "b"]) == values(TRUTH, RESULTS)["box_ap"]
    with pytest.raises(GateError, match="only the truth of its own images"):
        in_parts(11, classes=["a", "b"])
    with pytest.raises(GateError, match="disagree on class 0"):
        in_parts(12, classes=["b", "a"])


@pytest.mark.parametrize("on", [True, False])
def test_the_garbage_collector_is_left_as_it_was(on, tmp_path):
    (gc.enable if on else gc.disable)()
    try:
        with pytest.raises(GateError, match="cannot be read"):
            Gate().boxes(TRUTH, tmp_path / "missing.json")
        assert gc.isenabled() == on
    finally:
        gc.enable()
