"""Runs a detector over labelled frames."""

import logging
from collections.abc import Callable, Sequence

import numpy as np
from tqdm import tqdm

from ..data import LabelledFrame
from ..detections import Detections
from ..errors import FrameError

log = logging.getLogger(__name__)


def detect_all(
    detector: Callable[[np.ndarray], Detections], frames: Sequence[LabelledFrame]
) -> list[Detections | None]:
    """None for a frame that cannot be read."""
    results: list[Detections | None] = []
    for frame in tqdm(frames, unit="frame", disable=None, leave=False):
        try:
            results.append(detector(frame.read()))
        except FrameError as error:
            log.warning("%s", error)
            results.append(None)
    return results
