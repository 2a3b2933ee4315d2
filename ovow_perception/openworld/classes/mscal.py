"""MSCAL at inference, folded to one hidden layer and one dot product for each class and pyramid level."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ...core.arrays import Array, cast, highest, library, like, where_needed
from ...core.candidates import Candidates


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

    def affinity(self, candidates: Candidates) -> Array:
        """(N, M) mu . z for each class."""
        features = candidates.features

        def on_level(j: int, rows: Array) -> Array:
            weight, bias, anchor, offset = (
                like(features, array[j]) for array in (self.weight, self.bias, self.anchor, self.offset)
            )
            hidden = features[rows] @ weight.reshape(-1, weight.shape[-1]).T
            hidden = (hidden.reshape(-1, *bias.shape) + bias).clip(min=0)
            return library(hidden).einsum("nmh,mh->nm", hidden, anchor) + offset

        result = like(features, np.zeros((len(features), len(self.classes)), np.float32))
        for j in range(len(self.weight)):
            result = where_needed(candidates.level == j, partial(on_level, j), result)
        return result


def ood_score(tasks: tuple[Mscal, ...], candidates: Candidates, nearest: Array) -> Array:
    """The paper's S = -max_i(mu_i . z). Above zero, a location is like no known class.

    It is minus infinity where the nearest class has no module, and so cannot be vouched for.
    """
    xp = library(nearest)

    def score(rows: Array) -> Array:
        return cast(-highest(xp.hstack([task.affinity(candidates[rows]) for task in tasks])), "float64")

    unjudged = xp.full_like(nearest, -np.inf, dtype=xp.float64)
    if not tasks:
        return unjudged
    judged = nearest[:, None] == like(nearest, np.concatenate([task.classes for task in tasks]))
    return where_needed(judged.any(1), score, unjudged)
