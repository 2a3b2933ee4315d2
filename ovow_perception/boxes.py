"""Geometry of (N, 4) xyxy boxes."""

from .arrays import Array, at_least, library


def area(xyxy: Array) -> Array:
    return (xyxy[:, 2] - xyxy[:, 0]) * (xyxy[:, 3] - xyxy[:, 1])


def intersection(a: Array, b: Array) -> Array:
    """(len(a), len(b)) shared areas."""
    xp = library(a)
    width = xp.minimum(a[:, None, 2], b[:, 2]) - xp.maximum(a[:, None, 0], b[:, 0])
    height = xp.minimum(a[:, None, 3], b[:, 3]) - xp.maximum(a[:, None, 1], b[:, 1])
    return at_least(width, 0) * at_least(height, 0)


def iou(a: Array, b: Array) -> Array:
    """(len(a), len(b)) intersection over union."""
    shared = intersection(a, b)
    return shared / at_least(area(a)[:, None] + area(b) - shared, 1e-12)
