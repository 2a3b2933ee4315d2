"""Holds a runtime to the result of PyTorch in fp32."""

import cv2
import numpy as np

from ..backbones import Backbone
from ..boxes import area, iou
from ..candidates import Candidates
from ..files import atomic, cache_dir, cache_key
from .base import Runtime

# Means over the candidates. Rounding to 16 bits stays inside them; an overflow or a wrong graph does not.
MIN_COSINE = 0.98
MIN_IOU = 0.85
MAX_LOGIT_ERROR = 0.5
MIN_SHARED = 0.8


def disagreement(backbone: Backbone, runtime: Runtime) -> str | None:
    """Why the runtime must not be used, if so. The verdict is remembered, since it takes torch."""
    passed = cache_dir() / "checks" / cache_key(backbone.identity, backbone.revision, runtime.key)
    failed = passed.with_suffix(".failed")
    if passed.exists():
        return None
    if failed.exists():
        return f"{failed.read_text()} (delete {failed} to check again)"
    problem = _check(backbone, runtime)
    with atomic(failed if problem else passed) as partial:
        partial.write_text(problem or runtime.key)
    return problem


def _check(backbone: Backbone, runtime: Runtime) -> str | None:
    from .torch import TorchRuntime

    reference = TorchRuntime(backbone)
    for width, height in (640, 360), (200, 640):
        pixels = backbone.prepare(_scene(width, height))[None]
        ours, theirs = (
            backbone.candidates([output[0] for output in run(pixels, *backbone.guide)], width, height)
            for run in (runtime, reference)
        )
        if problem := _compare(ours, theirs):
            return problem
    return None


def _compare(ours: Candidates, theirs: Candidates) -> str | None:
    if ours.cells is not None and theirs.cells is not None:  # the graph chose them, and rounding has a say
        mine, other = np.nonzero((ours.cells[:, None] == theirs.cells).all(2))
        if len(mine) < MIN_SHARED * len(theirs):
            return f"only {len(mine)} of {len(theirs)} locations are the same against fp32"
        ours, theirs = ours[mine], theirs[other]
    cosine = (ours.embeddings * theirs.embeddings).sum(1).mean()
    empty = (area(ours.xyxy) == 0) & (area(theirs.xyxy) == 0)  # in the padding
    overlap = iou(ours.xyxy, theirs.xyxy).diagonal()[~empty].mean()
    vectors = theirs.embeddings[::16]
    error = np.abs(ours.logits(vectors) - theirs.logits(vectors)).mean()
    if cosine >= MIN_COSINE and overlap >= MIN_IOU and error <= MAX_LOGIT_ERROR:  # false for NaN
        return None
    return f"embedding cosine {cosine:.3f}, box IoU {overlap:.3f} and logit error {error:.3f} against fp32"


def _scene(width: int, height: int) -> np.ndarray:
    """Shapes on a mottled ground, the same on every call."""
    random = np.random.default_rng(0)
    image = cv2.resize(random.integers(60, 200, (6, 8, 3), np.uint8), (width, height))
    for _ in range(20):
        centre, axes = random.integers(0, (width, height)).tolist(), random.integers(8, 60, 2).tolist()
        cv2.ellipse(image, centre, axes, 0, 0, 360, random.integers(0, 256, 3).tolist(), -1)
    return cv2.add(image, random.integers(0, 16, image.shape, np.uint8))
