"""The study as one self-contained page: severity curves, heat maps and example frames."""

import base64
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import cv2
import numpy as np

from ...data import LabelledFrame
from ...frames.draw import draw, to_jpeg
from ..metrics import mean
from ..results import Chart, page
from ..table import shown
from . import table
from .conditions import CLEAN, FAMILIES, Condition
from .corruptions import corrupt
from .study import Study

MEASURES = {
    "known_map50": "known mAP50, %",
    "unknown_ap50": "unknown AP50, %",
    "false_unknown_per_frame": "false unknowns a frame",
    "turned_unknown": "known objects that turn unknown, %",
    "vanished": "known objects that vanish, %",
}
EXAMPLE_SIDE = 480
Rows = Sequence[Mapping[str, Any]]


class Cell(NamedTuple):
    text: str
    harm: float
    """From 0, no worse than clean, to 1."""


def render(
    study: Study, frames: Sequence[LabelledFrame], conditions: Sequence[Condition], metrics: Mapping[str, Any]
) -> str:
    grids = {
        label: result["conditions"] for label, result in metrics["detectors"].items() if metrics["severities"]
    }
    return page(
        "evaluation/robustness/report.html",
        metrics=metrics,
        table=table,
        overall=_charts("All corruptions", grids),
        curves={label: _family_charts(rows) for label, rows in grids.items()},
        heat={label: _heat_maps(rows) for label, rows in grids.items()},
        examples=_examples(study, frames, conditions) if grids else {},
    )


def _family_charts(rows: Rows) -> list[list[Chart]]:
    run = {row["corruption"] for row in rows}
    return [
        _charts(family.title(), {name.replace("_", " "): _only(rows, name) for name in names if name in run})
        for family, names in FAMILIES.items()
        if run & {*names}
    ]


def _only(rows: Rows, corruption: str) -> Rows:
    return [row for row in rows if row["corruption"] in (CLEAN.corruption, corruption)]


def _charts(title: str, lines: Mapping[str, Rows]) -> list[Chart]:
    charts = []
    for name, label in list(MEASURES.items())[:4]:
        unit = 100 if label.endswith("%") else 1
        curves = {line: unit * curve for line, rows in lines.items() if len(curve := _curve(rows, name))}
        if curves:
            highest = max(0.1, *(curve.max() for curve in curves.values()))
            step = 10 ** math.floor(math.log10(highest / 4))
            top = 4 * step * math.ceil(highest / 4 / step) if highest < 80 or unit == 1 else 100
            ticks = ["clean", *map(str, range(1, max(map(len, curves.values()))))]
            heights = {line: curve / top for line, curve in curves.items()}
            charts.append(Chart(title, "severity", label, heights, ticks, top))
    return charts


def _curve(rows: Rows, name: str) -> np.ndarray:
    """The mean at each severity from 0 up, straight across those that were not run. Empty if undefined."""
    if any(row["all"][name] is None for row in rows):
        return np.empty(0)
    levels = sorted({row["severity"] for row in rows})
    means = [mean(row["all"][name] for row in rows if row["severity"] == level) for level in levels]
    return np.interp(range(levels[-1] + 1), levels, np.array(means))


def _heat_maps(rows: Rows) -> dict[str, dict[str, list[Cell]]]:
    maps: dict[str, dict[str, list[Cell]]] = {}
    for name, label in MEASURES.items():
        values = [row["all"][name] for row in rows]
        if None not in values:
            clean, worst = values[0], 0 if name.endswith("50") else max(values)
            for row, value in zip(rows, values, strict=True):
                harm = max(0, (value - clean) / (worst - clean)) if worst != clean else 0
                cells = maps.setdefault(label, {}).setdefault(row["corruption"].replace("_", " "), [])
                cells.append(Cell(shown(value, name), harm))
    return maps


def _examples(
    study: Study, frames: Sequence[LabelledFrame], conditions: Sequence[Condition]
) -> dict[str, dict[str, str]]:
    """For each detector, JPEGs in base 64 of one frame with a handful of boxes, at the middle severity."""
    label, detector = next(iter(study.detectors.items()))
    frame = min(
        frames, key=lambda f: abs(study.found(label, f, CLEAN).passing(detector.min_scores).sum() - 6)
    )
    levels = sorted({condition.severity for condition in conditions[1:]})
    image, examples = frame.read(), {label: dict[str, str]() for label in study.detectors}
    scale = min(1, EXAMPLE_SIDE / max(image.shape))
    for condition in conditions:
        if condition.severity in (0, levels[len(levels) // 2]):
            pixels = corrupt(image, condition, frame.name, study.seed)
            small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            caption = f"{condition.corruption.replace('_', ' ')} {condition.severity or ''}"
            for label, detector in study.detectors.items():
                found = study.found(label, frame, condition)
                found = replace(found, xyxy=found.xyxy * scale)[found.passing(detector.min_scores)]
                examples[label][caption] = base64.b64encode(to_jpeg(draw(small, found))).decode()
    return examples
