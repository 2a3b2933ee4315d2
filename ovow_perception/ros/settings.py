"""The detector node's parameters. The launch file reads this too, so it imports nothing heavy."""

from dataclasses import dataclass, fields
from typing import Any

from ..options import Names, Options, _option


@dataclass
class NodeOptions(Options):
    cameras: Names = _option(
        "image_raw", "image topics; a name that ends in /compressed is a CompressedImage"
    )
    outputs: Names | None = _option(None, "a namespace for each camera's results (default: the camera's own)")
    reliability: str = _option(
        "auto", "of the subscriptions; auto follows the publishers", ["auto", "reliable", "best_effort"]
    )

    def detector_options(self) -> dict[str, Any]:
        return {option.name: getattr(self, option.name) for option in fields(Options)}


def as_list(names: Names | None) -> list[str]:
    """The items of a list, or of text with commas between them."""
    items = names if isinstance(names, list) else str(names).split(",") if names else []
    return [item.strip() for item in items]
