"""From a data set and a result for each frame to all that `metrics.json` holds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..data import Dataset, match_categories
from ..detections import UNKNOWN, Detections
from .matching import Matches
from .summary import summarise

_NOTHING = Detections(np.empty((0, 4)), np.empty(0), np.empty(0), np.empty(0, str))


def assess(
    dataset: Dataset,
    results: Sequence[Detections | None],
    known: Sequence[str],
    previous: Sequence[str],
    min_score: float,
    detector: str,
    skip_missing: bool = False,
) -> tuple[Matches, dict[str, Any]]:
    """A frame whose result is None counts as one in which nothing was found, unless it is skipped."""
    paired = list(zip(dataset.frames, results, strict=True))
    scored = [(frame, found or _NOTHING) for frame, found in paired if found is not None or not skip_missing]
    matches = Matches([frame for frame, _ in scored], [found for _, found in scored], known)
    names = match_categories(dataset.categories, known)
    return matches, {
        **summarise(matches, previous, min_score, dataset.frequency),
        "data": dataset.description,
        "detector": detector,
        "known": list(known),
        "previous": list(previous),
        "mapping": {category: names.get(category, UNKNOWN) for category in dataset.categories},
        "absent_frames": dataset.absent,
        "frames_without_result": [frame.name for frame, found in paired if found is None],
        "skip_missing": skip_missing,
    }
