"""A training picture as another camera would take it."""

import cv2
import numpy as np
from numpy.random import Generator

from ..ground.layout import OTHER, SIZE
from .sprites import mottled

WIDTH, HEIGHT = SIZE


def photographed(image: np.ndarray, kinds: np.ndarray, horizon: int, random: Generator) -> np.ndarray:
    """Perhaps at night or in haze. `image` is in floats up to 255, and `horizon` is a row."""
    image = image.clip(0, 255) / 255
    image = image ** np.float32(random.uniform(0.75, 1.3)) * random.uniform(0.9, 1.1, 3).astype(np.float32)
    image += (image.mean(2, keepdims=True) - image) * (
        1 if random.random() < 0.04 else random.uniform(-0.1, 0.5)
    )
    noise = random.uniform(0, 0.012)
    if random.random() < 0.18:
        y, x = np.ogrid[:HEIGHT, :WIDTH]
        beam = np.exp(
            -np.square((x - WIDTH * random.uniform(0.3, 0.7)) / 190) - np.square((y - HEIGHT * 0.9) / 90)
        )
        lamps = np.array([1, random.uniform(0.6, 0.9), 0.5]) ** random.uniform(0, 1.3) * mottled(
            random, image.shape, 0.12
        )
        unlit = cv2.blur((kinds == OTHER) * np.float32(random.uniform(0.5, 1)), (5, 5))
        unlit *= np.clip((horizon + 10 - y) / 40, 0, 1) * (0.85 + 0.15 * (image.min(2) > 0.5))
        image = image * (1 - unlit[..., None]) * (0.2 + beam[..., None]) * lamps
        image *= min(3, random.uniform(0.06, 0.22) / (image.mean() + 1e-3))
        for _ in range(random.integers(8)):
            spot = np.hypot(x - random.uniform(0, WIDTH), y - random.uniform(0, max(1, horizon)))
            tint = np.array([(1, 0.9, 0.7), (1, 0.15, 0.1), (0.9, 1, 1)][random.integers(3)])
            image += (2 / (1 + np.square(spot / random.uniform(1, 5))))[..., None] * tint
        noise += 0.012
    elif random.random() < 0.3:
        image += (random.uniform(0.3, 0.8) - image) * random.uniform(0, 0.45)
    image = cv2.GaussianBlur(image.astype(np.float32), (0, 0), random.uniform(0.2, 0.8))
    image += noise * random.standard_normal(image.shape, np.float32)
    pixels = (255 * image).clip(0, 255).astype(np.uint8)
    return cv2.imdecode(
        cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(60, 98))])[1], 1
    )
