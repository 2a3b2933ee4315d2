"""All that the detector knows about classes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ..arrays import library
from ..backbones import Backbone
from ..candidates import Candidates
from ..errors import OvowError
from . import probe, vocabulary
from .class_list import ClassList, plain
from .memory import Memory
from .mscal import Mscal


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / library(vectors).linalg.norm(vectors, axis=-1, keepdims=True)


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
    prompted: np.ndarray
    """(K, D) the same before any learning."""
    styles: np.ndarray
    """(K, 3, 3) the style of each class's boxes, as `box_style` takes it."""
    words: Mapping[str, np.ndarray]
    """The vocabulary's vectors by section. All methods have "object", the first of "generic"."""
    probes: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.float32))
    """(P, F) box-quality probes, which only `best` has: the shipped one, and one for each learned task."""
    mscal: tuple[Mscal, ...] = ()
    memory: Memory | None = None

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

    @property
    def w_0(self) -> np.ndarray:
        """The embedding of "object"."""
        return self.words["generic"][0]

    @property
    def unknown_style(self) -> np.ndarray:
        """(3, 3) the mean of the box styles that were learned."""
        learned = self.styles[self.styles.any((1, 2))]
        return learned.mean(0) if len(learned) else self.styles[0]

    def logits(self, candidates: Candidates) -> np.ndarray:
        """(N, K). One product for each task: a wider matrix could round an earlier class's differently."""
        blocks = np.split(self.known, np.cumsum(self.tasks)[:-1])
        return library(candidates.scale).hstack([candidates.logits(block) for block in blocks])


def zero_shot(backbone: Backbone, text: ClassList, method: str, hidden: frozenset[str]) -> ClassSet:
    """A class set from text alone."""
    if method == "best" and not backbone.tuned:
        raise OvowError(f"the method best is made for OWL-ViT B/32, not {backbone.weights}: choose paper")
    *prompts, w_0 = vocabulary.embedded(backbone, [*text.prompts.values(), ["object"]])
    known = unit(np.stack([vectors.mean(0) for vectors in prompts]))
    origin = Origin(backbone.name, backbone.weights, backbone.identity)
    styles = np.zeros((len(known), 3, 3), np.float32)
    classes = ClassSet(origin, method, text, hidden, (len(known),), known, known, styles, {"generic": w_0})
    if method != "best":
        return classes
    words = vocabulary.words(backbone, sorted(text.words() | hidden), text.background)
    return replace(classes, words=words, probes=probe.shipped(backbone, sorted(hidden)))


def extended(backbone: Backbone, earlier: ClassSet, more: ClassList, hidden: frozenset[str]) -> ClassSet:
    """`earlier`, untouched, with one more task whose classes are so far known only by their prompts."""
    for name in more.prompts:
        for old, prompts in earlier.text.prompts.items():
            if plain(name) in (plain(old), *prompts):
                raise OvowError(f"{name!r} is known already, as {old!r}, and earlier classes are frozen")
    text = ClassList(earlier.text.prompts | more.prompts, earlier.text.background + more.background)
    fresh, count = zero_shot(backbone, text, earlier.method, hidden), len(earlier.known)
    rows: dict[str, Any] = {
        name: np.concatenate([getattr(earlier, name), getattr(fresh, name)[count:]])
        for name in ("known", "prompted", "styles")
    }
    tasks = (*earlier.tasks, len(more.prompts))
    return replace(earlier, text=text, hidden=hidden, tasks=tasks, words=fresh.words, **rows)
