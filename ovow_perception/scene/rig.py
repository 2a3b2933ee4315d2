"""A vehicle's cameras: each frame's boxes in, tracked and placed objects out."""

import threading
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ..detections import Detections
from ..errors import OvowError
from .ground import View
from .lens import Lens
from .masks import Mask
from .merging import Objects, Surroundings
from .settings import SceneOptions
from .tracking import WEAK, Tracker
from .transforms import Transforms


class Shot(NamedTuple):
    """Which frame some boxes belong to."""

    camera: str
    stamp_ns: int
    width: int
    height: int
    frame_id: str = ""

    @classmethod
    def of(cls, camera: str, header: Any, image: np.ndarray) -> "Shot":
        height, width = image.shape[:2]
        return cls(camera, header.stamp.sec * 10**9 + header.stamp.nanosec, width, height, header.frame_id)


class Observation(NamedTuple):
    found: Detections
    rows: np.ndarray
    """For each of `found`, its row in the detections that were given."""
    objects: Objects | None
    """Those of all cameras at this frame's moment. None if this camera cannot place its own."""
    problem: str = ""
    """Why not, although it has a CameraInfo."""


@dataclass
class _Camera:
    info: Any = None
    format: tuple[object, ...] = ()
    tracker: Tracker = field(default_factory=Tracker)


class Rig:
    """Calibration and transforms may arrive on another thread than the one that observes."""

    def __init__(self, options: SceneOptions | None = None, masks: Mapping[str, Mask] | None = None) -> None:
        self._options, self.masks = options or SceneOptions(), masks or {}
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
        """From where up `observe` wants its boxes."""
        return min_score if self._options.no_tracks else WEAK * min_score

    def observe(self, shot: Shot, found: Detections, min_score: float) -> Observation:
        if found.blind:
            return Observation(found, np.empty(0, int), None)
        camera, mask = self._cameras[shot.camera], self.masks.get(shot.camera)
        try:
            view, problem = self._view(shot, camera.info), ""
        except OvowError as error:
            view, problem = None, str(error)
        rows = np.arange(len(found))
        if mask:
            rows = rows[~mask.covers(found.xyxy, shot.width, shot.height)]
            found = found[rows]
        if not self._options.no_tracks:
            if camera.format != shot[2:]:
                camera.format = shot[2:]
                camera.tracker.reset()
            found, reported = camera.tracker.update(found, shot.stamp_ns, min_score, view)
            rows = rows[reported]
        if view is None:
            return Observation(found, rows, None, problem)
        below = found.xyxy[:, [0, 3, 2, 3]] + [0, 0, 0, 0.01 * shot.height]
        hidden = below[:, 3] >= shot.height
        places = view.place(
            found.xyxy, hidden | mask.covers(below, shot.width, shot.height) if mask else hidden
        )
        objects = self._surroundings.add(shot.camera, shot.stamp_ns, view.ego, Objects(found, places))
        position = np.where(places.ranged[:, None], places.position, np.nan)
        return Observation(replace(found, position=position), rows, objects)

    def _view(self, shot: Shot, info: Any) -> View | None:
        if info is None:
            return None
        lens = Lens(info, shot.width, shot.height, rectified="image_rect" in shot.camera)
        optical, base = info.header.frame_id or shot.frame_id, self._options.base_frame
        with self._transforms_lock:
            mount = self._transforms.pose(optical, base, shot.stamp_ns)
            ego = self._transforms.odometry(base, shot.stamp_ns)
        if mount is None:
            raise OvowError(f"TF does not lead from {base!r} to {optical!r}")
        view = View(lens, mount, self._options.ground_z, ego)
        if view.height < 0.01:
            raise OvowError(
                f"{optical!r} is not above the road: set ground_z to the road's height in {base!r}"
            )
        if mount[2, 1] > -0.1 and mount[2, 2] > -0.5:
            raise OvowError(f"{optical!r} is no upright optical frame, with z forward and y down")
        return view
