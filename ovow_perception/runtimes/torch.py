"""PyTorch, on the CPU or on CUDA."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from ..backbones import Backbone
from ..errors import OvowError


class TorchRuntime:
    def __init__(self, backbone: Backbone, device: str = "cpu", dtype: torch.dtype = torch.float32) -> None:
        self.device = device
        self.graph = backbone.graph().to(self.device, dtype)
        on_gpu = device != "cpu"
        processor = torch.cuda.get_device_name(self.device) if on_gpu else "CPU"
        self.description = f"PyTorch on {processor}, {str(dtype).removeprefix('torch.')}"
        self.key = f"{self.description} {torch.__version__}"
        self.batch_size = 8 if on_gpu else 1

    @torch.inference_mode()
    def __call__(self, pixels: np.ndarray, *guide: np.ndarray) -> Sequence[np.ndarray]:
        outputs = self.graph(*(torch.from_numpy(array).to(self.device) for array in (pixels, *guide)))
        return [(out.float() if out.is_floating_point() else out).cpu().numpy() for out in outputs]


def variants(backbone: Backbone, device: str) -> Iterator[TorchRuntime]:
    if device != "cpu":
        if (torch.device(device).index or 0) >= (count := torch.cuda.device_count()):
            raise OvowError(
                f"PyTorch {torch.__version__} cannot use {device} (it sees {count} GPUs): "
                "install a build that suits the driver, or choose the device cpu"
            )
        yield TorchRuntime(backbone, device, torch.float16)
    yield TorchRuntime(backbone, device)
