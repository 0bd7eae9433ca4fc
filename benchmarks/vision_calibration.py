"""How often equally good detectors and segmenters are stopped, on simulated data.

    python benchmarks/vision_calibration.py [--runs 1000] [--sizes 50 300] [--kaist FOLDER]

Two models share their quality and part of their noise. "Near" ones share most of it, as two
versions of one model do, and "far" ones share none. In "videos", ten frames in a row share their
classes and much of their noise, and are a group. Two of the six classes are rare.

With --kaist, two real detectors take each image or video in turn at random, which makes two
equally good ones; and the interval of their true difference is set beside a bootstrap's.
"""

import argparse
import gzip
import json
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from calibration import markdown

from pytest_modelgate import Gate
from pytest_modelgate.goals.grammar import optimizing
from pytest_modelgate.judge.comparison import ModelComparison

CLASS_SHARES = [0.5, 0.25, 0.15, 0.07, 0.02, 0.01]
SHARED_NOISE = {"near": 0.95, "far": 0.0, "videos": 0.0}
SLOTS, FRAMES, WIDTH = 4, 10, 60


class Scenes:
    """Each image has four places for an object."""

    def __init__(self, random, size, models):
        self.random, self.shared = random, SHARED_NOISE[models]
        self.group = np.arange(size) // (FRAMES if models == "videos" else 1)
        self.options = {"group": self.group} if models == "videos" else {}
        self.present = self.drawn(random.random) < 0.5
        self.kinds, self.others = (
            self.drawn(lambda shape: random.choice(6, shape, p=CLASS_SHARES)) for _ in "ab"
        )
        self.present[0, 0], self.kinds[0, 0] = True, 0

    def drawn(self, draw, *more):
        return draw((self.group[-1] + 1, SLOTS, *more))[self.group]

    def noises(self, *more):
        """For each of the two models."""

        def noise():
            lasting = self.drawn(self.random.standard_normal, *more)
            return 0.8 * lasting + 0.6 * self.random.standard_normal(lasting.shape)

        common = noise()
        return [self.shared**0.5 * common + (1 - self.shared) ** 0.5 * noise() for _ in "ab"]


def detection(gate, scenes):
    """Objects are missed, misplaced or given the wrong class, and empty places get false boxes."""
    sizes = 20 * 7 ** scenes.drawn(scenes.random.random, 1).repeat(2, axis=2)
    corners = np.broadcast_to(300 * np.arange(SLOTS)[:, None], sizes.shape)
    true = np.concatenate([corners, sizes], axis=2)
    hardness = scenes.drawn(scenes.random.standard_normal) / 2

    def listed(chosen, boxes, kinds, scores):
        columns = (np.nonzero(chosen)[0], boxes[chosen], kinds[chosen], scores[chosen])
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return [{"image_id": i, "bbox": b, "category_id": k, "score": s} for i, b, k, s in rows]

    truth = {
        "images": [{"id": image} for image in range(len(true))],
        "annotations": listed(scenes.present, true, scenes.kinds, hardness),
    }
    for model, noise in zip((gate, gate.baseline), scenes.noises(6), strict=True):
        error = hardness + noise[..., 0]
        boxes = true + 0.05 * noise[..., 2:] * sizes[..., :1]
        found = np.where(scenes.present, error < 1.4, error > 0.5)
        kinds = np.where(error > 1, scenes.others, scenes.kinds)
        results = listed(found, boxes, kinds, 1.5 * scenes.present + noise[..., 1])
        model.boxes(truth, results, **scenes.options)


def segmentation(gate, scenes):
    """An object is a stretch of pixels. It is found too long or short, or in the wrong class."""
    lengths = np.fmin(12 * np.exp(0.7 * scenes.drawn(scenes.random.standard_normal)), WIDTH)
    hardness = scenes.drawn(scenes.random.standard_normal) / 2

    def maps(chosen, kinds, lengths):
        return (np.arange(WIDTH) < lengths[..., None]) * (chosen * (kinds + 1))[..., None]

    true = maps(scenes.present, scenes.kinds, lengths)
    for model, noise in zip((gate, gate.baseline), scenes.noises(2), strict=True):
        error = hardness + noise[..., 0]
        found = np.where(scenes.present, error < 1.8, error > 2)
        kinds = np.where(error > 1.4, scenes.others, scenes.kinds)
        predicted = maps(found, kinds, lengths * np.exp(0.2 * noise[..., 1]))
        model.masks(y_true=true, y_pred=predicted, classes=7, **scenes.options)


METRICS = {
    detection: "box_ap box_ap50 box_ap75 box_ap_small box_recall box_ap[0]",
    segmentation: "miou dice pixel_accuracy iou[1]",
}


def rates(gates, metrics):
    """Each metric is judged as the only goal of a gate, on models that are measured once."""
    statuses, runs = defaultdict(Counter), 0
    for gate in gates:
        runs += 1
        comparison = ModelComparison(gate._measurements(), gate.baseline._measurements())
        for metric in metrics:
            verdict = comparison.judge(optimizing(metric), "enough")[0]
            assert verdict.status != "no_baseline"
            statuses[metric][verdict.status] += 1
    return [
        {"metric": metric, **{x: 100 * own[x] / runs for x in ("fail", "inconclusive")}}
        for metric, own in statuses.items()
    ]


def simulate(measure, size, models, runs):
    def gates(random):
        for _ in range(runs):
            measure(gate := Gate(), Scenes(random, size, models))
            yield gate

    found = rates(gates(np.random.default_rng(size)), METRICS[measure].split())
    return [{"images": size, "models": models, **row} for row in found]


def compared(truth, new, old, **options):
    gate = Gate()
    gate.boxes(truth, new, **options)
    gate.baseline.boxes(truth, old)
    return gate


def bootstrap(truth, models, resamples):
    """The change in AP on resampled images, each time evaluated anew by hotcoco."""
    import hotcoco

    random, ids = np.random.default_rng(0), [image["id"] for image in truth["images"]]
    lists = [defaultdict(list) for _ in range(3)]
    for own, boxes in zip(lists, (truth["annotations"], *models), strict=True):
        for box in boxes:
            own[box["image_id"]].append(box)
    for _ in range(resamples):
        drawn = list(enumerate(np.sort(random.choice(ids, len(ids))).tolist(), 1))
        true, *found = ([x | {"image_id": k} for k, i in drawn for x in own[i]] for own in lists)
        images = [truth["images"][0] | {"id": k} for k, _ in drawn]
        true = [box | {"id": k} for k, box in enumerate(true, 1)]
        labels, values = hotcoco.COCO(truth | {"images": images, "annotations": true}), []
        for results in found:
            evaluation = hotcoco.COCOeval(labels, labels.loadRes(results), "bbox")
            evaluation.evaluate()
            evaluation.accumulate()
            values.append(np.asarray(evaluation.eval["precision"])[:, :, :, 0, -1].mean())
        yield values[0] - values[1]


def kaist(folder, runs):
    truth, *models = (
        json.loads(gzip.decompress((folder / f"{name}.json.gz").read_bytes()))
        for name in ("ground_truth", "MSDS-RCNN", "MLPD")
    )

    def mixed(random, field, **options):
        for _ in range(runs):
            coins = defaultdict(lambda: random.integers(2))
            side = {image["id"]: coins[image[field]] for image in truth["images"]}
            new, old = (
                [x for k in (0, 1) for x in models[k] if side[x["image_id"]] ^ k == own]
                for own in (0, 1)
            )
            yield compared(truth, new, old, **options)

    for field, options in (("id", {}), ("video", {"group": "video"})):
        gate = compared(truth, *models, **options)
        gate.optimize("box_ap")
        print(f"MSDS-RCNN against MLPD, by {field}:\n\n```\n{gate.judge()}\n```\n")
        found = rates(mixed(np.random.default_rng(0), field, **options), ["box_ap", "box_ap50"])
        print(f"Mixed by {field}:\n\n{markdown(pd.DataFrame(found))}\n")
    ends = np.quantile(list(bootstrap(truth, models, runs)), [0.025, 0.975])
    print(f"Bootstrap over images, {runs:,} resamples: {ends[0]:.4f} to {ends[1]:.4f}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--sizes", nargs="+", type=int, default=[50, 300])
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--kaist", type=Path, help="has ground_truth, MLPD and MSDS-RCNN.json.gz")
    options = parser.parse_args()
    if options.kaist:
        return kaist(options.kaist, options.runs)
    cases = [
        (measure, size, models, options.runs)
        for measure in METRICS
        for size in options.sizes
        for models in SHARED_NOISE
        if models != "videos" or size >= 6 * FRAMES
    ]
    with ProcessPoolExecutor(options.jobs) as pool:
        rows = [row for found in pool.map(simulate, *zip(*cases, strict=True)) for row in found]
    print(f"Equally good models, in percent of runs.\n\n{markdown(pd.DataFrame(rows))}")
    return None


if __name__ == "__main__":
    main()
