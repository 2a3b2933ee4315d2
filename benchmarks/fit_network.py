"""Remakes what OWL-ViT's graph ships with: the tokens' importance and the int8 ranges in config/.

Usage: python benchmarks/fit_network.py COCO_ROOT

Both come from the published network's own response to COCO's training images. No label is read.
Change `OwlVit.revision` afterwards.
"""

import sys
from dataclasses import replace

import cv2
import numpy as np
import torch
from safetensors.torch import save_file
from torch.nn import functional
from tqdm import tqdm

from ovow_perception.backbones import owlvit
from ovow_perception.backbones.graphs.merging import Merge
from ovow_perception.core.boxes import intersection
from ovow_perception.data import open_data
from ovow_perception.openworld.classes.class_list import read_class_list
from ovow_perception.openworld.loading import zero_shot
from ovow_perception.openworld.methods import METHODS

PICTURES = 320
STEPS = 1500
HEADROOM = 1.1
LEAST_RANGE = {"q": 0.2, "k": 0.2, "v": 0.2, "out": 0.5, "up": 0.2, "down": 1.5}
"""For channels that hardly stir on these images, and may on others."""


def pictures(frames, random):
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


def nameless(backbone):
    """`best`, with no name of any kind of object and no probe, so that --hide-names has nothing to hide."""
    classes = zero_shot(backbone, read_class_list(["object"]), "best", frozenset())
    none = {section: classes.words[section][:0] for section in ("street", "everyday")}
    return replace(classes, words=classes.words | none, probes=classes.probes[:0])


def importance(found, classes):
    """Of each patch: the score of its own box, and its share in that of every box over it."""
    scores, belief = METHODS["best"].score(found, classes, 0), np.zeros(len(found), np.float32)
    belief[scores.rows] = scores.score
    cover = intersection(found.xyxy, found.cells)
    return np.minimum(belief + 0.1 * belief @ (cover / (cover.sum(1, keepdims=True) + 1e-9)), 1)


def fitted_merge(keep, tokens, target):
    merge = Merge(keep, tokens.shape[1])
    (first, _, last), x = merge.importance, merge.norm(tokens)
    mean, spread = x.mean(0), x.std(0)
    last.bias.fill_(-4)
    optimiser = torch.optim.AdamW(merge.parameters(), weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=STEPS)
    for rows in torch.randint(len(x), (STEPS, 512)):
        with torch.enable_grad():
            logits = merge.importance((x[rows] - mean) / spread)[:, 0]
            functional.binary_cross_entropy_with_logits(logits, target[rows]).backward()
        optimiser.step(), schedule.step(), optimiser.zero_grad()
    first.weight /= spread
    first.bias -= first.weight @ mean
    return merge.half()


def widened(bounds, least):
    low, high = bounds
    return (HEADROOM * torch.stack([low, torch.maximum(high, low + least)])).half()


def watch(graph):
    """Keeps the bounds of each linear layer's input, and the latest tokens that each merge would be given."""
    bounds, latest = {}, {}

    def widen(seen, x):
        seen.copy_(torch.stack(torch.cat([seen, x[0]]).aminmax(dim=0)))

    for index, block in enumerate(graph.blocks):
        for name in LEAST_RANGE:
            layer = block.get_submodule(name)
            bounds[index, name] = torch.zeros(2, layer.in_features)
            layer.register_forward_pre_hook(lambda _, x, seen=bounds[index, name]: widen(seen, *x))
    for index in owlvit.KEPT:
        graph.blocks[index].norm2.register_forward_pre_hook(
            lambda _, x, index=index: latest.update({index: x[0][0, 1:]})
        )
    return bounds, latest


if __name__ == "__main__":
    torch.set_grad_enabled(False), torch.manual_seed(0)
    backbone = owlvit.load(None).unmerged()
    classes, graph = nameless(backbone), backbone.graph()
    bounds, latest = watch(graph)
    tokens, targets = {i: torch.empty(PICTURES, 576, 768) for i in owlvit.KEPT}, torch.empty(PICTURES, 576)
    frames = open_data(sys.argv[1], "train").frames
    for row, picture in enumerate(tqdm(pictures(frames, np.random.default_rng(0)), total=PICTURES)):
        outputs = [output[0].numpy() for output in graph(torch.from_numpy(backbone.prepare(picture))[None])]
        targets[row] = torch.tensor(importance(backbone.candidates(outputs, 1, 1), classes))
        for index, x in tokens.items():
            x[row] = latest[index]
    merges = {
        str(i): fitted_merge(owlvit.KEPT[i], x.flatten(0, 1), targets.flatten()) for i, x in tokens.items()
    }
    save_file(torch.nn.ModuleDict(merges).state_dict(), owlvit.TOKEN_IMPORTANCE)
    save_file(
        {f"blocks.{i}.{name}": widened(seen, LEAST_RANGE[name]) for (i, name), seen in bounds.items()},
        owlvit.RANGES,
    )
