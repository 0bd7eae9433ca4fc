"""A whole verdict on two detectors or segmenters, beside the field's tools.

    pip install ".[bench]"
    python benchmarks/vision_speed.py [CASE ...] [--rows 500000] [--cpu] [--profile]

The data is simulated. A row is a box of one detector, with 100 to an image and 80 classes; or 100
pixels of a 512 by 512 label map with 19 classes. hotcoco uses every core unless RAYON_NUM_THREADS
is set.
"""

import contextlib
import io
import json
import sys
from functools import partial
from pathlib import Path

import hotcoco
import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from sklearn.metrics import confusion_matrix
from speed_cases.command import main
from speed_cases.running import Case, Peer

from pytest_modelgate import Gate

BOXES, OBJECTS, CLASSES = 100, 7, 80
SIDE, LABELS, VOID = 512, 19, 255
SYSTEMS = ("value", "baseline")


def coco_lists(rows):
    """As in COCO, about 7 objects an image. A fifth of the detections lie near one."""
    random, size = np.random.default_rng(0), rows // BOXES
    shares = 1 / np.arange(1, CLASSES + 1)

    def anywhere(count):
        corners, sizes = random.uniform(0, 400, (count, 2)), 8 * 30 ** random.random((count, 2))
        return np.hstack([corners, sizes]), random.choice(CLASSES, count, p=shares / shares.sum())

    def listed(**columns):
        cells = zip(*(column.tolist() for column in columns.values()), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in cells]

    image, (true, kind) = random.integers(size, size=size * OBJECTS), anywhere(size * OBJECTS)
    objects = listed(
        id=np.arange(len(true)) + 1,
        image_id=image,
        category_id=kind,
        bbox=true.round(2),
        area=true[:, 2] * true[:, 3],
        iscrowd=(random.random(len(true)) < 0.01).astype(int),
    )
    results = []
    for _ in SYSTEMS:
        near, aim = random.random(rows) < 0.2, random.integers(len(true), size=rows)
        error = random.normal(0, 0.1, (rows, 4))
        boxes, kinds = anywhere(rows)
        boxes[near] = (true[aim] + error * np.tile(true[aim, 2:], 2))[near]
        images = np.where(near, image[aim], random.integers(size, size=rows))
        logit = random.normal(size=rows) + np.where(near, 3 - 8 * np.abs(error).sum(axis=1), -4)
        order = np.argsort(images)
        results.append(
            listed(
                image_id=images[order],
                category_id=np.where(near, kind[aim], kinds)[order],
                bbox=boxes.round(2)[order],
                score=(1 / (1 + np.exp(-logit))).round(5)[order],
            )
        )
    truth = {
        "info": {},
        "images": [{"id": k, "width": 640, "height": 640} for k in range(size)],
        "categories": [{"id": k, "name": f"class {k}"} for k in range(CLASSES)],
        "annotations": objects,
    }
    return truth, *results


def coco_files(rows):
    names = [f"{name}.json" for name in ("truth", *SYSTEMS)]
    for name, content in zip(names, coco_lists(rows), strict=True):
        Path(name).write_text(json.dumps(content))
    return names


def box_verdict(data):
    truth, new, old = data
    gate = Gate()
    gate.optimize("box_ap")
    gate.boxes(truth, new)
    gate.baseline.boxes(truth, old)
    return gate.judge()


def evaluations(labels, evaluator, results):
    for found in results:
        evaluation = evaluator(labels, labels.loadRes(found), "bbox")
        params = evaluation.params  # only what box_ap needs: all sizes together, and one cap
        params.areaRng, params.areaRngLbl, params.maxDets = [[0, 1e10]], ["all"], [BOXES]
        evaluation.params = params
        evaluation.evaluate()
        yield evaluation


def average_precisions(evaluated):
    found = {}
    for system, evaluation in zip(SYSTEMS, evaluated, strict=True):
        evaluation.accumulate()
        precision = np.asarray(evaluation.eval["precision"])[:, :, :, 0, -1]
        found["box_ap", None, system] = precision[precision >= 0].mean()
    return found


def with_pycocotools(data):
    truth, *results = data
    with contextlib.redirect_stdout(io.StringIO()):
        labels = COCO(truth if isinstance(truth, str) else None)
        if not isinstance(truth, str):
            labels.dataset = truth
            labels.createIndex()
            results = ([dict(box) for box in found] for found in results)  # it writes into them
        return average_precisions(evaluations(labels, COCOeval, results))


def with_hotcoco(data, resamples=0):
    truth, *results = data
    evaluated = list(evaluations(hotcoco.COCO(truth), hotcoco.COCOeval, results))
    if not resamples:
        return average_precisions(evaluated)
    hotcoco.compare(*evaluated, n_bootstrap=resamples)
    return {}


def label_maps(rows):
    """Patches of 32 pixels. The models shift them a little, and get single pixels wrong."""
    random, size = np.random.default_rng(0), max(100 * rows // SIDE**2, 2)
    patches = random.integers(LABELS + 1, size=(size, SIDE // 32, SIDE // 32), dtype=np.uint8)
    true = patches.repeat(32, axis=1).repeat(32, axis=2)
    found = [np.roll(true, 3, axis) % LABELS for axis in (1, 2)]
    for maps in found:
        maps.ravel()[random.integers(maps.size, size=maps.size // 200)] = 0
    return np.where(true == LABELS, np.uint8(VOID), true), *found


def mask_verdict(data):
    true, new, old = data
    gate = Gate()
    gate.optimize("miou")
    gate.masks(y_true=true, y_pred=new, classes=LABELS, ignore=VOID)
    gate.baseline.masks(y_true=true, y_pred=old, classes=LABELS, ignore=VOID)
    return gate.judge()


def mean_ious(count, data):
    truth, *models = data
    found = {}
    for system, maps in zip(SYSTEMS, models, strict=True):
        each = zip(truth, maps, (true != VOID for true in truth), strict=True)
        matrix = sum(count(true[kept], given[kept]) for true, given, kept in each)
        hits = np.diag(matrix)
        found["miou", None, system] = np.mean(hits / (matrix.sum(0) + matrix.sum(1) - hits))
    return found


def bincount(true, given):
    return np.bincount(LABELS * true.astype(int) + given, minlength=LABELS**2).reshape(LABELS, -1)


BARE = [Peer("pycocotools", with_pycocotools, 10), Peer("hotcoco", with_hotcoco)]
CASES = [
    Case("boxes/lists", "box_ap, lists in memory", coco_lists, box_verdict, BARE),
    Case("boxes/files", "box_ap, JSON files", coco_files, box_verdict, BARE),
    Case(
        "boxes/bootstrap",
        "box_ap, lists in memory",
        coco_lists,
        box_verdict,
        [Peer("hotcoco, 1,000 resamples", partial(with_hotcoco, resamples=1000), 20)],
    ),
    Case(
        "masks",
        "miou, arrays",
        label_maps,
        mask_verdict,
        [
            Peer("numpy.bincount", partial(mean_ious, bincount), 2),
            Peer(
                "scikit-learn", partial(mean_ious, partial(confusion_matrix, labels=range(19))), 2
            ),
        ],
    ),
]


if __name__ == "__main__":
    sys.exit(main(__doc__, CASES, 500_000))
