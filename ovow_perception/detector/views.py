"""What the backbone is shown of a frame: the whole, and crops in which small objects are larger."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array, library
from ..core.candidates import Candidates

STRIP_WIDTH = 0.5375
"""Of the frame's. The band's two strips overlap, so that an object in the middle is whole in one of them."""
MARGIN = 0.005
SMALLEST_FRAME = 16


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


def band(whole: Candidates, w_0: np.ndarray) -> View:
    """The two halves of the band in which small boxes are most like objects, wherever the horizon may lie."""
    width, height = whole.size
    rows, columns = round(height * STRIP_WIDTH / 2), round(width * STRIP_WIDTH)
    logit, (_, top, _, bottom) = whole.logits(w_0[None])[:, 0], whole.xyxy.T
    weight = np.exp(logit - logit.max()) * (bottom - top < rows / 2)
    tops = np.linspace(0, height - rows, 64).round()
    offset = (top + bottom - 2 * tops[:, None]) / rows - 1
    best = int(tops[(np.maximum(0, 1 - offset**2) @ weight).argmax()])
    return Crop(0, best, columns, best + rows), Crop(width - columns, best, width, best + rows)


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
    return replace(whole, **arrays)
