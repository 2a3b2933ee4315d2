"""A frame at a network's size, whatever its own shape: with OpenCV, and alike on a GPU."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import torch


def stretched(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    import cv2  # the GPU path does without it

    for down, across in _halvings(image.shape[:2], size[::-1]):
        image = cv2.resize(image, None, fx=1 / across, fy=1 / down)
    return cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)


def stretched_batch(frames: "torch.Tensor", size: tuple[int, int]) -> "torch.Tensor":
    """From (B, H, W, 3) bytes to planes of floats."""
    from .graphs.resizing import halved, planes, resized

    x = planes(frames)
    for steps in _halvings(frames.shape[1:3], size[::-1]):
        x = halved(x, steps)
    return resized(x, size, "bicubic")


def _halvings(shape: Sequence[int], goal: Sequence[int]) -> Iterator[list[int]]:
    """By how much to divide each length, time after time. Halving shrinks fast, and without aliasing."""
    while 2 in (steps := [1 + (now >= 2 * least) for now, least in zip(shape, goal, strict=True)]):
        yield steps
        shape = [round(now / step) for now, step in zip(shape, steps, strict=True)]
