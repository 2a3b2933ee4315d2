"""A data set's frames as standard ROS 2 messages."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from . import ground_truth
from .dataset import Scene
from .errors import FrameError
from .lens import ros_distortion
from .paths import picture_bytes
from .records import CameraSample, Pose
from .wire import (
    CAMERA_INFO,
    COMPRESSED_IMAGE,
    DETECTIONS,
    IMAGE,
    TRANSFORMS,
    TYPES,
    Record,
    Topic,
    make_header,
)

MAP, VEHICLE = "map", "base_link"
TF, TF_STATIC = Topic("/tf", TRANSFORMS), Topic("/tf_static", TRANSFORMS, latched=True)


class Encoder:
    """Encodes one scene's frames, in order. `categories` keeps the labels of those alone."""

    def __init__(self, scene: Scene, raw: bool = False, categories: Collection[str] | None = None) -> None:
        self._raw, self._categories = raw, categories
        self._mounts = {camera: calibration.mount for camera, calibration in scene.calibrations.items()}
        self._last_stamp: int | None = None

    def __call__(self, frame: CameraSample) -> list[Record]:
        """Pose and calibration come before the picture. A damaged file raises FrameError."""
        header = make_header(frame.stamp_ns, optical_frame(frame.camera))
        info, image, truth = _camera_topics(frame.camera, self._raw)
        picture = self._picture(header, frame)
        messages = [*self._transforms(frame), (info, _camera_info(header, frame)), (image, picture)]
        if (labels := frame.labels) is not None:
            labels = labels if self._categories is None else labels.only(self._categories)
            messages.append((truth, ground_truth.to_message(header, labels)))
        return [Record.of(topic, frame.stamp_ns, message) for topic, message in messages]

    def _picture(self, header: Any, frame: CameraSample) -> Any:
        data = picture_bytes(frame.path)
        if not (data.startswith(b"\xff\xd8") and b"\xff\xd9" in data[-1024:]):
            raise FrameError("not a whole JPEG file")
        if not self._raw:
            return TYPES[COMPRESSED_IMAGE](header, "jpeg", np.frombuffer(data, np.uint8))
        from .encodings import decode  # spares the usual case OpenCV's loading

        rgb = decode(data)
        height, width, _ = rgb.shape
        return TYPES[IMAGE](header, height, width, "rgb8", 0, width * 3, rgb.ravel())

    def _transforms(self, frame: CameraSample) -> Iterator[tuple[Topic, Any]]:
        stamp, message = frame.stamp_ns, TYPES[TRANSFORMS]
        if self._last_stamp is None or self._mounts[frame.camera] != frame.calibration.mount:
            # All cameras in one message: a late subscriber may get only the last.
            self._mounts[frame.camera] = frame.calibration.mount
            mounts = [
                _transform(stamp, VEHICLE, optical_frame(name), pose) for name, pose in self._mounts.items()
            ]
            yield TF_STATIC, message(mounts)
        if stamp != self._last_stamp:  # tf2 warns about a repeated stamp
            self._last_stamp = stamp
            yield TF, message([_transform(stamp, MAP, VEHICLE, frame.ego)])


def topics_of(scene: Scene, raw: bool) -> list[Topic]:
    return [TF, TF_STATIC, *(topic for camera in scene.calibrations for topic in _camera_topics(camera, raw))]


def _camera_topics(camera: str, raw: bool) -> tuple[Topic, Topic, Topic]:
    namespace = f"/{camera.lower()}"
    name, kind = ("image_raw", IMAGE) if raw else ("image_raw/compressed", COMPRESSED_IMAGE)
    return (
        Topic(f"{namespace}/camera_info", CAMERA_INFO),
        Topic(f"{namespace}/{name}", kind),
        Topic(f"{namespace}/ground_truth", DETECTIONS),
    )


def optical_frame(camera: str) -> str:
    return f"{camera.lower()}_optical"


def _transform(stamp_ns: int, parent: str, child: str, pose: Pose) -> Any:
    w, x, y, z = pose.rotation
    transform = TYPES["geometry_msgs/msg/Transform"](
        TYPES["geometry_msgs/msg/Vector3"](*pose.translation),
        TYPES["geometry_msgs/msg/Quaternion"](x, y, z, w),
    )
    return TYPES["geometry_msgs/msg/TransformStamped"](make_header(stamp_ns, parent), child, transform)


def _camera_info(header: Any, frame: CameraSample) -> Any:
    model, coefficients = ros_distortion(frame.calibration, frame.width, frame.height)
    intrinsic = np.array(frame.calibration.intrinsic)
    return TYPES[CAMERA_INFO](
        header=header,
        height=frame.height,
        width=frame.width,
        distortion_model=model,
        d=np.array(coefficients),
        k=intrinsic.ravel(),
        r=np.eye(3).ravel(),
        p=(intrinsic @ np.eye(3, 4)).ravel(),
        binning_x=0,
        binning_y=0,
        roi=TYPES["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False),
    )
