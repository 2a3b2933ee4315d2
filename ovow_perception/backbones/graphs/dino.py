"""Grounding DINO for frames without padding, with its encoded sentence as an input.

Positions stay in fp32 whatever the weights' precision.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...core.arrays import like
from .common import attend, heads, rows

PIXEL_MEAN = (123.675, 116.28, 103.53)
PIXEL_STD = (58.395, 57.12, 57.375)
MAX_LOGIT = math.log(1e5 - 1)
Shapes = list[tuple[int, int]]


def encode_text(model: Any, tokens: np.ndarray) -> tuple[np.ndarray, ...]:
    """The graph's guide: each token's features and position embedding, and the number of its phrase."""
    ids = torch.from_numpy(tokens)
    ends = torch.isin(ids, torch.tensor([101, 102, 1012, 1029]))  # BERT's [CLS], [SEP], "." and "?"
    phrase = ends.cumsum(0) - ends.long()
    together = phrase[:, None] == phrase
    position = together.tril(-1).sum(1)
    encoded = model.text_backbone(
        ids[None], together[None, None], torch.zeros_like(ids)[None], position[None]
    )
    text = model.text_projection(encoded.last_hidden_state[0])
    return text.numpy(), _sines(position[:, None].float(), text.shape[1], 10000).numpy(), phrase.numpy()


class DinoGraph(torch.nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.config, self.model, self.box_heads = network.config, network.model, network.bbox_embed
        if not self.config.two_stage or self.config.position_embedding_type != "sine":
            raise RuntimeError(
                "only the published kind of Grounding DINO is supported: two stages, sine positions"
            )
        del self.model.text_backbone
        self.swin = self.model.backbone.conv_encoder.model
        for module in self.swin.modules():
            if type(module).__name__ == "SwinPatchMerging":  # a trace would fix its `if` on the frame's shape
                module.maybe_pad = lambda x, height, width: functional.pad(
                    x, (0, 0, 0, width % 2, 0, height % 2)
                )
        self.eval().requires_grad_(False)

    def forward(
        self, pixels: Tensor, text: Tensor, text_position: Tensor, phrase: Tensor
    ) -> tuple[Tensor, ...]:
        model, dtype = self.model, self.model.level_embed.dtype
        maps = self._pyramid(pixels)
        shapes = [(level.shape[2], level.shape[3]) for level in maps]
        x = torch.cat([level.flatten(2).transpose(1, 2) for level in maps], 1)
        priors, position = self._locations(shapes)
        text, text_position = text.to(dtype).expand(x.shape[0], -1, -1), text_position.to(dtype)
        apart = (phrase[:, None] != phrase).to(dtype) * -1e4
        for layer in model.encoder.layers:
            x, text = _fuse(layer.fusion_layer, x, text)
            words = layer.text_enhancer_layer
            placed = text + text_position
            text = words.layer_norm_before(text + _attention(words.self_attn, placed, placed, text, apart))
            text = words.layer_norm_after(text + words.fc2(words.activation(words.fc1(text))))
            image = layer.deformable_layer
            x = image.self_attn_layer_norm(
                x + _deformable(image.self_attn, x + position, x, shapes, priors[None])
            )
            x = _feed_forward(image, x)

        valid = ((priors > 0.01) & (priors < 0.99)).all(1, keepdim=True)
        proposals = model.enc_output_norm(model.enc_output(x * valid.to(dtype)))
        index = (proposals @ text.transpose(1, 2)).amax(2).topk(self.config.num_queries).indices
        logits = (priors / (1 - priors)).log().masked_fill(~valid, 100)[index]
        logits = logits + model.encoder_output_bbox_embed(rows(proposals, index))

        query = model.query_position_embeddings.weight.expand(x.shape[0], -1, -1)
        for layer, refine in zip(model.decoder.layers, model.decoder.bbox_embed, strict=True):
            boxes, start = logits.sigmoid(), logits.clamp(-MAX_LOGIT, MAX_LOGIT)
            where = _sines(
                torch.cat([boxes[..., :2].flip(-1), boxes[..., 2:]], -1), self.config.d_model // 2, 10000
            )
            where = model.decoder.reference_points_head(where.to(dtype))
            placed = query + where
            query = layer.self_attn_layer_norm(query + _attention(layer.self_attn, placed, placed, query))
            query = query + _attention(layer.encoder_attn_text, query + where, text, text)
            query = layer.encoder_attn_text_layer_norm(query)
            query = query + _deformable(layer.encoder_attn, query + where, x, shapes, boxes, in_boxes=True)
            query = _feed_forward(layer, layer.encoder_attn_layer_norm(query))
            logits = start + refine(query)
        query = model.decoder.layer_norm(query)
        return (start + self.box_heads[-1](query)).sigmoid(), query, query @ text.transpose(1, 2), index

    def _pyramid(self, pixels: Tensor) -> list[Tensor]:
        mean, std = (like(pixels, np.array(values, np.float32)) for values in (PIXEL_MEAN, PIXEL_STD))
        x = ((pixels.float() - mean) / std).permute(0, 3, 1, 2).to(self.model.level_embed.dtype)
        x = functional.pad(x, (0, 3 - (x.shape[3] + 3) % 4, 0, 3 - (x.shape[2] + 3) % 4))
        maps = self.swin(x).feature_maps
        return [
            project(x) for project, x in zip(self.model.input_proj_vision, [*maps, maps[-1]], strict=True)
        ]

    def _locations(self, shapes: Shapes) -> tuple[Tensor, Tensor]:
        """Each location's first guess of a box (centre and size), and its position embedding."""
        priors, positions = [], []
        size, temperature = self.config.d_model // 2, self.config.positional_embedding_temperature
        for level, ((down, across), mark) in enumerate(zip(shapes, self.model.level_embed, strict=True)):
            y, x = (torch.arange(count, device=mark.device).float() for count in (down, across))
            centres = _pairs(((y + 0.5) / down)[:, None], ((x + 0.5) / across)[:, None]).flip(1)
            priors.append(torch.cat([centres, torch.full_like(centres, 0.05 * 2**level)], 1))
            y, x = (_sines(edge[:, None], size, temperature) for edge in ((y + 1) / down, (x + 1) / across))
            positions.append(_pairs(y, x).to(mark.dtype) + mark)
        return torch.cat(priors), torch.cat(positions)


def _pairs(y: Tensor, x: Tensor) -> Tensor:
    """Each row of `y` beside each row of `x`."""
    both = [y[:, None].expand(-1, x.shape[0], -1), x[None].expand(y.shape[0], -1, -1)]
    return torch.cat(both, 2).flatten(0, 1)


def _sines(coordinates: Tensor, size: int, temperature: float) -> Tensor:
    period = temperature ** (torch.arange(0, size, 2, device=coordinates.device) / size)
    angle = coordinates[..., None] * (2 * math.pi) / period
    return torch.stack([angle.sin(), angle.cos()], -1).flatten(-3)


def _attention(layer: Any, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None) -> Tensor:
    return layer.out_proj(
        attend(layer.query(q), layer.key(k), layer.value(v), layer.num_attention_heads, mask)
    )


def _feed_forward(layer: Any, x: Tensor) -> Tensor:
    return layer.final_layer_norm(x + layer.fc2(layer.activation_fn(layer.fc1(x))))


def _fuse(layer: Any, x: Tensor, text: Tensor) -> tuple[Tensor, Tensor]:
    """Attention both ways between 20,000 locations and a few dozen tokens.

    The three wide projections of the locations are applied to the tokens instead, which gives the same
    result for a small part of the arithmetic.
    """
    x, text = layer.layer_norm_vision(x), layer.layer_norm_text(text)
    a, count = layer.attn, layer.attn.num_heads

    def by_head(weight: Tensor) -> Tensor:
        return weight.unflatten(0, (count, -1))

    keys = heads(a.text_proj(text), count) * a.scale
    scores = (keys @ by_head(a.vision_proj.weight)).flatten(1, 2) @ x.transpose(1, 2)  # (B, heads * T, L)
    offsets = keys @ by_head(a.vision_proj.bias)[..., None]
    shares = (scores.unflatten(1, (count, -1)) + offsets).softmax(2).flatten(1, 2)
    values = heads(a.values_text_proj(text), count) @ by_head(a.out_vision_proj.weight.T)
    to_image = shares.transpose(1, 2) @ values.flatten(1, 2) + a.out_vision_proj.bias
    pooled = (scores.softmax(2) @ x).unflatten(1, (count, -1))
    pooled = (pooled @ by_head(a.values_vision_proj.weight).transpose(1, 2)).transpose(1, 2).flatten(2)
    to_text = a.out_text_proj(pooled + a.values_vision_proj.bias)
    return x + layer.vision_param * to_image, text + layer.text_param * to_text


def _deformable(
    layer: Any, query: Tensor, x: Tensor, shapes: Shapes, boxes: Tensor, in_boxes: bool = False
) -> Tensor:
    """Each query samples every level round its box's centre, in steps of the box's size or of a cell."""
    count, points, length = layer.n_heads, layer.n_points, query.shape[1]
    values = layer.value_proj(x).transpose(1, 2).unflatten(1, (count, -1)).flatten(0, 1).float()
    offsets = heads(layer.sampling_offsets(query), count).unflatten(3, (len(shapes), points, 2))
    weights = heads(layer.attention_weights(query), count).softmax(3).transpose(2, 3)
    weights = weights.reshape(-1, 1, len(shapes), points, length)
    centre, total, start = 2 * boxes[:, None, None, :, :2] - 1, [], 0
    for level, (down, across) in enumerate(shapes):
        if in_boxes:
            step = boxes[:, None, None, :, 2:] / points
        else:
            one = torch.ones(1, device=x.device)
            step = 2 / torch.cat([one * across, one * down])
        grid = (centre + offsets[:, :, :, level].transpose(2, 3) * step).flatten(0, 1)
        plane = values[:, :, start : start + down * across].unflatten(2, (down, across))
        total.append((functional.grid_sample(plane, grid, align_corners=False) * weights[:, :, level]).sum(2))
        start = start + down * across
    mixed = sum(total[1:], total[0]).reshape(query.shape[0], -1, length)
    return layer.output_proj(mixed.transpose(1, 2).to(x.dtype))
