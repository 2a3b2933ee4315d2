"""Runs a detector over labelled frames."""

import logging
from collections.abc import Sequence

from ..candidate_cache import CandidateCache
from ..data import LabelledFrame
from ..detections import Detections
from ..detector import Detector
from ..errors import FrameError

log = logging.getLogger(__name__)


def detect_all(detector: Detector, frames: Sequence[LabelledFrame]) -> list[Detections | None]:
    """The top 100 of each frame, or None for one that cannot be read."""
    cache = CandidateCache(detector)
    cache.fill(frames)
    results: list[Detections | None] = []
    for frame in frames:
        try:
            results.append(detector.head(cache[frame], min_score=0))
        except FrameError as error:
            log.warning("%s", error)
            results.append(None)
    return results
