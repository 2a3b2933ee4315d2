"""A vehicle's cameras: each frame's boxes in, tracked and placed objects out."""

import threading
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ovow_bags.errors import OvowError
from ..core.detections import Detections, MinScore
from ..frames.frame import Frame
from .geometry import CameraView
from .lens import Lens
from .masks import Mask
from .merging import Objects, Surroundings
from .settings import SceneOptions
from .tracking import WEAK, Tracker
from .transforms import Transforms


class Observation(NamedTuple):
    frame: Frame
    found: Detections
    given: Detections
    """What the detector said of this frame alone."""
    rows: np.ndarray
    """For each of `found`, its row in `given`."""
    objects: Objects | None
    """Those of all cameras at this frame's moment. None if this camera cannot place its own."""
    problem: str = ""
    """Why not, although it has a CameraInfo."""


@dataclass
class _Camera:
    info: Any = None
    format: tuple[object, ...] = ()
    tracker: Tracker = field(default_factory=Tracker)


class Scene:
    """Calibration and transforms may arrive on another thread than the one that observes."""

    def __init__(self, options: SceneOptions | None = None, masks: Mapping[str, Mask] | None = None) -> None:
        self.options, self.masks = options or SceneOptions(), masks or {}
        self._cameras: dict[str, _Camera] = defaultdict(_Camera)
        self._transforms, self._transforms_lock = Transforms(), threading.Lock()
        self._surroundings = Surroundings()

    def calibrate(self, camera: str, info: Any) -> None:
        self._cameras[camera].info = info

    def add_transforms(self, message: Any, static: bool) -> None:
        with self._transforms_lock:
            self._transforms.add(message, static)

    def forget_classes(self) -> None:
        for camera in list(self._cameras.values()):
            camera.tracker.forget_classes()

    def lowest_score(self, min_score: float) -> float:
        """From where up `see` wants its boxes."""
        return min_score if self.options.no_tracks else WEAK * min_score

    def see(self, frame: Frame, found: Detections, min_score: MinScore) -> Observation:
        if found.blind:
            return Observation(frame, found, found, np.empty(0, int), None)
        camera, mask, stamp_ns = (
            self._cameras[frame.camera],
            self.masks.get(frame.camera),
            frame.stamp_ns or 0,
        )
        try:
            view, problem = self._view(frame, stamp_ns, camera.info), ""
        except OvowError as error:
            view, problem = None, str(error)
        tracked = frame.stamp_ns is not None and not self.options.no_tracks
        taken = tracked | found.passing(min_score)
        rows = np.flatnonzero(taken & ~mask.covers(found.xyxy, *frame.size) if mask else taken)
        given, found = found, found[rows]
        if tracked:
            if camera.format != (frame.size, frame.frame_id):
                camera.format = frame.size, frame.frame_id
                camera.tracker.reset()
            found, reported = camera.tracker.update(found, stamp_ns, min_score, view)
            rows = rows[reported]
        if view is None:
            return Observation(frame, found, given, rows, None, problem)
        below = found.xyxy[:, [0, 3, 2, 3]] + [0, 0, 0, 0.01 * frame.size[1]]
        hidden = below[:, 3] >= frame.size[1]
        places = view.place(found.xyxy, hidden | mask.covers(below, *frame.size) if mask else hidden)
        objects = self._surroundings.add(frame.camera, stamp_ns, view.ego, Objects(found, places))
        position = np.where(places.ranged[:, None], places.position, np.nan)
        return Observation(frame, replace(found, position=position), given, rows, objects)

    def _view(self, frame: Frame, stamp_ns: int, info: Any) -> CameraView | None:
        if info is None:
            return None
        lens = Lens(info, *frame.size, rectified="image_rect" in frame.camera)
        optical, base = info.header.frame_id or frame.frame_id, self.options.base_frame
        with self._transforms_lock:
            mount = self._transforms.pose(optical, base, stamp_ns)
            ego = self._transforms.odometry(base, stamp_ns)
        if mount is None:
            raise OvowError(f"TF does not lead from {base!r} to {optical!r}")
        view = CameraView(lens, mount, self.options.ground_z, ego)
        if view.height < 0.01:
            raise OvowError(
                f"{optical!r} is not above the road: set ground_z to the road's height in {base!r}"
            )
        if mount[2, 1] > -0.1 and mount[2, 2] > -0.5:
            raise OvowError(f"{optical!r} is no upright optical frame, with z forward and y down")
        return view
