"""Seeded corruptions. COCO-C's come from imagecorruptions-imaug; two slow ones have faster twins here."""

import threading
from importlib.util import find_spec

import cv2
import numpy as np

from ovow_bags.errors import FrameError, OvowError
from ...core.hashes import cache_key
from . import vehicle
from .conditions import CLEAN, FAMILIES, Condition

REVISION = 1
"""Raised whenever a corruption changes, which retires stored results."""
SMALLEST_FRAME = 32
_ZOOMS = (1.11, 0.01), (1.16, 0.01), (1.21, 0.02), (1.26, 0.02), (1.31, 0.03)
_GLOBAL_GENERATOR = threading.Lock()


def need_library() -> None:
    if not all(map(find_spec, ("imagecorruptions", "numba", "skimage"))):
        raise OvowError(
            "COCO-C needs: pip install numba scikit-image && pip install --no-deps imagecorruptions-imaug"
        )


def corrupt(image: np.ndarray, condition: Condition, name: str, seed: int = 0) -> np.ndarray:
    """The same frame `name` and seed give the same pixels, and the same pattern at every severity."""
    if condition == CLEAN:
        return image
    if min(image.shape[:2]) < SMALLEST_FRAME:
        raise FrameError(f"{name} is too small to corrupt: each side needs {SMALLEST_FRAME} pixels")
    corruption, severity = condition
    seed = int(cache_key(name, corruption, seed)[:8], 16)
    if corruption in FAMILIES["vehicle"]:
        return getattr(vehicle, corruption)(image, severity, np.random.default_rng(seed))
    if twin := {"brightness": _brightness, "zoom_blur": _zoom_blur}.get(corruption):
        return twin(image, severity)
    import imagecorruptions

    own_seed = {"seed": seed} if corruption in ("impulse_noise", "glass_blur") else {}
    with _GLOBAL_GENERATOR:
        np.random.seed(seed)  # noqa: NPY002  (the library draws from it)
        return imagecorruptions.corrupt(image, severity, corruption, **own_seed)


def _brightness(image: np.ndarray, severity: int) -> np.ndarray:
    """Raising HSV's value keeps each channel's share of the largest. Black turns grey."""
    value = cv2.max(cv2.max(image[..., 0], image[..., 1]), image[..., 2])[..., None].astype(np.float32)
    share = np.divide(image, value, out=np.ones(image.shape, np.float32), where=value > 0)
    return (share * np.minimum(value + 25.5 * severity, 255)).astype(np.uint8)


def _zoom_blur(image: np.ndarray, severity: int) -> np.ndarray:
    """The mean of the frame and enlargements of its centre, placed as scipy's zoom places them."""
    size, pixels = np.array(image.shape[1::-1]), image.astype(np.float32)
    zooms, total = np.arange(1, *_ZOOMS[severity - 1]), pixels.copy()
    for zoom in zooms:
        crop = np.ceil(size / zoom)
        matrix = np.column_stack([np.diag((crop - 1) / (np.round(crop * zoom) - 1)), (size - crop) // 2])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        total += cv2.warpAffine(pixels, matrix, size.tolist(), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return (total / (len(zooms) + 1)).astype(np.uint8)
