"""`--detail far`: a second look, at about twice the size, at the band of the frame where small objects are.

The band's left and right halves are stacked into one picture of the frame's own shape.
"""

from dataclasses import dataclass

import numpy as np

from .arrays import Array, library
from .candidates import Candidates

STRIP_WIDTH = 0.5375
"""Of the frame's. The two strips overlap, so that an object in the middle is whole in one of them."""
MARGIN = 0.005
SMALLEST_FRAME = 16


@dataclass(frozen=True)
class Band:
    top: int
    height: int
    strip_width: int
    frame_width: int

    @classmethod
    def of(cls, whole: Candidates, w_0: np.ndarray, width: int, height: int) -> "Band":
        """Where the whole frame's small boxes are most like objects, wherever its horizon may lie."""
        band = round(height * STRIP_WIDTH / 2)
        logit, (_, top, _, bottom) = whole.logits(w_0[None])[:, 0], whole.xyxy.T
        weight = np.exp(logit - logit.max()) * (bottom - top < band / 2)
        tops = np.linspace(0, height - band, 64).round()
        offset = (top + bottom - 2 * tops[:, None]) / band - 1
        return cls(
            int(tops[(np.maximum(0, 1 - offset**2) @ weight).argmax()]),
            band,
            round(width * STRIP_WIDTH),
            width,
        )

    def picture(self, image: Array) -> Array:
        rows = image[self.top : self.top + self.height]
        return library(image).vstack([rows[:, : self.strip_width], rows[:, -self.strip_width :]])

    def merged(self, whole: Candidates, close: Candidates) -> Candidates:
        """`whole`, and those of the picture's candidates that no cut runs through, in the frame's pixels."""
        is_right = close.xyxy[:, 1] + close.xyxy[:, 3] > 2 * self.height
        start = self.frame_width - self.strip_width
        shift = np.tile(np.where(is_right[:, None], [start, self.top - self.height], [0, self.top]), 2)
        arrays = close.arrays()
        arrays |= {
            name: (arrays[name] + shift).astype(np.float32) for name in ("xyxy", "cells") if name in arrays
        }
        (left, top, right, bottom), margin = arrays["xyxy"].T, MARGIN * self.strip_width
        uncut = np.where(is_right, left > start + margin, right < self.strip_width - margin)
        uncut &= (top > self.top + margin) & (bottom < self.top + self.height - margin)
        return Candidates(
            **{name: np.concatenate([a, arrays[name][uncut]]) for name, a in whole.arrays().items()}
        )
