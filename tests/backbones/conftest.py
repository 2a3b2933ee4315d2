from functools import cache
from importlib.util import find_spec

import pytest
import stand_ins
from gpu_check import random_owlvit

from ovow_perception import Detector

NAMES = ["car", "traffic cone", "person"]
KINDS = {
    "owlvit": (
        "owlvit",
        lambda folder: random_owlvit(folder, stand_ins.TEXT, **stand_ins.TEXT, image_size=384),
    ),
    "owlv2": ("owlv2", stand_ins.owlv2),
    "grounding-dino": ("grounding-dino", stand_ins.grounding_dino),
    "yolo-world": ("yolo-world", stand_ins.yolo_world),
    "yolo-world-v1": ("yolo-world", lambda folder: stand_ins.yolo_world(folder, "yolov8n-world")),
}


@pytest.fixture(scope="session")
def options(tmp_path_factory):
    """The options for a small stand-in, with a single look."""

    @cache
    def made(kind):
        backbone, make = KINDS[kind]
        if backbone == "yolo-world" and not find_spec("ultralytics"):
            pytest.skip("needs ultralytics: run `make yolo-world`")
        return {"backbone": backbone, "weights": str(make(tmp_path_factory.mktemp(kind))), "detail": "fast"}

    return made


@pytest.fixture(scope="session")
def detector(fast):
    return fast


@pytest.fixture(scope="session")
def opened(options):
    """A detector on a stand-in, built once."""
    return cache(
        lambda kind, runtime="torch": Detector(NAMES, runtime=runtime, device="cpu", **options(kind))
    )
