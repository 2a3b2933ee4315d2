"""OWEL on YOLO-World, with the task-aligned assigner and the classification loss that it was trained with.

The gradient stops at the cached embeddings. The neck goes on seeing the prompts' text embeddings, in training
and afterwards, so the cached candidates are exactly those that the learned vectors will meet.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from torch.nn import functional

from ..backbones.ultralytics import ultralytics
from ..backbones.yolo_world import STRIDES
from .owel import Owel
from .training_set import BATCH, Example


class YoloOwel(Owel):
    learning_rate = 1e-3  # the paper's 1e-4, for a tenth of its steps

    def __init__(self, prompts: np.ndarray) -> None:
        super().__init__(prompts)
        self.assign = ultralytics.utils.tal.TaskAlignedAssigner(
            topk=10, num_classes=len(prompts), alpha=0.5, beta=6.0, stride=list(STRIDES)
        )
        self.targets = lru_cache(BATCH)(self._targets)  # MSCAL asks for the same in the same step

    def loss(self, batch: Sequence[Example]) -> torch.Tensor:
        """The box terms of the detector's loss are left out, since no class vector changes them."""
        total, weight = self.w.new_zeros(()), self.w.new_zeros(())
        for example in batch:
            target = self.targets(example)
            entropy = functional.binary_cross_entropy_with_logits(
                self._logits(example), target, reduction="none"
            )
            total = total + entropy[(target > 0) | self.tensor(~example.unsure)].sum()
            weight += target.sum()
        return total / weight.clamp(min=1)

    def positives(self, example: Example) -> np.ndarray:
        return self.targets(example).cpu().numpy() > 0

    def _logits(self, example: Example) -> torch.Tensor:
        c = example.candidates
        embeddings, shift, scale = map(self.tensor, (c.embeddings, c.shift[:, None], c.scale[:, None]))
        return (embeddings @ self.vectors().T + shift) * scale

    @torch.no_grad()
    def _targets(self, example: Example) -> torch.Tensor:
        """(N, K) the score that each location should have: zero, unless it was given to the class."""
        found = example.candidates
        assert found.cells is not None
        # The assigner widens small objects to a size in the network's pixels.
        gain = np.tile(STRIDES[found.level[0]] / (found.cells[0, 2:] - found.cells[0, :2]), 2)
        boxes, cells, objects = (
            self.tensor(xyxy * gain).float()[None] for xyxy in (found.xyxy, found.cells, example.xyxy)
        )
        centres, label = (
            (cells[0, :, :2] + cells[0, :, 2:]) / 2,
            self.tensor(example.label).view(1, -1, 1),
        )
        target = self.assign(
            self._logits(example).sigmoid()[None], boxes, centres, label, objects, boxes.new_ones(label.shape)
        )[2]
        return target[0]
