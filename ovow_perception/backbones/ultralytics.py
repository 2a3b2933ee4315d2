"""The only door to ultralytics: imported so that it stays offline, and its pickles read as mere data."""

import os
import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from PIL import Image

from ovow_bags.errors import OvowError
from ..core.cache import cache_dir


def _import() -> Any:
    """Left alone, it probes the network, reports its use, runs pip, and changes other libraries' settings."""
    environment, threads, patched = dict(os.environ), cv2.getNumThreads(), (Image.open, torch.save)
    offline = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false"}
    os.environ.update(offline, YOLO_VERBOSE="false", YOLO_CONFIG_DIR=str(cache_dir()))
    try:
        with np.printoptions():
            import ultralytics.nn.tasks
            import ultralytics.utils.tal
    except ImportError as error:
        raise OvowError(f"ultralytics cannot be imported ({error}): run `make yolo-world`") from error
    finally:
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment | offline)
        cv2.setNumThreads(threads)
        Image.open, torch.save = patched
        torch.set_printoptions(profile="default")
    return ultralytics


ultralytics = _import()


class _Inert:
    """Takes the place of whatever else a checkpoint names, such as its training settings."""

    def __init__(self, *_: Any) -> None: ...
    def __setstate__(self, _: Any) -> None: ...


def _stand_in(name: str) -> type:
    """A layer is read without its constructor, for some constructors evaluate their arguments."""
    module, _, attribute = name.rpartition(".")
    if module.startswith(("torch.nn.modules.", "ultralytics.nn.modules", "ultralytics.nn.tasks")):
        layer = getattr(sys.modules.get(module), attribute, None)
        if isinstance(layer, type) and issubclass(layer, torch.nn.Module):
            return type(attribute, (layer,), {"__init__": _Inert.__init__})
    return type(attribute, (_Inert,), {})


def read_checkpoint(path: Path) -> Any:
    """The fp32 network in a .pt file, with its batch norms folded."""
    try:
        names = torch.serialization.get_unsafe_globals_in_checkpoint(path)
        with torch.serialization.safe_globals([(_stand_in(name), name) for name in names]):
            saved = torch.load(path, map_location="cpu", weights_only=True)
        network = saved.get("ema") or saved.get("model") if isinstance(saved, dict) else None
        if isinstance(network, ultralytics.nn.tasks.WorldModel):
            for layer in network.modules():
                layer.__class__ = type(layer).__base__  # the reading is over, so stand-ins may go
            return network.float().eval().requires_grad_(False).fuse(verbose=False)
    except Exception as error:  # torch's own message goes on to suggest loading it unsafely
        raise OvowError(
            f"weights: {path} is damaged, or holds more than a network ({type(error).__name__})"
        ) from error
    raise OvowError(f"weights: {path} is not a YOLO-World checkpoint in ultralytics' form")
