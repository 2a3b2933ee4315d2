"""The training loop that OWEL and MSCAL share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from .training_set import BATCH, TrainingSet

EPOCHS = 10
STEPS = (100, 5000)
"""However few or many the frames."""


def step_count(frames: int) -> int:
    return int(np.clip(EPOCHS * frames // BATCH, *STEPS))


def train(
    models: Sequence[Any], examples: TrainingSet, random: np.random.Generator, device: str = "cpu"
) -> None:
    """Each model has `loss(batch)`, a `learning_rate` and a `weight_decay`. They share only the reading.

    They train on `device`, and end on the CPU.
    """
    groups = [
        {"params": m.to(device).parameters(), "lr": m.learning_rate, "weight_decay": m.weight_decay}
        for m in models
    ]
    optimiser, steps = torch.optim.AdamW(groups), step_count(len(examples.frames))
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
    for batch in tqdm(examples.batches(steps, random), "training", steps, disable=None, leave=False):
        optimiser.zero_grad()
        for model in models:
            model.loss(batch).backward()
        optimiser.step()
        schedule.step()
    for model in models:
        model.cpu().eval().requires_grad_(False)
