"""Folders of invented crops, for what needs no network."""

from pathlib import Path

import numpy as np

from ovow_perception.core.arrays import unit
from ovow_perception.discovery.extraction import Extraction, Picture, Sighting
from ovow_perception.discovery.folder import Folder, packed
from ovow_perception.discovery.gathering import take_in
from ovow_perception.discovery.records import Suggestion
from ovow_perception.frames.draw import to_jpeg
from ovow_perception.openworld.classes import class_file

AXES = np.eye(16)
WORDS = {
    Suggestion(name, "new"): AXES[axis] for axis, name in enumerate(["bin", "dog", "box", "cart", "log"])
}


def harvest(number, kinds, metres=10.0):
    """One frame, with an object of each of these kinds: rows of WORDS."""
    random, jpeg = np.random.default_rng(number), to_jpeg(np.full((24, 32, 3), 5 * number, np.uint8))
    looks = (packed(unit(AXES[kind] + 0.05 * random.normal(size=16))) for kind in kinds)
    objects = [
        [Sighting(0, (row, 2, row + 8, 12), 0.5, "car", metres, 1 / metres, 1, look, jpeg)]
        for row, look in enumerate(looks)
    ]
    picture = Picture("drive.mcap", "/front/image_raw", number, 32, 24, jpeg)
    return Extraction([("drive", number, picture.camera)], 1, [], {0: picture}, objects)


def invented(path):
    """Groups 1 to 4, of 8, 6, 4 and 2 crops. The starting classes are car and Cône, or cone or pylon."""
    classes = class_file.read(Path(__file__).parents[1] / "learning" / "format-1.safetensors")
    folder = Folder.create(path, classes, {"detail": "standard", "restore": "never"}, WORDS)
    take_in(folder, [harvest(number, [0] * 4 + [1] * 3 + [2] * 2 + [3]) for number in range(2)])
    return folder


def content(folder):
    """All that a reviewer can see."""
    groups = folder.groups(limit=-1)
    return (
        groups,
        [folder.crops(id) for id in (0, *(g.id for g in groups))],
        folder.counts(),
        folder.history(),
    )
