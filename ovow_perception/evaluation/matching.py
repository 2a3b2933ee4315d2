"""Which box found which object at IoU above 0.5, by the rules of PASCAL VOC."""

from collections.abc import Sequence

import numpy as np

from ..core.detections import Detections
from ..data import LabelledFrame
from .pairs import Pairs, rows_by_label
from .ranking import Ranking


class Matches(Pairs):
    """The verdict on every box. A box that is neither `true` nor `false` fell on an ignore region."""

    def __init__(
        self, frames: Sequence[LabelledFrame], detections: Sequence[Detections], known: Sequence[str]
    ) -> None:
        super().__init__(frames, detections, known)
        boxes, objects, unknown = self.boxes, self.objects, len(self.known)
        iou, inside = self.overlaps(end_pixel=True)
        close = np.flatnonzero(iou > 0.5)
        close = close[np.argsort(-iou[close], kind="stable")]
        ignored = np.append(objects.ignore, False)  # row -1 is no object

        self.lies_on = _first(self.box[close], self.object[close], len(boxes.score))
        """(D,) the object of any class that each box overlaps most, or -1."""
        own = close[self.same_class[close]]
        target = _first(self.box[own], self.object[own], len(boxes.score))
        claims = np.flatnonzero((target >= 0) & ~ignored[target])
        self.found_by = _first(target[claims], claims, len(objects.label))
        """(G,) the box that found each object, or -1."""
        self.true = self._mask(self.found_by[self.found_by >= 0])

        in_crowd = self._mask(self.box[self.same_class & objects.crowd[self.object] & (inside > 0.5)])
        on_ignored = ignored[np.where(boxes.label == unknown, self.lies_on, target)]
        excused = on_ignored | (in_crowd & (target < 0))
        self.false = ~(self.true | excused | self.unverifiable)

        is_unknown = (objects.label == unknown) & ~objects.ignore
        self.on_unknown = self._mask(self.box[close[is_unknown[self.object[close]]]])
        """(D,) boxes that overlap an unknown object, whatever else they overlap."""

        counted = np.flatnonzero(~objects.ignore)
        columns = boxes.frame, boxes.score, self.true, self.false, self.on_unknown
        groups = rows_by_label(boxes.label, unknown + 1), rows_by_label(objects.label[counted], unknown + 1)
        self.rankings = [
            Ranking(objects.frame[counted[members]], *(column[rows] for column in columns))
            for rows, members in zip(*groups, strict=True)
        ]
        """One for each known class, then the unknown one."""

    def seen_by(self) -> np.ndarray:
        """(G,) the most confident box of any label that lies on each object, or -1."""
        rows = np.flatnonzero(self.lies_on >= 0)
        return _first(self.lies_on[rows], rows, len(self.objects.label))

    def _mask(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(rows, minlength=len(self.boxes.score)) > 0


def _first(keys: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """For each key below `count`, the first value that it has, or -1."""
    first = np.full(count, -1)
    present, rows = np.unique(keys, return_index=True)
    first[present] = values[rows]
    return first
