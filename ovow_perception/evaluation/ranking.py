"""One class's boxes in order of confidence, and the curves that follow from them."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Ranking:
    """`weight`, where a method takes it, is (F,): how often a bootstrap drew each frame."""

    object_frame: np.ndarray
    """The frame of each object that there is to find."""
    frame: np.ndarray
    score: np.ndarray
    true: np.ndarray
    false: np.ndarray
    on_unknown: np.ndarray

    def curve(self, weight: np.ndarray) -> "Curve":
        drawn = weight[self.frame]
        objects = int(weight[self.object_frame].sum())
        return Curve(self, drawn, (drawn * self.true).cumsum(), (drawn * self.false).cumsum(), objects)


@dataclass(frozen=True, eq=False)
class Curve:
    """Running counts down a ranking. Its figures need at least one object."""

    ranking: Ranking
    drawn: np.ndarray
    true: np.ndarray
    false: np.ndarray
    objects: int

    def recall(self) -> float:
        return float(self.true[-1] / self.objects) if len(self.true) else 0.0

    def precision_at(self, recalls: np.ndarray) -> np.ndarray:
        hits = self.ranking.true
        return precision_at(self.true[hits], self.false[hits], self.objects, recalls)

    def average_precision(self) -> float:
        """VOC's all-point AP."""
        hits = self.ranking.true
        return float(_envelope(self.true[hits], self.false[hits]) @ self.drawn[hits] / self.objects)

    def recall_within(self, false_boxes: float) -> float:
        """The best recall of a score threshold that lets at most so many false boxes through."""
        score = self.ranking.score
        end = np.searchsorted(self.false, false_boxes + 1e-9, side="right")
        if end < len(score):  # no threshold separates equal scores
            end = np.count_nonzero(score > score[end])
        return float(self.true[end - 1] / self.objects) if end else 0.0

    def wilderness(self) -> tuple[int, int]:
        """Down to the first rank whose recall is nearest 0.8: the boxes on unknown objects, and all boxes."""
        ranks = np.flatnonzero(self.drawn)
        if not len(ranks):
            return 0, 0
        rank = ranks[np.abs(self.true[ranks] / self.objects - 0.8).argmin()]
        on_unknown = self.drawn[: rank + 1] @ self.ranking.on_unknown[: rank + 1]
        return int(on_unknown), int(self.true[rank] + self.false[rank])


def precision_at(true: np.ndarray, false: np.ndarray, objects: int, recalls: np.ndarray) -> np.ndarray:
    """The best precision that reaches each recall, or 0, from the running counts at each true box."""
    return np.append(_envelope(true, false), 0)[np.searchsorted(true / objects, recalls)]


def _envelope(true: np.ndarray, false: np.ndarray) -> np.ndarray:
    return np.maximum.accumulate((true / np.maximum(true + false, 1))[::-1])[::-1]
