"""OWLv2: OWL-ViT's network, on a frame that is padded to a square as its library pads it."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np

from ..candidates import Candidates
from .locations import grid_cells
from .owlvit import FILES, OwlVit, corners
from .weights import downloaded

if TYPE_CHECKING:
    import torch

DEFAULT_WEIGHTS = "google/owlv2-base-patch16-ensemble"


class Owlv2(OwlVit):
    name = "owlv2"
    revision = 1
    architecture = "Owlv2ForObjectDetection"
    default_patch = 16

    def prepare(self, image: np.ndarray) -> np.ndarray:
        side, longest = self.side * self.patch, max(image.shape[:2])
        factor = longest / side
        # Of the black padding, only the strip that the blur and the resizing can reach.
        below, beside = (min(longest - length, math.ceil(4 * factor) + 1) for length in image.shape[:2])
        image = cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_CONSTANT)
        if (sigma := (factor - 1) / 2) > 0:
            image = cv2.GaussianBlur(image, [2 * math.ceil(3 * sigma) + 1] * 2, sigma)
        image = cv2.resize(image, None, fx=1 / factor, fy=1 / factor)
        return np.pad(image, [(0, side - image.shape[0]), (0, side - image.shape[1]), (0, 0)])

    def graph(self) -> "torch.nn.Module":
        from .graphs.owl import Owlv2Graph

        return Owlv2Graph(self._network(), self.side, self.patch)

    def candidates(self, outputs: Sequence[np.ndarray], width: int, height: int) -> Candidates:
        offsets, embeddings, scale, shift, features, index = outputs
        longest = max(width, height)
        xyxy = corners(offsets, self.box_bias.reshape(-1, 4)[index]) * longest
        cells, level = grid_cells(index, [(self.side, self.side)])
        xyxy = xyxy.clip(0, [width, height] * 2).astype(np.float32)
        return Candidates(xyxy, embeddings, scale, shift, features, level, cells * longest)


def present() -> bool:
    return bool(downloaded(DEFAULT_WEIGHTS, FILES))


def load(weights: str | None) -> Owlv2:
    return Owlv2(weights or DEFAULT_WEIGHTS)
