"""Measures what a network's linear layers are given, from which their int8 form is made."""

from collections.abc import Mapping
from functools import partial

import torch
from torch import Tensor

HEADROOM = 1.1


class Ranges:
    def __init__(self, graph: torch.nn.Module, least: Mapping[str, float]) -> None:
        """`least` names the layers of a block. Its ranges serve channels that hardly stir here."""
        self._least, self._seen, self._hooks = least, {}, []
        for name, layer in graph.named_modules():
            if name.startswith("blocks.") and name.split(".", 2)[-1] in least:
                self._seen[name] = torch.zeros(2, layer.in_features)
                self._hooks.append(layer.register_forward_pre_hook(partial(_widen, self._seen[name])))

    def stop(self) -> None:
        for hook in self._hooks:
            hook.remove()

    def widened(self) -> dict[str, Tensor]:
        """The lowest and the highest value of each input channel, by the layer's name."""
        return {
            name: (
                HEADROOM * torch.stack([low, torch.maximum(high, low + self._least[name.split(".")[-1]])])
            ).half()
            for name, (low, high) in self._seen.items()
        }


def _widen(seen: Tensor, _layer: torch.nn.Module, inputs: tuple[Tensor]) -> None:
    seen.copy_(torch.stack(torch.cat([seen, inputs[0][0].float().cpu()]).aminmax(dim=0)))
