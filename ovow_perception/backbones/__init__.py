"""Frozen open-vocabulary networks, one file each."""

from importlib import import_module

from .base import Backbone

DEFAULT = "owlvit"


def open_backbone(name: str | None, weights: str | None) -> Backbone:
    """Each backbone's module is named after it and has a `load(weights)`."""
    return import_module("." + (name or DEFAULT).replace("-", "_"), __name__).load(weights)
