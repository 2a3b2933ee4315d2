"""What a camera on a vehicle meets, drawn by simple models. Sizes are shares of the frame's longer side."""

import cv2
import numpy as np

GAMMA = 2.2
_LIGHT = (np.arange(256, dtype=np.float32) / 255) ** GAMMA


def night(image: np.ndarray, severity: int, random: np.random.Generator) -> np.ndarray:
    """Less light, yellowed by street lamps, and the sensor's shot and read noise."""
    exposure = (0.2, 0.08, 0.03, 0.012, 0.005)[severity - 1]
    light = _LIGHT[image] * (exposure * np.array([1, 0.85, 0.6], np.float32))
    return _encoded(light + np.sqrt(light / 2000 + 4e-7) * random.standard_normal(image.shape, np.float32))


def glare(image: np.ndarray, severity: int, random: np.random.Generator) -> np.ndarray:
    """A low sun or a headlight in the upper half: a burnt-out core, a streak and a veil over the rest."""
    x, y = _offsets(image, random.uniform([0.2, 0.15], [0.8, 0.5]))
    radius = (0.03, 0.05, 0.08, 0.12, 0.17)[severity - 1]
    halo = 2 / (1 + (x**2 + y**2) / radius**2)
    streak = 0.6 * np.exp(-np.abs(x) / (4 * radius) - np.abs(y) / (0.15 * radius))
    stray = (halo + streak + radius)[..., None] * np.array([1, 0.92, 0.75], np.float32)
    return _encoded(_LIGHT[image] + stray)


def lens_rain(image: np.ndarray, severity: int, random: np.random.Generator) -> np.ndarray:
    """Drops, each a small lens that shows its surroundings blurred and upside down, on a wet film."""
    side = max(image.shape[:2])
    wet, soft = cv2.GaussianBlur(image, (0, 0), 0.0004 * side * severity), _blurred(image, 0.006)
    drops, cover = soft.copy(), np.zeros(image.shape[:2], np.float32)
    count = (8, 18, 32, 50, 75)[severity - 1]
    for across, down, size in random.uniform([0, 0, 0.015], [1, 1, 0.05], (count, 3)):
        x, y, radius = int(across * image.shape[1]), int(down * image.shape[0]), max(1, int(size * side))
        cv2.circle(cover, (x, y), radius, 1, cv2.FILLED)
        near, far = (
            np.s_[max(0, y - r) : y + r + 1, max(0, x - r) : x + r + 1] for r in (radius, 2 * radius)
        )
        drops[near] = cv2.resize(soft[far][::-1, ::-1], drops[near].shape[1::-1])
    return _covered(wet, _blurred(drops, 0.003), _blurred(cover, 0.004))


def lens_dirt(image: np.ndarray, severity: int, random: np.random.Generator) -> np.ndarray:
    """Mud, far out of focus: opaque patches with smeared rims, which touch a tenth of the view a severity."""
    height, width = image.shape[:2]
    field = np.zeros((height, width), np.float32)
    for cells in 8, 16, 32:
        coarse = random.standard_normal((2 + cells * height // max(height, width), cells), np.float32)
        field += cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC) * (8 / cells)
    depth = field - np.quantile(field[::4, ::4], 1 - 0.1 * severity).astype(np.float32)
    smeared = _covered(image, _blurred(image, 0.008), (3 * depth + 1).clip(0, 1))
    return _covered(smeared, np.full_like(image, (62, 48, 34)), (1.2 * depth).clip(0, 0.95))


def _encoded(light: np.ndarray) -> np.ndarray:
    return (255 * light.clip(0, 1) ** (1 / GAMMA)).round().astype(np.uint8)


def _offsets(image: np.ndarray, centre: np.ndarray) -> list[np.ndarray]:
    """(1, W) and (H, 1): how far each pixel lies from a point that is given in shares of width and height."""
    size = image.shape[1::-1]
    axes = [
        (np.arange(n, dtype=np.float32) - float(at * n)) / max(size)
        for n, at in zip(size, centre, strict=True)
    ]
    return list(np.meshgrid(*axes, sparse=True))


def _blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma * max(image.shape[:2]))


def _covered(below: np.ndarray, above: np.ndarray, opacity: np.ndarray) -> np.ndarray:
    return cv2.blendLinear(below, above, 1 - opacity, opacity)
