"""Whether anything can be seen in a frame.

Whatever covers or floods a lens is far out of focus, so it leaves noise and smooth shading, but no edges. A
scene has edges however dark, foggy or bare it is. Brightness only names the cause.
"""

import numpy as np

from ..core.arrays import Array, on_host

CELLS = 64
"""Along the frame's longer side. An edge is a step between the mean grey levels of neighbouring cells."""
LEAST_STEP = 4
"""In grey levels. Compression leaves smaller steps in smooth shading."""
NOISE_STEP = 12
"""In standard deviations of a cell's noise."""
SHARPNESS = 0.38
"""A step's least share of the contrast around it. Shading has less, also where it burns out."""
LEAST_EDGES = 20
MARGIN = 0.12
"""Edges at the top and bottom count for less, since cameras print the time there."""
RIM = 0.01
"""Some sensors have a dark rim, or rows of embedded data."""
BRIGHTEST_BAR = 20
"""Video's black is 16."""
SMALLEST_FRAME = 32


def blindness(frame: Array) -> str:
    """Why nothing can be seen in an (H, W, 3) frame, or "". A tiny frame is not judged."""
    if min(frame.shape[:2]) < SMALLEST_FRAME:
        return ""
    frame = _without_bars(frame)
    # A few pixels settle nearly every frame by its strong edges. More of them find faint edges under noise.
    for samples, strength in (2, 3), (16, 1):
        cells, noise = _cells(frame, samples)
        least = max(strength * LEAST_STEP, NOISE_STEP * noise)
        edges = _edges(cells, least) | _edges(cells.T, least).T
        margin = round(MARGIN * len(edges))
        if edges[margin:-margin].sum() >= LEAST_EDGES or edges.any(0).mean() > 0.75:  # or a wall's foot
            return ""
    level = cells.mean()
    return (
        f"the picture is {'black' if level < 32 else 'white' if level > 224 else 'a blur'}, and shows nothing"
    )


def _without_bars(frame: Array) -> Array:
    """The black bars of a letterboxed picture have edges, whatever lies between them."""
    height, width = frame.shape[:2]
    rows, columns = on_host(frame[:, :: width // 8]), on_host(frame[:: height // 8]).swapaxes(0, 1)
    black = rows[0, 0].astype(int)
    lit = [np.abs(lines - black).max((1, 2)) > 2 for lines in (rows, columns)]
    (top, bottom), (left, right) = ((each.argmax(), len(each) - each[::-1].argmax()) for each in lit)
    paired = max(abs(top + bottom - height), abs(left + right - width)) <= 16
    if black.max() <= BRIGHTEST_BAR and paired and min(bottom - top, right - left) >= SMALLEST_FRAME:
        return frame[top:bottom, left:right]
    return frame


def _cells(frame: Array, samples: int) -> tuple[np.ndarray, float]:
    """Each cell's mean over about `samples` squared pixels, and the standard deviation of its noise."""
    height, width = frame.shape[:2]
    top, left = round(RIM * height), round(RIM * width)
    side = max(2, min(max(height, width) // CELLS, min(height, width) // 12))
    step = max(1, side // samples)
    side = round(side / step / 2) * 2
    pixels = on_host(frame[top : height - top : step, left : width - left : step])
    rows, columns = (length // side for length in pixels.shape[:2])
    red, green, blue = pixels[: rows * side, : columns * side].transpose(2, 0, 1)
    grey = (red.astype(np.float32) + green + blue).reshape(rows, 2, side // 2, columns, 2, side // 2)
    quarters = grey.sum(2).sum(4) / (3 * (side // 2) ** 2)
    # One diagonal against the other: shading and upright edges cancel, and noise does not.
    twist = quarters[:, 0, :, 0] + quarters[:, 1, :, 1] - quarters[:, 0, :, 1] - quarters[:, 1, :, 0]
    return quarters.mean((1, 3)), float(np.median(np.abs(twist)) / 4 / 0.6745)


def _edges(cells: np.ndarray, least: float) -> np.ndarray:
    """The cells that differ sharply from those above and below."""
    padded = np.pad(cells, [(3, 3), (0, 0)], "reflect", reflect_type="odd")
    column = np.stack([padded[row : row + len(cells)] for row in range(7)])
    step = np.abs(2 * cells - column[2] - column[4])
    return (step > least) & (step > SHARPNESS * np.ptp(column, axis=0))
