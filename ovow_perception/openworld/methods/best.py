"""ovow's own method: from cues to the odds of a known object, and of an unknown one, against nothing."""

from collections.abc import Mapping
from dataclasses import replace
from importlib.resources import files
from typing import Any

import numpy as np
import yaml

from ovow_bags.errors import OvowError
from ...backbones import Backbone
from ...core.arrays import library, sigmoid
from ...core.candidates import Candidates
from ..classes import vocabulary
from ..classes.class_set import ClassSet
from . import probe
from .base import Base, Scores
from .cues import read_cues

Weights = Mapping[str, Mapping[str, Any]]


class Best(Base):
    min_score = 0.35
    discovery_scores = 0.15, 0.4
    uses_vocabulary = learns_boxes = True

    def __init__(self) -> None:
        self.constants = yaml.safe_load((files("ovow_config") / "best.yaml").read_text())

    def equipped(self, classes: ClassSet, backbone: Backbone) -> ClassSet:
        if not backbone.tuned:
            raise OvowError(f"the method best is made for OWL-ViT B/32, not {backbone.weights}: choose paper")
        words = vocabulary.words(
            backbone, sorted(classes.text.words() | classes.hidden), classes.text.background
        )
        return replace(classes, words=words, probes=probe.shipped(backbone, sorted(classes.hidden)))

    def score(self, candidates: Candidates, classes: ClassSet, min_score: float) -> Scores:
        rows, nearest, cues = read_cues(candidates, classes)
        known, unknown = log_odds(cues, self.constants)
        score = sigmoid(library(known).logaddexp(known, unknown))
        return Scores(rows, score, sigmoid(unknown - known), nearest, 0 * score)  # MSCAL is one of the cues

    def nms_iou(self, is_known: np.ndarray) -> np.ndarray:
        """Gentler on known boxes, such as a rider on a bicycle or people abreast."""
        return np.where(is_known, 0.7, 0.5)


def log_odds(cues: Mapping[str, Any], weights: Weights) -> tuple[Any, Any]:
    """Of known and of unknown.

    An unknown shows itself in two ways: as a whole object that no word explains, or by a word that names it.
    """

    def total(part: str) -> Any:
        return sum(weight * cues[cue] for cue, weight in weights[part].items())

    street = cues["street"]
    either = library(street).logaddexp(total("nameless"), total("named") + street * total("named on streets"))
    unknown = total("unknown") + either + street * total("unknown on streets")
    return total("known") + street * total("known on streets"), unknown
