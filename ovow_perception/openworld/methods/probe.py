"""The box-quality probe that ships: one direction in feature space, along which whole objects lie."""

import json
from collections.abc import Sequence

import numpy as np
from safetensors import safe_open

from ...backbones import Backbone
from ...core.fitted import PROBE
from ..classes import vocabulary


def shipped(backbone: Backbone, hidden: Sequence[str]) -> np.ndarray:
    """(1, F), or (0, F) if its training labels held a hidden name or a synonym of one."""
    with safe_open(backbone.fitted.path(PROBE), "numpy") as file:
        probe, saw = file.get_tensor("probe")[None], json.loads(file.metadata()["saw"])
    if not hidden:
        return probe
    vectors, like = vocabulary.embedded(backbone, [saw, hidden])
    return (
        probe[:0] if vocabulary.named(vocabulary.with_synonyms(saw), vectors, hidden, like).any() else probe
    )
