"""COCO-O: COCO's classes in six other domains, each a COCO root of its own."""

from collections.abc import Sequence
from pathlib import Path

from ...data import Dataset, open_data
from ..metrics import mean

DOMAINS = ("cartoon", "handmake", "painting", "sketch", "tattoo", "weather")
SLOPE = 0.45
"""The share of its COCO AP that an ordinary detector keeps on COCO-O."""


def open_domains(folder: Path) -> dict[str, Dataset]:
    """Those that are in `ood_coco`, given that folder or the one that it was unpacked into."""
    roots = {path.name.lower(): path for pattern in ("*/", "ood_coco/*/") for path in folder.glob(pattern)}
    return {
        name: open_data(roots[name])
        for name in DOMAINS
        if name in roots and (roots[name] / "annotations").is_dir()
    }


def effective_robustness(domains: Sequence[float | None], coco: float | None) -> float | None:
    """From each domain's AP, and the AP on COCO."""
    shifted = mean(ap for ap in domains if ap is not None)
    return None if shifted is None or coco is None else shifted - SLOPE * coco
