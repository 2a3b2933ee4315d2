"""Folders of pictures with a mask for each: obstacle sets, and streets with semantic labels."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from ovow_bags.errors import OvowError
from ..frames.sources import image_files
from .labelled import Dataset, LabelledFrame, picture_file

OBSTACLE, IGNORED = 1, 255
LEAST_PIXELS = 10
CATEGORY = "obstacle"
_ENDINGS = ("", "_labels_semantic", "_gtfine_color", "_train_color")
"""What SegmentMeIfYouCan, Cityscapes and BDD100K add to a picture's name for its mask."""


def is_root(path: Path) -> bool:
    return (path / "images").is_dir() and (path / "labels_masks").is_dir()


def paired(root: Path, folder: str) -> Iterator[tuple[Path, Path | None]]:
    """Each picture in `images`, and its mask in `folder` if it has one."""
    pictures, masks = (
        {
            str(path.relative_to(root / part).with_suffix("")).lower(): path
            for path in image_files(root / part)
        }
        for part in ("images", folder)
    )
    for name, picture in pictures.items():
        names = (name.removesuffix("_leftimg8bit") + ending for ending in _ENDINGS)
        yield picture, next((masks[each] for each in (name, *names) if each in masks), None)


def read_mask(path: Path, colour: tuple[int, int, int] | None = None) -> np.ndarray:
    """Numbers, or colours. A palette's entries are numbers, unless it has this `colour`."""
    try:
        with Image.open(path) as image:
            coloured = image.mode in ("RGB", "RGBA") or (image.mode == "P" and colour in _colours(image))
            mask = np.asarray(image.convert("RGB") if coloured else image)
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise OvowError(f"{path} is no mask: {error}") from None
    return mask[..., 0] if mask.ndim == 3 and (mask == mask[..., :1]).all() else mask


def _colours(image: Image.Image) -> list[tuple[int, ...]]:
    return list(map(tuple, np.reshape(image.getpalette() or [], (-1, 3)).tolist()))


def read_root(root: Path) -> Dataset:
    """Pictures without a mask are left out: SegmentMeIfYouCan keeps those of its test set to itself."""
    pairs = list(paired(root, "labels_masks"))
    frames = [_frame(root, picture, mask) for picture, mask in pairs if mask]
    if frames and not any(len(frame.xyxy) for frame in frames) and any(f.void for f in frames):
        raise OvowError(
            f"no mask in {root} marks an obstacle: {IGNORED} means ignored, and {OBSTACLE} an obstacle"
        )
    unlabelled = f", without {len(pairs) - len(frames)} pictures that have no mask" * (
        len(frames) < len(pairs)
    )
    return Dataset(f"obstacle masks{unlabelled}", [CATEGORY], frames)


def _void(path: Path) -> np.ndarray:
    return read_mask(path) == IGNORED


def _frame(root: Path, picture: Path, path: Path) -> LabelledFrame:
    mask = read_mask(path)
    if mask.ndim != 2 or ((mask > OBSTACLE) & (mask != IGNORED)).any():
        raise OvowError(f"{path} must hold only 0 (normal), {OBSTACLE} (obstacle) and {IGNORED} (ignored)")
    regions = cv2.connectedComponentsWithStats((mask == OBSTACLE).astype(np.uint8))[2][1:]
    regions = regions[regions[:, 4] >= LEAST_PIXELS]
    return LabelledFrame.of(
        picture.relative_to(root / "images").as_posix(),
        np.hstack([regions[:, :2], regions[:, :2] + regions[:, 2:4]]),
        [CATEGORY] * len(regions),
        area=regions[:, 4],
        width=mask.shape[1],
        height=mask.shape[0],
        verified=frozenset([CATEGORY]),
        void=partial(_void, path) if (mask == IGNORED).any() else None,
        **picture_file(picture),
    )
