"""The open-world head: candidates and a class set in, detections out."""

from collections.abc import Callable

import numpy as np

from ..arrays import Array, cast, library
from ..boxes import area
from ..candidates import Candidates
from ..detections import Detections
from .box_style import extent_of, restyled
from .class_set import ClassSet
from .curves import sigmoid
from .memory import BACKGROUND, UNKNOWN
from .mscal import ood_score
from .scoring import METHODS, Scores
from .suppression import by_verdict, nms

MAX_DETECTIONS = 100
PAPER_NMS_IOU = 0.5
OPERATING_POINT = {"best": 0.35, "paper": 0.05, "base": 0.05}


def operating_point(classes: ClassSet) -> float:
    """The default `min_score`."""
    return OPERATING_POINT[classes.method]


def detect(candidates: Candidates, classes: ClassSet, min_score: float) -> Detections:
    return locate(candidates, classes, min_score)[0]


def locate(candidates: Candidates, classes: ClassSet, min_score: float) -> tuple[Detections, np.ndarray]:
    """The detections, and the candidate that each one is."""
    if candidates.blind:
        return Detections.none(candidates.blind), np.empty(0, int)

    def doubt_of(rows: np.ndarray, nearest: np.ndarray) -> np.ndarray:
        return doubt(candidates[rows], classes, nearest)

    return select(candidates.xyxy, score(candidates, classes), doubt_of, classes, min_score)


def score(candidates: Candidates, classes: ClassSet) -> Scores:
    """All that reads an embedding or a feature is here and in `doubt`, which run on numpy and on torch."""
    scores = METHODS[classes.method](candidates, classes)
    if classes.memory:
        recalled = classes.memory.recall(candidates.embeddings[scores.rows])
    else:
        recalled = library(scores.nearest).full_like(scores.nearest, UNKNOWN)
    # Narrow, since these come back from a GPU.
    return scores._replace(nearest=cast(scores.nearest, "int16"), recalled=cast(recalled, "int16"))


def doubt(candidates: Candidates, classes: ClassSet, nearest: Array) -> Array:
    """The OOD score that MSCAL alone gives."""
    return sigmoid(ood_score(classes.mscal, candidates, nearest))


def select(
    boxes: np.ndarray,
    scores: Scores,
    doubt_of: Callable[[np.ndarray, np.ndarray], np.ndarray],
    classes: ClassSet,
    min_score: float,
) -> tuple[Detections, np.ndarray]:
    """The threshold, the box style and NMS, which takes one box after another and so stays on the CPU."""
    taken = (scores.score >= min_score) & (area(boxes[scores.rows]) > 0)
    rows, score, ood, nearest, recalled = (column[taken] for column in scores)
    label = np.where(ood < 0.5, nearest, -1)
    xyxy = _styled(boxes, rows, label, classes)
    if classes.method == "best":
        kept = nms(xyxy, score, by_verdict(label >= 0), MAX_DETECTIONS)
    else:  # this NMS ignores labels, so relabelling only its survivors gives the paper's result
        kept = nms(xyxy, score, PAPER_NMS_IOU, MAX_DETECTIONS)
        known = kept[label[kept] >= 0]
        ood[known] = np.maximum(ood[known], doubt_of(rows[known], label[known]))
    # The memory speaks last, so that it changes nothing about a known box.
    recalled[ood < 0.5] = UNKNOWN
    kept, named = kept[recalled[kept] != BACKGROUND], recalled >= 0
    nearest[named], ood[named] = recalled[named], np.minimum(1 - ood[named], 0.499)
    return Detections(xyxy[kept], score[kept], ood[kept], np.array(classes.names)[nearest[kept]]), rows[kept]


def _styled(boxes: np.ndarray, rows: np.ndarray, label: np.ndarray, classes: ClassSet) -> np.ndarray:
    if not classes.styles.any():
        return boxes[rows]
    styles = np.concatenate([classes.styles, classes.unknown_style[None]])
    return restyled(boxes[rows], styles[label], extent_of(boxes))
