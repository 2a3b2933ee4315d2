"""The best few sightings of each unknown object in a segment of a drive. Nothing here is stored."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import cv2
import numpy as np

from ovow_bags.errors import FrameError
from ..detector import Detector
from ..frames.draw import to_jpeg
from ..frames.frame import NAMELESS
from ..pipeline import Pipeline
from ..scene.masks import Mask
from ..scene.scene import Observation, Scene
from ..scene.settings import SceneOptions
from .folder import packed
from .segments import Mark, Segment

SIGHTINGS = 3
APART_NS = 9 * 10**8
"""Two sightings of a track that are closer in time show the same."""
SHARED = 1.5
"""A sighting may be worse by this factor, if its frame is stored for another object anyway."""
HALF_NEAR_M, HALF_NEAR_SIZE = 15, 0.05
"""Nearness is a half at this range or, without calibration, at this share of the frame's side."""
THUMBNAIL, MARGIN = 128, 0.1


@dataclass(frozen=True)
class ExtractionOptions:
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


class Sighting(NamedTuple):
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


class Extraction(NamedTuple):
    marks: list[Mark]
    frames: int
    """How many were looked at."""
    problems: list[str]
    pictures: dict[int, Picture]
    objects: list[list[Sighting]]
    blind: int = 0
    """How many of the frames showed nothing."""


def extract(detector: Detector, segment: Segment, options: ExtractionOptions) -> Extraction:
    """A pure function, whose last two arguments and result can be pickled."""
    usual = detector.min_unknown_score if options.min_score is None else options.min_score
    tracked, lone = (options.min_score is None and detector.method.discovery_scores) or (usual, usual)
    pipeline = Pipeline(
        detector.with_min_score(tracked), Scene(options.scene, options.masks), embeddings=True
    )
    pictures, count, blind, problems = {}, 0, 0, []
    tracks: dict[object, list[Sighting | None]] = defaultdict(list)
    for _, seen in pipeline.stream([replace(segment, every_ns=round(1e9 / options.rate))]):
        if isinstance(seen, FrameError):
            problems.append(str(seen))
            continue
        frame, found = seen.frame, seen.found
        unknown = found.is_unknown & seen.given.is_unknown[seen.rows]
        if found.embedding is not None:  # a box without one cannot be grouped, nor recognised again
            unknown &= ~np.isnan(found.embedding[:, 0])
        for row in range(len(found)):
            track = (count, row) if found.track is None else (frame.camera, found.track[row])
            tracks[track].append(_sighting(seen, row, count) if unknown[row] else None)
        if unknown.any():
            source, camera = frame.source.encode(errors="replace").decode(), frame.camera
            camera = "" if camera == NAMELESS else camera
            pictures[count] = Picture(source, camera, frame.stamp_ns, *frame.size, to_jpeg(frame.image))
        count, blind = count + 1, blind + bool(found.blind)
    kept: dict[int, Picture] = {}
    # A known object is now and then taken for an unknown one.
    unknowns = (
        [v for v in sightings if v]
        for sightings in tracks.values()
        if 2 * sightings.count(None) <= len(sightings)
    )
    objects = [
        _best(sightings, pictures, kept)
        for sightings in sorted(unknowns, key=len)
        if sightings[1:] or sightings[0].score >= round(lone, 4)
    ]
    return Extraction(segment.marks, count, problems, dict(sorted(kept.items())), objects, blind)


def _sighting(seen: Observation, row: int, picture: int) -> Sighting:
    assert seen.found.embedding is not None
    image, found, embedding = seen.frame.image, seen.found, seen.found.embedding[row]
    box, frame = found.xyxy[row].astype(float).round(1), np.array(image.shape[1::-1])
    size, score = np.sqrt(np.prod(box[2:] - box[:2])) / frame.max(), round(float(found.score[row]), 4)
    metres, nearness = None, size / (size + HALF_NEAR_SIZE)
    if found.position is not None and np.isfinite(found.position[row]).all():
        metres = round(float(np.hypot(*found.position[row, :2])), 1)
        nearness = HALF_NEAR_M / (HALF_NEAR_M + metres)
    cut_off = (box[:2] < 0.005 * frame).any() or (box[2:] > 0.995 * frame).any()
    quality = score * size**0.5 * (0.5 if cut_off else 1)
    looks = packed(embedding), _thumbnail(image, box)
    return Sighting(
        picture, tuple(box.tolist()), score, str(found.nearest[row]), metres, float(nearness), quality, *looks
    )


def _thumbnail(image: np.ndarray, box: np.ndarray) -> bytes:
    margin = MARGIN * (box[2:] - box[:2]) + 2
    left, top, right, bottom = np.concatenate([box[:2] - margin, box[2:] + margin]).clip(0).astype(int)
    patch = image[top:bottom, left:right]
    size = np.ceil(np.array(patch.shape[1::-1]) * min(1, THUMBNAIL / max(patch.shape[:2]))).astype(int)
    return to_jpeg(cv2.resize(patch, size.tolist(), interpolation=cv2.INTER_AREA))


def _best(
    sightings: list[Sighting], pictures: Mapping[int, Picture], kept: dict[int, Picture]
) -> list[Sighting]:
    """Adds their pictures to `kept`."""
    best: list[Sighting] = []
    for sighting in sorted(
        sightings, key=lambda sighting: -sighting.quality * (SHARED if sighting.picture in kept else 1)
    ):
        stamps = [pictures[each.picture].stamp_ns or 0 for each in (sighting, *best)]
        if len(best) < SIGHTINGS and all(abs(stamps[0] - other) >= APART_NS for other in stamps[1:]):
            best.append(sighting)
    kept.update((sighting.picture, pictures[sighting.picture]) for sighting in best)
    return best
