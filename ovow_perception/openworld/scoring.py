"""How each method reads a candidate: is it an object, and is it of a known class?"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, highest, library, like
from ..candidates import Candidates
from .class_set import ClassSet, unit
from .cues import read_cues
from .curves import sigmoid
from .odds import log_odds, shipped_weights

ALPHA = {"owlvit": 0.2}
"""Where the paper's 0.4, which was found on YOLO-World, was tuned again."""


class Scores(NamedTuple):
    rows: Array
    """The candidates that were scored."""
    score: Array
    ood: Array
    nearest: Array
    """Index of the best known class."""
    recalled: Array = None
    """What the class set's memory says, should the box be unknown. The head fills it in."""


def pseudo_unknown_embedding(known: np.ndarray, w_0: np.ndarray, alpha: float) -> np.ndarray:
    w_mean = unit(known).mean(0)
    return w_0 - alpha * unit(w_mean)


def _against(w_unknown: np.ndarray, candidates: Candidates, classes: ClassSet) -> Scores:
    """Unknown is one more class, and the highest logit wins."""
    logits = classes.logits(candidates)
    known, unknown = highest(logits), candidates.logits(unit(w_unknown)[None])[:, 0]
    score = sigmoid(library(known).maximum(known, unknown))
    return Scores(like(score, np.arange(len(score))), score, sigmoid(unknown - known), logits.argmax(1))


def base(candidates: Candidates, classes: ClassSet) -> Scores:
    return _against(classes.w_0, candidates, classes)


def paper(candidates: Candidates, classes: ClassSet) -> Scores:
    w_u = pseudo_unknown_embedding(classes.known, classes.w_0, ALPHA.get(classes.origin.backbone, 0.4))
    return _against(w_u, candidates, classes)


def best(candidates: Candidates, classes: ClassSet) -> Scores:
    rows, nearest, cues = read_cues(candidates, classes)
    known, unknown = log_odds(cues, shipped_weights())
    score = sigmoid(library(known).logaddexp(known, unknown))
    return Scores(rows, score, sigmoid(unknown - known), nearest)


METHODS = {"best": best, "paper": paper, "base": base}
