"""Clusters of unit vectors, without being told how many."""

import numpy as np

from ..openworld.class_set import unit

CELLS = 3000
"""More points than this are first drawn together by k-means, so that time grows with N and not its square."""
ROUNDS = 3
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
    centres = points[np.random.default_rng(0).choice(len(points), CELLS, replace=False)]
    for _ in range(ROUNDS):
        blocks = np.split(points, range(BLOCK, len(points), BLOCK))
        cell = np.unique(np.concatenate([(b @ centres.T).argmax(1) for b in blocks]), return_inverse=True)[1]
        centres = unit(sums(points, cell))
    return cell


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
