"""The plain method, in which "object" is one more class. The others change what they must."""

from typing import Any, NamedTuple

import numpy as np

from ...backbones import Backbone
from ...core.arrays import Array, highest, library, like, sigmoid, unit, where_needed
from ...core.candidates import Candidates
from ..classes.class_set import ClassSet
from ..classes.mscal import ood_score


class Scores(NamedTuple):
    rows: Array
    """The candidates that were scored."""
    score: Array
    ood: Array
    nearest: Array
    """Index of the best known class."""
    veto: Array
    """An OOD score that overrules a known label after NMS, if it is higher."""
    xyxy: Array = None
    recalled: Array = None
    """What the class set's memory says, should the box be unknown. The head fills in these two."""


class Base:
    min_score = 0.05
    discovery_scores: tuple[float, float] | None = None
    """The least score of an object that is seen again, and of one seen once, if not `min_score`."""
    uses_vocabulary = False
    """Whether it knows the names of unknown objects, so that hiding them matters."""
    learns_boxes = False
    """Whether learning also fits the labels' box style and a box-quality probe."""
    constants: Any = None
    """Whatever else than the class set its results depend on."""

    def equipped(self, classes: ClassSet, backbone: Backbone) -> ClassSet:
        """A new class set, with all else that this method reads from one."""
        return classes

    def score(self, candidates: Candidates, classes: ClassSet, min_score: float) -> Scores:
        """Runs on numpy and on torch. No work is owed to a box below `min_score`."""
        logits = classes.logits(candidates)
        known, unknown = highest(logits), candidates.logits(unit(self.w_unknown(classes))[None])[:, 0]
        score, nearest = sigmoid(library(known).maximum(known, unknown)), logits.argmax(1)
        ood = sigmoid(unknown - known)
        veto = where_needed(
            (score >= min_score) & (ood < 0.5),
            lambda rows: sigmoid(ood_score(classes.mscal, candidates[rows], nearest[rows])),
            0 * score,
        )
        return Scores(like(score, np.arange(len(score))), score, ood, nearest, veto)

    def w_unknown(self, classes: ClassSet) -> np.ndarray:
        return classes.w_0

    def nms_iou(self, is_known: np.ndarray) -> np.ndarray | float:
        """This NMS ignores labels, so to veto only its survivors gives the paper's result."""
        return 0.5
