"""What `best` notices about each promising candidate. No cue names a class.

Every cue is turned so that more speaks for an object. `ls` is the log-sigmoid: a cue that passes through it
is a condition, which costs when it fails and earns nothing more once it holds.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, best_first, cast, highest, library, like, log_sum_exp, sigmoid, unit
from ...core.arrays import log_sigmoid as ls
from ...core.boxes import area, intersection, iou
from ...core.candidates import Candidates
from ..classes.class_set import ClassSet
from ..classes.mscal import ood_score
from .base import SHORTLIST

JUDGED_BY_MSCAL = 32
FULLY_LEARNED = 0.2
"""How far training moves the vector of a class with many boxes. It raises the class's logits as it does."""
NEVER = -20.0


class Cues(NamedTuple):
    rows: Array
    """(T,) the shortlisted candidates."""
    nearest: Array
    values: dict[str, Array]


def distinctness(candidates: Candidates) -> Array:
    """Most locations hold no object and look alike. This is minus the cosine to their mean."""
    return -candidates.embeddings @ unit(candidates.mean(candidates.embeddings))


def read_cues(candidates: Candidates, classes: ClassSet) -> Cues:
    logits, distinct = classes.logits(candidates), distinctness(candidates)
    xp, known, solid = library(logits), highest(logits), area(candidates.xyxy) > 0
    promise = xp.maximum(log_sum_exp(candidates.logits(classes.words["generic"])), known) + 4 * distinct
    rows = best_first(xp.where(solid, promise, -np.inf))[:SHORTLIST]
    short, nearest = candidates[rows], logits[rows].argmax(1)

    word = _word_logits(short, classes) | {"known": known[rows]}
    moved = np.linalg.norm(classes.known - classes.prompted, axis=1)
    learned = moved > 0
    word["any_known"] = xp.maximum(word["known"], highest(short.logits(classes.prompted[learned]), NEVER))
    overlap = iou(short.xyxy, candidates.xyxy)
    same = overlap[:, rows] > 0.5
    strength = xp.maximum(word["best_name"], word["any_known"]) + 2 * distinct[rows]
    # An empty box is shortlisted only for want of others, and has no say about them.
    strength, claim = (xp.where(solid[rows], value, -np.inf) for value in (strength, word["known"]))
    one = xp.ones_like(strength, dtype=xp.float64)
    values = {
        "one": one,
        "learned": like(nearest, np.minimum(moved / FULLY_LEARNED, 1))[nearest],
        "street": one * _street(candidates, classes),
        **_meaning(word, same),
        **_quality(candidates, rows, classes, distinct[rows], overlap),
        **_surroundings(short.xyxy, max(candidates.size), strength, claim, overlap[:, rows]),
        "mscal": _mscal(short, classes, claim, nearest),
    }
    return Cues(rows, nearest, values)


def _word_logits(short: Candidates, classes: ClassSet) -> dict[str, Array]:
    generic, street, everyday, scenery, parts = (
        short.logits(classes.words[name]) for name in ("generic", "street", "everyday", "scenery", "parts")
    )
    xp = library(generic)
    on_streets, names = xp.hstack([generic, street]), xp.hstack([generic, street, everyday])
    return {
        "object": generic[:, 0],
        "thing": generic[:, 1],
        "generic": log_sum_exp(generic),
        "street": log_sum_exp(on_streets),
        "best_street": highest(on_streets),
        "names": log_sum_exp(names),
        "best_name": highest(names),
        "scenery": highest(scenery, NEVER),
        "clutter": highest(xp.hstack([scenery, parts]), NEVER),
    }


def _best_among(neighbours: Array, value: Array) -> Array:
    return highest(library(value).where(neighbours, value, NEVER), NEVER)


def _meaning(word: dict[str, Array], same: Array) -> dict[str, Array]:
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
    candidates: Candidates, rows: Array, classes: ClassSet, distinct: Array, overlap: Array
) -> dict[str, Array]:
    """Whether the box is one whole object's: by the probes, or else by how many locations agree on it."""
    xp = library(rows)
    zero = xp.zeros_like(rows, dtype=xp.float64)
    if not len(classes.probes):
        agreement = xp.log((overlap > 0.5).sum(1).clip(min=1))
        return {"probed": zero, "probe": zero, "whole": zero, "distinct": distinct, "agreement": agreement}
    q = candidates.features @ like(rows, classes.probes.mean(0))
    q = q[rows] - candidates.mean(q)
    return {"probed": zero + 1, "probe": q, "whole": ls(q - 2), "distinct": zero, "agreement": zero}


def _surroundings(
    xyxy: Array, frame: float, strength: Array, known: Array, overlap: Array
) -> dict[str, Array]:
    """The box's size, and its place among the others."""
    xp, foot = library(xyxy), xyxy[:, 3]
    width, height = (xyxy[:, 2:] - xyxy[:, :2]).clip(min=1e-12).T
    size, belief = xp.log(width * height) / 2 - math.log(frame), sigmoid(strength)
    inside = (intersection(xyxy, xyxy) > 0.8 * area(xyxy)[:, None]) & (overlap < 0.5)
    # A wheel or an advertisement ends above the foot of what holds it. A child in front of a truck does not.
    raised = (5 * (foot - foot[:, None]) / height).clip(0, 1)
    level = xp.exp(-xp.square((foot - foot[:, None]) / (0.03 * frame + 0.3 * height[:, None]))) * (
        overlap < 0.1
    )
    return {
        "free": -highest(inside * belief, 0),
        "not_raised": -highest(inside * raised * belief, 0),
        "no_group": -highest(inside.T * sigmoid(known), 0),
        "grounded": xp.log(0.01 + level @ belief**2 / (belief**2).sum().clip(min=1e-12)),
        "not_tiny": (size + 3).clip(max=0),
        "not_huge": (-size - 2).clip(max=0),
        "not_flat": xp.log(height / width).clip(max=0),
    }


def _street(candidates: Candidates, classes: ClassSet) -> Array:
    """From 0 to 1, how much the whole frame looks like a street."""
    direction = like(candidates.embeddings, unit(classes.words["outdoors"].mean(0)) - classes.w_0)
    return sigmoid(60 * (candidates.mean(candidates.embeddings) @ direction + 0.07))


def _mscal(short: Candidates, classes: ClassSet, known: Array, nearest: Array) -> Array:
    cue, rows = cast(library(known).zeros_like(known), "float64"), best_first(known)[:JUDGED_BY_MSCAL]
    cue[rows] = ls(-ood_score(classes.mscal, short[rows], nearest[rows]))
    return cue
