"""Fits what makes OWL-ViT's graph fast: the importance of tokens, and the ranges for int8.

Both come from the published network's own response to photographs. No label is read.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from ..backbones import owlvit
from ..backbones.graphs.merging import Merge
from ..core.boxes import intersection
from ..core.candidates import Candidates
from ..data import LabelledFrame
from ..openworld.classes.class_list import read_class_list
from ..openworld.classes.class_set import ClassSet
from ..openworld.loading import zero_shot
from ..openworld.methods import METHODS
from .ranges import Ranges

PICTURES = 320
STEPS = 1500
LEAST_RANGE = {"q": 0.2, "k": 0.2, "v": 0.2, "out": 0.5, "up": 0.2, "down": 1.5}


@torch.no_grad()
def fit_network(backbone: owlvit.OwlVit, frames: Sequence[LabelledFrame]) -> tuple[dict[str, Tensor], ...]:
    """The tokens' importance, and the ranges."""
    torch.manual_seed(0)
    backbone = backbone.unmerged()
    backbone.tuned = True  # `best` only ranks the tokens here, which it does well enough untuned
    classes, graph = _nameless(backbone), backbone.graph()
    ranges, targets = Ranges(graph, LEAST_RANGE), []
    tokens: dict[int, list[Tensor]] = {index: [] for index in owlvit.KEPT}
    for index, seen in tokens.items():
        block: Any = graph.blocks[index]
        block.norm2.register_forward_pre_hook(lambda _, x, seen=seen: seen.append(x[0][0, 1:]))
    for picture in tqdm(_pictures(frames, np.random.default_rng(0)), "network", PICTURES, disable=None):
        outputs = [output[0].numpy() for output in graph(torch.from_numpy(backbone.prepare(picture))[None])]
        targets.append(torch.tensor(_importance(backbone.candidates(outputs, 1, 1), classes)))
    merges = {str(i): _merge(owlvit.KEPT[i], torch.cat(x), torch.cat(targets)) for i, x in tokens.items()}
    return torch.nn.ModuleDict(merges).state_dict(), ranges.widened()


def _pictures(frames: Sequence[LabelledFrame], random: np.random.Generator) -> Iterator[np.ndarray]:
    """Photographs, mosaics of four for small objects, and some that are dark, veiled, grey or noisy."""
    for index in range(PICTURES):
        chosen = random.choice(len(frames), 4 if index % 2 else 1)
        tiles = [cv2.resize(frames[i].read(), (768, 768), interpolation=cv2.INTER_CUBIC) for i in chosen]
        picture = tiles[0] if len(tiles) == 1 else np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])])
        spoilt = {
            0: lambda x: x * 0.2,
            3: lambda x: x * 0.4 + 150,
            6: lambda x: x.mean(2, keepdims=True).repeat(3, 2),
            9: lambda x: x + random.normal(0, 25, x.shape),
        }.get(index % 20, lambda x: x)(picture)
        yield spoilt[:, :: random.choice([1, -1])].clip(0, 255).astype(np.uint8)


def _nameless(backbone: owlvit.OwlVit) -> ClassSet:
    """`best`, with no name of any kind of object and no probe, so that --hide-names has nothing to hide."""
    classes = zero_shot(backbone, read_class_list(["object"]), "best", frozenset())
    none = {section: classes.words[section][:0] for section in ("street", "everyday")}
    return replace(classes, words={**classes.words, **none}, probes=classes.probes[:0])


def _importance(found: Candidates, classes: ClassSet) -> np.ndarray:
    """Of each patch: the score of its own box, and its share in that of every box over it."""
    scores, belief = METHODS["best"].score(found, classes, 0), np.zeros(len(found), np.float32)
    belief[scores.rows] = scores.score
    cover = intersection(found.xyxy, found.cells)
    return np.minimum(belief + 0.1 * belief @ (cover / (cover.sum(1, keepdims=True) + 1e-9)), 1)


def _merge(keep: int, tokens: Tensor, target: Tensor) -> Merge:
    merge = Merge(keep, tokens.shape[1])
    layers: Any = merge.importance
    (first, _, last), x = layers, merge.norm(tokens)
    mean, spread = x.mean(0), x.std(0)
    last.bias.fill_(-4)
    optimiser = torch.optim.AdamW(merge.parameters(), weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=STEPS)
    for rows in torch.randint(len(x), (STEPS, 512)):
        with torch.enable_grad():
            logits = merge.importance((x[rows] - mean) / spread)[:, 0]
            functional.binary_cross_entropy_with_logits(logits, target[rows]).backward()
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    first.weight /= spread
    first.bias -= first.weight @ mean
    return merge.half()
