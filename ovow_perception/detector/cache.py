"""Candidates on disk, one file for each frame. The backbone is frozen, so it sees each frame once."""

from __future__ import annotations

import logging
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save
from tqdm import tqdm

from ovow_bags.errors import FrameError, OvowError
from ovow_bags.files import atomic
from ..core.cache import cache_dir
from ..core.candidates import OF_THE_FRAME, Candidates
from ..core.detections import Detections
from ..frames.frame import Frame
from ..frames.stream import through
from . import Detector

if TYPE_CHECKING:
    from ..data import LabelledFrame

log = logging.getLogger(__name__)
_HALF = ("embeddings", "features")
_WIDENED = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)
"""Every half-precision number. Looking one up is three times as fast as numpy's cast."""
_SPARE_BYTES = 1 << 30
watcher: ContextVar[Callable[[int, int], None]] = ContextVar("watcher", default=lambda *_: None)
"""Hears how many of how many frames `fill` has done on this thread: a progress bar that is no terminal's."""


class CandidateCache:
    """Holds nothing in memory. An interrupted run has kept every frame that it finished."""

    def __init__(self, detector: Detector) -> None:
        self.detector = detector
        self.folder = cache_dir() / "candidates" / detector.candidates_key

    def fill(self, frames: Sequence[LabelledFrame]) -> list[LabelledFrame]:
        """Run the backbone on the frames that it has not seen. Returns all but those that cannot be read."""
        missing = [frame for frame in frames if not self._path(frame).exists()]
        unreadable = set()
        watcher.get()(0, len(missing))
        with tqdm(desc="backbone", total=len(missing), disable=None if missing else True) as bar:
            for index, (frame, error) in enumerate(self._computed(missing)):
                if error:
                    log.warning("skipped %s", error)
                    unreadable.add(frame)
                elif (index - len(unreadable)) % 256 == 0:
                    self._need_room(self._path(frame).stat().st_size * (len(missing) - index - 1))
                bar.update()
                watcher.get()(index + 1, len(missing))
        return [frame for frame in frames if frame not in unreadable]

    def detect(self, frames: Sequence[LabelledFrame]) -> list[Detections | None]:
        """The top 100 of each frame, or None for one that cannot be read."""
        readable = set(self.fill(frames))
        return [self.detector.head(self[frame], 0) if frame in readable else None for frame in frames]

    def __getitem__(self, frame: LabelledFrame) -> Candidates:
        try:
            arrays = load(self._path(frame).read_bytes())
        except (FileNotFoundError, SafetensorError):
            [(_, error)] = self._computed([frame])
            if error:
                raise error from None
            arrays = load(self._path(frame).read_bytes())
        widened = {name: _WIDENED.take(arrays[name].view(np.uint16), mode="wrap") for name in _HALF}
        blind = arrays.pop("blind").tobytes().decode()
        width, height, no_ground = arrays.pop("facts").tolist()
        return Candidates(**arrays | widened, size=(width, height), no_ground=bool(no_ground), blind=blind)

    def _computed(self, frames: Sequence[LabelledFrame]) -> Iterator[tuple[LabelledFrame, FrameError | None]]:
        for frame, content in zip(frames, self.detector.spread(_files, frames), strict=True):
            if isinstance(content, FrameError):
                self.detector.confirm_unreadable(frame.read, content)
                yield frame, content
            else:
                with atomic(self._path(frame)) as partial:
                    partial.write_bytes(content)
                yield frame, None

    def _need_room(self, size: int) -> None:
        if size > 0 and size + _SPARE_BYTES > (free := shutil.disk_usage(self.folder).free):
            raise OvowError(
                f"the candidate cache needs {size / 1e9:.1f} GB more and 1 GB to spare, and {self.folder} "
                f"has {free / 1e9:.1f} GB free: set OVOW_CACHE to a folder on a larger disk"
            )

    def _path(self, frame: LabelledFrame) -> Path:
        return self.folder / frame.key[:2] / f"{frame.key}.safetensors"


def _files(detectors: Sequence[Detector], frames: Iterable[LabelledFrame]) -> Iterator[bytes | FrameError]:
    [detector] = detectors

    def look(batch: Sequence[Frame]) -> Iterator[Candidates]:
        return detector.candidates([f.image for f in batch], (), [f.stamp_ns is not None for f in batch])

    for answer in through(look, map(_read, frames), detector.runtime.batch_size):
        yield answer if isinstance(answer, FrameError) else _packed(answer[1])


def _read(frame: LabelledFrame) -> Frame | FrameError:
    try:
        return Frame(frame.read(), stamp_ns=frame.stamp_ns)
    except FrameError as error:
        return error


def _packed(found: Candidates) -> bytes:
    arrays = {name: np.ascontiguousarray(array) for name, array in found.arrays().items()}
    arrays |= {name: array for name in OF_THE_FRAME if (array := getattr(found, name)) is not None}
    facts = [*found.size, found.no_ground]
    arrays |= {"blind": np.frombuffer(found.blind.encode(), np.uint8), "facts": np.array(facts)}
    return save(arrays | {name: arrays[name].astype(np.float16) for name in _HALF})
