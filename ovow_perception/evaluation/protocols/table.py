"""A benchmark's rows as the papers print them."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from ..table import aligned, shown

COLUMNS = {
    "u_recall": "U-Recall",
    "wi": "WI",
    "a_ose": "A-OSE",
    "previous_map50_before": "mAP before",
    "previous_map50": "previous",
    "current_map50": "current",
    "known_map50": "both",
    "unknown_ap50": "unknown AP50",
    "unknown_recall_at_1": "recall at 1 false",
}


def task_tables(rows: Sequence[Mapping[str, Any]]) -> str:
    tables = []
    for (fold, task), group in groupby(rows, lambda row: (row["fold"], row["task"])):
        lines = [[row["method"], *(shown(row.get(name), name) for name in COLUMNS)] for row in group]
        tables.append(aligned([[f"task {task}, {fold}", *COLUMNS.values()], *lines]))
    return "\n\n".join(tables)


def lvis_table(row: Mapping[str, Any]) -> str:
    return aligned([["zero-shot", *row["lvis"]], [row["method"], *map(shown, row["lvis"].values())]])
