"""From a data set and a result for each frame to all that `metrics.json` holds."""

from collections.abc import Sequence
from typing import Any

from ovow_bags.errors import FrameError
from ..core.detections import UNKNOWN, Detections, MinScore
from ..data import Dataset, LabelledFrame, match_categories
from ..frames.blindness import blindness
from .matching import Matches
from .summary import summarise


def assess(
    dataset: Dataset,
    results: Sequence[Detections | None],
    known: Sequence[str],
    previous: Sequence[str],
    min_score: MinScore,
    detector: str,
    skip_missing: bool = False,
) -> tuple[Matches, dict[str, Any]]:
    """A frame whose result is None counts as one in which nothing was found, unless it is skipped.

    A blind frame is never skipped, although a node publishes no result for it.
    """
    paired = [
        (frame, _if_blind(frame) if found is None else found)
        for frame, found in zip(dataset.frames, results, strict=True)
    ]
    nothing = Detections.none()
    scored = [(frame, found or nothing) for frame, found in paired if found is not None or not skip_missing]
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
        "blind_frames": [frame.name for frame, found in paired if found is not None and found.blind],
        "skip_missing": skip_missing,
    }


def _if_blind(frame: LabelledFrame) -> Detections | None:
    try:
        return Detections.none(blind) if (blind := blindness(frame.read())) else None
    except FrameError:
        return None
