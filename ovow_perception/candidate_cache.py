"""Candidates on disk, one file for each frame. The backbone is frozen, so it sees each frame once."""

import logging
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save
from tqdm import tqdm

from .candidates import Candidates
from .data import LabelledFrame
from .detector import Detector
from .errors import FrameError, OvowError
from .files import atomic, cache_dir

log = logging.getLogger(__name__)
_HALF = ("embeddings", "features")
_SPARE_BYTES = 1 << 30


class CandidateCache:
    """Holds nothing in memory. An interrupted run has kept every frame that it finished."""

    def __init__(self, detector: Detector) -> None:
        self.detector = detector
        self.folder = cache_dir() / "candidates" / detector.candidates_key

    def fill(self, frames: Sequence[LabelledFrame]) -> list[LabelledFrame]:
        """Run the backbone on the frames that it has not seen. Returns all but those that cannot be read."""
        missing = [frame for frame in frames if not self._path(frame).exists()]
        size, unreadable = self.detector.runtime.batch_size, set()
        with tqdm(desc="backbone", total=len(missing), disable=None if missing else True) as bar:
            for start in range(0, len(missing), size):
                images = {}
                for frame in missing[start : start + size]:
                    try:
                        images[frame] = frame.read()
                    except FrameError as error:
                        log.warning("skipped %s", error)
                        unreadable.add(frame)
                    bar.update()
                self._compute(images)
                if images and start // size % 256 == 0:
                    self._need_room(
                        self._path(next(iter(images))).stat().st_size * (len(missing) - start - size)
                    )
        return [frame for frame in frames if frame not in unreadable]

    def __getitem__(self, frame: LabelledFrame) -> Candidates:
        try:
            arrays = load(self._path(frame).read_bytes())
        except (FileNotFoundError, SafetensorError):
            self._compute({frame: frame.read()})
            arrays = load(self._path(frame).read_bytes())
        return Candidates(**arrays | {name: arrays[name].astype(np.float32) for name in _HALF})

    def _compute(self, images: Mapping[LabelledFrame, np.ndarray]) -> None:
        for frame, found in zip(images, self.detector.candidates(list(images.values())), strict=True):
            arrays = {name: np.ascontiguousarray(array) for name, array in found.arrays().items()}
            with atomic(self._path(frame)) as partial:
                partial.write_bytes(save(arrays | {name: arrays[name].astype(np.float16) for name in _HALF}))

    def _need_room(self, size: int) -> None:
        if size > 0 and size + _SPARE_BYTES > (free := shutil.disk_usage(self.folder).free):
            raise OvowError(
                f"the candidate cache needs {size / 1e9:.1f} GB more and 1 GB to spare, and {self.folder} "
                f"has {free / 1e9:.1f} GB free: set OVOW_CACHE to a folder on a larger disk"
            )

    def _path(self, frame: LabelledFrame) -> Path:
        return self.folder / frame.key[:2] / f"{frame.key}.safetensors"
