"""One picture from one camera."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.arrays import Array

NAMELESS = "image"
"""The camera of a video or a lone picture. A topic would begin with a slash."""


@dataclass(frozen=True, eq=False)
class Frame:
    image: Array
    """(H, W, 3) RGB bytes."""
    camera: str = NAMELESS
    stamp_ns: int | None = None
    """None for a lone picture, which is not tracked."""
    frame_id: str = ""
    """The camera's optical frame in TF."""
    source: str = ""
    """The file, as the user named it."""
    picture: Path = Path()
    """A relative path for the drawn picture, without its suffix."""
    recorded_ns: int = 0
    context: Sequence[tuple[Any, Any]] = ()
    """The TF and CameraInfo that a bag has recorded since the frame before, as topics and messages."""

    @property
    def size(self) -> tuple[int, int]:
        return self.image.shape[1], self.image.shape[0]
