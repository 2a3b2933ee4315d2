"""From 16-bit samples to 8, for cameras that use only part of their range."""

import cv2
import numpy as np

FOLLOWING = 0.1
"""The share of the way to a frame's own levels that is gone with each frame."""
JUMP = 0.2
"""A median that moves by this share of the range is a new exposure, which is followed at once."""
# A frame that fills half of 8, 10, 12, 14 or 16 bits is scaled by that depth. In between, the scale glides.
_SPANS = [span for bits in range(8, 17, 2) for span in (2 ** (bits - 1), 2**bits - 1)]
_DEPTHS = [2**bits - 1 for bits in range(8, 17, 2) for _ in range(2)]


class Levels:
    """One camera's black and white levels. No few pixels move them, and they change slowly."""

    def __init__(self) -> None:
        self._levels, self._median = np.zeros(2), np.inf

    def eight_bits(self, pixels: np.ndarray) -> np.ndarray:
        if pixels.dtype == np.uint8:
            return pixels
        step = max(1, min(pixels.shape[:2]) // 100)
        low, median, most, high = np.quantile(pixels[::step, ::step], [0.01, 0.5, 0.9, 0.99])
        own = _levels(low, min(high, low + 6 * (most - low)))  # lamps and the sun may burn out
        steady = abs(median - self._median) < JUMP * np.ptp(self._levels)
        self._levels = self._levels + FOLLOWING * (own - self._levels) if steady else own
        self._median, (black, white) = median, self._levels
        gain = 255 / (white - black)
        return cv2.addWeighted(pixels, gain, pixels, 0, -black * gain, dtype=cv2.CV_8U)


def _levels(low: float, high: float) -> np.ndarray:
    """A narrow band far above zero, as from a thermal camera, is stretched. Noise is never amplified."""
    narrow = np.interp(low / max(high, 1), [0.5, 0.8], [0, 1])
    black = narrow * low
    span = narrow * max(high - black, 255) + (1 - narrow) * np.interp(high - black, _SPANS, _DEPTHS)
    return np.array([black, black + span])
