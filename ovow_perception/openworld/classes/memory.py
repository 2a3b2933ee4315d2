"""What a review said about the prototypes of unknown objects. It is never asked about a known box."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array, highest, library, like

BACKGROUND, UNKNOWN = -1, -2


@dataclass(frozen=True, eq=False)
class Memory:
    """M prototypes. An embedding has one if its product with the vector is above the threshold."""

    vectors: np.ndarray
    """(M, D)"""
    thresholds: np.ndarray
    """(M,)"""
    verdicts: np.ndarray
    """(M,) the row of a class; BACKGROUND; or UNKNOWN, for a prototype that is never background."""

    @classmethod
    def of(cls, vectors: np.ndarray, threshold: float, verdict: int) -> "Memory":
        count = len(vectors)
        return cls(vectors.astype(np.float32), np.full(count, threshold, np.float32), np.full(count, verdict))

    def recall(self, embeddings: Array) -> Array:
        """(N,) the verdict of the prototype that each has most clearly, or UNKNOWN."""
        xp, verdicts = library(embeddings), like(embeddings, self.verdicts)
        margin = embeddings @ like(embeddings, self.vectors).T - like(embeddings, self.thresholds)
        spared = highest(xp.where(verdicts == UNKNOWN, margin, 0), 0) > 0
        margin = xp.where((verdicts == UNKNOWN) | (spared[:, None] & (verdicts == BACKGROUND)), 0, margin)
        return xp.where(highest(margin) > 0, verdicts[margin.argmax(1)], UNKNOWN)


def joined(memories: Iterable[Memory | None]) -> Memory:
    return Memory(*map(np.concatenate, zip(*(vars(each).values() for each in memories if each), strict=True)))
