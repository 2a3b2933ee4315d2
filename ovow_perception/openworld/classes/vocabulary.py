"""The built-in prompt templates, and the words with which unknown objects are told from scenery."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import numpy as np
import yaml

from ...backbones import Backbone
from ...backbones.text_cache import embed

SYNONYM = 0.8
"""From this cosine up, two phrases name the same thing: truck and lorry have 0.82, person and man 0.73."""
OBJECTS, CLUTTER = ("street", "everyday"), ("scenery", "parts")


@cache
def _sections() -> dict[str, list[list[str]]]:
    sections = yaml.load((files("ovow_config") / "vocabulary.yaml").read_text(), yaml.BaseLoader)
    return {name: [[w] if isinstance(w, str) else w for w in words] for name, words in sections.items()}


def embedded(backbone: Backbone, groups: Sequence[Sequence[str]]) -> list[np.ndarray]:
    """A (len(group), D) array for each group of phrases."""
    templates = [template for [template] in _sections()["templates"]]
    vectors = embed(backbone, [phrase for group in groups for phrase in group], templates)
    return np.split(vectors, np.cumsum([len(group) for group in groups[:-1]]))


def words(backbone: Backbone, struck: Sequence[str], background: Sequence[str]) -> dict[str, np.ndarray]:
    """Each section's vectors, less those of `struck` and its synonyms. `background` becomes scenery."""
    result = {name: vectors for name, (_, vectors) in sections(backbone, struck, background).items()}
    return result | {
        "scenery": np.vstack([result["scenery"], embedded(backbone, [["object"], background])[1]])
    }


def sections(
    backbone: Backbone, struck: Sequence[str], background: Sequence[str] = ()
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each section's words and their vectors, less those of `struck` and, among objects, of `background`."""
    lines = {name: lines for name, lines in _sections().items() if name != "templates"}
    firsts = [[line[0] for line in section] for section in lines.values()]
    *vectors, like = embedded(backbone, [*firsts, gone := [*struck, *background]])
    result = {}
    for name, first, own in zip(lines, firsts, vectors, strict=True):
        count = len(gone) if name in OBJECTS else len(struck) if name in CLUTTER else 0
        kept = ~named(lines[name], own, gone[:count], like[:count])
        result[name] = np.array(first)[kept], own[kept]
    return result


def named(
    lines: Sequence[Sequence[str]], vectors: np.ndarray, names: Sequence[str], like: np.ndarray
) -> np.ndarray:
    """Which lines of synonyms hold one of the names, or mean the same. `like` are the names' vectors."""
    spelt = {name.replace(" ", "") for name in names}
    listed = np.array([any(word.replace(" ", "") in spelt for word in line) for line in lines])
    return listed | ((vectors @ like.T).max(1, initial=0) >= SYNONYM)


def with_synonyms(names: Sequence[str]) -> list[list[str]]:
    lines = [line for section in _sections().values() for line in section]
    return [[name, *(word for line in lines if name in line for word in line)] for name in names]
