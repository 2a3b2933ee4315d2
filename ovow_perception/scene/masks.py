"""The part of a camera's picture that shows the vehicle's own body."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from ovow_bags.errors import FrameError, OvowError
from ..frames.sources import read_image
from ..options import Names
from .settings import per_camera


class Mask:
    """White is the body. It is stretched over the frame, so it may have any size."""

    def __init__(self, path: Path) -> None:
        try:
            body = read_image(path).max(2) > 127
        except FrameError as error:
            raise OvowError(f"masks: {error}") from None
        with Image.open(path) as image:  # an eraser leaves the colour under what it makes transparent
            if image.has_transparency_data:
                body &= np.array(ImageOps.exif_transpose(image).convert("RGBA"))[..., 3] > 127
        if body.mean() > 0.5:
            raise OvowError(f"masks: {path} would hide most of the picture: only the body must be white")
        if not body.any():
            raise OvowError(f"masks: {path} hides nothing: the body must be white")
        self._sums = cv2.integral(body.astype(np.uint8))

    def covers(self, xyxy: np.ndarray, width: int, height: int) -> np.ndarray:
        """(N,) whether more than half of each box is body."""
        last = np.array(self._sums.shape[::-1]) - 1
        scale = last / (width, height)
        start = np.floor(xyxy[:, :2] * scale).astype(int).clip(0, last - 1)
        (x1, y1), (x2, y2) = start.T, np.ceil(xyxy[:, 2:] * scale).astype(int).clip(start + 1, last).T
        sums = self._sums
        return sums[y2, x2] - sums[y1, x2] - sums[y2, x1] + sums[y1, x1] > (x2 - x1) * (y2 - y1) / 2


def read_masks(items: Names | None, cameras: Sequence[str]) -> dict[str, Mask]:
    files = per_camera("masks", items, cameras)
    masks = {file: Mask(Path(file).expanduser()) for file in set(files.values())}
    return {camera: masks[file] for camera, file in files.items()}
