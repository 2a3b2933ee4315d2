"""Removal of boxes that repeat a better one. Lying inside another box is never a reason."""

import numpy as np

from ..core.boxes import iou


def nms(xyxy: np.ndarray, score: np.ndarray, threshold: float | np.ndarray, limit: int) -> np.ndarray:
    """Rows of the best `limit` boxes that overlap no better one by more than their threshold, best first."""
    order, most = np.argsort(-score, kind="stable"), np.broadcast_to(threshold, score.shape)
    kept = order[:0]
    for start in range(0, len(order), 128):  # in blocks, so that the cost follows `limit` and not N squared
        block = order[start : start + 128]
        alive = iou(xyxy[kept], xyxy[block]).max(0, initial=0) <= most[block]
        repeats = np.triu(iou(xyxy[block], xyxy[block]) > most[block], 1)
        for row in np.flatnonzero(repeats.any(1)):
            if alive[row]:
                alive &= ~repeats[row]
        kept = np.concatenate([kept, block[alive]])
        if len(kept) >= limit:
            break
    return kept[:limit]
