"""The files that `ovow export` writes."""

import shutil
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ovow_bags.files import atomic, refuse_existing
from ..backbones import Network
from ..core.fitted import GROUND
from ..ground.network import GroundNetwork
from ..openworld.loading import open_classes
from ..options import Options
from ..runtimes import gpu_count, onnx, open_runtime

MODELS = {"fp16.onnx": torch.float16, "fp32.onnx": torch.float32}
ENGINE, GROUND_PREFIX = "model.engine", "ground-"


def export(
    options: Options, size: tuple[int, int], out: Path, overwrite: bool, onnx_only: bool
) -> Iterator[str]:
    """Yields a line for people after each step."""
    prefixes = [""] if options.detail == "fast" else ["", GROUND_PREFIX]
    for prefix, name in product(prefixes, (*MODELS, ENGINE)):
        refuse_existing(out / (prefix + name), overwrite)
    backbone, classes = open_classes(options)
    networks: dict[str, Network] = {
        prefix: GroundNetwork(classes.fitted.path(GROUND)) if prefix else backbone for prefix in prefixes
    }
    frame = np.zeros((size[1], size[0], 3), np.uint8)
    for prefix, network in networks.items():
        shape = network.prepare(frame).shape
        (out / (prefix + ENGINE)).unlink(missing_ok=True)  # it would pass for that of the new files
        for name, dtype in MODELS.items():
            onnx.export(network, shape, dtype, path := out / (prefix + name))
            yield f"{path}: any number of RGB uint8 frames, resized to {shape[1]}x{shape[0]}"
    if onnx_only:
        return
    if options.device == "cpu" or not (options.device or gpu_count()):
        yield "No engine was built: that takes the NVIDIA GPU that is to run it"
        return
    for prefix, network in networks.items():
        runtime: Any = open_runtime(network, "tensorrt", options.device, options.batch_size)
        runtime.infer(network, [frame])
        with atomic(path := out / (prefix + ENGINE)) as partial:
            shutil.copyfile(runtime.path(network.prepare(frame).shape), partial)
        yield f"{path}: {runtime.description}. It is cached too, and the runtime auto now chooses it"
