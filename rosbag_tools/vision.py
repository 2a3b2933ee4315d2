"""Boxes as vision_msgs. `types` maps a name such as "vision_msgs/msg/Detection2D" to its class."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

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
    pose = pose_of(types, (0.0, 0.0, 0.0), 0.0, np.zeros(36))
    corners = np.asarray(xyxy, float).reshape(-1, 4).tolist()
    names = [""] * len(corners) if ids is None else ids
    detections = [
        detection(
            header=header,
            results=results_of(types, readings, pose),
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


def results_of(types: Types, readings: Hypotheses, pose: Any) -> list[Any]:
    result, hypothesis = (types[f"vision_msgs/msg/ObjectHypothesis{name}"] for name in ("WithPose", ""))
    return [
        result(hypothesis=hypothesis(class_id=str(label), score=float(score)), pose=pose)
        for label, score in readings
    ]


def pose_of(types: Types, centre: Sequence[float], yaw: float, covariance: np.ndarray) -> Any:
    x, y, z = centre
    pose = types["geometry_msgs/msg/Pose"](
        position=types["geometry_msgs/msg/Point"](x=x, y=y, z=z),
        orientation=types["geometry_msgs/msg/Quaternion"](
            x=0.0, y=0.0, z=math.sin(yaw / 2), w=math.cos(yaw / 2)
        ),
    )
    return types["geometry_msgs/msg/PoseWithCovariance"](pose=pose, covariance=covariance)
