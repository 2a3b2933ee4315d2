"""Where boxes stand, if the road is the plane on which the vehicle stands."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .lens import Lens
from .transforms import moved

# Standard deviations, but for DEPTH.
TILT = 0.012
"""Radians between the vehicle's plane and the line to the object's foot: slope, pitch and calibration."""
EDGE = 0.05
"""Of a box's lower edge, as a share of its height."""
DEPTH = 0.8
"""An object's unseen depth, as a multiple of its width."""
ALONG, ACROSS = 0.25, 0.1
"""Of an object's centre within its footprint, as shares of its depth and width."""
FLOOR_M = 0.15
GUESSED_HEIGHT_M = 0.75
"""What has no range is put where it would be this tall. Most things near the horizon are taller."""
FAR_M = 80.0
"""What has no range is moved between frames as if it were this far away."""


@dataclass(frozen=True, eq=False)
class Places:
    """N upright boxes in the vehicle's frame."""

    position: np.ndarray
    """(N, 3) centres."""
    covariance: np.ndarray
    """(N, 3, 3) of the centres."""
    size: np.ndarray
    """(N, 3) along the line of sight, across it, and up."""
    yaw: np.ndarray
    """(N,) of the line of sight."""
    ranged: np.ndarray
    """(N,) false where only the bearing is known. The range is then a guess, with a variance to match."""

    def __getitem__(self, rows: np.ndarray) -> "Places":
        return Places(*(column[rows] for column in vars(self).values()))


@dataclass(frozen=True, eq=False)
class CameraView:
    """A calibrated camera at one moment."""

    lens: Lens
    mount: np.ndarray
    """The optical frame in the vehicle's."""
    ground_z: float = 0.0
    ego: np.ndarray | None = None
    """The vehicle in the world."""

    @cached_property
    def height(self) -> float:
        return float(self.mount[2, 3] - self.ground_z)

    def place(self, xyxy: np.ndarray, foot_hidden: np.ndarray) -> Places:
        """An object whose foot is hidden may be anywhere between the camera and the box's lower edge."""
        rays = self._edge_rays(xyxy, self.lens.rays)
        inverted = np.isfinite(rays).all((1, 2))
        rays[~inverted] = self._edge_rays(xyxy[~inverted], self.lens.pinhole_rays)
        left, top, right, foot = rays.transpose(1, 0, 2)
        dip, rise = -np.arcsin(foot[:, 2]), np.arcsin(top[:, 2])
        ranged = inverted & (dip > 2 * TILT)  # closer to the horizon, the range has no bound
        least_dip = np.maximum(dip, 2 * TILT)
        near = self.height / np.tan(least_dip)
        near = np.where(ranged, near, np.minimum(near, GUESSED_HEIGHT_M / np.maximum(dip + rise, 1e-3)))
        slack = np.where(foot_hidden, near / 4, 0)
        near = near - slack
        span = np.abs(np.arctan2(np.cross(left, right)[:, 2], (left * right)[:, :2].sum(1)))
        width = 2 * near * np.tan(np.minimum(span, 2) / 2)
        base = np.where(ranged, 0, np.maximum(self.height - near * np.tan(dip), 0))
        tall = np.maximum(self.height + near * np.tan(rise) - base, 0.05)
        depth = DEPTH * np.minimum(width, 2 * tall)
        yaw = np.arctan2(foot[:, 1], foot[:, 0])

        slope = self.height / np.sin(least_dip) ** 2  # metres of range for a radian of dip
        along = slope**2 * (TILT**2 + (EDGE * (dip + rise)) ** 2) + (ALONG * depth) ** 2 + slack**2
        across, up = (ACROSS * width) ** 2 + (TILT * near / 2) ** 2, (TILT * near) ** 2 + (ACROSS * tall) ** 2
        along, up = np.where(ranged, along, (near + depth / 2) ** 2), up + base**2
        # What the picture cuts off moves the centre by an unknown share of the object.
        cut = (xyxy[:, 0] < 0.005 * self.lens.size[0]) | (xyxy[:, 2] > 0.995 * self.lens.size[0])
        variance = np.stack([along, across, up], 1) + FLOOR_M**2
        variance[:, :2] += (cut * tall / 2)[:, None] ** 2
        axes = np.zeros((len(yaw), 3, 3))
        axes[:, 0, 0] = axes[:, 1, 1] = np.cos(yaw)
        axes[:, 1, 0], axes[:, 0, 1], axes[:, 2, 2] = np.sin(yaw), -np.sin(yaw), 1
        position = self.mount[:3, 3] + axes[:, :, 0] * (near + depth / 2)[:, None]
        position[:, 2] = self.ground_z + base + tall / 2
        covariance = axes * variance[:, None] @ axes.transpose(0, 2, 1)
        return Places(position, covariance, np.stack([depth, width, tall], 1), yaw, ranged)

    def carry(self, xyxy: np.ndarray, later: "CameraView") -> np.ndarray:
        """Where standing objects appear once the vehicle has moved. NaN for those that it has passed."""
        if self.ego is None or later.ego is None or not len(xyxy):
            return xyxy
        rays = self._edge_rays(xyxy, self.lens.rays)
        level = np.linalg.norm(rays[..., :2], axis=2, keepdims=True)
        distance = self.height * level[:, 3] / np.maximum(-rays[:, 3, 2:], self.height / FAR_M)
        points = self.mount[:3, 3] + rays / level * distance[:, None]
        motion = np.linalg.solve(later.ego @ later.mount, self.ego)
        pixels = later.lens.pixels(moved(motion, points.reshape(-1, 3))).reshape(-1, 4, 2)
        return pixels[:, [0, 1, 2, 3], [0, 1, 0, 1]]

    def _edge_rays(self, xyxy: np.ndarray, rays: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """(N, 4, 3) through the middle of each edge, in the order of xyxy and along the vehicle's axes."""
        middles = np.repeat((xyxy[:, None, :2] + xyxy[:, None, 2:]) / 2, 4, 1)
        middles[:, [0, 1, 2, 3], [0, 1, 0, 1]] = xyxy
        return (rays(middles) @ self.mount[:3, :3].T).reshape(-1, 4, 3)
