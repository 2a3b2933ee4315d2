"""The open-world head: candidates and a class set in, detections out."""

import numpy as np

from ..boxes import area
from ..candidates import Candidates
from ..detections import Detections
from .class_set import ClassSet
from .scoring import METHODS
from .suppression import nms

MAX_DETECTIONS = 100
NMS_IOU = 0.5
OPERATING_POINT = {"best": 0.1, "paper": 0.1, "base": 0.1}


def detect(candidates: Candidates, classes: ClassSet, min_score: float) -> Detections:
    score, ood, nearest = METHODS[classes.method](candidates, classes)
    rows = np.flatnonzero((score >= min_score) & (area(candidates.xyxy) > 0))
    rows = rows[nms(candidates.xyxy[rows], score[rows], NMS_IOU, MAX_DETECTIONS)]
    return Detections(candidates.xyxy[rows], score[rows], ood[rows], np.array(classes.names)[nearest[rows]])
