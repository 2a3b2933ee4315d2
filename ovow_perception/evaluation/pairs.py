"""All frames' objects and boxes as flat arrays, and the pairs of them that overlap.

F frames hold G objects and D boxes. A class is an index into the K known names, and K stands for unknown.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from ovow_bags.errors import OvowError
from ..core.boxes import area, intersection
from ..core.detections import Detections, MinScore, thresholds
from ..data import LabelledFrame, match_categories

END_PIXEL = np.array([0, 0, 1, 1])
"""VOC's areas count the last row and column of a box."""


class Objects:
    """The G labelled objects, in frame order."""

    def __init__(self, frames: Sequence[LabelledFrame], known: Sequence[str]) -> None:
        self.frame = np.repeat(np.arange(len(frames)), [len(frame.xyxy) for frame in frames])
        self.xyxy = np.concatenate([frame.xyxy for frame in frames], dtype=float)
        self.ignore = np.concatenate([frame.ignore for frame in frames])
        self.crowd = np.concatenate([frame.crowd for frame in frames])
        self.area = np.concatenate([frame.area for frame in frames])
        self.category = np.concatenate([frame.category for frame in frames])
        categories, index = np.unique(self.category, return_inverse=True)
        classes = _classes(categories.tolist(), known)
        self.label = np.array([classes.get(name, len(known)) for name in categories], int)[index]


class Boxes:
    """The D detected boxes, the most confident first. Equal scores stay in frame order."""

    def __init__(self, detections: Sequence[Detections], known: Sequence[str]) -> None:
        score = np.concatenate([found.score for found in detections], dtype=float)
        order = np.argsort(-score, kind="stable")
        self.rank = np.empty_like(order)
        """(D,) where each box went, in the order that they were given."""
        self.rank[order] = np.arange(len(order))
        self.score = score[order]
        self.frame = np.repeat(np.arange(len(detections)), [len(found) for found in detections])[order]
        self.xyxy = np.concatenate([found.xyxy for found in detections], dtype=float)[order]
        self.ood = np.concatenate([found.ood for found in detections], dtype=float)[order]
        index = {name: label for label, name in enumerate(known)}
        names = [name for found in detections for name in found.nearest.tolist()]
        nearest = np.array([index.get(name, -1) for name in names], int)[order]
        unknown = np.concatenate([found.is_unknown for found in detections])[order]
        self.label = np.where(unknown, len(known), nearest)
        for stray in order[self.label < 0][:1]:
            raise OvowError(f"a box is labelled {names[stray]!r}, which is not among the known classes")


class Pairs:
    """Each box and object of one frame where the object covers half of the box: all that can ever match."""

    def __init__(
        self, frames: Sequence[LabelledFrame], detections: Sequence[Detections], known: Sequence[str]
    ) -> None:
        if not frames:
            raise OvowError("there are no frames to score")
        self.frames, self.known = frames, list(known)
        self.objects, self.boxes = Objects(frames, known), Boxes(detections, known)
        parts, first_box, first_object = [], 0, 0
        for frame, found in zip(frames, detections, strict=True):
            xyxy = found.xyxy + END_PIXEL
            rows, columns = np.nonzero(
                intersection(xyxy, frame.xyxy + END_PIXEL) > 0.49 * area(xyxy)[:, None]
            )
            parts.append((rows + first_box, columns + first_object))
            first_box, first_object = first_box + len(found), first_object + len(frame.xyxy)
        self.box = self.boxes.rank[np.concatenate([rows for rows, _ in parts])]
        self.object = np.concatenate([columns for _, columns in parts])
        self.same_class = self.boxes.label[self.box] == self.objects.label[self.object]
        self.unverifiable = self._unverifiable()
        """(D,) boxes that the labels cannot call false: of a class that they leave out, or on void pixels."""
        on_void = [frame.on_void(found.xyxy) for frame, found in zip(frames, detections, strict=True)]
        self.unverifiable[self.boxes.rank] |= np.concatenate(on_void)

    def taken(self, min_score: MinScore) -> np.ndarray:
        """(D + 1,) whether each box is reported. The last entry, for the row -1, is false."""
        least = thresholds(min_score, self.boxes.label == len(self.known))
        return np.append(self.boxes.score >= least, False)

    def overlaps(self, end_pixel: bool) -> tuple[np.ndarray, np.ndarray]:
        """For each pair, its IoU and the share of the box that lies inside the object."""
        grow = END_PIXEL * end_pixel
        a, b = self.boxes.xyxy[self.box] + grow, self.objects.xyxy[self.object] + grow
        shared = (np.minimum(a[:, 2:], b[:, 2:]) - np.maximum(a[:, :2], b[:, :2])).clip(0).prod(1)
        return shared / np.maximum(area(a) + area(b) - shared, 1e-12), shared / np.maximum(area(a), 1e-12)

    def _unverifiable(self) -> np.ndarray:
        if all(frame.verified is None for frame in self.frames):
            return np.zeros(len(self.boxes.score), bool)
        classes = _classes({name for frame in self.frames for name in frame.verified or ()}, self.known)
        checked = np.ones((len(self.frames), len(self.known) + 1), bool)
        for row, frame in zip(checked, self.frames, strict=True):
            if frame.verified is not None:
                row[:-1] = False
                row[[classes[name] for name in frame.verified if name in classes]] = True
        return ~checked[self.boxes.frame, self.boxes.label]


def _classes(categories: Iterable[str], known: Sequence[str]) -> dict[str, int]:
    index = {name: label for label, name in enumerate(known)}
    return {category: index[name] for category, name in match_categories(categories, known).items()}


def rows_by_label(label: np.ndarray, count: int) -> list[np.ndarray]:
    """For each label below `count`, the rows that have it, in their order."""
    ends = np.bincount(label, minlength=count).cumsum()
    return np.split(np.argsort(label, kind="stable"), ends[:-1])
