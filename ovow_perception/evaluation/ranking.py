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

    def precision_recall(self) -> tuple[np.ndarray, np.ndarray]:
        """At each true box, the best precision from there on, and the recall."""
        true, false = self.true[self.ranking.true], self.false[self.ranking.true]
        precision = true / np.maximum(true + false, 1)
        return np.maximum.accumulate(precision[::-1])[::-1], true / self.objects

    def average_precision(self) -> float:
        """VOC's all-point AP."""
        return float(self.precision_recall()[0] @ self.drawn[self.ranking.true] / self.objects)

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
