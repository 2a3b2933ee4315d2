"""Grounding DINO. All prompts are one sentence, which is fused with the image."""

import copy
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from ovow_bags.errors import OvowError
from ovow_bags.files import atomic
from ..core.arrays import Array, cast, highest, library, like
from ..core.cache import cache_dir
from ..core.candidates import Candidates
from ..core.hashes import cache_key
from .base import BARE, Backbone
from .locations import grid_cells
from .pretrained import load_network, read_config
from .text_cache import embed
from .weights import fingerprint, locate

if TYPE_CHECKING:
    import torch

DEFAULT_WEIGHTS = "IDEA-Research/grounding-dino-tiny"
FILES = ("config.json", "model.safetensors", "preprocessor_config.json", "vocab.txt")
BOX_HEAD = ("bbox_embed", "model.decoder.bbox_embed")
"""Two names of one module. transformers 5.20 loses it if a file has only the second."""
STRIDES = (8, 16, 32, 64)
NO_MATCH = -10.0
"""The logit of a vector at right angles to an embedding. No prompt's own logit depends on it."""


class GroundingDino(Backbone):
    name = "grounding-dino"
    revision = "2"
    threshold = 0.25
    outputs = ("boxes", "queries", "token_logits", "index")
    templates = BARE
    owner: np.ndarray
    """(T,) the prompt of each token."""
    vectors: np.ndarray
    """(K, D) the prompts' class vectors."""
    inverse: np.ndarray

    def __init__(self, weights: str) -> None:
        self.weights = weights
        self.folder = locate(weights, FILES)
        self.max_tokens = read_config(self.folder / "config.json", self.name).get("max_text_len", 256)
        self.longest_guide = self.max_tokens
        size = read_config(self.folder / "preprocessor_config.json").get("size", {})
        self.edges = size.get("shortest_edge", 800), size.get("longest_edge", 1333)
        self.identity = cache_key(fingerprint(self.folder / "model.safetensors"), self.edges)

    def _network(self) -> Any:
        return load_network("GroundingDinoForObjectDetection", self.folder / "model.safetensors", [BOX_HEAD])

    def _sentence(self, phrases: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The tokens of "car. truck.", and for each the index of its phrase, or -1."""
        from tokenizers.implementations import BertWordPieceTokenizer

        tokenizer = BertWordPieceTokenizer(str(self.folder / "vocab.txt"))
        start, stop, end = tokenizer.encode(".").ids
        tokens, owner = [start], [-1]
        for index, phrase in enumerate(phrases):
            if not (pieces := tokenizer.encode(phrase, add_special_tokens=False).ids):
                raise OvowError(f"grounding-dino reads no word in {phrase!r}")
            tokens += [*pieces, stop]
            owner += [index] * len(pieces) + [-1]
        if len(tokens) >= self.max_tokens:  # the library would drop the rest without a word
            raise OvowError(
                f"grounding-dino reads {self.max_tokens} word pieces, and these {len(phrases)} prompts have "
                f"{len(tokens) + 1}: give fewer classes, or choose another backbone"
            )
        return np.array([*tokens, end]), np.array([*owner, -1])

    def prompted(self, phrases: Sequence[str]) -> "GroundingDino":
        other = copy.copy(self)
        other.prompts = tuple(sorted(set(phrases)))  # no token attends to its place in the sentence
        tokens, other.owner = self._sentence(other.prompts)
        other.vectors = embed(self, other.prompts, BARE).astype(np.float64)
        other.inverse = np.linalg.pinv(other.vectors.T, 1e-6)
        path = cache_dir() / "text" / f"{cache_key(self.identity, self.revision, other.prompts)}.npz"
        if not path.exists():
            from .graphs.dino import encode_text

            with atomic(path) as partial:
                np.savez(partial, *encode_text(self._network().model, tokens))
        with np.load(path) as saved:
            other.guide = tuple(saved.values())
        return other

    def embed_text(self, phrases: Sequence[str], templates: Sequence[str]) -> np.ndarray:
        """Each phrase's tokens before they meet an image, averaged."""
        from .graphs.dino import encode_text

        tokens, owner = self._sentence(phrases)  # each phrase attends only to itself
        text = encode_text(self._network().model, tokens)[0]
        vectors = [text[owner == index].mean(0) for index in range(len(phrases))]
        return np.stack(vectors) / np.linalg.norm(vectors, axis=1, keepdims=True)

    def _size(self, width: int, height: int) -> tuple[int, int]:
        (shortest, longest), short, long = self.edges, min(width, height), max(width, height)
        target = min(shortest, longest * short / long)
        if short != round(target):
            short, long = round(target), int(target * long / short)
        short = max(short, shortest // 8)  # a sliver would have fewer locations than there are queries
        return (long, short) if width >= height else (short, long)

    def prepare(self, image: np.ndarray) -> np.ndarray:
        size = self._size(image.shape[1], image.shape[0])
        return np.array(Image.fromarray(image).resize(size, Image.Resampling.BILINEAR))

    def prepare_batch(self, frames: "torch.Tensor") -> "torch.Tensor":
        from .graphs.resizing import pixels, planes, resized

        size = self._size(frames.shape[2], frames.shape[1])
        return pixels(resized(planes(frames), size, "bilinear", antialias=True))

    def graph(self) -> "torch.nn.Module":
        from .graphs.dino import DinoGraph

        return DinoGraph(self._network())

    def candidates(self, outputs: Sequence[Array], width: int, height: int) -> Candidates:
        boxes, queries, token_logits, index = outputs
        across, down = self._size(width, height)
        cells, _ = grid_cells(index, [(-(-down // stride), -(-across // stride)) for stride in STRIDES])
        xp, size = library(index), like(index, np.array([width, height] * 2, np.float32))
        centre, half = boxes[:, :2], boxes[:, 2:] / 2
        xyxy = xp.hstack([centre - half, centre + half]).clip(0, 1) * size
        tokens = (np.flatnonzero(self.owner == k) for k in range(len(self.prompts)))  # each is a run
        logits = xp.stack([highest(token_logits[:, run[0] : run[-1] + 1]) for run in tokens], 1)
        # The network moves the text towards each image, but a class vector must stay put. So each query is
        # moved instead, by the least that gives every prompt's fixed vector the network's own logit.
        fixed = cast(queries, "float64") @ like(index, self.vectors).T
        moved = queries + (logits - NO_MATCH - fixed) @ like(index, self.inverse)
        scale = cast(xp.linalg.norm(moved, axis=1), "float32")
        embeddings, level = cast(moved / scale[:, None], "float32"), xp.zeros_like(index, dtype=xp.uint8)
        return Candidates(
            xyxy, embeddings, scale, NO_MATCH / scale, queries, level, (width, height), cells * size
        )


def load(weights: str | None) -> GroundingDino:
    return GroundingDino(weights or DEFAULT_WEIGHTS).prompted(["object"])
