"""What every backbone provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..core.arrays import Array
from ..core.candidates import Candidates

if TYPE_CHECKING:
    import torch

BARE = ("{}",)


class Backbone(ABC):
    """Torch is imported only to fill a cache, so that a start with warm caches does without it."""

    name: str
    weights: str
    """The hub name, folder or file that the weights came from."""
    folder: Path
    identity: str
    """Hash of the weights: class sets and caches belong to it."""
    revision: str
    """Changed whenever `prepare`, `graph` or `candidates` changes its result, which retires the caches."""
    threshold: float
    """The lowest score that the network's own library reports by default."""
    outputs: tuple[str, ...]
    """The names of the graph's outputs."""
    size: tuple[int, int] | None = None
    """The width and height of every prepared frame, if they do not depend on the frame."""
    int8 = False
    """Whether to use `int8_graph` where a runtime can. It needs measurements of these very weights."""
    tuned = False
    """Whether ovow's method `best` and its operating points were tuned on this network."""
    templates: Sequence[str] | None = None
    """The sentences that the network needs around a phrase, if ovow's own will not do."""
    longest_guide = 0
    """The most rows that `guide` may have under TensorRT, which must know beforehand."""
    prompts: tuple[str, ...] = ()
    """The phrases that the candidates depend on: none, unless the network mixes text into the image."""
    guide: tuple[np.ndarray, ...] = ()
    """Those phrases as the graph's further inputs, each with a first dimension of any length."""

    def prompted(self, phrases: Sequence[str]) -> "Backbone":
        """This backbone, looking for these phrases. It shares its graph, and so its runtime."""
        return self

    @abstractmethod
    def embed_text(self, phrases: Sequence[str], templates: Sequence[str]) -> np.ndarray:
        """(K, D) unit vectors, each the mean over the templates."""

    @abstractmethod
    def prepare(self, image: np.ndarray) -> np.ndarray:
        """An RGB frame at the size that the graph takes, still uint8."""

    @abstractmethod
    def prepare_batch(self, frames: "torch.Tensor") -> "torch.Tensor":
        """What `prepare` gives, to within rounding, for (B, H, W, 3) frames on any device."""

    @abstractmethod
    def graph(self) -> "torch.nn.Module":
        """A new fp32 module from (B, H, W, 3) prepared frames and `guide` to a tuple of (B, ...) tensors."""

    def int8_graph(self, weight_bits: int) -> "torch.nn.Module":
        """`graph`, with its large products in 8-bit integers."""
        raise NotImplementedError

    @abstractmethod
    def candidates(self, outputs: Sequence[Array], width: int, height: int) -> Candidates:
        """One frame's share of the graph's outputs, for a frame that had this size before `prepare`.

        It runs on numpy and on torch, under the rules in `arrays`.
        """
