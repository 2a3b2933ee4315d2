"""The built-in prompt templates, and the words with which unknown objects are told from scenery."""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files

import yaml


@cache
def _sections() -> dict[str, list[str]]:
    return yaml.safe_load((files("ovow_config") / "vocabulary.yaml").read_text())


def templates() -> list[str]:
    return _sections()["templates"]


def words(section: str, struck: Iterable[str]) -> list[str]:
    """A section's words, less the struck ones and their synonyms."""
    gone = {word.replace(" ", "") for word in struck}
    lines = (line.split(", ") for line in _sections()[section])
    return [line[0] for line in lines if gone.isdisjoint(word.replace(" ", "") for word in line)]
