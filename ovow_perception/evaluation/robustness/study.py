"""Fills a store. Each frame is corrupted once for all detectors."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
from tqdm import tqdm

from ovow_bags.errors import FrameError, OvowError
from ...core.candidates import Candidates
from ...core.detections import Detections
from ...data import LabelledFrame
from ...detector import Detector
from .conditions import Condition
from .corruptions import SMALLEST_FRAME
from .protocols import PROTOCOLS, asked
from .store import Store, fingerprint, packed, result_key, unpacked
from .workers import Job, corrupted

log = logging.getLogger(__name__)


def examine(detectors: Sequence[Detector], frame: LabelledFrame, image: np.ndarray) -> list[bytes]:
    """The unit of work: each detector's result for a corrupted frame, from as few passes as can give them."""
    passes: dict[str, Candidates] = {}

    def detect(detector: Detector) -> Detections:
        if (key := detector.candidates_key) not in passes:
            [passes[key]] = detector.candidates([image], (), [frame.stamp_ns is not None])
        return detector.head(passes[key], min_score=0)

    return [
        packed([detect(one) if one else None for one in asked(each, frame)], each.names) for each in detectors
    ]


class Study:
    """Detectors by their labels, and what they found."""

    def __init__(self, detectors: Mapping[str, Detector], store: Store, seed: int = 0) -> None:
        self.detectors, self.store, self.seed = detectors, store, seed
        self._fingerprints = {label: fingerprint(detector) for label, detector in detectors.items()}

    def run(self, frames: Sequence[LabelledFrame], conditions: Sequence[Condition]) -> list[LabelledFrame]:
        """Compute what the store lacks. Returns the frames that could be read."""
        jobs = (self._job(frame, condition) for frame in frames for condition in conditions)
        waiting, failed = [job for job in jobs if job.lacking], set()
        total, detectors = len(frames) * len(conditions), list(self.detectors.values())
        done = total - len(waiting)
        if done and waiting:
            log.info("Resuming: %d of %d images are done", done, total)
        # A log file gets a line a minute, as a run can take hours.
        pace = 0.5 if os.isatty(2) else 60
        with tqdm(
            total=total, initial=done, unit="image", smoothing=0, mininterval=pace, maxinterval=60
        ) as bar:
            results = detectors[0].spread(partial(_examined, self.seed), waiting, detectors[1:])
            for job, result in zip(waiting, results, strict=True):
                if not isinstance(result, FrameError):
                    self.store.update(dict(zip(job.lacking, result, strict=True)))
                elif job.frame not in failed:
                    if min(job.frame.width, job.frame.height) >= SMALLEST_FRAME:
                        detectors[0].confirm_unreadable(job.frame.read, result)
                    failed.add(job.frame)
                    log.warning("Leaving out a frame: %s", result)
                bar.update()
        if len(failed) == len(frames):
            raise OvowError(f"none of the {len(frames)} frames could be used")
        return [frame for frame in frames if frame not in failed]

    def found(
        self, label: str, frame: LabelledFrame, condition: Condition, protocol: str = "all"
    ) -> Detections:
        result = self.store[result_key(self._fingerprints[label], frame, condition, self.seed)]
        return unpacked(result, PROTOCOLS.index(protocol), self.detectors[label].names)

    def _job(self, frame: LabelledFrame, condition: Condition) -> Job:
        keys = (result_key(own, frame, condition, self.seed) for own in self._fingerprints.values())
        return Job(frame, condition, {key: row for row, key in enumerate(keys) if key not in self.store})


def _examined(
    seed: int, detectors: Sequence[Detector], jobs: Iterable[Job]
) -> Iterator[list[bytes] | FrameError]:
    for job, image in corrupted(jobs, seed):
        if isinstance(image, FrameError):
            yield image
        else:
            yield examine([detectors[row] for row in job.lacking.values()], job.frame, image)


def sample(frames: Sequence[LabelledFrame], count: int | None, seed: int) -> list[LabelledFrame]:
    """A larger sample of the same seed holds every smaller one, so a study can grow."""
    return [frames[row] for row in np.random.default_rng(seed).permutation(len(frames))[:count]]
