"""All that the detector knows about classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..backbones import Backbone
from ..backbones.text_cache import embed
from ..candidates import Candidates
from ..errors import OvowError
from . import vocabulary
from .class_list import ClassList, plain
from .mscal import Mscal


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


class Origin(NamedTuple):
    """The network in whose space a class set's vectors lie."""

    backbone: str
    weights: str
    identity: str


@dataclass(frozen=True, eq=False)
class ClassSet:
    origin: Origin
    method: str
    text: ClassList
    hidden: frozenset[str]
    """Names that were struck from the vocabulary."""
    tasks: tuple[int, ...]
    """How many classes each step added, the first step first."""
    known: np.ndarray
    """(K, D) one unit vector for each name."""
    objects: np.ndarray
    """(V, D) words for things. The first is "object", and only `best` has more."""
    background: np.ndarray
    """(V', D) words for scenery and for parts of objects, which only `best` has."""
    mscal: tuple[Mscal, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.text.prompts)

    @property
    def prompts(self) -> list[str]:
        """What a backbone that mixes text into the image is told to look for: never a vocabulary."""
        return [*(phrase for phrases in self.text.prompts.values() for phrase in phrases), "object"]

    @property
    def previous(self) -> tuple[str, ...]:
        """The classes that were there before the last step."""
        return self.names[: -self.tasks[-1]]

    def logits(self, candidates: Candidates) -> np.ndarray:
        """(N, K). One product for each task: a wider matrix could round an earlier class's differently."""
        return np.hstack(
            [candidates.logits(block) for block in np.split(self.known, np.cumsum(self.tasks)[:-1])]
        )


def zero_shot(backbone: Backbone, text: ClassList, method: str, hidden: frozenset[str]) -> ClassSet:
    """A class set from text alone."""
    objects, background = ["object"], []
    if method == "best":
        if not backbone.tuned:
            raise OvowError(f"the method best is made for OWL-ViT B/32, not {backbone.weights}: choose paper")
        struck = text.words() | hidden
        objects = vocabulary.words("generic", ()) + vocabulary.words("objects", struck | {*text.background})
        background = vocabulary.words("background", struck) + text.background
    *prompts, object_vectors, background_vectors = _embedded(
        backbone, [*text.prompts.values(), objects, background]
    )
    known = unit(np.stack([vectors.mean(0) for vectors in prompts]))
    origin = Origin(backbone.name, backbone.weights, backbone.identity)
    return ClassSet(origin, method, text, hidden, (len(known),), known, object_vectors, background_vectors)


def extended(backbone: Backbone, earlier: ClassSet, more: ClassList, hidden: frozenset[str]) -> ClassSet:
    """`earlier`, untouched, with one more task whose classes are so far known only by their prompts."""
    for name in more.prompts:
        if plain(name) in map(plain, earlier.names):
            raise OvowError(f"{name!r} is in the class set already, and earlier classes are frozen")
    text = ClassList(earlier.text.prompts | more.prompts, earlier.text.background + more.background)
    fresh = zero_shot(backbone, text, earlier.method, hidden)
    known = np.vstack([earlier.known, fresh.known[len(earlier.known) :]])
    return replace(fresh, tasks=(*earlier.tasks, len(more.prompts)), known=known, mscal=earlier.mscal)


def _embedded(backbone: Backbone, groups: Sequence[Sequence[str]]) -> list[np.ndarray]:
    vectors = embed(backbone, [phrase for group in groups for phrase in group], vocabulary.templates())
    return np.split(vectors, np.cumsum([len(group) for group in groups[:-1]]))
