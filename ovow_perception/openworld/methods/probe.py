"""The box-quality probe that ships: one direction in feature space, along which whole objects lie."""

import json
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import numpy as np
from safetensors import safe_open

from ...backbones import Backbone
from ..classes import vocabulary

SHIPPED = Path(str(files("ovow_config")), "probe.safetensors")


def shipped(backbone: Backbone, hidden: Sequence[str]) -> np.ndarray:
    """(1, F), or (0, F) if its training labels held a hidden name or a synonym of one."""
    with safe_open(SHIPPED, "numpy") as file:
        probe, saw = file.get_tensor("probe")[None], json.loads(file.metadata()["saw"])
    if not hidden:
        return probe
    vectors, like = vocabulary.embedded(backbone, [saw, hidden])
    return (
        probe[:0] if vocabulary.named(vocabulary.with_synonyms(saw), vectors, hidden, like).any() else probe
    )
