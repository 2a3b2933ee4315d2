"""What `best` notices about each promising candidate. No cue names a class.

Every cue is turned so that more speaks for an object. `ls` is the log-sigmoid: a cue that passes through it
is a condition, which costs when it fails and earns nothing more once it holds.
"""

from typing import NamedTuple

import numpy as np

from ..boxes import area, intersection, iou
from ..candidates import Candidates
from .box_style import extent_of
from .class_set import ClassSet, unit
from .curves import log_sigmoid as ls
from .curves import log_sum_exp, sigmoid
from .mscal import ood_score

SHORTLIST = 128
"""Candidates for each 336 that the backbone gives, which is a 16:9 frame's."""
JUDGED_BY_MSCAL = 32
NEVER = -20.0


class Cues(NamedTuple):
    rows: np.ndarray
    """(T,) the shortlisted candidates."""
    nearest: np.ndarray
    values: dict[str, np.ndarray]


def distinctness(candidates: Candidates) -> np.ndarray:
    """Most locations hold no object and look alike. This is minus the cosine to their mean."""
    return -candidates.embeddings @ unit(candidates.embeddings.mean(0))


def read_cues(candidates: Candidates, classes: ClassSet) -> Cues:
    logits, distinct = classes.logits(candidates), distinctness(candidates)
    promise = (
        np.maximum(log_sum_exp(candidates.logits(classes.words["generic"])), logits.max(1)) + 4 * distinct
    )
    order = np.argsort(-promise, kind="stable")
    rows = order[area(candidates.xyxy[order]) > 0][: max(SHORTLIST, SHORTLIST * len(order) // 336)]
    short, nearest = candidates[rows], logits[rows].argmax(1)

    word = _word_logits(short, classes) | {"known": logits[rows].max(1)}
    learned = (classes.known != classes.prompted).any(1)
    word["any_known"] = np.maximum(
        word["known"], short.logits(classes.prompted[learned]).max(1, initial=NEVER)
    )
    overlap = iou(short.xyxy, candidates.xyxy)
    same = overlap[:, rows] > 0.5
    strength = np.maximum(word["best_name"], word["any_known"]) + 2 * distinct[rows]
    values = {
        "one": np.ones(len(rows)),
        "learned": learned[nearest],
        "street": np.full(len(rows), _street(candidates, classes)),
        **_meaning(word, same),
        **_quality(candidates, rows, classes, distinct[rows], overlap),
        **_surroundings(
            short.xyxy, extent_of(candidates.xyxy).max(), strength, word["known"], overlap[:, rows]
        ),
        "mscal": _mscal(short, classes, word["known"], nearest),
    }
    return Cues(rows, nearest, values)


def _word_logits(short: Candidates, classes: ClassSet) -> dict[str, np.ndarray]:
    generic, street, everyday, scenery, parts = (
        short.logits(classes.words[name]) for name in ("generic", "street", "everyday", "scenery", "parts")
    )
    on_streets, names = np.hstack([generic, street]), np.hstack([generic, street, everyday])
    return {
        "object": generic[:, 0],
        "thing": generic[:, 1],
        "generic": log_sum_exp(generic),
        "street": log_sum_exp(on_streets),
        "best_street": on_streets.max(1),
        "names": log_sum_exp(names),
        "best_name": names.max(1),
        "scenery": scenery.max(1, initial=NEVER),
        "clutter": np.hstack([scenery, parts]).max(1, initial=NEVER),
    }


def _best_among(neighbours: np.ndarray, value: np.ndarray) -> np.ndarray:
    return np.where(neighbours, value, NEVER).max(1, initial=NEVER)


def _meaning(word: dict[str, np.ndarray], same: np.ndarray) -> dict[str, np.ndarray]:
    """What the words say. `same` marks the pairs of candidates that lie on one object."""
    known_here = _best_among(same, word["any_known"])
    return {
        "known": word["known"],
        "known_over_names": ls(word["known"] - word["best_name"]),
        "known_over_object": ls(word["known"] - word["object"]),
        "known_over_generic": ls(word["known"] - word["generic"]),
        "known_over_clutter": ls(word["known"] - word["clutter"]),
        "not_known": ls(-known_here),
        "names_over_known": ls(word["names"] - known_here),
        "thing": word["thing"],
        "generic_over_scenery": ls(word["generic"] - word["scenery"]),
        "street_over_scenery": ls(word["street"] - word["scenery"]),
        "street_over_clutter": ls(word["best_street"] - word["clutter"]),
        "name": _best_among(same, word["best_name"]),
    }


def _quality(
    candidates: Candidates, rows: np.ndarray, classes: ClassSet, distinct: np.ndarray, overlap: np.ndarray
) -> dict[str, np.ndarray]:
    """Whether the box is one whole object's: by the probes, or else by how many locations agree on it."""
    zero = np.zeros(len(rows))
    if not len(classes.probes):
        agreement = np.log(np.maximum(1, (overlap > 0.5).sum(1)))
        return {"probed": zero, "probe": zero, "whole": zero, "distinct": distinct, "agreement": agreement}
    q = candidates.features @ classes.probes.mean(0)
    q = q[rows] - q.mean()
    return {"probed": zero + 1, "probe": q, "whole": ls(q - 2), "distinct": zero, "agreement": zero}


def _surroundings(
    xyxy: np.ndarray, frame: float, strength: np.ndarray, known: np.ndarray, overlap: np.ndarray
) -> dict[str, np.ndarray]:
    """The box's size, and its place among the others."""
    width, height, foot = xyxy[:, 2] - xyxy[:, 0], xyxy[:, 3] - xyxy[:, 1], xyxy[:, 3]
    size, belief = np.log(area(xyxy)) / 2 - np.log(frame), sigmoid(strength)
    inside = (intersection(xyxy, xyxy) > 0.8 * area(xyxy)[:, None]) & (overlap < 0.5)
    # A wheel or an advertisement ends above the foot of what holds it. A child in front of a truck does not.
    raised = (5 * (foot - foot[:, None]) / height).clip(0, 1)
    level = np.exp(-np.square((foot - foot[:, None]) / (0.03 * frame + 0.3 * height[:, None]))) * (
        overlap < 0.1
    )
    return {
        "free": -(inside * belief).max(1, initial=0),
        "not_raised": -(inside * raised * belief).max(1, initial=0),
        "no_group": -(inside.T * sigmoid(known)).max(1, initial=0),
        "grounded": np.log(0.01 + level @ belief**2 / np.maximum((belief**2).sum(), 1e-12)),
        "not_tiny": np.minimum(size + 3, 0),
        "not_huge": np.minimum(-size - 2, 0),
        "not_flat": np.minimum(np.log(height / width), 0),
    }


def _street(candidates: Candidates, classes: ClassSet) -> float:
    """From 0 to 1, how much the whole frame looks like a street."""
    direction = unit(classes.words["outdoors"].mean(0)) - classes.w_0
    return float(sigmoid(60 * (candidates.embeddings.mean(0) @ direction + 0.07)))


def _mscal(short: Candidates, classes: ClassSet, known: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    cue = np.zeros(len(short))
    rows = np.argsort(-known)[:JUDGED_BY_MSCAL]
    cue[rows] = ls(-ood_score(classes.mscal, short[rows], nearest[rows]))
    return cue
