"""The image tower and heads of OWL-ViT and OWLv2."""

from typing import Any

import torch
from torch.nn import functional

from .common import attend, rows, shortlist

PIXEL_MEAN = (122.7709383, 116.7460125, 104.09373615)
PIXEL_STD = (68.5005327, 66.6321579, 70.32316305)


class OwlGraph(torch.nn.Module):
    def __init__(self, network: Any, side: int, patch: int) -> None:
        super().__init__()
        self.patch = patch
        self.vision, self.norm = getattr(network, network.config.model_type).vision_model, network.layer_norm
        self.box_head, self.class_head = network.box_head, network.class_head
        # The patch convolution as one matrix product, with the pixel normalisation folded into it.
        # Pixels less 128 are exact in every 16-bit float format.
        kernel = self.vision.embeddings.patch_embedding.weight.permute(0, 2, 3, 1) / torch.tensor(PIXEL_STD)
        self.kernel = torch.nn.Parameter(kernel.flatten(1).contiguous())
        self.offset = torch.nn.Parameter((kernel * (128 - torch.tensor(PIXEL_MEAN))).sum((1, 2, 3)))
        table = self.vision.embeddings.position_embedding.weight
        self.first = torch.nn.Parameter(self.vision.embeddings.class_embedding + table[0])
        self.positions = torch.nn.Parameter(table[1:].view(side, side, -1))
        del self.vision.embeddings
        self.eval().requires_grad_(False)

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return self.predict(self.features(pixels))

    def features(self, pixels: torch.Tensor) -> torch.Tensor:
        patch = self.patch
        count, down, across = pixels.shape[0], pixels.shape[1] // patch, pixels.shape[2] // patch
        patches = pixels.view(count, down, patch, across, patch * 3).transpose(2, 3)
        patches = patches.reshape(count, -1, patch * patch * 3).to(self.kernel.dtype) - 128
        x = functional.linear(patches, self.kernel, self.offset)
        x = x + self.positions[:down, :across].flatten(0, 1)
        x = self.vision.pre_layernorm(torch.cat([self.first.expand(count, 1, -1), x], 1))
        for layer in self.vision.encoder.layers:
            a, y = layer.self_attn, layer.layer_norm1(x)
            x = x + a.out_proj(attend(a.q_proj(y), a.k_proj(y), a.v_proj(y), a.num_heads))
            x = x + layer.mlp(layer.layer_norm2(x))
        x = self.vision.post_layernorm(x)
        return self.norm(x[:, 1:] * x[:, :1])

    def predict(self, features: torch.Tensor) -> tuple[torch.Tensor, ...]:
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
        super().__init__(network, side, patch)
        self.objectness_head = network.objectness_head

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        features = self.features(pixels)
        index = shortlist(self.objectness_head(features)[..., 0])
        return *self.predict(rows(features, index)), index
