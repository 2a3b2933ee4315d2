"""Where in a feature pyramid, and in the frame, a candidate lies."""

from collections.abc import Sequence

import numpy as np

from ..core.arrays import Array, cast, library, like


def grid_cells(index: Array, shapes: Sequence[tuple[int, int]]) -> tuple[Array, Array]:
    """The xyxy cells, from 0 to 1, and the levels of locations counted through maps of (rows, columns)."""
    sizes = np.array(shapes)
    starts = like(index, np.cumsum(sizes.prod(1)) - sizes.prod(1))
    level = (index[:, None] >= starts).sum(1) - 1
    (rows, columns), place = like(index, sizes)[level].T, index - starts[level]
    y, x = place // columns, place % columns
    cells = library(index).stack([x / columns, y / rows, (x + 1) / columns, (y + 1) / rows], 1)
    return cast(cells, "float32"), cast(level, "uint8")


def inside(xyxy: Array, width: int, height: int) -> Array:
    """Boxes cut to the frame."""
    return cast(library(xyxy).minimum(xyxy.clip(min=0), like(xyxy, [width, height] * 2)), "float32")
