"""The figures in words, for the terminal and the page alike."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..options import THRESHOLDS

SIZES = {"small": "under 32x32 pixels", "medium": "up to 96x96", "large": "above that"}
LABELS = {
    "known_map50": "known mAP50",
    "previous_map50": "mAP50, previous classes",
    "current_map50": "mAP50, current classes",
    "unknown_ap50": "unknown AP50",
    "unknown_recall_at_1": "unknown recall at 1 false unknown a frame",
    "unknown_recall_at_0.1": "unknown recall at 0.1 false unknowns a frame",
    "u_recall": "U-Recall",
    "wi": "WI",
    "a_ose": "A-OSE",
    "auroc": "AUROC of the OOD score",
    "fpr95": "FPR95 of the OOD score",
}


def shown(value: float | None, name: str = "") -> str:
    """A figure as the papers print it: in percent, unless it is WI or a count."""
    if value is None:
        return "-"
    if name.endswith("per_frame"):
        return f"{value:.2f}"
    return {"wi": f"{value:.4f}", "a_ose": f"{value:.0f}"}.get(name, f"{100 * value:.1f}")


def figure_rows(metrics: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    rows = [("metric", "value", "95% interval")]
    for name, label in LABELS.items():
        if metrics["previous"] or name not in ("previous_map50", "current_map50"):
            ends = metrics["intervals"].get(name) or ()
            rows.append((label, shown(metrics[name], name), " to ".join(shown(end, name) for end in ends)))
    kind = "lvis" if "lvis" in metrics else "coco"
    for name, value in metrics[kind].items():
        rows.append((f"{kind.upper()} AP{name[2:].replace('_', ', ')}", shown(value), ""))
    return rows


def operating_rows(metrics: Mapping[str, Any]) -> list[tuple[str, ...]]:
    point = metrics["operating_point"]
    rows: list[tuple[str, ...]] = [("reported", "from score", "precision", "recall", "false boxes a frame")]
    for kind, least in zip(("known", "unknown"), THRESHOLDS, strict=True):
        names = f"{kind}_precision", f"{kind}_recall", f"false_{kind}_per_frame"
        rows.append((kind, f"{point[least]:.3g}", *(shown(point[name], name) for name in names)))
    return rows


def size_rows(metrics: Mapping[str, Any]) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = [("unknown objects", "labelled", "reported", "found at any score")]
    for size, row in metrics["sizes"]["unknown"].items():
        recalls = shown(row["recall_at_min_score"]), shown(row["recall"])
        rows.append((f"{size}, {SIZES[size]}", str(row["objects"]), *recalls))
    return rows


def remarks(metrics: Mapping[str, Any]) -> list[str]:
    """What was scored, and how the categories were read."""
    classes, mapping = metrics["classes"], metrics["mapping"]
    unknown, total = classes["unknown"]["objects"], sum(row["objects"] for row in classes.values())
    lines = [
        f"{metrics['data']}: {metrics['frames']} frames with {total - unknown} known and {unknown} unknown "
        f"objects, and {metrics['ignored_objects']} ignored.",
        f"Detections: {metrics['detector']}.",
    ]
    if metrics["absent_frames"]:
        lines.append(f"{metrics['absent_frames']} more frames are listed, but their files are absent.")
    if missing := metrics["frames_without_result"]:
        fate = "are left out" if metrics["skip_missing"] else "count as frames in which nothing was found"
        lines.append(f"{len(missing)} labelled frames have no result and {fate}: {_listed(missing, 3)}.")
    if blind := metrics["blind_frames"]:
        lines.append(f"{len(blind)} frames are blind, so their objects count as missed: {_listed(blind, 3)}.")
    known = [old if old == new else f"{old} = {new}" for old, new in mapping.items() if new != "unknown"]
    groups = {
        "Known categories": sorted(known, key=lambda text: " = " not in text),
        "Unknown categories": [category for category, name in mapping.items() if name == "unknown"],
        "Classes that match no category": [name for name in metrics["known"] if name not in mapping.values()],
    }
    return lines + [f"{title}: {_listed(names, 80)}." for title, names in groups.items() if names]


def aligned(rows: Sequence[Sequence[str]]) -> str:
    first, *rest = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], rest)]).rstrip() for row in rows)
    return "\n".join(lines)


def _listed(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
