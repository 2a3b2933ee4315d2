"""How well `--method best` finds unknown objects in a single look: the tables of docs/results.md.

Usage: python benchmarks/unknowns.py COCO_ROOT NUSCENES_ROOT SCENE SCENE

Each scene is scored with classes learned, and street constants chosen, on the other.
"""

import sys
from dataclasses import replace
from unittest import mock

import numpy as np
from square import names, with_constants
from square import recall as recall_by_range

from ovow_perception import Detector
from ovow_perception.data import open_data
from ovow_perception.detector.cache import CandidateCache
from ovow_perception.evaluation.matching import Matches
from ovow_perception.evaluation.metrics import figures, interval, operating_point, resample
from ovow_perception.fitting.cues import street_weights
from ovow_perception.learning.learn import learn
from ovow_perception.openworld.classes.class_list import read_class_list
from ovow_perception.openworld.loading import zero_shot
from ovow_perception.openworld.methods import cues

near = Detector(detail="fast")


def text(known, method, hidden=()):
    return zero_shot(near.backbone, read_class_list(known), method, frozenset(hidden))


def run(classes, frames, weights):
    cache, detector = CandidateCache(near), with_constants(near.using(classes), cues=weights)
    return Matches(frames, [detector.head(cache[frame], min_score=0) for frame in frames], classes.names)


def variants(known, unknown, train, test, weights):
    def taught(*arguments, **options):
        return learn(near.using(text(known, *arguments)), train, **options)

    def without(*parts):
        return weights | {part: {"one": -50 if part in ("named", "nameless") else 0} for part in parts}

    paper, strict, opened = taught("paper"), taught("best", unknown), taught("best")
    styled = taught("paper", box_style=True)
    sets = {
        "base": text(known, "base"),
        "paper, zero-shot": text(known, "paper"),
        "paper, zero-shot, box style": replace(text(known, "paper"), styles=styled.styles),
        "paper, learned": paper,
        "paper, learned, box style": styled,
        "best, zero-shot, strict": text(known, "best", unknown),
        "best, zero-shot, open": text(known, "best"),
        "best, strict": strict,
        "best, open": opened,
    }
    results = {name: run(classes, test, weights) for name, classes in sets.items()}
    for kind, classes in ("strict", strict), ("open", opened):
        for name, (changed, its_weights) in {
            "box style": (replace(classes, styles=0 * classes.styles), weights),
            "probes": (replace(classes, probes=classes.probes[:0]), weights),
            "MSCAL": (replace(classes, mscal=()), weights),
            "street constants": (classes, without(*(part for part in weights if "streets" in part))),
            "named": (classes, without("named")),
            "nameless": (classes, without("nameless")),
        }.items():
            results[f"{kind} without {name}"] = run(changed, test, its_weights)
    return results


def calibration_error(probability, outcome):
    bins = np.minimum(probability * 10, 9).astype(int)
    return np.abs(np.bincount(bins, probability - outcome)).sum() / max(1, len(bins))


def calibration(m):
    """From score 0.1 up: of known and of unknown boxes' score, and of ood on the boxes that are objects."""
    first = m.seen_by()
    counted = (first >= 0) & ~m.objects.ignore
    hit, unknown = np.isin(np.arange(len(m.boxes.score)), first[counted]), m.boxes.label == len(m.known)
    taken = (m.boxes.score >= 0.1) & ~np.append(m.objects.ignore, False)[m.lies_on]
    errors = [
        calibration_error(m.boxes.score[rows], hit[rows]) for rows in (taken & ~unknown, taken & unknown)
    ]
    on = counted & taken[first]
    return [*errors, calibration_error(m.boxes.ood[first[on]], m.objects.label[on] == len(m.known))]


def known_recall(m):
    return np.cumsum(m.true & (m.boxes.label < len(m.known))) / np.sum(
        (m.objects.label < len(m.known)) & ~m.objects.ignore
    )


def a_ose_at(m, recall):
    return int(
        (m.on_unknown & (m.boxes.label < len(m.known)))[: np.searchsorted(known_recall(m), recall)].sum()
    )


def report(title, folds):
    print(f"\n{title}: unknown AP50 [95%] (each fold), recall at 1 false unknown, known mAP50, ECE")
    for name in folds[0]:
        found = [fold[name] for fold in folds]
        each = [figures(m) for m in found]
        ap, recall, known = (
            100 * np.mean([f[key] for f in each])
            for key in ("unknown_ap50", "unknown_recall_at_1", "known_map50")
        )
        line = f"{name:<34}{ap:5.1f}"
        if "without" not in name:
            ends = interval(
                100
                * np.mean([resample(m, draws=300, seed=i)["unknown_ap50"] for i, m in enumerate(found)], 0)
            )
            line += f" [{ends[0]:.1f}, {ends[1]:.1f}] " + str(
                [round(100 * f["unknown_ap50"], 1) for f in each]
            )
        line += f" {recall:5.1f} {known:5.1f}"
        print(line, np.mean([calibration(m) for m in found], 0).round(3) if name.startswith("best") else "")
    for ours, theirs in (
        *((f"best, {kind}", "paper, learned, box style") for kind in ("strict", "open")),
        *((f"best, zero-shot, {kind}", "base") for kind in ("strict", "open")),
    ):
        levels = [0.8 * min(known_recall(fold[name])[-1] for name in (ours, theirs)) for fold in folds]
        counts = [
            sum(a_ose_at(f[name], level) for f, level in zip(folds, levels, strict=True))
            for name in (ours, theirs)
        ]
        print(f"A-OSE at known recall {np.round(levels, 2)}: {ours} {counts[0]}, {theirs} {counts[1]}")


def vulnerable_recall(frames):
    """Of pedestrians and of cycles, by range, as each step that removes boxes is added."""
    cache, found = CandidateCache(near), {}
    for frame in frames:
        candidates = cache[frame]
        with mock.patch.object(cues, "SHORTLIST", 336):
            everything = near.method.score(candidates, near.classes, 0)
        steps = {"every candidate": everything, "shortlist": near.method.score(candidates, near.classes, 0)}
        boxes = {name: candidates.xyxy[s.rows[s.score >= near.min_score]] for name, s in steps.items()}
        for step, xyxy in (boxes | {"NMS, top 100": near.head(candidates).xyxy}).items():
            found.setdefault(step, []).append(xyxy)
    print("\nfound at the operating point: under 15 m, 15 to 30 m, beyond, all")
    for kind in "pedestrian", "cycle":
        for step, boxes in found.items():
            print(f"{kind:<12}{step:<18}", recall_by_range(kind, frames, boxes))


if __name__ == "__main__":
    coco, nuscenes, *scenes = sys.argv[1:]
    frames = [open_data(nuscenes, scenes=[scene]).frames for scene in scenes]
    chosen = [street_weights(near, [pair], near.classes.fitted.cues) for pair in (frames, frames[::-1])]
    folds = list(zip(frames[::-1], frames, chosen, strict=True))
    vehicles, others = names("nu-owodb", 1), names("nu-owodb", 2, 3)
    report("nuScenes, vehicles known", [variants(vehicles, others, *fold) for fold in folds])
    report("nuScenes, vehicles unknown", [variants(others, vehicles, *fold) for fold in folds])
    train, val = (open_data(coco, split).frames for split in ("train", "val"))
    division = names("m-owodb", 1), names("m-owodb", 2, 3, 4)
    report("COCO, M-OWODB task 1", [variants(*division, train, val, near.classes.fitted.cues)])

    print("\nfalse unknowns a frame at the operating point, zero-shot, on each scene")
    for known in (
        "driving",
        vehicles,
        "car,pedestrian",
        "driving,barrier,traffic cone,debris",
        division[0],
        others,
    ):
        points = [operating_point(run(text(known, "best"), test, w), near.min_score) for _, test, w in folds]
        print(f"{str(known)[:50]:<52}", *(f"{point['false_unknown_per_frame']:.2f}" for point in points))
    vulnerable_recall([*frames[0], *frames[1]])
