"""From cues to the odds that a box is a known object, or an unknown one, against no object at all."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import yaml

from ..arrays import library

Weights = Mapping[str, Mapping[str, Any]]


@cache
def shipped_weights() -> Weights:
    return yaml.safe_load((files("ovow_config") / "best.yaml").read_text())


def log_odds(cues: Mapping[str, Any], weights: Weights) -> tuple[Any, Any]:
    """Of known and of unknown.

    An unknown shows itself in two ways: as a whole object that no word explains, or by a word that names it.
    """

    def total(part: str) -> Any:
        return sum(weight * cues[cue] for cue, weight in weights[part].items())

    street = cues["street"]
    either = library(street).logaddexp(total("nameless"), total("named") + street * total("named on streets"))
    unknown = total("unknown") + either + street * total("unknown on streets")
    return total("known") + street * total("known on streets"), unknown
