"""The ways of telling known objects, unknown objects and nothing apart. `base.Base` is the interface."""

from .base import Base
from .best import Best
from .paper import Paper

METHODS: dict[str, Base] = {"best": Best(), "paper": Paper(), "base": Base()}
