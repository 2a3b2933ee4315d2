"""The open-world metrics. Shares lie in [0, 1], and a figure that the data leaves undefined is None."""

from collections.abc import Iterable, Sequence
from statistics import fmean

import numpy as np

from ..data import LabelledFrame
from ..detections import Detections
from ..errors import not_one_of
from .matching import Matches

Figures = dict[str, float | None]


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
    for name in set(previous) - set(matches.known):
        raise not_one_of("previously known class", name, matches.known)
    weight = np.ones(len(matches.frames), int) if weight is None else weight
    *curves, unknown = (ranking.curve(weight) for ranking in matches.rankings)
    present = {name: curve for name, curve in zip(matches.known, curves, strict=True) if curve.objects}
    ap = {name: curve.average_precision() for name, curve in present.items()}
    wilderness = [curve.wilderness() for curve in present.values()]
    open_world = {
        "unknown_ap50": unknown.average_precision,
        "unknown_recall_at_0.1": lambda: unknown.recall_within(0.1 * weight.sum()),
        "unknown_recall_at_1": lambda: unknown.recall_within(weight.sum()),
        "u_recall": unknown.recall,
        "wi": lambda: share(sum(wrong for wrong, _ in wilderness), sum(total for _, total in wilderness)),
        "a_ose": lambda: sum(int(curve.drawn @ curve.ranking.on_unknown) for curve in curves),
    }
    return {
        "known_map50": mean(ap.values()),
        "previous_map50": mean(ap[name] for name in ap if name in previous),
        "current_map50": mean(ap[name] for name in ap if name not in previous),
        **{name: figure() if unknown.objects else None for name, figure in open_world.items()},
    }


def resample(
    matches: Matches, previous: Sequence[str] = (), draws: int = 500, seed: int = 0
) -> dict[str, np.ndarray]:
    """The headline figures of bootstrap draws of the frames, NaN where undefined.

    One seed draws the same frames for every detector, so two results can be subtracted for a paired interval.
    """
    count, random = len(matches.frames), np.random.default_rng(seed)
    weights = (np.bincount(random.integers(count, size=count), minlength=count) for _ in range(draws))
    results = [figures(matches, previous, weight) for weight in weights]
    return {name: np.array([result[name] for result in results], float) for name in results[0]}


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


def operating_point(matches: Matches, min_score: float) -> Figures:
    """What a planner gets that takes every box from `min_score` up, pooled over the classes."""
    boxes, objects, unknown = matches.boxes, matches.objects, len(matches.known)
    result: Figures = {"min_score": min_score}
    for kind, is_unknown in ("known", False), ("unknown", True):
        taken = (boxes.score >= min_score) & ((boxes.label == unknown) == is_unknown)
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
