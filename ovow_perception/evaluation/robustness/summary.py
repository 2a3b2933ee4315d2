"""A study's figures, as they stand in `robustness.json`. Shares lie in [0, 1]; None is undefined."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...core.detections import MinScore
from ...data import LabelledFrame
from ...options import THRESHOLDS
from ..coco_ap import coco_ap
from ..matching import Matches
from ..metrics import Figures, figures, interval, mean, operating_point, resample, share
from .coco_o import effective_robustness
from .conditions import CLEAN, GROUPS, Condition
from .protocols import PROTOCOLS
from .study import Study

DRAWS = 200
WITH_INTERVAL = ("known_map50", "unknown_ap50")
Frames = Sequence[LabelledFrame]


def summarise(
    study: Study, frames: Frames, conditions: Sequence[Condition], domains: Mapping[str, Frames]
) -> dict[str, dict[str, Any]]:
    """For each detector. `conditions` starts with the clean one, or is empty."""
    results, first = {}, None
    for label, detector in study.detectors.items():
        rows, draws = _grid(study, label, frames, conditions)
        first = first or draws
        means = {}
        for name, members in _groups(conditions).items():
            drawn, reference = (np.mean([each[row] for row in members], axis=0) for each in (draws, first))
            means[name] = _mean([rows[row] for row in members]) | {"intervals": _intervals(drawn)}
            if draws is not first:
                means[name]["intervals_less_first"] = _intervals(drawn - reference)
        results[label] = {
            "detector": detector.describe(),
            "known": list(detector.names),
            "conditions": [
                {**row._asdict(), **rows[row], "intervals": _intervals(draws[row])} for row in conditions
            ],
            "means": means,
            "coco_o": _coco_o(study, label, domains, rows.get(CLEAN)) if domains else None,
        }
    return results


def fates(clean: Matches, corrupted: Matches, min_score: MinScore) -> Figures:
    """Of the known objects that were found and named on the clean frames, what becomes of them."""
    objects, boxes, unknown = corrupted.objects, corrupted.boxes, len(corrupted.known)
    had = _named(clean, min_score) & (objects.label < unknown)
    lost = had & ~_named(corrupted, min_score)
    taken, rows = corrupted.taken(min_score)[:-1], np.arange(len(had))
    called_unknown = np.isin(rows, corrupted.lies_on[taken & (boxes.label == unknown)])
    return {
        "turned_unknown": share((lost & called_unknown).sum(), had.sum()),
        "vanished": share((lost & ~np.isin(rows, corrupted.lies_on[taken])).sum(), had.sum()),
    }


def _named(matches: Matches, min_score: MinScore) -> np.ndarray:
    return matches.taken(min_score)[matches.found_by]


def _matches(study: Study, label: str, frames: Frames, condition: Condition) -> list[Matches]:
    names = study.detectors[label].names
    return [
        Matches(frames, [study.found(label, frame, condition, protocol) for frame in frames], names)
        for protocol in PROTOCOLS
    ]


def _figures(everything: Matches, own: Matches, min_score: MinScore) -> dict[str, Figures]:
    headline, point = figures(everything), operating_point(everything, min_score)
    kept = "known_map50", "unknown_ap50", "unknown_recall_at_1", "u_recall", "wi", "a_ose"
    return {
        "all": {
            "ap": coco_ap(everything)["ap"],
            **{name: headline[name] for name in kept},
            **{name: value for name, value in point.items() if name not in THRESHOLDS},
        },
        "own": {"ap": coco_ap(own)["ap"], "known_map50": figures(own)["known_map50"]},
    }


def _grid(
    study: Study, label: str, frames: Frames, conditions: Sequence[Condition]
) -> tuple[dict[Condition, dict[str, Figures]], dict[Condition, np.ndarray]]:
    """Each condition's figures, and their bootstrap draws, which are of the same frames throughout."""
    rows, draws, min_score = {}, {}, study.detectors[label].min_scores
    for condition in conditions:
        everything, own = _matches(study, label, frames, condition)
        if condition == CLEAN:
            clean = everything
        rows[condition] = _figures(everything, own, min_score)
        rows[condition]["all"] |= fates(clean, everything, min_score)
        drawn = resample(everything, draws=DRAWS)
        draws[condition] = np.array([drawn[name] for name in WITH_INTERVAL])
    return rows, draws


def _groups(conditions: Sequence[Condition]) -> dict[str, list[Condition]]:
    """Each corruption, then each group that was run whole, then all that was run."""
    run = dict.fromkeys(condition.corruption for condition in conditions)
    groups = {name: [name] for name in run}
    groups |= {
        name: list(names) for name, names in GROUPS.items() if name != "all" and {*names} <= run.keys()
    }
    groups["corrupted"] = list(run)[1:]
    return {
        name: [row for row in conditions if row.corruption in names]
        for name, names in groups.items()
        if names
    }


def _mean(rows: Sequence[Mapping[str, Figures]]) -> dict[str, Any]:
    return {
        protocol: {
            name: mean(value for row in rows if (value := row[protocol][name]) is not None)
            for name in rows[0][protocol]
        }
        for protocol in PROTOCOLS
    }


def _intervals(draws: np.ndarray) -> dict[str, list[float] | None]:
    return dict(zip(WITH_INTERVAL, map(interval, draws), strict=True))


def _coco_o(
    study: Study, label: str, domains: Mapping[str, Frames], clean: Mapping[str, Figures] | None
) -> dict[str, Any]:
    rows = {}
    for name, frames in domains.items():
        everything, own = _matches(study, label, frames, CLEAN)
        rows[name] = _figures(everything, own, study.detectors[label].min_scores)
    robustness = {
        protocol: effective_robustness(
            [row[protocol]["ap"] for row in rows.values()], clean[protocol]["ap"] if clean else None
        )
        for protocol in PROTOCOLS
    }
    return {"domains": rows, "mean": _mean(list(rows.values())), "effective_robustness": robustness}
