"""JPEG decoding on the GPU, with nvJPEG through torchvision."""

import logging
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import simplejpeg
import torch
from torchvision.io import ImageReadMode, decode_jpeg

from ovow_bags.encodings import MAX_PIXELS, decode
from ..core.arrays import Array, on_host
from . import cuda

log = logging.getLogger(__name__)
warnings.filterwarnings("ignore", "The image decoding and encoding capabilities", DeprecationWarning)
END_OF_IMAGE = b"\xff\xd9"
MAX_MEAN_ERROR = 3
"""In levels of 255. Decoders differ in how they round, and in how they spread the colour samples."""


class JpegDecoder:
    """Takes ordinary, complete colour JPEGs. The rest, and so every refusal, is left to `decode`."""

    def __init__(self, device: str) -> None:
        self._device = device
        self._trusted: dict[tuple[Any, ...], bool] = {}

    def __call__(self, data: bytes) -> Array:
        with cuda.busy, suppress(ValueError, RuntimeError):
            height, width, colours, _ = kind = simplejpeg.decode_jpeg_header(data)
            usual = colours == "YCbCr" and 0 < width * height <= MAX_PIXELS and data.endswith(END_OF_IMAGE)
            if usual and kind not in self._trusted:
                self._trusted[kind] = self._agrees(data, decode(data))
            if usual and self._trusted[kind]:
                return self._decoded(data)
        return decode(data)

    def _decoded(self, data: bytes) -> torch.Tensor:
        encoded = torch.frombuffer(bytearray(data), dtype=torch.uint8)
        return decode_jpeg(encoded, ImageReadMode.RGB, self._device).permute(1, 2, 0)

    def _agrees(self, data: bytes, expected: np.ndarray) -> bool:
        try:
            ours = on_host(self._decoded(data)).astype(np.int16)
            if ours.shape == expected.shape and np.abs(ours - expected).mean() <= MAX_MEAN_ERROR:
                return True
            cause = "its picture differs"
        except RuntimeError as error:
            cause = str(error)
        log.warning("Decoding JPEG on the CPU, not on %s: %s", self._device, cause)
        return False
