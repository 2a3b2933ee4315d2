"""The ground network as a runtime takes it. Every picture is stretched to one size, so one graph serves."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ovow_bags.errors import OvowError
from ..backbones import Network
from ..backbones.stretching import stretched, stretched_batch
from ..backbones.weights import fingerprint, locate
from ..core import prepared
from ..core.hashes import cache_key
from .layout import SIZE

if TYPE_CHECKING:
    import torch

    from .graph import GroundGraph

WEIGHTS, FILES = "facebook/dinov2-small", ("config.json", "model.safetensors")


class GroundNetwork(Network):
    name, weights = "ground", WEIGHTS
    revision, outputs = "1", ("kinds",)
    size, int8 = SIZE, True

    def __init__(self, head: Path) -> None:
        """`head` has the head's tensors under "head.", and the encoder's int8 ranges under "ranges."."""
        if (content := prepared.in_use()) and not (content / "weights" / WEIGHTS).is_dir():
            raise OvowError(
                f"{content} was prepared without the ground network: run `ovow prepare --overwrite` again, "
                "or choose the detail fast, which misses most small obstacles"
            )
        self.folder, self.head = locate(WEIGHTS, FILES), head
        self.identity = cache_key(fingerprint(self.folder / "model.safetensors"), fingerprint(head))

    def prepare(self, image: np.ndarray) -> np.ndarray:
        return stretched(image, SIZE)

    def prepare_batch(self, frames: "torch.Tensor") -> "torch.Tensor":
        from ..backbones.graphs.resizing import pixels

        return pixels(stretched_batch(frames, SIZE))

    def graph(self) -> "GroundGraph":
        from safetensors.torch import load_file

        from .graph import Encoder, GroundGraph, Head

        head = Head()
        head.load_state_dict(self._stored("head."))
        return GroundGraph(Encoder(load_file(self.folder / "model.safetensors")), head)

    def int8_graph(self, weight_bits: int) -> "GroundGraph":
        graph = self.graph()
        graph.encoder.in_int8(self._stored("ranges."), weight_bits)
        return graph

    def _stored(self, prefix: str) -> dict[str, "torch.Tensor"]:
        from safetensors.torch import load_file

        stored = load_file(self.head)
        return {name.removeprefix(prefix): stored[name].float() for name in stored if name.startswith(prefix)}
