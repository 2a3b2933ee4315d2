"""The open-world head: candidates and a class set in, detections out."""

import numpy as np

from ..boxes import area
from ..candidates import Candidates
from ..detections import Detections
from .box_style import extent_of, restyled
from .class_set import ClassSet
from .curves import sigmoid
from .mscal import ood_score
from .scoring import METHODS
from .suppression import by_verdict, nms

MAX_DETECTIONS = 100
PAPER_NMS_IOU = 0.5
OPERATING_POINT = {"best": 0.35, "paper": 0.1, "base": 0.1}


def operating_point(classes: ClassSet) -> float:
    """The default `min_score`."""
    return OPERATING_POINT[classes.method]


def detect(candidates: Candidates, classes: ClassSet, min_score: float) -> Detections:
    scores = METHODS[classes.method](candidates, classes)
    taken = (scores.score >= min_score) & (area(candidates.xyxy[scores.rows]) > 0)
    rows, score, ood, nearest = (column[taken] for column in scores)
    label = np.where(ood < 0.5, nearest, -1)
    xyxy = _styled(candidates, rows, label, classes)
    if classes.method == "best":
        kept = nms(xyxy, score, by_verdict(label >= 0), MAX_DETECTIONS)
    else:  # this NMS ignores labels, so relabelling only its survivors gives the paper's result
        kept = nms(xyxy, score, PAPER_NMS_IOU, MAX_DETECTIONS)
        known = kept[label[kept] >= 0]
        ood[known] = np.maximum(
            ood[known], sigmoid(ood_score(classes.mscal, candidates[rows[known]], label[known]))
        )
    return Detections(xyxy[kept], score[kept], ood[kept], np.array(classes.names)[nearest[kept]])


def _styled(candidates: Candidates, rows: np.ndarray, label: np.ndarray, classes: ClassSet) -> np.ndarray:
    """Each box in its class's style. An unknown one gets the mean of those that were learned."""
    learned = classes.styles[classes.styles.any((1, 2))]
    if not len(learned):
        return candidates.xyxy[rows]
    styles = np.concatenate([classes.styles, learned.mean(0, keepdims=True)])
    return restyled(candidates.xyxy[rows], styles[label], extent_of(candidates.xyxy))
