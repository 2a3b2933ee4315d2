"""The open-world head: candidates and a class set in, detections out."""

import numpy as np

from ..boxes import area
from ..candidates import Candidates
from ..detections import Detections
from .class_set import ClassSet
from .mscal import ood_score
from .scoring import METHODS, sigmoid
from .suppression import nms

MAX_DETECTIONS = 100
NMS_IOU = 0.5
OPERATING_POINT = {"best": 0.1, "paper": 0.1, "base": 0.1}


def operating_point(classes: ClassSet) -> float:
    """The default `min_score`."""
    return OPERATING_POINT[classes.method]


def detect(candidates: Candidates, classes: ClassSet, min_score: float) -> Detections:
    score, ood, nearest = METHODS[classes.method](candidates, classes)
    rows = np.flatnonzero((score >= min_score) & (area(candidates.xyxy) > 0))
    rows = rows[nms(candidates.xyxy[rows], score[rows], NMS_IOU, MAX_DETECTIONS)]
    if classes.mscal:  # NMS ignores labels, so relabelling only its survivors gives the paper's result
        judged = np.isin(nearest[rows], np.concatenate([task.classes for task in classes.mscal]))
        doubted = rows[judged & (ood[rows] < 0.5)]
        ood[doubted] = np.maximum(ood[doubted], sigmoid(ood_score(classes.mscal, candidates[doubted])))
    return Detections(candidates.xyxy[rows], score[rows], ood[rows], np.array(classes.names)[nearest[rows]])
