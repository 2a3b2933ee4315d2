"""A ground map: (rows, columns, KINDS) bytes, which give the probability of each kind all over a frame."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from .layout import BARRIER, CELLS, COLUMNS, OBSTACLE, ROAD, VERGE

Box = Sequence[int]
LEAST_GROUND = 0.04
"""The share of a frame's middle that must be ground for the frame to show any."""
LEVELS = (64, 128, 192)
"""A region of obstacle is outlined at each of these probabilities, out of 255."""
MOST_REGIONS = 48
"""Of each level and kind."""
LEAST_BARRIER = 51
PIECE, PIECE_MARGIN = 4, 0.1
"""A row of barriers is cut into pieces this many times as wide as high, which are then widened a little."""


def far_end(kinds: np.ndarray) -> tuple[float, float] | None:
    """From 0 to 1, the top of the largest ground in the middle of one (KINDS, H, W) answer of the network."""
    rows, columns = kinds.shape[1:]
    middle = kinds[:, :, (left := round(0.3 * columns)) : columns - left]
    for likely in middle[ROAD], middle[ROAD] + middle[VERGE]:
        _, regions, stats, _ = cv2.connectedComponentsWithStats((likely > 0.5).astype(np.uint8))
        if stats[1:, 4].max(initial=0) >= LEAST_GROUND * likely.size:
            y, x = np.nonzero(regions == 1 + stats[1:, 4].argmax())
            return (left + x[y <= y[0] + 3].mean() + 0.5) / columns, y[0] / rows
    return None


def composed(answers: Sequence[np.ndarray], crops: Sequence[Box]) -> np.ndarray:
    """The map, as fine as the last crop. The first is the whole frame, and each is laid over those before."""
    width, height = crops[0][2:]
    scale = COLUMNS * CELLS / (crops[-1][2] - crops[-1][0])
    size = np.clip(np.round([width * scale, height * scale]), 16, [1600, 400]).astype(int)
    cells = np.round(np.array(crops) * np.tile(size / [width, height], 2)).astype(int)
    result = np.empty(0)
    for answer, (left, top, right, bottom) in zip(answers, cells, strict=True):
        if right > left and bottom > top:
            part = cv2.resize(
                cv2.merge(list((255 * answer + 0.5).astype(np.uint8))), (right - left, bottom - top)
            )
            if not len(result):
                result = part
            else:  # the network sees little around a crop's outermost cells
                result[top + 2 : bottom - 2, left + 2 : right - 2] = part[2:-2, 2:-2]
    return result


def regions(ground: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """(M, 6) the boxes of what may be obstacles or pieces of barriers, with their probability and kind."""
    obstacle = cv2.resize(np.ascontiguousarray(ground[..., OBSTACLE]), None, fx=2, fy=2)
    found = [(*(box / 2), level, OBSTACLE) for level in LEVELS for box, _ in _connected(obstacle > level)]
    barrier = cv2.blur(np.ascontiguousarray(ground[..., BARRIER]), (9, 3))
    for (left, top, right, bottom), inside in _connected(barrier > LEAST_BARRIER):
        row = inside * barrier[top:bottom, left:right]
        row[row < 0.6 * row.max(0)] = 0  # what is fainter than the rest of its column, such as a fence on top
        heights = np.count_nonzero(row, 0)
        if heights.sum() >= 60 and len(heights) >= 1.5 * np.median(heights):  # a row, and no speck
            found += [(*(box + np.tile([left, top], 2)), level, BARRIER) for box, level in _pieces(row)]
    gain = np.divide(size, ground.shape[1::-1])
    return (np.reshape(found, (-1, 6)) * [*gain, *gain, 1 / 255, 1]).astype(np.float32)


def _connected(mask: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The box of each of the largest regions, and which of the box's cells belong to it."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    if not width:
        return []
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask[y : y + height, x : x + width].view(np.uint8))
    found = []
    for label in 1 + np.argsort(-stats[1:, 4], kind="stable")[:MOST_REGIONS]:
        left, top, columns, rows, cells = stats[label]
        if cells >= 6:
            box = np.array([left, top, left + columns, top + rows]) + np.array([x, y, x, y])
            found.append((box, labels[top : top + rows, left : left + columns] == label))
    return found


def _pieces(row: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
    """Boxes and their mean probability. One box around a row that runs ahead would hold mostly free road."""
    along = np.cumsum(1 / (PIECE * np.maximum(np.count_nonzero(row, 0), 3)))
    count = max(1, round(along[-1]))
    piece = np.minimum(along * count / along[-1], count - 0.5).astype(int)
    for number in np.unique(piece):
        columns = np.flatnonzero(piece == number)
        filled = np.count_nonzero(part := row[:, columns], 1)
        rows = np.flatnonzero(filled >= 0.2 * filled.max())
        margin = PIECE_MARGIN * len(rows) * np.array([-1, -1, 1, 1])
        yield np.array([columns[0], rows[0], columns[-1] + 1, rows[-1] + 1]) + margin, part[part > 0].mean()


class Sums:
    """Means of a map over boxes, each in constant time."""

    def __init__(self, ground: np.ndarray, size: tuple[int, int]) -> None:
        self._table = cv2.integral(ground).reshape(ground.shape[0] + 1, ground.shape[1] + 1, -1)
        self._cells = np.tile(ground.shape[1::-1], 2)
        self._gain = self._cells / np.tile(size, 2)

    def mean(self, xyxy: np.ndarray) -> np.ndarray:
        """(N, KINDS). A box is rounded to at least one cell, and one outside the frame gets the nearest."""
        cells = np.round(xyxy * self._gain).astype(int)
        start = cells[:, :2].clip(0, self._cells[:2] - 1)
        (left, top), (right, bottom) = start.T, cells[:, 2:].clip(start + 1, self._cells[2:]).T
        table = self._table
        total = table[bottom, right] - table[top, right] - table[bottom, left] + table[top, left]
        return total / (255 * (right - left) * (bottom - top))[:, None]
