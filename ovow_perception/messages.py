"""Detections as vision_msgs and back, for rclpy and for rosbags alike.

`types` maps a name such as "vision_msgs/msg/Detection2D" to its class: a rosbags typestore's `types`, or
`ovow_perception.ros.interfaces.TYPES`.
"""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .detections import UNKNOWN, Detections

if TYPE_CHECKING:
    from .scene.merging import Objects

Types = Mapping[str, Any]
Hypotheses = Sequence[tuple[str, float]]
"""The readings of one box, as (class name, score)."""


def box_array(
    types: Types,
    header: Any,
    xyxy: np.ndarray,
    hypotheses: Sequence[Hypotheses],
    ids: Sequence[str] | None = None,
) -> Any:
    """A Detection2DArray of N boxes, each with its hypotheses and its id."""
    array, detection, box, centre, point = (
        types[f"vision_msgs/msg/{name}"]
        for name in ("Detection2DArray", "Detection2D", "BoundingBox2D", "Pose2D", "Point2D")
    )
    pose = _pose(types, (0.0, 0.0, 0.0), 0.0, np.zeros(36))
    corners = np.asarray(xyxy, float).reshape(-1, 4).tolist()
    names = [""] * len(corners) if ids is None else ids
    detections = [
        detection(
            header=header,
            results=_results(types, readings, pose),
            bbox=box(
                center=centre(position=point(x=(x1 + x2) / 2, y=(y1 + y2) / 2), theta=0.0),
                size_x=x2 - x1,
                size_y=y2 - y1,
            ),
            id=str(name),
        )
        for (x1, y1, x2, y2), readings, name in zip(corners, hypotheses, names, strict=True)
    ]
    return array(header=header, detections=detections)


def boxes_of(message: Any) -> np.ndarray:
    """(N, 4) xyxy boxes of a Detection2DArray."""
    boxes = [detection.bbox for detection in message.detections]
    centres = np.array([(box.center.position.x, box.center.position.y) for box in boxes]).reshape(-1, 2)
    sizes = np.array([(box.size_x, box.size_y) for box in boxes]).reshape(-1, 2)
    return np.hstack([centres - sizes / 2, centres + sizes / 2])


def hypotheses_of(message: Any) -> list[Hypotheses]:
    return [
        [(result.hypothesis.class_id, result.hypothesis.score) for result in detection.results]
        for detection in message.detections
    ]


def to_message(types: Types, header: Any, found: Detections) -> Any:
    """A Detection2DArray with two hypotheses for each object, and its track as the id."""
    return box_array(types, header, found.xyxy, _readings(found), _ids(found))


def from_message(message: Any) -> Detections:
    """The inverse of `to_message`."""
    scores, oods, nearest = [], [], []
    for (label, score), (other, other_score) in hypotheses_of(message):
        doubt = other_score / (score + other_score) if score else 0.0
        scores.append(score)
        oods.append(1 - doubt if label == UNKNOWN else doubt)
        nearest.append(other if label == UNKNOWN else label)
    ids = [detection.id for detection in message.detections]
    tracked = ids and all(name.isdecimal() and len(name) < 19 for name in ids)
    track = np.array(ids).astype(int) if tracked else None
    return Detections(boxes_of(message), np.array(scores), np.array(oods), np.array(nearest, str), track)


def to_message_3d(types: Types, stamp: Any, frame_id: str, objects: "Objects") -> Any:
    """A Detection3DArray. Each box faces the camera: its yaw says nothing of the object's heading."""
    array, detection, box = (
        types[f"vision_msgs/msg/{name}"] for name in ("Detection3DArray", "Detection3D", "BoundingBox3D")
    )
    header, (found, places, _) = types["std_msgs/msg/Header"](stamp=stamp, frame_id=frame_id), objects
    covariances = np.zeros((len(found), 6, 6))
    covariances[:, :3, :3], covariances[:, 5, 5] = places.covariance, math.pi**2 / 3
    columns = places.position.tolist(), places.yaw.tolist(), covariances.reshape(-1, 36), places.size.tolist()
    detections = []
    for readings, name, centre, yaw, covariance, (x, y, z) in zip(
        _readings(found), _ids(found), *columns, strict=True
    ):
        pose, size = _pose(types, centre, yaw, covariance), types["geometry_msgs/msg/Vector3"](x=x, y=y, z=z)
        results = _results(types, readings, pose)
        detections.append(
            detection(header=header, results=results, bbox=box(center=pose.pose, size=size), id=name)
        )
    return array(header=header, detections=detections)


def _readings(found: Detections) -> list[Hypotheses]:
    """The verdict has the full score, so that no threshold drops a certain obstacle of doubtful class.

    The other reading follows, scaled so that the unknown's share of the two scores is `ood`.
    """
    ood = found.ood.astype(float)
    other_score = found.score * np.minimum(ood, 1 - ood) / np.maximum(ood, 1 - ood)
    other = np.where(found.is_unknown, found.nearest, UNKNOWN)
    verdicts = zip(found.label, found.score, strict=True)
    return list(zip(verdicts, zip(other, other_score, strict=True), strict=True))


def _ids(found: Detections) -> list[str]:
    return [""] * len(found) if found.track is None else found.track.astype(str).tolist()


def _results(types: Types, readings: Hypotheses, pose: Any) -> list[Any]:
    result, hypothesis = (types[f"vision_msgs/msg/ObjectHypothesis{name}"] for name in ("WithPose", ""))
    return [
        result(hypothesis=hypothesis(class_id=str(label), score=float(score)), pose=pose)
        for label, score in readings
    ]


def _pose(types: Types, centre: Sequence[float], yaw: float, covariance: np.ndarray) -> Any:
    x, y, z = centre
    pose = types["geometry_msgs/msg/Pose"](
        position=types["geometry_msgs/msg/Point"](x=x, y=y, z=z),
        orientation=types["geometry_msgs/msg/Quaternion"](
            x=0.0, y=0.0, z=math.sin(yaw / 2), w=math.cos(yaw / 2)
        ),
    )
    return types["geometry_msgs/msg/PoseWithCovariance"](pose=pose, covariance=covariance)
