"""All that the detector knows about classes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from . import vocabulary
from .class_list import ClassList

Embed = Callable[[Sequence[str]], np.ndarray]


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@dataclass(frozen=True, eq=False)
class ClassSet:
    method: str
    names: tuple[str, ...]
    known: np.ndarray
    """(K, D) one unit vector for each name."""
    objects: np.ndarray
    """(V, D) words for things. The first is "object", and only `best` has more."""
    background: np.ndarray
    """(V', D) words for scenery and for parts of objects, which only `best` has."""


def zero_shot(classes: ClassList, method: str, hidden: set[str], embed: Embed) -> ClassSet:
    """A class set from text alone."""
    objects, background = ["object"], []
    if method == "best":
        struck = classes.words() | hidden
        objects = vocabulary.words("generic", ()) + vocabulary.words(
            "objects", struck | {*classes.background}
        )
        background = vocabulary.words("background", struck) + classes.background
    groups = [*classes.prompts.values(), objects, background]
    vectors = embed([phrase for group in groups for phrase in group])
    *known, object_vectors, background_vectors = np.split(vectors, np.cumsum([len(g) for g in groups[:-1]]))
    means = unit(np.stack([prompts.mean(0) for prompts in known]))
    return ClassSet(method, tuple(classes.prompts), means, object_vectors, background_vectors)
