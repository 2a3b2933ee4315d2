"""Holding reviewed crops out, and what a detector reports for them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ovow_bags.encodings import decode
from ..core.boxes import iou
from ..core.detections import UNKNOWN
from ..data import LabelledFrame
from ..detector import Detector
from ..detector.cache import CandidateCache
from .folder import Folder
from .records import Crop

HELD_OUT = 5
"""One object in this many, with all of its sightings."""
MOST_TESTED = 40
"""Crops of each class, since the network must see their frames again."""

Crops = Mapping[str, Sequence[Crop]]
"""By class. Background stands under the one name that no class can have, "unknown"."""


class Outcome(NamedTuple):
    """How many crops a detector reports in each way, at its default `min_score`."""

    right: int
    """As their class or, for background, not at all."""
    unknown: int
    other: int
    """As another class."""
    missed: int


class HoldoutResult(NamedTuple):
    name: str | None
    """The class; None is background."""
    learned_from: int
    held_out: int
    """Crops. None is held out of fewer than five objects."""
    before: Outcome
    after: Outcome


def divided(folder: Folder) -> tuple[Crops, Crops]:
    """The crops to learn from, and those that are held out."""
    named = defaultdict(list)
    for crop, name in folder.labels():
        named[name or UNKNOWN].append(crop)
    taught, tested = {}, {}
    for name, crops in sorted(named.items(), key=lambda item: (item[0] == UNKNOWN, item[0])):
        every = max(HELD_OUT, len(crops) // MOST_TESTED)
        held_out = set(sorted({crop.object for crop in crops})[every - 1 :: every])
        taught[name] = [crop for crop in crops if crop.object not in held_out]
        tested[name] = [crop for crop in crops if crop.object in held_out]
    return taught, tested


def frames_of(folder: Folder, crops: Crops) -> list[LabelledFrame]:
    by_frame = defaultdict(list)
    for name, its_crops in crops.items():
        for crop in its_crops:
            by_frame[crop.frame].append((crop, name))
    return [
        LabelledFrame.of(
            f"frame {id} of {folder.path}",
            [crop.box for crop, _ in labels],
            [name for _, name in labels],
            width=labels[0][0].width,
            height=labels[0][0].height,
            stamp_ns=labels[0][0].stamp_ns,
            key=folder.frame_key(id),
            load=partial(_picture, folder, id),
        )
        for id, labels in sorted(by_frame.items())
    ]


def _picture(folder: Folder, frame: int) -> np.ndarray:
    return decode(folder.picture(frame))


def outcomes(folder: Folder, detector: Detector, tested: Crops) -> dict[str, Outcome]:
    cache, counts = CandidateCache(detector), {name: Counter[str]() for name in tested}
    for frame in cache.fill(frames_of(folder, tested)):
        found = detector.head(cache[frame])
        for name, overlap in zip(frame.category.tolist(), iou(frame.xyxy, found.xyxy), strict=True):
            if not (overlap > 0.5).any():
                outcome = "right" if name == UNKNOWN else "missed"
            else:
                label = found.label[np.argmax(overlap > 0.5)]
                outcome = "unknown" if label == UNKNOWN else "right" if label == name else "other"
            counts[name][outcome] += 1
    return {name: Outcome(*(count[field] for field in Outcome._fields)) for name, count in counts.items()}
