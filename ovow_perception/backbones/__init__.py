"""Frozen open-vocabulary networks. Each has a module of its name, with `load(weights)` and `present()`."""

from importlib import import_module
from types import ModuleType

from .base import Backbone

DEFAULT = "owlvit"
NAMES = (DEFAULT, "owlv2", "yolo-world", "grounding-dino")


def _module(name: str) -> ModuleType:
    return import_module("." + name.replace("-", "_"), __name__)


def open_backbone(name: str | None, weights: str | None) -> Backbone:
    return _module(name or DEFAULT).load(weights)


def present_weights(name: str) -> bool:
    """Whether a backbone's default weights are on this machine."""
    return _module(name).present()
