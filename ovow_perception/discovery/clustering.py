"""Clusters of unit vectors, without being told how many."""

from collections.abc import Iterator

import numpy as np

from ..core.arrays import unit

CELLS = 3000
"""More points than this are first drawn together by k-means, so that time grows with N and not its square."""
SEEDINGS, ROUNDS = 6, 2
BLOCK = 4096


def clusters(points: np.ndarray, likeness: float) -> np.ndarray:
    """(N,) each point's cluster, from 0. Two join while their mean cosine is above `likeness`."""
    cell = _cells(points) if len(points) > CELLS else np.arange(len(points))
    label = _average_linkage(sums(points, cell), np.bincount(cell).astype(np.float32), likeness)
    return np.unique(label, return_inverse=True)[1][cell]


def sums(points: np.ndarray, label: np.ndarray) -> np.ndarray:
    """Of the points with each label. Every label from 0 to the highest must occur."""
    order, counts = np.argsort(label, kind="stable"), np.bincount(label)
    return np.stack([points[rows].sum(0) for rows in np.split(order, counts.cumsum()[:-1])])


def _cells(points: np.ndarray) -> np.ndarray:
    """Later seeds are drawn from the points that the earlier ones fit worst, so rare kinds get some."""
    random, fit, seeds = np.random.default_rng(0), np.full(len(points), -1.0), []
    for _ in range(SEEDINGS):
        misfit = (1.001 - fit) ** 4
        seeds.append(points[random.choice(len(points), CELLS // SEEDINGS, False, misfit / misfit.sum())])
        fit = np.maximum(fit, np.concatenate([block.max(1) for block in _cosines(points, seeds[-1])]))
    centres = np.vstack(seeds)
    for _ in range(ROUNDS):
        nearest = np.concatenate([block.argmax(1) for block in _cosines(points, centres)])
        cell = np.unique(nearest, return_inverse=True)[1]
        centres = unit(sums(points, cell))
    return cell


def _cosines(points: np.ndarray, centres: np.ndarray) -> Iterator[np.ndarray]:
    return (points[start : start + BLOCK] @ centres.T for start in range(0, len(points), BLOCK))


def _average_linkage(totals: np.ndarray, counts: np.ndarray, likeness: float) -> np.ndarray:
    """Follows a chain of nearest neighbours until two are each other's, and joins those."""
    means = totals / counts[:, None]
    cosine, label = means @ means.T, np.arange(len(means))
    np.fill_diagonal(cosine, -np.inf)
    for start in range(len(means)):
        chain: list[int] = []
        while chain or cosine[start].max() > likeness:
            chain = chain or [start]
            last = chain[-1]
            best = int(cosine[last].argmax())
            if len(chain) == 1 or cosine[last, best] > cosine[last, chain[-2]]:
                chain = [*chain, best] if cosine[last, best] > likeness else []
                continue
            kept, gone = sorted([chain.pop(), chain.pop()])
            share = counts[gone] / (counts[kept] + counts[gone])
            cosine[kept] = cosine[:, kept] = (1 - share) * cosine[kept] + share * cosine[gone]
            cosine[gone] = cosine[:, gone] = -np.inf
            counts[kept] += counts[gone]
            label[label == gone] = kept
    return label
