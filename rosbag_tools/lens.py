"""A data set's lens distortion as one of ROS's models."""

from functools import lru_cache

import numpy as np
from numpy.polynomial.polynomial import polyval

from .records import Calibration


@lru_cache
def ros_distortion(calibration: Calibration, width: int, height: int) -> tuple[str, tuple[float, ...]]:
    """The `distortion_model` and `d` of a CameraInfo.

    nuImages' rear camera adds k4 r^8 to the radial factor. ROS's sixth coefficient is a term of a
    denominator, so copying k4 there would bend the picture wrongly. The rational model is fitted instead.
    """
    k1, k2, p1, p2, k3, k4 = (*calibration.distortion, *[0.0] * 6)[:6]
    if not k4:
        return "plumb_bob", (k1, k2, p1, p2, k3)
    (fx, _, cx), (_, fy, cy), _ = calibration.intrinsic
    corner = np.hypot(max(cx, width - cx) / fx, max(cy, height - cy) / fy)
    radius = np.tan(np.radians(np.linspace(0.1, 85, 2000)))
    factor = polyval(radius**2, [1, k1, k2, k3, k4])
    bent = radius * factor
    in_picture = np.logical_and.accumulate((bent <= corner) & (np.diff(bent, prepend=0) > 0))
    fits = [_rational(radius[in_picture], factor[in_picture], degree) for degree in range(4)]
    _, (a1, a2, a3, *denominator) = min(fits)
    return "rational_polynomial", (a1, a2, p1, p2, a3, *denominator)


def _rational(radius: np.ndarray, factor: np.ndarray, degree: int) -> tuple[float, list[float]]:
    """The worst error and six coefficients of a cubic in r^2 over a polynomial of this degree."""
    powers = radius[:, None] ** [2, 4, 6]
    system = np.hstack([powers, -factor[:, None] * powers[:, :degree]])
    fitted = np.pad(np.linalg.lstsq(system, factor - 1, rcond=None)[0], (0, 3 - degree))
    above, below = 1 + powers @ fitted[:3], 1 + powers @ fitted[3:]
    error = np.max(radius * np.abs(above / below - factor), initial=0) if (below > 0).all() else np.inf
    return error, fitted.tolist()
