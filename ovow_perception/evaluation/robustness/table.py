"""A study's figures in words, for the terminal and the page alike."""

from collections.abc import Mapping
from typing import Any

from ..table import aligned, shown
from .coco_o import DOMAINS
from .conditions import CORRUPTIONS

COLUMNS = {
    ("own", "ap"): "AP, own",
    ("own", "known_map50"): "mAP50, own",
    ("all", "ap"): "AP",
    ("all", "known_map50"): "mAP50",
    ("all", "unknown_ap50"): "unknown AP50",
    ("all", "false_unknown_per_frame"): "false unknowns",
    ("all", "turned_unknown"): "turn unknown",
    ("all", "vanished"): "vanish",
}
LEGEND = (
    "In percent, except false unknowns, which are boxes a frame. Own: a frame is asked only for the classes "
    "that it holds. Turn unknown and vanish: shares of the known objects that were found on the clean frames."
)
Result = Mapping[str, Any]


def text(metrics: Result) -> str:
    parts = ["\n".join(remarks(metrics))]
    for label, result in metrics["detectors"].items():
        parts += [f"{label}: {result['detector']}. {worst(result)}", *map(aligned, tables(result))]
    if rows := comparison(metrics["detectors"]):
        parts.append(aligned(rows))
    return "\n\n".join(parts)


def _cells(row: Result) -> list[str]:
    return [shown(row[protocol].get(name), name) for protocol, name in COLUMNS]


def tables(result: Result) -> list[list[list[str]]]:
    """One detector's corruptions, as means over the severities, and its COCO-O domains."""
    grid = [[_title(name), *_cells(row)] for name, row in result["means"].items()]
    found = [[["condition", *COLUMNS.values()], *grid]] if grid else []
    if coco_o := result["coco_o"]:
        rows = {**coco_o["domains"], "mean": coco_o["mean"]}
        rows["effective robustness"] = {key: {"ap": ap} for key, ap in coco_o["effective_robustness"].items()}
        whole = [["COCO-O", *COLUMNS.values()], *([name, *_cells(row)] for name, row in rows.items())]
        found.append([row[:-2] for row in whole])  # no domain has a clean twin
    return found


def _title(name: str) -> str:
    name = {"coco_c": "COCO-C", "corrupted": "all"}.get(name, name)
    return (name if name in ("clean", *CORRUPTIONS) else f"mean of {name}").replace("_", " ")


def comparison(results: Mapping[str, Result]) -> list[list[str]]:
    """The detectors side by side, with 95% intervals."""
    rows = [["known mAP50", "clean", "corrupted", "95% interval", "less the first's"]]
    for label, result in results.items():
        if corrupted := result["means"].get("corrupted"):
            values = (row["all"]["known_map50"] for row in (result["means"]["clean"], corrupted))
            spans = (
                corrupted.get(key, {}).get("known_map50") or ()
                for key in ("intervals", "intervals_less_first")
            )
            rows.append([label, *map(shown, values), *(" to ".join(map(shown, ends)) for ends in spans)])
    return [row if len(results) > 1 else row[:-1] for row in rows] if rows[1:] else []


def worst(result: Result) -> str:
    means = {name: row["all"]["known_map50"] for name, row in result["means"].items() if name in CORRUPTIONS}
    names = sorted((name for name in means if means[name] is not None), key=means.__getitem__)[:2]
    return f"Most harmful: {' and '.join(map(_title, names))}." if len(means) > 2 and names else ""


def remarks(metrics: Result) -> list[str]:
    lines = [f"{metrics['data']}: {metrics['frames']} frames, seed {metrics['seed']}."]
    if metrics["severities"]:
        lines.append(f"Tables give the mean over severities {', '.join(map(str, metrics['severities']))}.")
    if metrics["unreadable_frames"]:
        lines.append(f"{len(metrics['unreadable_frames'])} frames could not be used and are left out.")
    if domains := metrics["coco_o_frames"]:
        if absent := [name for name in DOMAINS if name not in domains]:
            lines.append(f"COCO-O lacks {', '.join(absent)}, so its mean is not the published one.")
        if not next(iter(metrics["detectors"].values()))["conditions"]:
            lines.append(
                "Effective robustness needs COCO too: give COCO as DATA, and this folder as --coco-o."
            )
    return [*lines, LEGEND]
