"""ovow against the tuned square graph: accuracy, and how near both come to the machine's matrix products.

Usage: python benchmarks/square.py COCO_ROOT NUSCENES_ROOT SCENE SCENE

Both have the same classes and head, with no learning. `ovow speed` times them.
"""

import sys
from copy import copy
from dataclasses import replace
from time import perf_counter

import numpy as np
import torch

from ovow_bags.tasks import load_tasks
from ovow_perception import Detector
from ovow_perception.core.boxes import iou
from ovow_perception.data import open_data
from ovow_perception.deploy.peers import tuned_square
from ovow_perception.detector.cache import CandidateCache
from ovow_perception.evaluation.matching import Matches
from ovow_perception.evaluation.metrics import figures, interval, resample
from ovow_perception.runtimes.openvino import ov, precisions

RANGES = 15, 30


def names(benchmark, *tasks):
    return [prompt for task in tasks for prompt in load_tasks(benchmark)[task - 1].values()]


def with_constants(detector, **constants):
    """The same detector with other `cues` or another `score`, such as those of a fit that left data out."""
    other, fitted = copy(detector), copy(detector.classes.fitted)
    vars(fitted).update(constants)
    other.classes = replace(detector.classes, fitted=fitted)
    return other


def compare(title, classes, folds, networks):
    """The mean over the folds, and the interval of the difference on the same resampled frames."""
    classes, found = Detector(classes, detail="fast").classes, []
    for network in networks:
        cache, detector = CandidateCache(network), network.using(classes)
        found.append([[detector.head(cache[frame], 0) for frame in frames] for frames in folds])
    matches = [[Matches(*pair, classes.names) for pair in zip(folds, f, strict=True)] for f in found]
    draws = [[resample(m, draws=300, seed=i) for i, m in enumerate(each)] for each in matches]
    for key in "known_map50", "unknown_ap50":
        ours, theirs = (100 * np.mean([figures(m)[key] for m in each]) for each in matches)
        ends = interval(100 * np.subtract(*(np.mean([d[key] for d in each], 0) for each in draws)))
        print(f"{title:<28}{key:<14}{ours:5.1f} {theirs:5.1f}   difference [{ends[0]:+.1f}, {ends[1]:+.1f}]")
    return found


def recall(kind, frames, found):
    """Labelled objects that any box matches, by range."""
    bands = [[] for _ in range(len(RANGES) + 1)]
    for frame, boxes in zip(frames, found, strict=True):
        hit = iou(frame.xyxy, boxes).max(1, initial=0) > 0.5
        for row in np.flatnonzero(~frame.ignore):
            if frame.category[row].endswith(kind) or f".{kind}." in frame.category[row]:
                bands[np.digitize(np.linalg.norm(frame.position[row]), RANGES)].append(hit[row])
    return " ".join(f"{sum(band)}/{len(band)}" for band in (*bands, np.concatenate(bands).astype(int)))


def operations(backbone):
    """Of the transformer's products for one frame."""
    total, tokens = 2 * 576 * 3072 * 768, 577
    for layer in range(12):
        total += 2 * tokens * 768 * (4 * 768 + 2 * tokens)
        tokens = backbone.kept.get(layer, tokens - 1) + 1
        total += 2 * tokens * 768 * 2 * 3072
    return total


def fastest(run, rounds=20):
    times = []
    for _ in range(rounds):
        start = perf_counter()
        run()
        times.append(perf_counter() - start)
    return min(times)


def peak(int8):
    """Operations a second in a chain of large products and nothing else, the best of several sizes."""
    from ovow_perception.backbones.graphs.int8 import Int8Linear

    core, rates = ov.Core(), []
    for rows, width in (1024, 1024), (2048, 768), (512, 2048):
        layers = [torch.nn.Linear(width, width).requires_grad_(False) for _ in range(12)]
        if int8:
            layers = [Int8Linear.between(layer, -torch.ones(width), torch.ones(width)) for layer in layers]
        x = torch.rand(1, rows, width)
        model = ov.convert_model(torch.nn.Sequential(*layers), example_input=x, input=[x.shape])
        compiled = core.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": precisions(core)[0]})
        seconds = fastest(lambda run=compiled, x=x: run([x.numpy()], share_outputs=True))
        rates.append(2 * rows * width**2 * len(layers) / seconds)
    return max(rates)


if __name__ == "__main__":
    coco, nuscenes, *scenes = sys.argv[1:]
    ours = Detector(detail="fast")
    networks = ours, tuned_square(ours)
    streets = [open_data(nuscenes, scenes=[scene]).frames for scene in scenes]
    print(f"{'':<42} ovow square")
    found = compare("nuScenes, driving", "driving", streets, networks)
    compare("nuScenes, vehicles known", names("nu-owodb", 1), streets, networks)
    compare("nuScenes, vehicles unknown", names("nu-owodb", 2, 3), streets, networks)
    compare("COCO, VOC's classes known", names("m-owodb", 1), [open_data(coco, "val").frames], networks)
    for kind in "pedestrian", "cycle":
        for name, (first, second) in zip(("ovow", "square"), found, strict=True):
            counts = recall(
                kind, [*streets[0], *streets[1]], [b.xyxy[b.score >= ours.min_score] for b in first + second]
            )
            print(f"{kind:<12}{name:<8}under 15 m, to 30 m, beyond, all: {counts}")

    pixels = ours.backbone.prepare(streets[0][0].read())[None]
    for network in networks:
        rate = operations(network.backbone) / fastest(lambda network=network: network.runtime(pixels))
        most = peak("int8" in network.runtime.description)
        print(f"{network.runtime.description}: {rate / 1e9:.0f} of {most / 1e9:.0f} G operations a second")
