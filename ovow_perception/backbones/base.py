"""What every backbone provides."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from ..candidates import Candidates

if TYPE_CHECKING:
    import torch


class Backbone(Protocol):
    """Only `embed_text` and `graph` may import torch, so that a start with warm caches does without it."""

    name: str
    weights: str
    """The hub name or folder that the weights came from."""
    folder: Path
    identity: str
    """Hash of the weights: class sets and caches belong to it."""
    revision: int
    """Raised whenever `prepare`, `graph` or `candidates` changes its result, which retires the caches."""

    def embed_text(self, phrases: Sequence[str], templates: Sequence[str]) -> np.ndarray:
        """(K, D) unit vectors, each the mean over the templates."""

    def prepare(self, image: np.ndarray) -> np.ndarray:
        """An RGB frame at the size that the graph takes, still uint8."""

    def graph(self) -> "torch.nn.Module":
        """A new fp32 module from (B, H, W, 3) prepared frames to a tuple of (B, ...) tensors."""

    def candidates(self, outputs: Sequence[np.ndarray], width: int, height: int) -> Candidates:
        """One frame's share of the graph's outputs, for a frame that had this size before `prepare`."""
