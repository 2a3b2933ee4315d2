"""Removal of boxes that repeat a better one."""

import numpy as np

from ..boxes import iou


def nms(xyxy: np.ndarray, score: np.ndarray, threshold: float, limit: int) -> np.ndarray:
    """Rows of the best `limit` boxes that overlap no better one by more than `threshold`, best first."""
    order = np.argsort(-score, kind="stable")
    kept = order[:0]
    for start in range(0, len(order), 128):  # in blocks, so that the cost follows `limit` and not N squared
        block = order[start : start + 128]
        alive = iou(xyxy[kept], xyxy[block]).max(0, initial=0) <= threshold
        repeats = np.triu(iou(xyxy[block], xyxy[block]) > threshold, 1)
        for row in np.flatnonzero(repeats.any(1)):
            if alive[row]:
                alive &= ~repeats[row]
        kept = np.concatenate([kept, block[alive]])
        if len(kept) >= limit:
            break
    return kept[:limit]
