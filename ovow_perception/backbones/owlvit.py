"""OWL-ViT on a rectangular grid of patches.

The network was trained on a square grid. A frame is given only as many rows and columns as its shape needs,
counted from the top left, with the position table and the box bias cut to match. Interpolating them instead
costs several points of AP, and so does padding the last row instead of stretching the frame over it.
"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Array, cast, library, like
from ..candidates import Candidates
from .base import Backbone
from .pretrained import embed_with_clip, load_network, read_config
from .weights import downloaded, fingerprint, locate

if TYPE_CHECKING:
    import torch

DEFAULT_WEIGHTS = "google/owlvit-base-patch32"
FILES = ("config.json", "model.safetensors", "vocab.json", "merges.txt")
TUNED_ON = "4dbe0399f0b7d7c8dddf1535a98769cc30743bebc877aea681998c8d984ce52b"  # their identity


class OwlVit(Backbone):
    name = "owlvit"
    revision = 1
    threshold = 0.1
    outputs: tuple[str, ...] = ("box_offsets", "embeddings", "scale", "shift", "features")
    architecture = "OwlViTForObjectDetection"
    default_patch = 32

    def __init__(self, weights: str) -> None:
        self.weights = weights
        self.folder = locate(weights, FILES)
        vision = read_config(self.folder / "config.json", self.name).get("vision_config", {})
        self.patch = vision.get("patch_size", self.default_patch)
        self.side = vision.get("image_size", 768) // self.patch
        self.identity = fingerprint(self.folder / "model.safetensors")
        self.tuned = self.identity == TUNED_ON
        # Before the network has its say, a patch's box is one patch wide and centred on its far corner.
        x, y = np.meshgrid(*[np.arange(1, self.side + 1)] * 2)
        prior = np.dstack([x, y, np.ones_like(x), np.ones_like(x)]) / self.side
        self.box_bias = np.log(prior + 1e-4) - np.log1p(1e-4 - prior)

    def _network(self) -> Any:
        return load_network(self.architecture, self.folder, use_safetensors=True)

    def embed_text(self, phrases: Sequence[str], templates: Sequence[str]) -> np.ndarray:
        return embed_with_clip(getattr(self._network(), self.name), self.folder, phrases, templates)

    def _grid(self, width: int, height: int) -> list[int]:
        return [math.ceil(self.side * length / max(width, height)) for length in (width, height)]

    def prepare(self, image: np.ndarray) -> np.ndarray:
        import cv2  # the GPU path does without it

        size = [count * self.patch for count in self._grid(image.shape[1], image.shape[0])]
        # Halving is OpenCV's fast way to shrink without aliasing.
        while max(image.shape[:2]) >= 2 * max(size) and min(image.shape[:2]) >= 2:
            image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)

    def prepare_batch(self, frames: "torch.Tensor") -> "torch.Tensor":
        from .graphs.resizing import halved, pixels, planes, resized

        size = [count * self.patch for count in self._grid(frames.shape[2], frames.shape[1])]
        x = planes(frames)
        while max(x.shape[2:]) >= 2 * max(size) and min(x.shape[2:]) >= 2:
            x = halved(x)
        return pixels(resized(x, size, "bicubic"))

    def graph(self) -> "torch.nn.Module":
        from .graphs.owl import OwlGraph

        return OwlGraph(self._network(), self.side, self.patch)

    def candidates(self, outputs: Sequence[Array], width: int, height: int) -> Candidates:
        offsets, embeddings, scale, shift, features = outputs
        columns, rows = self._grid(width, height)
        xyxy = corners(offsets, like(offsets, self.box_bias[:rows, :columns].reshape(-1, 4)))
        xyxy = xyxy * self.side / like(xyxy, [columns, rows] * 2)
        xyxy = cast(xyxy.clip(0, 1) * like(xyxy, [width, height] * 2), "float32")
        return Candidates(xyxy, embeddings, scale, shift, features, like(xyxy, np.zeros(len(xyxy), np.uint8)))


def corners(offsets: Array, bias: Array) -> Array:
    """Boxes are finished outside the graph, because a 16-bit float cannot place one to the pixel."""
    xp = library(offsets)
    boxes = 1 / (1 + xp.exp(-offsets - bias))
    centre, half = boxes[:, :2], boxes[:, 2:] / 2
    return xp.hstack([centre - half, centre + half])


def present() -> bool:
    return bool(downloaded(DEFAULT_WEIGHTS, FILES))


def load(weights: str | None) -> OwlVit:
    return OwlVit(weights or DEFAULT_WEIGHTS)
