"""Open-world object detection: every object in view, tagged known or unknown.

Shapes in docstrings: B frames, H x W pixels, N boxes, K known classes, D embedding width.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import OvowError

if TYPE_CHECKING:
    from .detections import Detections
    from .detector import Detector

__all__ = ["Detections", "Detector", "OvowError"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `ovow --help` loads no numerical library.
    if name in ("Detections", "Detector"):
        return getattr(import_module(f".{name.lower()}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
