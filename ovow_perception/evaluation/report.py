"""One self-contained HTML page. Every name goes through the template's escaping."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import gallery, table
from .matching import Matches
from .metrics import ood_scores
from .results import Chart, page

_GRID = np.linspace(0, 1, 201)
_PERCENT = ["0", "25", "50", "75", "100"]


def render(matches: Matches, metrics: Mapping[str, Any]) -> str:
    point = metrics["operating_point"]
    return page(
        "evaluation/report.html",
        metrics=metrics,
        table=table,
        charts=[chart for chart in _charts(matches) if chart.lines],
        galleries=gallery.galleries(matches, (point["min_score"], point["min_unknown_score"])),
        side=gallery.SIDE,
    )


def _charts(matches: Matches) -> list[Chart]:
    *known, unknown = (ranking.curve(np.ones(len(matches.frames), int)) for ranking in matches.rankings)
    precision = {
        kind: np.mean([curve.precision_at(_GRID) for curve in curves if curve.objects], axis=0)
        for kind, curves in (("known", known), ("unknown", [unknown]))
        if any(curve.objects for curve in curves)
    }
    budgets = np.logspace(-2, 2, len(_GRID)) * len(matches.frames)
    recall = {"unknown": np.array(list(map(unknown.recall_within, budgets)))} if unknown.objects else {}
    called_unknown = {
        kind: 1 - np.searchsorted(np.sort(ood), _GRID) / len(ood)
        for kind, ood in zip(("known", "unknown"), ood_scores(matches), strict=True)
        if len(ood)
    }
    decades, quarters = ["0.01", "0.1", "1", "10", "100"], ["0", "0.25", "0.5", "0.75", "1"]
    return [
        Chart("Precision and recall at IoU 0.5", "recall, %", "precision, %", precision, _PERCENT),
        Chart("What unknown objects cost", "false unknowns a frame", "unknown recall, %", recall, decades),
        Chart(
            "OOD scores of objects with a box",
            "OOD score",
            "objects from there up, %",
            called_unknown,
            quarters,
        ),
    ]
