"""`--restore auto`: mends a frame that is noisy, dark, veiled or blurred. Any other is passed on untouched.

Each limit lies beyond every clean training frame. The cures were chosen on night, glare and blur alone.
"""

import cv2
import numpy as np

REVISION = 1
NOISY = 16
"""Grey levels of noise in the frame's smoother parts. Half of it is enough, once levels are stretched."""
FLAT = 140
"""From the darkest to the brightest part, in the channel that spans most."""
VEILED = 80
"""The darkest part's level."""
SOFT = 0.29
"""Fine detail over coarse detail."""
SMALLEST_FRAME = 64
LEAST_SPAN = 8
BLOCK = 8
_SHIFTS = (0, 0), (2, 4), (4, 2), (6, 6), (0, 4), (4, 6), (2, 0), (6, 2)
_DCT = cv2.dct(np.eye(BLOCK, dtype=np.float32), flags=cv2.DCT_ROWS)
_OPPONENT = (np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])).astype(np.float32)
_LAPLACIAN = np.outer([1, -2, 1], [1, -2, 1]).astype(np.float32) / 6


def restored(frame: np.ndarray) -> np.ndarray:
    """The frame is judged at about the size at which a network sees it."""
    seen = _halved(frame, 1000)
    if min(seen.shape[:2]) < SMALLEST_FRAME:
        return frame
    low, high = _levels(seen)
    span = max((high - low).max(), LEAST_SPAN)
    veiled = low.min() > VEILED
    flat = veiled or span < FLAT
    noisy = _noise(seen, 0.25) > (NOISY / 2 * span / 255 if flat else NOISY)
    soft = not noisy and _sharpness(seen) < SOFT
    if not (flat or noisy or soft):
        return frame
    pixels = frame.astype(np.float32)
    if noisy:  # the network does better with a little grain than with none
        pixels = 0.8 * _denoised(pixels, _noise(frame, 0.5)) + 0.2 * pixels
    if soft:
        scale = frame.shape[1] / seen.shape[1]
        pixels = 2.5 * _blurred(pixels, 1.2 * scale) - 1.5 * _blurred(pixels, 5 * scale)
    if veiled:
        pixels = _unveiled(pixels)
    if flat:
        low, high = _levels(pixels)
        pixels = (pixels - low) * (255 / np.maximum(high - low, LEAST_SPAN))
    return pixels.clip(0, 255).round().astype(np.uint8)


def _halved(image: np.ndarray, side: int) -> np.ndarray:
    while max(image.shape[:2]) > side and min(image.shape[:2]) >= 2:
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return image


def _blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def _levels(image: np.ndarray) -> np.ndarray:
    """(2, 3) each channel's black and white."""
    return np.quantile(_halved(image, 160).reshape(-1, 3), [0.002, 0.998], axis=0).astype(np.float32)


def _noise(image: np.ndarray, quantile: float) -> float:
    """The standard deviation by Immerkaer's kernel, at a quantile of the frame's tiles."""
    energy = np.square(cv2.filter2D(image, cv2.CV_32F, _LAPLACIAN))
    return float(np.sqrt(np.quantile(_halved(energy, 24).mean(2), quantile)))


def _sharpness(image: np.ndarray) -> float:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32)
    fine, coarse = (
        cv2.norm(_blurred(grey, narrow), _blurred(grey, wide), cv2.NORM_L1)
        for narrow, wide in ((0.7, 1.5), (3, 6))
    )
    return fine / (coarse + 1)


def _unveiled(pixels: np.ndarray) -> np.ndarray:
    """Stray light is what lifts the darkest channel of the darkest pixel nearby."""
    darkest = cv2.erode(_halved(pixels, 160).min(2), np.ones((21, 21), np.uint8))
    veil = 0.9 * cv2.resize(_blurred(darkest, 8), pixels.shape[1::-1]).clip(0, 255)[..., None]
    return (pixels - veil) * (255 / (255 - veil))


def _denoised(pixels: np.ndarray, sigma: float) -> np.ndarray:
    """Drops each block's DCT coefficients below three sigma, and averages over shifts of the blocks."""
    height, width = pixels.shape[:2]
    rows, columns = (-(-length // BLOCK) * BLOCK + BLOCK for length in (height, width))
    planes = np.moveaxis(cv2.transform(pixels, _OPPONENT), 2, 0)
    planes = np.pad(planes, [(0, 0), (BLOCK, rows - height), (BLOCK, columns - width)], "reflect")
    total, bands = np.zeros_like(planes), (-1, BLOCK, columns)
    for y, x in _SHIFTS:
        window = np.s_[:, y : y + rows, x : x + columns]
        spectrum = (_DCT.T @ planes[window].reshape(bands)).reshape(-1, BLOCK) @ _DCT
        kept = np.abs(spectrum) > 3 * sigma
        kept.reshape(bands)[:, 0, ::BLOCK] = True  # each block's mean
        total[window] += (_DCT @ ((spectrum * kept) @ _DCT.T).reshape(bands)).reshape(3, rows, columns)
    total = np.moveaxis(total[:, BLOCK : BLOCK + height, BLOCK : BLOCK + width], 0, 2)
    return cv2.transform(np.ascontiguousarray(total), _OPPONENT.T / len(_SHIFTS))
