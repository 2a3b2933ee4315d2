"""The options of a conversion, which mean the same on the command line and in the node."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ovow_perception.errors import not_one_of
from ovow_perception.options import _option

STORAGES = ("sqlite3", "mcap")


@dataclass
class Recipe:
    version: str = _option("", "the folder of tables, such as v1.0-mini (default: the one that is there)")
    split: str = _option("", "an official split, such as train, val or mini_val")
    scenes: Sequence[str] = _option(
        "", "names such as scene-0061,scene-0103; in nuImages, logs (default: all)"
    )
    cameras: Sequence[str] = _option("", "channels such as CAM_FRONT,CAM_BACK (default: all)")
    sweeps: bool = _option(False, "also the unlabelled frames between key frames", kind=bool)
    task: int = _option(
        0, "keep only the labels of this nu-OWODB task: 1, 2 or 3 (default: all labels)", kind=int
    )
    raw: bool = _option(False, "write rgb8 Image messages in place of the original JPEGs", kind=bool)
    storage: str = _option("sqlite3", "sqlite3 (default) or mcap")

    def __post_init__(self) -> None:
        self.storage = self.storage.strip().lower()
        if self.storage not in STORAGES:
            raise not_one_of("storage", self.storage, STORAGES)


def names(given: Sequence[str]) -> list[str]:
    """A list, or text as people type it, with commas, semicolons or spaces."""
    return re.findall(r"[^,;\s]+", given if isinstance(given, str) else ",".join(given))
