"""MSCAL at inference, folded to one hidden layer and one dot product for each class and pyramid level."""

from dataclasses import dataclass

import numpy as np

from ..candidates import Candidates


@dataclass(frozen=True, eq=False)
class Mscal:
    """The modules that one task added: M classes, J levels, H hidden units."""

    classes: np.ndarray
    """(M,) rows of the class set."""
    weight: np.ndarray
    """(J, M, H, F) the first 1x1 convolution, with the batch norm folded in."""
    bias: np.ndarray
    """(J, M, H)"""
    anchor: np.ndarray
    """(J, M, H) the anchor, with the second convolution folded in."""
    offset: np.ndarray
    """(J, M) less the calibrated threshold, so that zero divides inliers from the rest."""

    def affinity(self, candidates: Candidates) -> np.ndarray:
        """(N, M) mu . z for each class."""
        result = np.zeros((len(candidates), len(self.classes)), np.float32)
        for j, weight in enumerate(self.weight):
            rows = candidates.level == j
            hidden = candidates.features[rows] @ weight.reshape(-1, weight.shape[-1]).T
            hidden = np.maximum(hidden.reshape(-1, *weight.shape[:2]) + self.bias[j], 0)
            result[rows] = np.einsum("nmh,mh->nm", hidden, self.anchor[j]) + self.offset[j]
        return result


def ood_score(tasks: tuple[Mscal, ...], candidates: Candidates, nearest: np.ndarray) -> np.ndarray:
    """The paper's S = -max_i(mu_i . z). Above zero, a location is like no known class.

    It is minus infinity where the nearest class has no module, and so cannot be vouched for.
    """
    score = np.full(len(candidates), -np.inf)
    judged = np.isin(nearest, [row for task in tasks for row in task.classes])
    if judged.any():
        score[judged] = -np.hstack([task.affinity(candidates[judged]) for task in tasks]).max(1)
    return score
