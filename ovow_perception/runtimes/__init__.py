"""What executes a backbone's image graph, one file each.

Each runtime's module is named after it and has `variants(backbone, device)`, which yields the runtime at each
precision worth trying, the fastest first.
"""

import ctypes
import logging
from importlib import import_module

from ..backbones import Backbone
from ..errors import OvowError
from .base import Runtime
from .self_check import disagreement

log = logging.getLogger(__name__)


def gpu_count() -> int:
    """Asks NVIDIA's driver directly, which saves importing torch on a machine without one."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int()
    no_device, stub_library = 100, 34
    status = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    if status not in (0, no_device, stub_library):
        raise OvowError(
            f"the NVIDIA driver fails with CUDA error {status}: repair it, or choose the device cpu"
        )
    return count.value


def open_runtime(backbone: Backbone, name: str, device: str | None) -> Runtime:
    """The fastest runtime of that name, or of any for "auto", that passes its self-check."""
    device = device or ("cuda" if name != "openvino" and gpu_count() else "cpu")
    automatic = ["openvino", "torch"] if device == "cpu" else ["torch"]
    failures: list[str] = []
    for option in automatic if name == "auto" else [name]:
        try:
            for runtime in import_module(f".{option}", __name__).variants(backbone, device):
                if not (problem := disagreement(backbone, runtime)):
                    for failure in failures:
                        log.warning("Using %s because %s", runtime.description, failure)
                    return runtime
                failures.append(f"{runtime.description} failed its self-check: {problem}")
        except (ImportError, RuntimeError) as error:
            failures.append(f"{option} cannot run on {device}: {' '.join(str(error).split())}")
    raise OvowError("; ".join(failures))
