"""Fits the score that joins a method's cues with the ground map's, on all data sets together."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from ovow_bags.errors import OvowError
from ..core.arrays import sigmoid
from ..core.boxes import iou
from ..data import LabelledFrame, match_categories
from ..detector.cache import CandidateCache
from ..openworld.classes.class_set import ClassSet
from ..openworld.ground_cues import Boxes, read_boxes
from ..openworld.grounding import judged, known_odds, unknown_odds
from ..openworld.methods import METHODS
from ..openworld.methods.base import Weights
from ..openworld.suppression import nms
from .regression import Table, Terms, descend, joined

_OBSTACLE = (
    "one +obstacle +obstacle_in_core -obstacle_around +fits_a_region +regions_agree +road_below +road_ahead "
    "+road_around +ground_around +object_here +generic +candidates_agree region +like_a_candidate "
    "seen_closer -inside_known -road_user"
)
_SHARED = {
    "own on streets": "-second_look -ground_in_core",
    "own": "-second_look",
    "repeats": "-part -one_of_a_herd",
}
TERMS: dict[str, Terms] = {
    "best": {
        "known on streets": "one known_odds +standing +one_person -ground_in_core +ground_ahead "
        "+known_in_another_view -inside_known second_look seen_closer +not_tiny -seen_twice",
        "known": "-second_look",
        "obstacle": f"{_OBSTACLE} +street_over_clutter +least_unknown +no_group",
        **_SHARED,
    },
    "base": {"obstacle": _OBSTACLE, **_SHARED},
}
START: Weights = {part: {} for part in TERMS["best"]} | {
    "obstacle": {"one": 3, "object_here": 0.5, "obstacle_in_core": 1, "fits_a_region": 1, "road_ahead": 1}
}
DRAWN, PROJECTED = (0.42, 0.62), (0.25, 0.45)
"""The IoU at which a box starts to count as right, and at which it does in full. Boxes from 3D are loose."""
SUPPRESSED = 0.15
"""How much a box counts that NMS would remove."""
DECAY = 0.012
ROUNDS = 5


class Example(NamedTuple):
    boxes: Boxes
    labels: Table
    """How far each box is on a known and on an unknown object, on which, and whether that can be judged."""


def examples(cache: CandidateCache, frames: Sequence[LabelledFrame]) -> list[Example]:
    """Of the frames that have a ground map."""
    seen, classes = ((frame, cache[frame]) for frame in cache.fill(frames)), cache.detector.classes
    return [
        _example(frame, read_boxes(found, classes), classes)
        for frame, found in seen
        if found.ground is not None
    ]


def _example(frame: LabelledFrame, boxes: Boxes, classes: ClassSet) -> Example:
    overlap, names = iou(boxes.xyxy, frame.xyxy), match_categories(frame.category, classes.names)
    label = np.array([names.get(category, "") for category in frame.category], str)
    ramp = (
        np.interp(overlap, PROJECTED if np.isfinite(frame.position).any() else DRAWN, [0, 1]) * ~frame.ignore
    )
    right = np.array(classes.names)[boxes.nearest, None] == label
    known = (ramp * right).max(1, initial=0) * (1 - boxes.cues["region"])
    unknown = (ramp * (label == "")).max(1, initial=0) * (1 - known)
    doubtful = ((overlap * frame.ignore).max(1, initial=0) > 0.35) | frame.on_void(boxes.xyxy)
    counts = (~doubtful | (known + unknown > 0.5)) & (boxes.cues["barrier"] == 0)
    judges_known = np.full(len(known), frame.verified is None)
    owner = np.column_stack([np.zeros(len(known)), overlap]).argmax(1)
    return Example(
        boxes,
        {
            "is_known": known,
            "is_unknown": unknown,
            "counts": counts,
            "judges_known": judges_known,
            "owner": owner,
        },
    )


def fit_score(sets: Sequence[Sequence[Example]], method: str) -> Weights:
    """Each set counts alike, so that a large one does not drown the others."""
    if not any(each.labels["is_unknown"].any() for own in sets for each in own):
        raise OvowError("no box lies on a labelled unknown object, so there is nothing to fit the score on")
    weights, random = START, np.random.default_rng(0)
    fits = []
    for _ in range(ROUNDS):  # what NMS keeps, and what is part of what, depend on the weights
        tables = [_sample(each, weights, 1 / len(own), random) for own in sets for each in own]
        fits.append(weights := descend(joined(tables), TERMS[method], START, _loss, DECAY))
    # Each round draws other boxes, so the mean of the settled ones is steadier than the last.
    return {
        part: {cue: round(fmean(fit[part][cue] for fit in fits[1:]), 2) for cue in own}
        for part, own in weights.items()
    }


def _sample(example: Example, weights: Weights, weight: float, random: np.random.Generator) -> Table:
    """Every box on an object, and few of the many that are plainly nothing."""
    boxes, labels = example
    known, unknown = judged(boxes, weights)
    either, on_object = np.logaddexp(known, unknown), labels["is_known"] + labels["is_unknown"]
    worth = np.full(len(either), SUPPRESSED)
    worth[kept := nms(boxes.xyxy, either, METHODS["best"].nms_iou(known > unknown), 128)] = 1
    hits, first = kept[on_object[kept] > 0.25], np.ones(len(either))
    first[np.delete(hits, np.unique(labels["owner"][hits], return_index=True)[1])] = 0  # repeats are false
    labels = labels | {name: labels[name] * first for name in ("is_known", "is_unknown")}
    chance = np.where(on_object > 0, 1, (sigmoid(either + 1) * worth).clip(0.01, 1))
    taken = labels["counts"] & (random.random(len(chance)) < chance)
    columns = boxes.cues | labels | {"object": on_object, "weight": weight * worth / chance}
    return {name: column[taken] for name, column in columns.items()}


def _loss(rows: dict[str, Tensor], weights: Weights) -> Tensor:
    known = cross_entropy(known_odds(rows, weights), rows["is_known"], reduction="none")
    unknown = cross_entropy(unknown_odds(rows, weights), rows["is_unknown"], reduction="none")
    return known * rows["judges_known"] + unknown
