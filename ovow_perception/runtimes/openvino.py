"""OpenVINO on the CPU. The export takes any frame shape, so one file serves every camera."""

import logging
import shutil
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from filelock import FileLock

from ..backbones import Backbone
from ..errors import OvowError
from ..files import atomic, cache_dir, cache_key

# Importing OpenVINO reports to its makers, unless its telemetry package cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino as ov  # noqa: E402

log = logging.getLogger(__name__)
INPUT_SHAPE = (-1, -1, -1, 3)


class OpenVinoRuntime:
    device = "cpu"
    batch_size = 1
    resident = False
    reason = ""

    def __init__(self, core: ov.Core, model: ov.Model, precision: str) -> None:
        config = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": precision}
        # Pinned threads would fight for the same cores with those of every other node that pins.
        compiled = core.compile_model(model, "CPU", {**config, "ENABLE_CPU_PINNING": False})
        self._request = compiled.create_infer_request()
        self._lock = threading.Lock()
        self.description = f"OpenVINO on CPU, {precision}"
        self.key = f"{self.description} {ov.__version__} {core.get_property('CPU', 'FULL_DEVICE_NAME')}"

    def __call__(self, pixels: np.ndarray, *guide: np.ndarray) -> Sequence[np.ndarray]:
        with self._lock:
            return self._request.infer([pixels, *guide], share_inputs=True).to_tuple()


def variants(backbone: Backbone, device: str) -> Iterator[OpenVinoRuntime]:
    if device != "cpu":
        raise OvowError(f"the openvino runtime runs on the device cpu, not {device}")
    core = ov.Core()
    model = _exported(core, backbone)
    for precision in precisions(core):
        yield OpenVinoRuntime(core, model, precision)


def precisions(core: ov.Core) -> list[str]:
    """What this CPU computes natively, the fastest first."""
    native = core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return [name for flag, name in (("BF16", "bf16"), ("FP16", "f16")) if flag in native] + ["f32"]


def _exported(core: ov.Core, backbone: Backbone) -> ov.Model:
    key = cache_key(backbone.identity, backbone.revision, INPUT_SHAPE, ov.__version__)
    path = cache_dir() / "openvino" / key / "model.xml"
    try:
        return core.read_model(path)
    except RuntimeError:  # not there yet, or damaged
        path.parent.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path.parent}.lock"):
        try:
            return core.read_model(path)  # another process may have made it meanwhile
        except RuntimeError:
            shutil.rmtree(path.parent, ignore_errors=True)
            _export(backbone, path)
    return core.read_model(path)


def _export(backbone: Backbone, path: Path) -> None:
    import torch

    log.info("Exporting %s for OpenVINO, once", backbone.weights)
    pixels = backbone.prepare(np.zeros((18, 160, 3), np.uint8))[None]  # a strip is the quickest to trace
    example = tuple(map(torch.from_numpy, (pixels, *backbone.guide)))
    inputs = [(INPUT_SHAPE, ov.Type.u8), *(((-1, *a.shape[1:]), ov.Type(a.dtype)) for a in backbone.guide)]
    with warnings.catch_warnings(), atomic(path.parent) as folder:
        warnings.simplefilter("ignore")  # the tracer's doubts are settled by the self-check
        model = ov.convert_model(backbone.graph(), example_input=example, input=inputs)
        folder.mkdir()
        ov.save_model(model, folder / path.name, compress_to_fp16=False)
