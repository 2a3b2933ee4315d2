"""3D boxes to 2D boxes, by the rule of nuscenes-devkit's 2D export."""

from itertools import product

import numpy as np

from .records import Pose

_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
_FIRST, _SECOND = np.triu_indices(len(_CORNERS), 1)


def rotation_matrices(wxyz: np.ndarray) -> np.ndarray:
    """(..., 4) quaternions to (..., 3, 3)."""
    w, x, y, z = (wxyz / np.linalg.norm(wxyz, axis=-1, keepdims=True)).T
    columns = [
        [0.5 - y * y - z * z, x * y + z * w, x * z - y * w],
        [x * y - z * w, 0.5 - x * x - z * z, y * z + x * w],
        [x * z + y * w, y * z - x * w, 0.5 - x * x - y * y],
    ]
    return 2 * np.array(columns).T


def box_corners(centre: np.ndarray, wlh: np.ndarray, wxyz: np.ndarray) -> np.ndarray:
    """(N, 8, 3). A box's length lies along its own x axis."""
    return (_CORNERS * wlh[:, None, [1, 0, 2]]) @ rotation_matrices(wxyz).transpose(0, 2, 1) + centre[:, None]


def to_child(points: np.ndarray, pose: Pose) -> np.ndarray:
    return (points - pose.translation) @ rotation_matrices(np.array(pose.rotation))


def project(corners: np.ndarray, intrinsic: np.ndarray, width: int, height: int) -> np.ndarray:
    """(N, 8, 3) corners in the optical frame to (N, 4) xyxy, with NaN for a box that is out of view.

    Corners behind the camera are dropped, and the box bounds what the image holds of the others' convex hull.
    """
    pixels = corners @ intrinsic.T
    depth = np.where(corners[..., 2] > 0, pixels[..., 2], np.nan)
    x, y = pixels[..., 0] / depth, pixels[..., 1] / depth
    left, right = np.clip(_extent(x, y, height), 0, width)
    top, bottom = np.clip(_extent(y, x, width), 0, height)
    in_view = (left < right) & (top < bottom)
    return np.where(in_view[:, None], np.stack([left, top, right, bottom], axis=1), np.nan)


def _extent(u: np.ndarray, v: np.ndarray, limit: int) -> np.ndarray:
    """(2, N) least and greatest u of each hull within the strip 0 <= v <= limit.

    Each is at a point inside the strip, or where the line between two points crosses its edge.
    """
    candidates = [np.where((v >= 0) & (v <= limit), u, np.nan)]
    u0, v0 = u[:, _FIRST], v[:, _FIRST]
    du, dv = u[:, _SECOND] - u0, v[:, _SECOND] - v0
    with np.errstate(divide="ignore", invalid="ignore"):
        for edge in (0, limit):
            along = (edge - v0) / dv
            candidates.append(np.where((along >= 0) & (along <= 1), u0 + along * du, np.nan))
    joined = np.hstack(candidates)
    return np.array([np.fmin.reduce(joined, axis=1), np.fmax.reduce(joined, axis=1)])
