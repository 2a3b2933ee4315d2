"""Placed objects for RViz."""

from builtin_interfaces.msg import Duration
from std_msgs.msg import ColorRGBA
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from ..core.detections import UNKNOWN
from ..frames.draw import KNOWN_COLOUR, UNKNOWN_COLOUR

LIFETIME = Duration(sec=2)
"""So that RViz shows no objects for a node that has stopped."""


def to_markers(objects: Detection3DArray) -> MarkerArray:
    markers = [Marker(header=objects.header, action=Marker.DELETEALL)]
    for index, detection in enumerate(objects.detections):
        label, box = detection.results[0].hypothesis.class_id, detection.bbox
        r, g, b = (value / 255 for value in (UNKNOWN_COLOUR if label == UNKNOWN else KNOWN_COLOUR))
        common = {"header": objects.header, "id": index, "lifetime": LIFETIME}
        solid, clear = (ColorRGBA(r=r, g=g, b=b, a=alpha) for alpha in (1.0, 0.5))
        cube = Marker(ns="boxes", type=Marker.CUBE, pose=box.center, scale=box.size, color=clear, **common)
        text = Marker(ns="labels", type=Marker.TEXT_VIEW_FACING, color=solid, **common)
        text.text, text.scale.z = f"{label} {detection.id}".strip(), 0.5
        centre, above = box.center.position, text.pose.position
        above.x, above.y, above.z = centre.x, centre.y, centre.z + box.size.z / 2 + 0.4
        markers += cube, text
    return MarkerArray(markers=markers)
