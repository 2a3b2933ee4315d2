"""Fits a box-quality probe: which of the locations on an object has the box of the whole of it?

Only differences within one object count, so the probe is taught nothing about which classes are objects.
"""

from collections.abc import Iterable

import numpy as np

from ..core.arrays import log_sigmoid, log_sum_exp
from ..core.boxes import area, intersection, iou
from ..core.candidates import Candidates
from ..openworld.classes.class_set import ClassSet
from ..openworld.methods.cues import distinctness
from ..openworld.suppression import nms

ON_OBJECT_IOU = 0.2
RIDGE = 4
GUESSES = 3


def fit_probe(frames: Iterable[tuple[Candidates, np.ndarray]]) -> np.ndarray | None:
    """(F,) ridge regression from features to IoU, at unit spread. Each frame comes with objects' boxes."""
    scatter, moment, count = np.zeros(()), np.zeros(()), 0
    for found, objects in frames:
        overlap = iou(found.xyxy, objects)
        rows = np.flatnonzero(overlap.max(1, initial=0) > ON_OBJECT_IOU)
        if not len(rows):
            continue
        owner = overlap[rows].argmax(1)
        mates = (owner[:, None] == owner).astype(np.float32)
        share = 1 / mates.sum(1, keepdims=True)
        centring = (np.eye(len(rows), dtype=np.float32) - mates * share) * np.sqrt(share)
        x, y = centring @ found.features[rows], centring @ overlap[rows, owner]
        scatter, moment, count = scatter + x.T @ x, moment + x.T @ y, count + len(set(owner))
    if not np.any(moment):
        return None
    scatter, moment = scatter / count, moment / count
    probe = np.linalg.solve(scatter + RIDGE * scatter.diagonal().mean() * np.eye(len(scatter)), moment)
    return (probe / np.sqrt(probe @ scatter @ probe)).astype(np.float32)


def guessed_objects(found: Candidates, labelled: np.ndarray, classes: ClassSet) -> np.ndarray:
    """Self-training: the boxes of the few most object-like things that no label accounts for."""
    words = classes.words
    like = log_sum_exp(found.logits(np.vstack([words["generic"], words["street"], words["everyday"]])))
    clutter = found.logits(np.vstack([words["scenery"], words["parts"]])).max(1, initial=-np.inf)
    preference = log_sigmoid(like) + log_sigmoid(like - clutter) + 4 * distinctness(found)
    boxes = found.xyxy[nms(found.xyxy, preference, 0.3, 30)]
    apart = iou(boxes, labelled).max(1, initial=0) < 0.3
    outside = intersection(boxes, labelled).max(1, initial=0) < 0.7 * area(boxes)
    return boxes[apart & outside][:GUESSES]
