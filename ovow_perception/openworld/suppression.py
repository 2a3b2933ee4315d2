"""Removal of boxes that repeat a better one. Lying inside another box is never a reason."""

from collections.abc import Callable

import numpy as np

from ..boxes import iou

UNKNOWN_IOU, SAME_CLASS_IOU, OTHER_CLASS_IOU = 0.5, 0.7, 0.85

Threshold = Callable[[np.ndarray, np.ndarray], np.ndarray | float]
"""From the rows of better boxes (A, 1) and worse ones (B,) to the IoU above which the worse goes."""


def nms(xyxy: np.ndarray, score: np.ndarray, threshold: float | Threshold, limit: int) -> np.ndarray:
    """Rows of the best `limit` boxes that repeat no better one, best first."""

    def repeats(better: np.ndarray, worse: np.ndarray) -> np.ndarray:
        most = threshold(better[:, None], worse) if callable(threshold) else threshold
        return iou(xyxy[better], xyxy[worse]) > most

    order = np.argsort(-score, kind="stable")
    kept = order[:0]
    for start in range(0, len(order), 128):  # in blocks, so that the cost follows `limit` and not N squared
        block = order[start : start + 128]
        alive, within = repeats(kept, block).sum(0) == 0, np.triu(repeats(block, block), 1)
        for row in np.flatnonzero(within.any(1)):
            if alive[row]:
                alive &= ~within[row]
        kept = np.concatenate([kept, block[alive]])
        if len(kept) >= limit:
            break
    return kept[:limit]


def by_label(label: np.ndarray) -> Threshold:
    """Gentler on known boxes, such as a rider on a bicycle or people abreast. Unknown is the label -1."""

    def threshold(better: np.ndarray, worse: np.ndarray) -> np.ndarray:
        known = np.where(label[better] == label[worse], SAME_CLASS_IOU, OTHER_CLASS_IOU)
        return np.where(label[worse] < 0, UNKNOWN_IOU, known)

    return threshold
