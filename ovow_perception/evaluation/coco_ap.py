"""COCO's AP of the known classes, and LVIS's federated form of it.

A setting is one of the S object sizes at one of the T IoU thresholds; all are matched at once.
"""

from collections.abc import Mapping

import numpy as np

from ..core.boxes import area
from ..data import match_categories
from .metrics import Figures, mean
from .pairs import Pairs, rows_by_label
from .ranking import precision_at

SIZES = {"small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, 1e10)}
_RANGES = np.array([(0, 1e10), *SIZES.values()])
_THRESHOLDS = np.linspace(0.5, 0.95, 10)
_RECALLS = np.linspace(0, 1, 101)


def coco_ap(pairs: Pairs) -> Figures:
    """As pycocotools gives it: at most 100 boxes of a class in a frame."""
    boxes = pairs.boxes
    return _summary(_class_ap(pairs, _place(boxes.frame * (len(pairs.known) + 1) + boxes.label) < 100))


def lvis_ap(pairs: Pairs, frequency: Mapping[str, str]) -> Figures:
    """As the LVIS API gives it: at most 300 boxes in a frame, and means by each class's frequency."""
    boxes = pairs.boxes
    ap = _class_ap(pairs, _place(np.where(boxes.label < len(pairs.known), boxes.frame, -1)) < 300)
    group = {name: frequency[category] for category, name in match_categories(frequency, pairs.known).items()}
    groups = np.array([group.get(name, "") for name in pairs.known], str)
    by_frequency = {f"ap_{name}": _mean(ap[groups == name[0], 0]) for name in ("rare", "common", "frequent")}
    return _summary(ap) | by_frequency


def _summary(ap: np.ndarray) -> Figures:
    by_size = {f"ap_{name}": _mean(ap[:, size]) for size, name in enumerate(SIZES, 1)}
    return {"ap": _mean(ap[:, 0]), "ap50": _mean(ap[:, 0, 0]), "ap75": _mean(ap[:, 0, 5]), **by_size}


def _mean(ap: np.ndarray) -> float | None:
    return mean(ap[~np.isnan(ap)].tolist())


def _class_ap(pairs: Pairs, kept: np.ndarray) -> np.ndarray:
    """(K, S, T) AP of the `kept` boxes, NaN where a class has no object of that size."""
    boxes, objects, classes = pairs.boxes, pairs.objects, len(pairs.known)
    counted = _has_size(objects.area) & ~objects.ignore[:, None]
    matched, true = _match(pairs, kept & (boxes.label < classes), counted)
    judged = _has_size(area(boxes.xyxy)) & (kept & ~pairs.unverifiable)[:, None]
    ap = np.full((classes, len(_RANGES), len(_THRESHOLDS)), np.nan)
    for label, rows in enumerate(rows_by_label(boxes.label, classes + 1)[:-1]):
        totals = counted[objects.label == label].sum(0)
        for size in np.flatnonzero(totals):
            false = (~matched[rows, size] & judged[rows, size, None]).cumsum(0)
            for threshold, hits in enumerate(true[rows, size].T):
                found = np.arange(1, np.count_nonzero(hits) + 1)
                precision = precision_at(found, false[hits, threshold], totals[size], _RECALLS)
                ap[label, size, threshold] = precision.mean()
    return ap


def _match(pairs: Pairs, kept: np.ndarray, counted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(D, S, T) twice: the boxes that took an object, and those whose object counts.

    In order of confidence, each box takes the free object that it overlaps most, an ignored one last.
    Boxes of different frames or classes never compete, so round n serves the n-th box of them all.
    """
    boxes, crowd = pairs.boxes, pairs.objects.crowd
    iou, inside = pairs.overlaps(end_pixel=False)
    overlap = np.where(crowd[pairs.object], inside, iou)
    live = np.flatnonzero(pairs.same_class & kept[pairs.box] & (overlap >= _THRESHOLDS[0]))
    live = live[np.lexsort((overlap[live], pairs.box[live]))]
    rivals, index = np.unique(pairs.box[live], return_inverse=True)
    turn = _place(boxes.frame[rivals] * len(pairs.known) + boxes.label[rivals])[index]

    settings = len(_RANGES), len(_THRESHOLDS)
    matched, true = np.zeros((2, len(kept), *settings), bool)
    free = np.ones((len(crowd), *settings), bool)
    for rows in rows_by_label(turn, 0) if len(live) else ():
        box, target = pairs.box[live[rows]], pairs.object[live[rows]]
        possible = free[target] & (overlap[live[rows], None, None] >= _THRESHOLDS)
        # A box's pairs stand in order of overlap, so the row number ranks them.
        preference = possible * (1 + np.arange(len(rows))[:, None] + len(rows) * counted[target])[:, :, None]
        _, starts, owner = np.unique(box, return_index=True, return_inverse=True)
        row, size, threshold = np.nonzero(
            possible & (preference == np.maximum.reduceat(preference, starts)[owner])
        )
        matched[box[row], size, threshold] = True
        true[box[row], size, threshold] = counted[target[row], size]
        free[target[row], size, threshold] = crowd[target[row]]
    return matched, true


def _has_size(areas: np.ndarray) -> np.ndarray:
    """(N, S); an area on a boundary has both sizes."""
    return (areas[:, None] >= _RANGES[:, 0]) & (areas[:, None] <= _RANGES[:, 1])


def _place(group: np.ndarray) -> np.ndarray:
    """For each row, how many earlier rows are of its group."""
    order = np.argsort(group, kind="stable")
    place = np.empty_like(order)
    place[order] = np.arange(len(order)) - np.searchsorted(group[order], group[order])
    return place
