"""Detections drawn on their frame."""

import cv2
import numpy as np

from ..core.detections import Detections

KNOWN_COLOUR = (40, 220, 120)
UNKNOWN_COLOUR = (255, 40, 200)


def draw(image: np.ndarray, detections: Detections) -> np.ndarray:
    """A copy of an RGB frame. Known objects are thin and green; unknown ones are bold, magenta and on top."""
    canvas = image.copy()
    height, width = canvas.shape[:2]
    size = max(0.4, max(width, height) / 3000)
    line = max(1, round(size * 3))
    boxes, labels, is_unknown = detections.xyxy.round().astype(int), detections.label, detections.is_unknown
    for row in np.lexsort((detections.score, is_unknown)):
        left, top, right, bottom = boxes[row].tolist()
        colour = UNKNOWN_COLOUR if is_unknown[row] else KNOWN_COLOUR
        cv2.rectangle(canvas, (left, top), (right, bottom), colour, line * 2 if is_unknown[row] else line)
        text, font = _caption(detections, row, labels[row]), (cv2.FONT_HERSHEY_SIMPLEX, size)
        (text_width, text_height), below = cv2.getTextSize(text, *font, 1)
        x, y = max(0, min(left, width - text_width)), max(top, text_height + below)
        cv2.rectangle(canvas, (x, y - text_height - below), (x + text_width, y), colour, cv2.FILLED)
        cv2.putText(canvas, text, (x, y - below), *font, (0, 0, 0), 1, cv2.LINE_AA)
    if detections.blind:
        text, corner = f"blind: {detections.blind}", (width // 20, height // 2)
        cv2.putText(
            canvas, text, corner, cv2.FONT_HERSHEY_SIMPLEX, width / 1100, UNKNOWN_COLOUR, line, cv2.LINE_AA
        )
    return canvas


def _caption(detections: Detections, row: int, label: str) -> str:
    text = f"{label} {detections.score[row]:.2f}"
    if detections.track is not None:
        text += f" #{detections.track[row]}"
    if detections.position is not None and np.isfinite(metres := np.hypot(*detections.position[row, :2])):
        text += f" {metres:.0f} m"
    return text


def to_jpeg(image: np.ndarray) -> bytes:
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
