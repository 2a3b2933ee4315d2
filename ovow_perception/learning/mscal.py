"""MSCAL: for each class and pyramid level, a projector, and an anchor for the class's locations."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch.nn import functional

from ..openworld.classes.mscal import Mscal
from .training_set import Example

HIDDEN = 32
TAU = 1.0
SAMPLE = 32
"""Of a frame's other locations, this many stand in for all in the softmax, weighted to match."""


class Projectors(torch.nn.Module):
    """One level's modules for M classes, side by side."""

    def __init__(self, count: int, width: int, generator: torch.Generator) -> None:
        super().__init__()

        def initial(*shape: int) -> torch.nn.Parameter:
            return torch.nn.Parameter((2 * torch.rand(shape, generator=generator) - 1) / shape[-1] ** 0.5)

        self.first, self.second = initial(count, HIDDEN, width), initial(count, HIDDEN, HIDDEN)
        self.norm = torch.nn.BatchNorm1d(count * HIDDEN)
        self.mu = initial(count, HIDDEN)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """(N, M) mu . z"""
        hidden = functional.relu(self.norm(features @ self.first.flatten(0, 1).T))
        z = torch.einsum("nmh,mzh->nmz", hidden.unflatten(1, (-1, HIDDEN)), self.second)
        return (self.mu * z).sum(2)

    @torch.no_grad()
    def fold(self) -> tuple[torch.Tensor, ...]:
        norm = self.norm
        assert norm.running_var is not None and norm.running_mean is not None
        gain = norm.weight / (norm.running_var + norm.eps).sqrt()
        bias = norm.bias - gain * norm.running_mean
        anchor = torch.einsum("mz,mzh->mh", self.mu, self.second)
        return self.first * gain.view(-1, HIDDEN, 1), bias.view(-1, HIDDEN), anchor


class MscalModules(torch.nn.Module):
    # The decay is far above the paper's: with a few hundred frames, it is what makes the modules generalise.
    learning_rate, weight_decay = 3e-3, 3.0

    def __init__(
        self,
        count: int,
        levels: int,
        width: int,
        random: np.random.Generator,
        positives: Callable[[Example], np.ndarray] = lambda example: example.positive,
    ) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(int(random.integers(1 << 62)))
        self.projectors = [Projectors(count, width, generator) for _ in range(levels)]
        self.levels = torch.nn.ModuleList(self.projectors)
        self.count, self.random, self.positives = count, random, positives

    def forward(self, features: torch.Tensor, level: torch.Tensor) -> torch.Tensor:
        affinity = features.new_zeros(len(features), self.count)
        for j, projectors in enumerate(self.projectors):
            if (level == j).sum() > self.training:  # batch norm learns from no fewer than two
                affinity[level == j] = projectors(features[level == j])
        return affinity

    def loss(self, batch: Sequence[Example]) -> torch.Tensor:
        columns = (torch.from_numpy(np.concatenate(c)) for c in zip(*map(self._sample, batch), strict=True))
        features, level, positive, log_weight = (c.to(self.projectors[0].mu.device) for c in columns)
        logits = self(features, level) / TAU
        log_total = (logits + log_weight).logsumexp(0)
        count = positive.sum(0)
        per_class = -((logits - log_total) * positive).sum(0) / count.clamp(min=1)
        return per_class.sum() / (count > 0).sum().clamp(min=1)

    def _sample(self, example: Example) -> tuple[np.ndarray, ...]:
        positive = self.positives(example)
        is_positive = positive.max(1)
        others = self.random.permutation(np.flatnonzero(~is_positive))
        rows = np.concatenate([np.flatnonzero(is_positive), others[:SAMPLE]])
        weight = np.where(is_positive[rows], 1, max(1, len(others) / SAMPLE))
        doubtful = (example.unsure & ~positive)[rows]
        log_weight = np.where(doubtful, -30, np.log(weight)[:, None]).astype(np.float32)
        found = example.candidates
        return found.features[rows], found.level[rows], positive[rows], log_weight

    def fold(self, classes: np.ndarray) -> Mscal:
        weight, bias, anchor = (
            torch.stack(p).numpy() for p in zip(*(p.fold() for p in self.projectors), strict=True)
        )
        return Mscal(classes, weight, bias, anchor, np.zeros(anchor.shape[:2], np.float32))
