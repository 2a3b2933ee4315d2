"""OWL-ViT on a rectangular grid of patches.

The network was trained on a square grid. A frame is given only as many rows and columns as its shape needs,
counted from the top left, with the position table and the box bias cut to match. Interpolating them instead
costs several points of AP, and so does padding the last row instead of stretching the frame over it.
"""

import json
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from ..candidates import Candidates
from ..errors import OvowError
from ..files import read_text
from .weights import fingerprint, locate

if TYPE_CHECKING:
    import torch

DEFAULT_WEIGHTS = "google/owlvit-base-patch32"
FILES = ("config.json", "model.safetensors", "vocab.json", "merges.txt")
PIXEL_MEAN = (122.7709383, 116.7460125, 104.09373615)
PIXEL_STD = (68.5005327, 66.6321579, 70.32316305)


class OwlVit:
    name = "owlvit"
    revision = 1

    def __init__(self, weights: str) -> None:
        self.weights = weights
        self.folder = locate(weights, FILES)
        try:
            config = json.loads(read_text(self.folder / "config.json"))
        except json.JSONDecodeError as error:
            raise OvowError(f"weights: the config.json of {weights} is damaged: {error}") from None
        if config.get("model_type") != "owlvit":
            raise OvowError(f"weights: {weights} holds a {config.get('model_type')} model, not OWL-ViT")
        self.patch = config.get("vision_config", {}).get("patch_size", 32)
        self.side = config.get("vision_config", {}).get("image_size", 768) // self.patch
        self.identity = fingerprint(self.folder / "model.safetensors")
        # Before the network has its say, a patch's box is one patch wide and centred on its far corner.
        x, y = np.meshgrid(*[np.arange(1, self.side + 1)] * 2)
        prior = np.dstack([x, y, np.ones_like(x), np.ones_like(x)]) / self.side
        self.box_bias = np.log(prior + 1e-4) - np.log1p(1e-4 - prior)

    def _network(self) -> Any:
        import transformers

        transformers.logging.disable_progress_bar()
        transformers.logging.set_verbosity_error()
        try:
            network, report = transformers.OwlViTForObjectDetection.from_pretrained(
                self.folder, dtype="float32", use_safetensors=True, output_loading_info=True
            )
        except Exception as error:
            raise OvowError(f"weights: {self.weights} cannot be loaded: {error}") from error
        if report["missing_keys"]:  # transformers would fill them with random numbers
            raise OvowError(f"weights: {self.weights} lacks {min(report['missing_keys'])} and perhaps more")
        return network.eval().requires_grad_(False)

    def embed_text(self, phrases: Sequence[str], templates: Sequence[str]) -> np.ndarray:
        import torch
        from transformers import CLIPTokenizer

        model = self._network().owlvit
        tokenize = CLIPTokenizer.from_pretrained(self.folder)
        limit = model.config.text_config.max_position_embeddings
        by_length: dict[int, list[tuple[int, list[int]]]] = {}
        for row, phrase in enumerate(phrases):
            # A long phrase does without the templates that would push its end out of the text encoder.
            sentences = tokenize([template.format(phrase) for template in templates])["input_ids"]
            for tokens in [s for s in sentences if len(s) <= limit] or [tokenize(phrase)["input_ids"]]:
                if len(tokens) > limit:
                    raise OvowError(
                        f"{phrase!r} is too long for OWL-ViT, which reads {limit - 2} word pieces"
                    )
                by_length.setdefault(len(tokens), []).append((row, tokens))
        total = torch.zeros(len(phrases), model.config.projection_dim)
        for sentences in by_length.values():  # equal lengths need no padding
            rows, tokens = (torch.tensor(column) for column in zip(*sentences, strict=True))
            for some_rows, batch in zip(rows.split(256), tokens.split(256), strict=True):
                vectors = model.get_text_features(input_ids=batch).pooler_output
                total.index_add_(0, some_rows, torch.nn.functional.normalize(vectors))
        return torch.nn.functional.normalize(total).numpy()

    def _grid(self, width: int, height: int) -> list[int]:
        return [math.ceil(self.side * length / max(width, height)) for length in (width, height)]

    def prepare(self, image: np.ndarray) -> np.ndarray:
        size = [count * self.patch for count in self._grid(image.shape[1], image.shape[0])]
        # Halving is OpenCV's fast way to shrink without aliasing.
        while max(image.shape[:2]) >= 2 * max(size) and min(image.shape[:2]) >= 2:
            image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)

    def graph(self) -> "torch.nn.Module":
        return _graph(self._network(), self.side, self.patch)

    def candidates(self, outputs: Sequence[np.ndarray], width: int, height: int) -> Candidates:
        # The boxes are finished here because a 16-bit float cannot place one to the pixel.
        offsets, embeddings, scale, shift, features = outputs
        columns, rows = self._grid(width, height)
        boxes = 1 / (1 + np.exp(-offsets - self.box_bias[:rows, :columns].reshape(-1, 4)))
        centre, half = boxes[:, :2], boxes[:, 2:] / 2
        xyxy = np.hstack([centre - half, centre + half]) * self.side / ([columns, rows] * 2)
        xyxy = (xyxy.clip(0, 1) * ([width, height] * 2)).astype(np.float32)
        return Candidates(xyxy, embeddings, scale, shift, features, np.zeros(len(xyxy), np.uint8))


def _graph(network: Any, side: int, patch: int) -> "torch.nn.Module":
    import torch
    from torch.nn import functional

    class Graph(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.vision, self.norm = network.owlvit.vision_model, network.layer_norm
            self.box_head, self.class_head = network.box_head, network.class_head
            # The patch convolution as one matrix product, with the pixel normalisation folded into it.
            # Pixels less 128 are exact in every 16-bit float format.
            kernel = self.vision.embeddings.patch_embedding.weight.permute(0, 2, 3, 1) / torch.tensor(
                PIXEL_STD
            )
            self.kernel = torch.nn.Parameter(kernel.flatten(1).contiguous())
            self.offset = torch.nn.Parameter((kernel * (128 - torch.tensor(PIXEL_MEAN))).sum((1, 2, 3)))
            table = self.vision.embeddings.position_embedding.weight
            self.first = torch.nn.Parameter(self.vision.embeddings.class_embedding + table[0])
            self.positions = torch.nn.Parameter(table[1:].view(side, side, -1))
            del self.vision.embeddings

        def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, ...]:
            count, rows, columns = pixels.shape[0], pixels.shape[1] // patch, pixels.shape[2] // patch
            patches = pixels.view(count, rows, patch, columns, patch * 3).transpose(2, 3)
            patches = patches.reshape(count, -1, patch * patch * 3).to(self.kernel.dtype) - 128
            x = functional.linear(patches, self.kernel, self.offset)
            x = x + self.positions[:rows, :columns].flatten(0, 1)
            x = self.vision.pre_layernorm(torch.cat([self.first.expand(count, 1, -1), x], 1))
            for layer in self.vision.encoder.layers:
                x = x + attend(layer.self_attn, layer.layer_norm1(x))
                x = x + layer.mlp(layer.layer_norm2(x))
            x = self.vision.post_layernorm(x)
            features = self.norm(x[:, 1:] * x[:, :1])
            return (
                self.box_head(features),
                functional.normalize(self.class_head.dense0(features), dim=-1),
                functional.elu(self.class_head.logit_scale(features))[..., 0] + 1,
                self.class_head.logit_shift(features)[..., 0],
                features,
            )

    def attend(attention: Any, x: torch.Tensor) -> torch.Tensor:
        projections = attention.q_proj, attention.k_proj, attention.v_proj
        q, k, v = (
            project(x).unflatten(-1, (attention.num_heads, -1)).transpose(1, 2) for project in projections
        )
        return attention.out_proj(functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2))

    return Graph().eval().requires_grad_(False)


def load(weights: str | None) -> OwlVit:
    return OwlVit(weights or DEFAULT_WEIGHTS)
