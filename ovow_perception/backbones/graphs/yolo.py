"""YOLO-World with its prompts as an input, stopped short of the class scores."""

from typing import Any

import torch
from torch.nn.utils import fuse_conv_bn_eval

from .common import rows, shortlist


class YoloGraph(torch.nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        *layers, head = network.model
        self.layers, self.sources = torch.nn.ModuleList(layers), head.f
        self.boxes = head.cv2
        self.hidden = torch.nn.ModuleList(branch[:-1] for branch in head.cv3)
        # Version 2 ends in a batch norm, which folds away. Version 1 scales each embedding to length 1.
        self.cosine = not hasattr(head.cv4[0], "norm")
        self.embed = torch.nn.ModuleList(
            branch[-1] if self.cosine else fuse_conv_bn_eval(branch[-1], contrast.norm)
            for branch, contrast in zip(head.cv3, head.cv4, strict=True)
        )
        self.gains = [contrast.logit_scale.exp().item() for contrast in head.cv4]
        self.biases = [contrast.bias.item() for contrast in head.cv4]
        self.bins = torch.nn.Parameter(torch.arange(float(head.reg_max)))
        layers[0].conv.weight.data /= 255
        self.eval().requires_grad_(False)

    def pyramid(self, pixels: torch.Tensor, guide: torch.Tensor) -> list[torch.Tensor]:
        x: Any = pixels.permute(0, 3, 1, 2).to(self.bins.dtype)
        text = guide.expand(pixels.shape[0], -1, -1)
        seen: list[Any] = []
        layer: Any
        for layer in self.layers:
            sources, kind = layer.f, type(layer).__name__
            if sources != -1:
                x = seen[sources] if isinstance(sources, int) else [seen[source] for source in sources]
            if kind == "ImagePoolingAttn":
                text = layer(x, text)
            else:
                x = layer(x, text) if kind == "C2fAttn" else layer(x)
            seen.append(x)
        return [seen[source] for source in self.sources]

    def forward(self, pixels: torch.Tensor, guide: torch.Tensor) -> tuple[torch.Tensor, ...]:
        guide = guide.to(self.bins.dtype)
        levels = []
        for level, x in enumerate(self.pyramid(pixels, guide)):
            hidden = _locations(self.hidden[level](x))
            kernel, offset = self._projection(level)
            # Only a few locations will need their 512 numbers, so the prompts go through the last layer.
            importance = (hidden @ (guide @ kernel).T + guide @ offset).amax(2)
            if self.cosine:
                importance = importance / (hidden @ kernel.T + offset).norm(dim=2)
            which = torch.full_like(importance, level)
            importance = importance * self.gains[level] + self.biases[level]
            levels.append((importance, which[..., None], hidden, _locations(self.boxes[level](x))))
        importance, which, hidden, bins = (torch.cat(parts, 1) for parts in zip(*levels, strict=True))
        index = shortlist(importance)
        which, hidden, bins = rows(which, index), rows(hidden, index), rows(bins, index)
        embeddings = gain = bias = torch.zeros_like(which)
        for level in range(len(levels)):
            here, (kernel, offset) = (which == level).to(hidden.dtype), self._projection(level)
            embeddings = embeddings + here * torch.nn.functional.linear(hidden, kernel, offset)
            gain, bias = gain + here * self.gains[level], bias + here * self.biases[level]
        length = embeddings.float().norm(dim=2, keepdim=True)
        scale = gain.float() if self.cosine else gain * length
        sides = (bins.unflatten(2, (4, -1)).float().softmax(3) * self.bins).sum(3)
        return sides, embeddings / length, scale[..., 0], (bias / scale)[..., 0], hidden, index

    def _projection(self, level: int) -> tuple[torch.Tensor, torch.Tensor]:
        layer: Any = self.embed[level]
        return layer.weight.flatten(1), layer.bias


def _locations(x: torch.Tensor) -> torch.Tensor:
    return x.flatten(2).transpose(1, 2)
