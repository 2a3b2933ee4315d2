"""The open-world metrics. Shares lie in [0, 1], and a figure that the data leaves undefined is None."""

from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

import numpy as np

from ovow_bags.errors import not_one_of
from ..core.detections import Detections, MinScore
from ..data import LabelledFrame
from ..options import THRESHOLDS
from .matching import Matches
from .ranking import Curve, Ranking

Figures = dict[str, float | None]
_CELLS = 1 << 18
"""Draws times boxes that are worked on at once, which keeps the arrays in the processor's cache."""


def headline(
    frames: Sequence[LabelledFrame],
    detections: Sequence[Detections],
    known: Sequence[str],
    previous: Sequence[str] = (),
) -> Figures:
    """The figures at IoU 0.5 alone, which is quick. `known` includes `previous`."""
    return figures(Matches(frames, detections, known), previous)


def figures(matches: Matches, previous: Sequence[str] = (), weight: np.ndarray | None = None) -> Figures:
    """The headline figures, with each frame counted `weight` (F,) times."""
    weight = np.ones(len(matches.frames), int) if weight is None else weight
    return {
        name: None if np.isnan(value) else int(value) if name == "a_ose" else float(value)
        for name, [value] in _figures(matches, previous, weight[None]).items()
    }


def resample(
    matches: Matches, previous: Sequence[str] = (), draws: int = 500, seed: int = 0
) -> dict[str, np.ndarray]:
    """The headline figures of bootstrap draws of the frames, NaN where undefined.

    One seed draws the same frames for every detector, so two results can be subtracted for a paired interval.
    """
    count, random = len(matches.frames), np.random.default_rng(seed)
    weights = np.empty((draws, count), np.uint8)
    for weight in weights:
        weight[:] = np.bincount(random.integers(count, size=count), minlength=count)
    return _figures(matches, previous, weights)


@np.errstate(divide="ignore", invalid="ignore")  # a draw without a class's objects gives NaN
def _figures(matches: Matches, previous: Sequence[str], weights: np.ndarray) -> dict[str, np.ndarray]:
    """Each figure (B,) for B rows of weights, which all count equally many frames."""
    for name in set(previous) - set(matches.known):
        raise not_one_of("previously known class", name, matches.known)
    frames = int(weights[0].sum())

    def of_known(curve: Curve) -> list[np.ndarray]:
        return [curve.objects, curve.average_precision(), *curve.wilderness(), curve.on_unknown()]

    def of_unknown(curve: Curve) -> list[np.ndarray]:
        within = curve.recall_within(0.1 * frames), curve.recall_within(frames)
        return [curve.objects, curve.average_precision(), *within, curve.recall()]

    by_class = [_by_draw(of_known, ranking, weights) for ranking in matches.rankings[:-1]]
    objects, ap, wrong, total, a_ose = np.reshape(by_class, (-1, 5, len(weights))).swapaxes(0, 1)
    unknown_objects, *unknown = _by_draw(of_unknown, matches.rankings[-1], weights)
    present, is_previous = objects > 0, np.isin(matches.known, list(previous))[:, None]

    def mean_ap(classes: np.ndarray) -> np.ndarray:
        return np.array([mean(row[kept]) for row, kept in zip(ap.T, classes.T, strict=True)], float)

    names = "unknown_ap50", "unknown_recall_at_0.1", "unknown_recall_at_1", "u_recall"
    open_world = dict(zip(names, unknown, strict=True))
    open_world |= {"wi": (wrong * present).sum(0) / (total * present).sum(0), "a_ose": a_ose.sum(0)}
    return {
        "known_map50": mean_ap(present),
        "previous_map50": mean_ap(present & is_previous),
        "current_map50": mean_ap(present & ~is_previous),
        **{name: np.where(unknown_objects, values, np.nan) for name, values in open_world.items()},
    }


def _by_draw(
    measure: Callable[[Curve], list[np.ndarray]], ranking: Ranking, weights: np.ndarray
) -> np.ndarray:
    step = 1 + _CELLS // (1 + len(ranking.score) + len(ranking.object_frame))
    return np.hstack([measure(ranking.curve(weights[i : i + step])) for i in range(0, len(weights), step)])


def interval(draws: np.ndarray) -> list[float] | None:
    """The central 95% of a figure's draws."""
    return None if np.isnan(draws).all() else np.nanpercentile(draws, [2.5, 97.5]).tolist()


def ood_scores(matches: Matches) -> tuple[np.ndarray, np.ndarray]:
    """Of the known and of the unknown objects that any box lies on, the most confident box's OOD score."""
    box, objects = matches.seen_by(), matches.objects
    seen, unknown = (box >= 0) & ~objects.ignore, objects.label == len(matches.known)
    return matches.boxes.ood[box[seen & ~unknown]], matches.boxes.ood[box[seen & unknown]]


def separation(known: np.ndarray, unknown: np.ndarray) -> Figures:
    """How well OOD scores tell unknown objects from known ones."""
    if not (len(known) and len(unknown)):
        return {"auroc": None, "fpr95": None}
    known = np.sort(known)
    below = np.searchsorted(known, unknown, "left") + np.searchsorted(known, unknown, "right")  # ties: half
    keeps_95 = known[-(-95 * len(known) // 100) - 1]
    return {"auroc": float(below.mean() / 2 / len(known)), "fpr95": float((unknown <= keeps_95).mean())}


def operating_point(matches: Matches, min_score: MinScore) -> Figures:
    """What a planner gets that takes every box from `min_score` up, pooled over the classes."""
    boxes, objects, unknown = matches.boxes, matches.objects, len(matches.known)
    result: Figures = dict(zip(THRESHOLDS, np.broadcast_to(min_score, 2).tolist(), strict=True))
    for kind, is_unknown in ("known", False), ("unknown", True):
        taken = matches.taken(min_score)[:-1] & ((boxes.label == unknown) == is_unknown)
        true, false = int(matches.true[taken].sum()), int(matches.false[taken].sum())
        total = int((((objects.label == unknown) == is_unknown) & ~objects.ignore).sum())
        result[f"{kind}_precision"] = share(true, true + false)
        result[f"{kind}_recall"] = share(true, total)
        result[f"false_{kind}_per_frame"] = false / len(matches.frames)
    return result


def share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def mean(values: Iterable[float]) -> float | None:
    values = list(values)
    return fmean(values) if values else None
