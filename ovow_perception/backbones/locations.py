"""Where in a feature pyramid a candidate came from."""

from collections.abc import Sequence

import numpy as np


def grid_cells(index: np.ndarray, shapes: Sequence[tuple[int, int]]) -> tuple[np.ndarray, np.ndarray]:
    """The xyxy cells, from 0 to 1, and the levels of locations counted through maps of (rows, columns)."""
    sizes = np.array(shapes)
    starts = np.cumsum(sizes.prod(1)) - sizes.prod(1)
    level = np.searchsorted(starts, index, "right") - 1
    rows, columns = sizes[level].T
    y, x = np.divmod(index - starts[level], columns)
    cells = np.stack([x / columns, y / rows, (x + 1) / columns, (y + 1) / rows], 1)
    return cells.astype(np.float32), level.astype(np.uint8)
