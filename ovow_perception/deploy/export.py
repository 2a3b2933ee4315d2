"""The files that `ovow export` writes."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ovow_bags.files import atomic, refuse_existing
from ..openworld.loading import open_classes
from ..options import Options
from ..runtimes import gpu_count, onnx, open_runtime

MODELS = {"fp16.onnx": torch.float16, "fp32.onnx": torch.float32}
ENGINE = "model.engine"


def export(
    options: Options, size: tuple[int, int], out: Path, overwrite: bool, onnx_only: bool
) -> Iterator[str]:
    """Yields a line for people after each step."""
    for name in *MODELS, ENGINE:
        refuse_existing(out / name, overwrite)
    backbone, _ = open_classes(options)
    frame = np.zeros((size[1], size[0], 3), np.uint8)
    shape = backbone.prepare(frame).shape
    (out / ENGINE).unlink(missing_ok=True)  # it would pass for that of the new files
    for name, dtype in MODELS.items():
        onnx.export(backbone, shape, dtype, out / name)
        yield f"{out / name}: any number of RGB uint8 frames, resized to {shape[1]}x{shape[0]}"
    if onnx_only:
        return
    if options.device == "cpu" or not (options.device or gpu_count()):
        yield "No engine was built: that takes the NVIDIA GPU that is to run it"
        return
    runtime: Any = open_runtime(backbone, "tensorrt", options.device, options.batch_size)
    runtime.infer(backbone, [frame])
    with atomic(out / ENGINE) as partial:
        shutil.copyfile(runtime.path(shape), partial)
    yield f"{out / ENGINE}: {runtime.description}. It is cached too, and the runtime auto now chooses it"
