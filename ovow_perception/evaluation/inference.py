"""Runs a detector over labelled frames."""

from collections.abc import Sequence

from ..candidate_cache import CandidateCache
from ..data import LabelledFrame
from ..detections import Detections
from ..detector import Detector


def detect_all(detector: Detector, frames: Sequence[LabelledFrame]) -> list[Detections | None]:
    """The top 100 of each frame, or None for one that cannot be read."""
    cache = CandidateCache(detector)
    readable = set(cache.fill(frames))
    return [detector.head(cache[frame], min_score=0) if frame in readable else None for frame in frames]
