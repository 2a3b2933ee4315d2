"""The image tower and heads of OWL-ViT and OWLv2."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .common import attend, rows, shortlist
from .int8 import Int8Linear
from .merging import Merge, Tokens

PIXEL_MEAN = (122.7709383, 116.7460125, 104.09373615)
PIXEL_STD = (68.5005327, 66.6321579, 70.32316305)


class Block(torch.nn.Module):
    """One layer of the transformer. Tokens may be merged between its two halves."""

    def __init__(self, layer: Any, merge: Merge | None) -> None:
        super().__init__()
        attention = layer.self_attn
        self.heads, self.merge, self.activation = attention.num_heads, merge, layer.mlp.activation_fn
        self.norm1, self.norm2 = layer.layer_norm1, layer.layer_norm2
        self.q, self.k, self.v = attention.q_proj, attention.k_proj, attention.v_proj
        self.out, self.up, self.down = attention.out_proj, layer.mlp.fc1, layer.mlp.fc2

    def forward(self, x: Tensor, tokens: Tokens) -> tuple[Tensor, Tokens]:
        y, counts = self.norm1(x), None
        if tokens.patches.shape[1] < tokens.owner.shape[1]:
            counts = functional.pad(tokens.patches.log(), (1, 0))[:, None, None]
        x = x + self.out(attend(self.q(y), self.k(y), self.v(y), self.heads, counts))
        if self.merge:
            patches, tokens = self.merge(x[:, 1:], tokens)
            x = torch.cat([x[:, :1], patches], 1)
        return x + self.down(self.activation(self.up(self.norm2(x)))), tokens


class OwlGraph(torch.nn.Module):
    def __init__(self, network: Any, side: int, patch: int, merges: Mapping[str, Any]) -> None:
        super().__init__()
        self.side, self.patch = side, patch
        vision = getattr(network, network.config.model_type).vision_model
        self.blocks = torch.nn.ModuleList(
            Block(layer, merges.get(str(index))) for index, layer in enumerate(vision.encoder.layers)
        )
        self.before, self.after, self.norm = vision.pre_layernorm, vision.post_layernorm, network.layer_norm
        self.box_head, self.class_head = network.box_head, network.class_head
        # The patch convolution as one matrix product, with the pixel normalisation folded into it.
        # Pixels less 128 are exact in every 16-bit float format.
        kernel = vision.embeddings.patch_embedding.weight.permute(0, 2, 3, 1) / torch.tensor(PIXEL_STD)
        self.embed: Any = torch.nn.Linear(3 * patch * patch, len(kernel), device="meta")
        self.embed.weight = torch.nn.Parameter(kernel.flatten(1).contiguous())
        self.embed.bias = torch.nn.Parameter((kernel * (128 - torch.tensor(PIXEL_MEAN))).sum((1, 2, 3)))
        table = vision.embeddings.position_embedding.weight
        self.first = torch.nn.Parameter(vision.embeddings.class_embedding + table[0])
        self.positions = torch.nn.Parameter(table[1:].clone())
        self.eval().requires_grad_(False)

    def in_int8(self, ranges: Mapping[str, Tensor], weight_bits: int) -> "OwlGraph":
        """`ranges` has the bounds of the inputs of the layers to change, under names such as blocks.0.up."""
        layers: dict[str, Any] = dict(self.named_modules())
        for name, (low, high) in ranges.items():
            self.set_submodule(name, Int8Linear.between(layers[name], low, high, weight_bits))
        step = torch.ones(self.embed.in_features)
        self.embed = Int8Linear(self.embed, step, 128 * step, weight_bits)
        return self

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        features, owner = self.features(pixels)
        return *self.predict(features), owner

    def features(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Of each token, and which token each patch ended in."""
        count, side, patch = pixels.shape[0], self.side, self.patch
        patches = pixels.view(count, side, patch, side, patch * 3).transpose(2, 3)
        patches = patches.reshape(count, side * side, -1).to(self.first.dtype) - 128
        x = self.embed(patches) + self.positions
        index = torch.arange(side * side, device=x.device).expand(count, -1)
        place = torch.stack([index % side, index // side], 2).to(x.dtype)
        tokens = Tokens(torch.ones_like(place[..., 0]), place, index)
        x = self.before(torch.cat([self.first.expand(count, 1, -1), x], 1))
        for block in self.blocks:
            x, tokens = block(x, tokens)
        x = self.after(x)
        return self.norm(x[:, 1:] * x[:, :1]), tokens.owner

    def predict(self, features: Tensor) -> tuple[Tensor, ...]:
        return (
            self.box_head(features),
            functional.normalize(self.class_head.dense0(features), dim=-1),
            functional.elu(self.class_head.logit_scale(features))[..., 0] + 1,
            self.class_head.logit_shift(features)[..., 0],
            features,
        )


class Owlv2Graph(OwlGraph):
    """Predicts only for the patches that OWLv2's own objectness ranks highest, and names them."""

    def __init__(self, network: Any, side: int, patch: int) -> None:
        super().__init__(network, side, patch, {})
        self.objectness_head = network.objectness_head

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        features, _ = self.features(pixels)
        index = shortlist(self.objectness_head(features)[..., 0])
        return *self.predict(rows(features, index)), index
