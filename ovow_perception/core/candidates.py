"""What a backbone sees in one frame, before any class is named."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .arrays import like

OF_THE_FRAME = ("crops", "proposals", "ground")
"""The arrays that have no row for each candidate."""


@dataclass(frozen=True, eq=False)
class Candidates:
    """N boxes as parallel arrays. Only inside the GPU path are they tensors."""

    xyxy: np.ndarray
    """(N, 4) in the frame's pixels."""
    embeddings: np.ndarray
    """(N, D) unit vectors in the text encoder's space."""
    scale: np.ndarray
    """(N,) see `logits`."""
    shift: np.ndarray
    """(N,) see `logits`."""
    features: np.ndarray
    """(N, F) the network's own description of each location, from which the rest was predicted."""
    level: np.ndarray
    """(N,) index of the feature-pyramid level."""
    size: tuple[int, int]
    """The frame's width and height."""
    cells: np.ndarray | None = None
    """(N, 4) each location's own cell in the frame's pixels, if the backbone keeps only some locations."""
    patches: np.ndarray | None = None
    """(N,) how many of the frame's patches each stands for, if the backbone merges them."""
    view: np.ndarray | None = None
    """(N,) which of the frame's views each was found in, if there was more than the whole frame."""
    crops: np.ndarray | None = None
    """(V, 4) what each view covers."""
    proposals: np.ndarray | None = None
    """(M, 6) boxes that have no embeddings, with their strength and kind: the ground map's regions."""
    ground: np.ndarray | None = None
    """The frame's ground map, if the ground network has seen it."""
    no_ground: bool = False
    """Whether that network found none ahead."""
    blind: str = ""
    """Why nothing can be seen in the frame, so that the boxes mean nothing."""

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Over the frame's area, of an array with a row for each candidate."""
        return values.mean(0) if self.patches is None else self.patches @ values / self.patches.sum()

    def logits(self, vectors: np.ndarray) -> np.ndarray:
        """(N, K) how well each box matches each of K unit class vectors."""
        return (self.embeddings @ like(self.embeddings, vectors).T + self.shift[:, None]) * self.scale[
            :, None
        ]

    def by_view(self) -> Iterator[tuple[np.ndarray, "Candidates"]]:
        """The rows of each view, and those candidates as if the view were a frame of its own."""
        assert self.crops is not None
        for number, (left, top, right, bottom) in enumerate(self.crops.tolist()):
            rows = np.flatnonzero(self.view == number)
            if len(rows) and (self.patches is None or self.patches[rows].any()):  # or all is padding
                yield rows, replace(self[rows[0] : rows[-1] + 1], size=(right - left, bottom - top))

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, rows: np.ndarray | slice) -> "Candidates":
        return replace(self, **{name: array[rows] for name, array in self.arrays().items()})

    def arrays(self) -> dict[str, Any]:
        """Those with a row for each candidate."""
        return {
            name: array
            for name, array in vars(self).items()
            if hasattr(array, "shape") and name not in OF_THE_FRAME
        }
