"""Detections as vision_msgs and back, for rclpy and for rosbags alike.

`types` maps a name such as "vision_msgs/msg/Detection2D" to its class: a rosbags typestore's `types`, or
`ovow_perception.ros.interfaces.TYPES`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .detections import UNKNOWN, Detections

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
    array, detection, box, centre, point, result, hypothesis = (
        types[f"vision_msgs/msg/{name}"]
        for name in (
            "Detection2DArray",
            "Detection2D",
            "BoundingBox2D",
            "Pose2D",
            "Point2D",
            "ObjectHypothesisWithPose",
            "ObjectHypothesis",
        )
    )
    pose = _no_pose(types)
    corners = np.asarray(xyxy, float).reshape(-1, 4).tolist()
    names = [""] * len(corners) if ids is None else ids
    detections = [
        detection(
            header=header,
            results=[
                result(hypothesis=hypothesis(class_id=str(label), score=float(score)), pose=pose)
                for label, score in readings
            ],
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


def to_message(types: Types, header: Any, found: Detections, ids: Sequence[str] | None = None) -> Any:
    """A Detection2DArray with two hypotheses for each object.

    The first is the verdict, with the full score, so that no threshold drops a certain obstacle of doubtful
    class. The second is the other reading, scaled so that the unknown's share of the two scores is `ood`.
    """
    ood = found.ood.astype(float)
    other_score = found.score * np.minimum(ood, 1 - ood) / np.maximum(ood, 1 - ood)
    other = np.where(found.is_unknown, found.nearest, UNKNOWN)
    hypotheses = [
        [(label, score), (second, second_score)]
        for label, score, second, second_score in zip(
            found.label, found.score, other, other_score, strict=True
        )
    ]
    return box_array(types, header, found.xyxy, hypotheses, ids)


def from_message(message: Any) -> Detections:
    """The inverse of `to_message`."""
    scores, oods, nearest = [], [], []
    for (label, score), (other, other_score) in hypotheses_of(message):
        doubt = other_score / (score + other_score) if score else 0.0
        scores.append(score)
        oods.append(1 - doubt if label == UNKNOWN else doubt)
        nearest.append(other if label == UNKNOWN else label)
    return Detections(boxes_of(message), np.array(scores), np.array(oods), np.array(nearest, str))


def _no_pose(types: Types) -> Any:
    pose = types["geometry_msgs/msg/Pose"](
        position=types["geometry_msgs/msg/Point"](x=0.0, y=0.0, z=0.0),
        orientation=types["geometry_msgs/msg/Quaternion"](x=0.0, y=0.0, z=0.0, w=1.0),
    )
    return types["geometry_msgs/msg/PoseWithCovariance"](pose=pose, covariance=np.zeros(36))
