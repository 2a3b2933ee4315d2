"""What the detector reports for one frame."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

UNKNOWN = "unknown"


@dataclass(frozen=True, eq=False)
class Detections:
    """N objects as parallel arrays, the most confident first."""

    xyxy: np.ndarray
    """(N, 4) left, top, right and bottom in the input's pixels."""
    score: np.ndarray
    """(N,) confidence that the box is an object."""
    ood: np.ndarray
    """(N,) in [0, 1]; from 0.5 up the box is unknown."""
    nearest: np.ndarray
    """(N,) name of the closest known class."""

    def __post_init__(self) -> None:
        shapes = [getattr(self, field.name).shape for field in fields(self)]
        if shapes != [(len(self), 4), *[(len(self),)] * 3]:
            raise ValueError(f"detections need shapes (N, 4), (N,), (N,), (N,), got {shapes}")

    @property
    def is_unknown(self) -> np.ndarray:
        return self.ood >= 0.5

    @property
    def label(self) -> np.ndarray:
        """(N,) the known class, or "unknown"."""
        return np.where(self.is_unknown, UNKNOWN, self.nearest)

    def __len__(self) -> int:
        return len(self.score)

    def __getitem__(self, rows: np.ndarray | slice) -> "Detections":
        return Detections(*(getattr(self, field.name)[rows] for field in fields(self)))

    def records(self) -> list[dict[str, Any]]:
        """The objects as they stand in `detections.jsonl`."""
        # Rounding must not lift a known object's OOD score to 0.5.
        ood = np.floor(self.ood.astype(float) * 1e4) / 1e4
        columns = {
            "box": self.xyxy.astype(float).round(1),
            "label": self.label,
            "score": self.score.astype(float).round(4),
            "ood": ood,
            "nearest": self.nearest,
        }
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in rows]
