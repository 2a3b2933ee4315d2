"""The best few views of each unknown object in one piece of a drive. Nothing here touches the folder."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from ..candidates import Candidates
from ..detections import Detections
from ..detector import Detector
from ..errors import FrameError
from ..frames.draw import to_jpeg
from ..frames.sources import Frame, ImageFile
from ..scene.masks import Mask
from ..scene.recording import Recording
from ..scene.settings import SceneOptions
from .folder import packed
from .pieces import Mark, Piece

VIEWS = 3
APART_NS = 9 * 10**8
"""Two views of a track that are closer in time show the same."""
SHARED = 1.5
"""A view may be worse by this factor, if its frame is stored for another object anyway."""
HALF_NEAR_M, HALF_NEAR_SIZE = 15, 0.05
"""Nearness is a half at this range or, without calibration, at this share of the frame's side."""
THUMBNAIL, MARGIN = 128, 0.1
TRACKED_SCORE, LONE_SCORE = 0.15, 0.4
"""For the method best: the least score of an object that is seen again, and of one that is seen once."""


@dataclass(frozen=True)
class Looking:
    """How drives are read."""

    rate: float = 4
    """Frames a second of each camera, at most."""
    min_score: float | None = None
    scene: SceneOptions = field(default_factory=SceneOptions)
    masks: Mapping[str, Mask] = field(default_factory=dict)


class Picture(NamedTuple):
    source: str
    camera: str
    stamp_ns: int | None
    width: int
    height: int
    jpeg: bytes


class View(NamedTuple):
    picture: int
    box: tuple[float, ...]
    score: float
    nearest: str
    metres: float | None
    nearness: float
    """From 0 to 1."""
    quality: float
    embedding: bytes
    thumbnail: bytes


class Harvest(NamedTuple):
    marks: list[Mark]
    frames: int
    """How many were looked at."""
    problems: list[str]
    pictures: dict[int, Picture]
    objects: list[list[View]]
    blind: int = 0
    """How many of the frames showed nothing."""


def harvest(detector: Detector, piece: Piece, looking: Looking) -> Harvest:
    """A pure function, whose last two arguments and result can be pickled."""
    rig, (tracked, lone) = (
        Recording(piece.source, looking.scene, looking.masks),
        _min_scores(detector, looking),
    )
    untracked = looking.scene.no_tracks or isinstance(piece.source, ImageFile)
    pictures, count, blind = {}, 0, 0
    problems: list[str] = []
    tracks: dict[object, list[View | None]] = defaultdict(list)
    for frame, candidates in _seen(detector, piece.frames(round(1e9 / looking.rate)), problems):
        camera, blind = frame.extra.get("topic", ""), blind + bool(candidates.blind)
        boxes, rows = detector.locate(candidates, rig.lowest_score(lone if untracked else tracked))
        seen = rig.see(frame, boxes, tracked)
        found, embeddings = seen.found, candidates.embeddings[rows[seen.rows]]
        unknown = found.is_unknown & boxes.is_unknown[seen.rows]
        for row in range(len(found)):
            track = (count, row) if found.track is None else (camera, found.track[row])
            tracks[track].append(
                _view(frame.image, count, found, row, embeddings[row]) if unknown[row] else None
            )
        if unknown.any():
            height, width = frame.image.shape[:2]
            source = frame.source.encode(errors="replace").decode()
            pictures[count] = Picture(
                source, camera, frame.extra.get("stamp_ns"), width, height, to_jpeg(frame.image)
            )
        count += 1
    kept: dict[int, Picture] = {}
    # A known object is now and then taken for an unknown one.
    unknowns = ([v for v in views if v] for views in tracks.values() if 2 * views.count(None) <= len(views))
    objects = [
        _best(views, pictures, kept)
        for views in sorted(unknowns, key=len)
        if views[1:] or views[0].score >= round(lone, 4)
    ]
    return Harvest(piece.marks, count, problems, dict(sorted(kept.items())), objects, blind)


def _min_scores(detector: Detector, looking: Looking) -> tuple[float, float]:
    """For an object that is seen again, and for one that is seen once."""
    if looking.min_score is None and detector.classes.method == "best":
        return TRACKED_SCORE, LONE_SCORE
    min_score = detector.min_score if looking.min_score is None else looking.min_score
    return min_score, min_score


def _seen(
    detector: Detector, frames: Iterable[Frame | FrameError], problems: list[str]
) -> Iterator[tuple[Frame, Candidates]]:
    while batch := list(islice(frames, detector.runtime.batch_size)):
        problems += [str(frame) for frame in batch if isinstance(frame, FrameError)]
        readable = [frame for frame in batch if isinstance(frame, Frame)]
        yield from zip(readable, detector.candidates([frame.image for frame in readable]), strict=True)


def _view(image: np.ndarray, picture: int, found: Detections, row: int, embedding: np.ndarray) -> View:
    box, frame = found.xyxy[row].astype(float).round(1), np.array(image.shape[1::-1])
    size, score = np.sqrt(np.prod(box[2:] - box[:2])) / frame.max(), round(float(found.score[row]), 4)
    metres, nearness = None, size / (size + HALF_NEAR_SIZE)
    if found.position is not None and np.isfinite(found.position[row]).all():
        metres = round(float(np.hypot(*found.position[row, :2])), 1)
        nearness = HALF_NEAR_M / (HALF_NEAR_M + metres)
    cut_off = (box[:2] < 0.005 * frame).any() or (box[2:] > 0.995 * frame).any()
    quality = score * size**0.5 * (0.5 if cut_off else 1)
    looks = packed(embedding), _thumbnail(image, box)
    return View(
        picture, tuple(box.tolist()), score, str(found.nearest[row]), metres, float(nearness), quality, *looks
    )


def _thumbnail(image: np.ndarray, box: np.ndarray) -> bytes:
    margin = MARGIN * (box[2:] - box[:2]) + 2
    left, top, right, bottom = np.concatenate([box[:2] - margin, box[2:] + margin]).clip(0).astype(int)
    patch = image[top:bottom, left:right]
    size = np.ceil(np.array(patch.shape[1::-1]) * min(1, THUMBNAIL / max(patch.shape[:2]))).astype(int)
    return to_jpeg(cv2.resize(patch, size.tolist(), interpolation=cv2.INTER_AREA))


def _best(views: list[View], pictures: Mapping[int, Picture], kept: dict[int, Picture]) -> list[View]:
    """Adds their pictures to `kept`."""
    best: list[View] = []
    for view in sorted(views, key=lambda view: -view.quality * (SHARED if view.picture in kept else 1)):
        stamps = [pictures[each.picture].stamp_ns or 0 for each in (view, *best)]
        if len(best) < VIEWS and all(abs(stamps[0] - other) >= APART_NS for other in stamps[1:]):
            best.append(view)
    kept.update((view.picture, pictures[view.picture]) for view in best)
    return best
