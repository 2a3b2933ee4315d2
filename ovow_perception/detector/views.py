"""What the networks are shown of a frame: the whole, and crops in which small objects are larger."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array, library
from ..core.candidates import Candidates

FAR_WIDTH = 0.36
"""Of the frame's, or of a tile's. The crop at the road's far end is seen at nearly three times the scale."""
FAR_END_AT = 0.45
"""How far down in that crop the far end lies."""
OVERLAP = 1.075
"""Tiles and strips are this much wider than their share, so that an object on a border is whole in one."""
LEAST_TILE, MOST_TILES = 768, 4
"""A narrower tile would only be enlarged, and show no more."""
MARGIN = 0.005
SMALLEST_FRAME = 16
Size = tuple[int, int]


class Crop(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int


View = Sequence[Crop]
"""Crops of one size, which are stacked into one picture."""


def picture(image: Array, view: View) -> Array:
    parts = [image[top:bottom, left:right] for left, top, right, bottom in view]
    return library(image).vstack(parts) if parts[1:] else parts[0]


def tiles(size: Size) -> list[Crop]:
    """The parts of a very wide frame, each of about an ordinary frame's shape. Other frames have none."""
    width, height = size
    count = min(round(width / height / (16 / 9)), width // LEAST_TILE, MOST_TILES)
    return _side_by_side(width, count, 0, height) if count > 1 else []


def _side_by_side(width: int, count: int, top: int, bottom: int) -> list[Crop]:
    each = round(width * OVERLAP / count)
    return [
        Crop(left, top, left + each, bottom)
        for left in np.linspace(0, width - each, count, dtype=int).tolist()
    ]


def far_crop(size: Size, far_end: tuple[float, float], aspect: float) -> Crop:
    """Around a point whose coordinates run from 0 to 1."""
    width = max(1, round(size[0] * FAR_WIDTH / max(1, len(tiles(size)))))
    height = min(size[1], max(1, round(width / aspect)))
    corner = np.multiply(far_end, size) - [width / 2, height * FAR_END_AT]
    left, top = corner.clip(0, np.subtract(size, [width, height])).round().astype(int).tolist()
    return Crop(left, top, left + width, top + height)


def band(whole: Candidates, w_0: np.ndarray) -> View:
    """The two halves of the band in which small boxes are most like objects, wherever the horizon may lie."""
    width, height = whole.size
    rows = round(height * OVERLAP / 4)
    logit, (_, top, _, bottom) = whole.logits(w_0[None])[:, 0], whole.xyxy.T
    weight = np.exp(logit - logit.max()) * (bottom - top < rows / 2)
    tops = np.linspace(0, height - rows, 64).round()
    offset = (top + bottom - 2 * tops[:, None]) / rows - 1
    fit = np.maximum(0, 1 - offset**2) @ weight
    best = int(tops[fit.argmax()]) if fit.any() else (height - rows) // 2
    return _side_by_side(width, 2, best, best + rows)


def horizon(whole: Candidates, w_0: np.ndarray) -> tuple[float, float]:
    """The band's middle, from 0 to 1. It stands in for the far end of a road that cannot be seen."""
    strip = band(whole, w_0)[0]
    return 0.5, (strip.top + strip.bottom) / 2 / whole.size[1]


def joined(whole: Candidates, views: Sequence[View], found: Sequence[Candidates]) -> Candidates:
    """`whole`, and those candidates of each view that no cut runs through, in the frame's pixels."""
    parts: list[Any] = [whole.arrays() | {"view": np.zeros(len(whole), np.uint8)}]
    for number, (view, close) in enumerate(zip(views, found, strict=True), 1):
        height, arrays = view[0].bottom - view[0].top, close.arrays()
        part = (close.xyxy[:, 1::2].mean(1) // height).astype(int).clip(0, len(view) - 1)
        crops = np.array(view)[part]
        shift = np.tile(crops[:, :2] - np.outer(part, [0, height]), 2)
        arrays |= {
            name: (arrays[name] + shift).astype(np.float32) for name in arrays.keys() & {"xyxy", "cells"}
        }
        touches = (arrays["xyxy"] - crops) * [1, 1, -1, -1] <= MARGIN * close.size[0]
        uncut = ~(touches & (crops != (0, 0, *whole.size))).any(1)
        arrays["view"] = np.full(len(close), number, np.uint8)
        parts.append({name: array[uncut] for name, array in arrays.items()})
    arrays = {name: np.concatenate([each[name] for each in parts]) for name in parts[0]}
    covered = [(0, 0, *whole.size), *((*view[0][:2], *view[-1][2:]) for view in views)]
    return replace(whole, **arrays, crops=np.array(covered))
