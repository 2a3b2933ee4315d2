"""Boxes redrawn in the style of a data set's labels, which are loose where projected from 3D."""

import numpy as np

# From the margins at the sides, top and bottom to the change in left, top, right and bottom.
OUTWARD = np.array([[-1, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]], np.float32)


def measures(xyxy: np.ndarray, frame: tuple[int, int]) -> np.ndarray:
    """(N, 3) what a margin grows with: the box's width and height, and a 32nd of the frame."""
    return np.column_stack([xyxy[:, 2:] - xyxy[:, :2], np.full(len(xyxy), max(frame) / 32, np.float32)])


def restyled(xyxy: np.ndarray, style: np.ndarray, frame: tuple[int, int]) -> np.ndarray:
    """`style` is (3, 3), or (N, 3, 3), from `measures` to margins. Zeros change nothing."""
    margins = (measures(xyxy, frame)[:, None] @ style)[:, 0]
    size = xyxy[:, [2, 3, 3]] - xyxy[:, [0, 1, 1]]
    return (xyxy + np.maximum(margins, -size / 4) @ OUTWARD).clip(0, np.tile(frame, 2).astype(xyxy.dtype))
