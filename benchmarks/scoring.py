"""Time the metrics beside pycocotools and faster-coco-eval, which compute COCO AP alone.

    python benchmarks/scoring.py [--frames 5000] [--alone]

The frames are random, at COCO's density: 7 objects of 80 classes. Each has 100 boxes, a third near an object.
"""

import argparse
import contextlib
import io
import time
from functools import partial

import numpy as np

from ovow_perception.core.detections import Detections
from ovow_perception.data import LabelledFrame
from ovow_perception.evaluation import headline, score
from ovow_perception.evaluation.coco_ap import coco_ap
from ovow_perception.evaluation.pairs import Pairs

NAMES = [f"class {number}" for number in range(80)]
KNOWN = NAMES[:60]


def random_boxes(random, count):
    corners = random.uniform(0, 400, (count, 2))
    return np.hstack([corners, corners + random.uniform(8, 240, (count, 2))])


def random_frame(random):
    truth, label = random_boxes(random, 7), random.integers(len(NAMES), size=7)
    xyxy, nearest = random_boxes(random, 100), random.integers(len(NAMES), size=100)
    near = random.integers(7, size=33)
    sizes = np.tile(truth[near, 2:] - truth[near, :2], 2)
    xyxy[:33], nearest[:33] = truth[near] + sizes * random.uniform(-0.2, 0.2, (33, 4)), label[near]
    ood = np.where(nearest < len(KNOWN), 0.1, 0.9)
    frame = LabelledFrame.of("", truth, np.take(NAMES, label), width=640, height=640, key="", load=None)
    return frame, Detections(xyxy, random.random(100), ood, np.take(KNOWN, nearest, mode="wrap"))


def coco_rows(xyxy, names, image, **columns):
    xywh = np.hstack([xyxy[:, :2], xyxy[:, 2:] - xyxy[:, :2]]).tolist()
    return [
        {"image_id": image, "category_id": KNOWN.index(name), "bbox": box, "iscrowd": 0}
        | {key: float(column[row]) for key, column in columns.items()}
        for row, (box, name) in enumerate(zip(xywh, names, strict=True))
        if name in KNOWN
    ]


def peer(coco, evaluator, frames, detections):
    """A function that gives the peer's AP. Its labels are loaded beforehand, as ours are."""
    objects, results = [], []
    for image, (frame, found) in enumerate(zip(frames, detections, strict=True)):
        objects += coco_rows(frame.xyxy, frame.category.tolist(), image, area=frame.area)
        results += coco_rows(found.xyxy, found.label.tolist(), image, score=found.score)
    truth = coco()
    truth.dataset = {
        "info": {},
        "images": [{"id": image} for image in range(len(frames))],
        "categories": [{"id": label} for label in range(len(KNOWN))],
        "annotations": [row | {"id": number} for number, row in enumerate(objects, 1)],
    }
    with contextlib.redirect_stdout(io.StringIO()):
        truth.createIndex()

    def run():
        evaluation = evaluator(truth, truth.loadRes(results), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
        return evaluation.stats[0]

    return run


def timed(name, job):
    with contextlib.redirect_stdout(io.StringIO()):
        start = time.perf_counter()
        result = job()
        seconds = time.perf_counter() - start
    print(f"{name:40} {seconds:8.3f} s" + (f"   AP {result:.9f}" if isinstance(result, float) else ""))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--frames", type=int, default=5000)
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    args = parser.parse_args()
    random = np.random.default_rng(0)
    frames, detections = zip(*(random_frame(random) for _ in range(args.frames)), strict=True)
    timed("ovow, headline figures", partial(headline, frames, detections, KNOWN))
    timed("ovow, everything with intervals", partial(score, frames, detections, KNOWN))
    timed("ovow, COCO AP", lambda: coco_ap(Pairs(frames, detections, KNOWN))["ap"])
    if not args.alone:
        import faster_coco_eval as faster
        from pycocotools.coco import COCO
        from pycocotools.cocoeval import COCOeval

        timed("faster-coco-eval", peer(faster.COCO, faster.COCOeval_faster, frames, detections))
        timed("pycocotools", peer(COCO, COCOeval, frames, detections))


if __name__ == "__main__":
    main()
