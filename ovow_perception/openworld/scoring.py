"""How each method reads a candidate: is it an object, and is it of a known class?"""

from typing import NamedTuple

import numpy as np

from ..candidates import Candidates
from .class_set import ClassSet, unit

ALPHA = {"owlvit": 0.2}
"""Where the paper's 0.4, which was found on YOLO-World, was tuned again."""


class Scores(NamedTuple):
    score: np.ndarray
    ood: np.ndarray
    nearest: np.ndarray
    """(N,) index of the best known class."""


def log_sigmoid(x: np.ndarray) -> np.ndarray:
    return -np.logaddexp(0, -x)


def sigmoid(x: np.ndarray) -> np.ndarray:
    return np.exp(log_sigmoid(x))


def pseudo_unknown_embedding(known: np.ndarray, w_0: np.ndarray, alpha: float) -> np.ndarray:
    w_mean = unit(known).mean(0)
    return w_0 - alpha * unit(w_mean)


def _against(w_unknown: np.ndarray, candidates: Candidates, classes: ClassSet) -> Scores:
    """Unknown is one more class, and the highest logit wins."""
    logits = classes.logits(candidates)
    known, unknown = logits.max(1), candidates.logits(unit(w_unknown)[None])[:, 0]
    return Scores(sigmoid(np.maximum(known, unknown)), sigmoid(unknown - known), logits.argmax(1))


def base(candidates: Candidates, classes: ClassSet) -> Scores:
    return _against(classes.objects[0], candidates, classes)


def paper(candidates: Candidates, classes: ClassSet) -> Scores:
    w_u = pseudo_unknown_embedding(classes.known, classes.objects[0], ALPHA.get(classes.origin.backbone, 0.4))
    return _against(w_u, candidates, classes)


def best(candidates: Candidates, classes: ClassSet) -> Scores:
    """An unknown is like an object, and more so than it is like a known class or like scenery."""
    logits, objects = classes.logits(candidates), candidates.logits(classes.objects)
    known, scenery = logits.max(1), candidates.logits(classes.background).max(1)
    likeness = np.logaddexp.reduce(objects, 1)
    unknown = (
        log_sigmoid(likeness) + log_sigmoid(likeness - known) + 2 * log_sigmoid(objects.max(1) - scenery)
    )
    known = log_sigmoid(known)
    return Scores(np.exp(np.maximum(known, unknown)), sigmoid(unknown - known), logits.argmax(1))


METHODS = {"best": best, "paper": paper, "base": base}
