"""The built-in prompt templates, and the words with which unknown objects are told from scenery."""

from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files

import numpy as np
import yaml

from ..backbones import Backbone
from ..backbones.text_cache import embed

SYNONYM = 0.8
"""From this cosine up, two phrases name the same thing: truck and lorry have 0.82, person and man 0.73."""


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
    sections = {name: lines for name, lines in _sections().items() if name != "templates"}
    firsts = [[line[0] for line in lines] for lines in sections.values()]
    *vectors, struck_vectors, background_vectors = embedded(backbone, [*firsts, struck, background])
    result = dict(zip(sections, vectors, strict=True))
    for name in "street", "everyday", "scenery", "parts":
        gone, like = struck, struck_vectors
        if name in ("street", "everyday"):
            gone, like = [*struck, *background], np.vstack([struck_vectors, background_vectors])
        result[name] = result[name][~named(sections[name], result[name], gone, like)]
    result["scenery"] = np.vstack([result["scenery"], background_vectors])
    return result


def offered(backbone: Backbone, struck: Sequence[str]) -> Iterator[tuple[str, bool, np.ndarray]]:
    """The words that could name an unknown object, each with whether it is mere clutter, and its vector."""
    for section in "street", "everyday", "scenery", "parts":
        lines = _sections()[section]
        vectors, like = embedded(backbone, [[line[0] for line in lines], struck])
        for row in np.flatnonzero(~named(lines, vectors, struck, like)):
            yield lines[row][0], section in ("scenery", "parts"), vectors[row]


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
