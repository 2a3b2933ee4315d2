"""Labels as a Detection2DArray, and back.

Each object has one hypothesis: its category, with its visibility as the score and its 3D centre as the pose.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from .errors import OvowError
from .records import Labels
from .vision import box_array, boxes_of
from .wire import TYPES


def to_message(header: Any, labels: Labels) -> Any:
    readings = [
        [reading] for reading in zip(labels.category.tolist(), labels.visibility.tolist(), strict=True)
    ]
    message = box_array(TYPES, header, labels.xyxy, readings, labels.instance.tolist())
    for detection, centre in zip(message.detections, np.nan_to_num(labels.position).tolist(), strict=True):
        result = detection.results[0]
        pose = replace(result.pose.pose, position=TYPES["geometry_msgs/msg/Point"](*centre))
        result.pose = replace(result.pose, pose=pose)
    return message


def from_message(message: Any) -> Labels:
    if not all(detection.results for detection in message.detections):
        raise OvowError("a box of the ground truth has no hypothesis to give its category")
    results = [detection.results[0] for detection in message.detections]
    points = [result.pose.pose.position for result in results]
    position = np.array([(point.x, point.y, point.z) for point in points]).reshape(-1, 3)
    return Labels(
        xyxy=boxes_of(message),
        category=np.array([result.hypothesis.class_id for result in results], str),
        instance=np.array([detection.id for detection in message.detections], str),
        # Other tools leave the score of a true box unset.
        visibility=np.array([result.hypothesis.score or 1.0 for result in results]),
        position=np.where(position.any(axis=1, keepdims=True), position, np.nan),
    )
