"""One camera's objects over time. Every constant is in seconds, so that any frame rate will do."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..detections import Detections
from .ground import View

WEAK = 0.5
"""The tracker wants boxes from this share of `min_score` up: they keep tracks alive, and may add up."""
CONFIDENT = 0.5
"""A box that has come this share of the way from `min_score` to 1 is reported at once."""
LOST_S = 1.6
EVIDENCE_S = 0.7
"""How quickly a track's evidence follows its scores, where a frame without it scores 0."""
PRESENT = 0.6
"""The weight of a box's own score beside its track's evidence."""
VERDICT_S = 1.0
"""How quickly a track follows its boxes between known and unknown."""
JITTER, DRIFT, GROWTH = 0.15, 0.6, 0.3
"""How far a box strays from its prediction, in box sizes: at once, in a second, and in size in a second."""
GATE = 12.0
OTHER_CLASS = 3.0
VELOCITY_S = 0.4


class Tracked(NamedTuple):
    found: Detections
    """What is reported, with `track`, the most confident first."""
    rows: np.ndarray
    """For each of those, its row in the detections that were given."""


@dataclass
class _Tracks:
    id: np.ndarray
    xyxy: np.ndarray
    """Where the object is expected in the latest frame."""
    velocity: np.ndarray
    """Of the centre, in pixels a second, beyond what the vehicle's own motion explains."""
    unseen_s: np.ndarray
    age_s: np.ndarray
    evidence: np.ndarray
    ood: np.ndarray
    nearest: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "_Tracks":
        return _Tracks(*(column[rows] for column in vars(self).values()))

    def __add__(self, other: "_Tracks") -> "_Tracks":
        return _Tracks(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


class Tracker:
    """Reports only boxes of the current frame, unmoved. Ids start at 1 and are never used twice."""

    def __init__(self) -> None:
        self._next_id, self._stamp_ns = 1, 0
        self._view: View | None = None
        self._tracks: _Tracks | None = None

    def reset(self) -> None:
        self._tracks = None

    def forget_classes(self) -> None:
        """The objects keep their ids, but what was known or unknown may no longer be."""
        if self._tracks:
            self._tracks.age_s[:] = 0
            self._tracks.ood[:] = np.nan

    def update(self, found: Detections, stamp_ns: int, min_score: float, view: View | None = None) -> Tracked:
        """Take a frame's detections from `WEAK * min_score` up. Time that does not advance starts anew."""
        elapsed = (stamp_ns - self._stamp_ns) / 1e9
        count, score = len(found), found.score.astype(float)
        new = _Tracks(
            id=np.zeros(count, int),
            xyxy=found.xyxy.astype(float),
            velocity=np.zeros((count, 2)),
            unseen_s=np.zeros(count),
            age_s=np.zeros(count),
            evidence=score.copy(),
            ood=found.ood.astype(float),
            nearest=found.nearest.astype(object),
        )
        if self._tracks and 0 < elapsed < LOST_S:
            old = self._predicted(self._tracks, elapsed, view)
            rows, matches = pair_up(_costs(new, old, score < min_score))
            before = np.zeros(count)
            before[rows] = old.evidence[matches]
            kept = np.exp(-elapsed / EVIDENCE_S)
            new.evidence = kept * before + (1 - kept) * score
            old.evidence *= kept
            _continue(new, rows, old[matches])
            fused = PRESENT * score + (1 - PRESENT) * before
            sure = ~found.is_unknown | (new.ood < 0.5) | (score >= min_score + CONFIDENT * (1 - min_score))
            score = np.where(sure, np.maximum(score, fused), fused)
            missed = old[np.delete(np.arange(len(old.id)), matches)]
        else:
            missed = new[np.arange(0)]
        born = np.flatnonzero(new.id == 0)
        new.id[born] = self._next_id + np.arange(len(born))
        self._next_id += len(born)
        self._tracks, self._stamp_ns, self._view = new + missed, stamp_ns, view

        rows = np.argsort(-score, kind="stable")[: np.count_nonzero(score >= min_score)]
        judged = replace(found, score=score, ood=new.ood, nearest=new.nearest.astype(str), track=new.id)
        return Tracked(judged[rows], rows)

    def _predicted(self, tracks: _Tracks, elapsed: float, view: View | None) -> _Tracks:
        if view and self._view:
            tracks.xyxy = self._view.carry(tracks.xyxy, view)
        tracks.xyxy = tracks.xyxy + np.tile(tracks.velocity, 2) * elapsed
        tracks.unseen_s += elapsed
        return tracks[(tracks.unseen_s < LOST_S) & (tracks.xyxy[:, 2:] > tracks.xyxy[:, :2]).all(1)]


def _centres(xyxy: np.ndarray) -> np.ndarray:
    return (xyxy[:, :2] + xyxy[:, 2:]) / 2


def _costs(new: _Tracks, old: _Tracks, weak: np.ndarray) -> np.ndarray:
    """(boxes, tracks) twice the negative log likelihood, less GATE. At 2 Hz, boxes need not even overlap."""
    sizes = [np.maximum(tracks.xyxy[:, 2:] - tracks.xyxy[:, :2], 1) for tracks in (new, old)]
    spread = JITTER + DRIFT * old.unseen_s
    shift = (_centres(new.xyxy)[:, None] - _centres(old.xyxy)) / (np.maximum(sizes[0][:, None], sizes[1]))
    growth = np.log(sizes[0][:, None] / sizes[1])
    cost = (shift**2).sum(2) / spread**2 + (growth**2).sum(2) / (JITTER + GROWTH * old.unseen_s) ** 2
    other = (new.nearest[:, None] != old.nearest) & ((new.ood < 0.5)[:, None] | (old.ood < 0.5))
    return cost + 2 * np.log(spread / JITTER) + OTHER_CLASS * (other + weak[:, None] * 1.0) - GATE


def _continue(new: _Tracks, rows: np.ndarray, old: _Tracks) -> None:
    """Give these rows their tracks' past. A young track's verdict is the plain mean of its boxes."""
    new.id[rows], new.age_s[rows] = old.id, old.age_s + old.unseen_s
    surprise = _centres(new.xyxy[rows]) - _centres(old.xyxy)
    new.velocity[rows] = old.velocity + surprise / (old.unseen_s + VELOCITY_S)[:, None]
    weight = np.maximum(
        1 - np.exp(-old.unseen_s / VERDICT_S), old.unseen_s / (new.age_s[rows] + old.unseen_s)
    )
    own = new.ood[rows]
    new.ood[rows] = np.where(np.isnan(old.ood), own, old.ood + weight * (own - old.ood))
    overruled = (own >= 0.5) & (new.ood[rows] < 0.5)
    new.nearest[rows[overruled]] = old.nearest[overruled]


def pair_up(cost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows and their columns, the cheapest pair first, as long as the cost is below 0."""
    rows, columns = np.nonzero(cost < 0)
    order = np.argsort(cost[rows, columns], kind="stable")
    pairs: dict[int, int] = {}
    taken = set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
    return np.array(list(pairs), int), np.array(list(pairs.values()), int)
