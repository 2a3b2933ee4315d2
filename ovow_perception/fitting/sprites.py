"""Things to paste on a road: objects cut out of photographs, and drawn ones. A sprite is (H, W, 4) RGBA."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import cv2
import msgspec
import numpy as np
from numpy.random import Generator

from ovow_bags.errors import OvowError
from ovow_bags.files import read_text
from ..data import LabelledFrame
from ..ground.layout import OBSTACLE, OTHER, PERSON, VEHICLE

KIND = {"person": PERSON} | dict.fromkeys(["bicycle", "car", "motorcycle", "bus", "train", "truck"], VEHICLE)
KIND |= dict.fromkeys(["traffic light", "stop sign"], OTHER)
"""Every other category is an obstacle."""
FLAT = ("dining table", "bed", "sink")
"""Their outlines are those of surfaces, with other things on them."""
ANIMALS = ("bird", "cat", "dog", "horse", "sheep", "cow", "elephant", "bear", "zebra", "giraffe")
LARGEST = 256
SIDE = 128
"""Of a drawn sprite."""
Face = Callable[[object, np.ndarray], None]
"""Fills a polygon, whose corners run from 0 to 1, with a colour."""
T = TypeVar("T")


class _Outline(msgspec.Struct):
    category_id: int
    segmentation: list[list[float]] | dict[str, object] = []
    file_name: str = ""
    image_id: int | str = ""


class _Named(msgspec.Struct):
    id: int | str
    name: str = ""
    file_name: str = ""


class _File(msgspec.Struct):
    annotations: list[_Outline]
    images: list[_Named]
    categories: list[_Named]


class Outlined(NamedTuple):
    category: str
    polygons: list[np.ndarray]

    @property
    def kind(self) -> int:
        return KIND.get(self.category, OBSTACLE)


def read_outlines(labels: Path, outlines: Path | None) -> dict[str, list[Outlined]]:
    """By file name: the polygons in a COCO file, or in a list of annotations that name their files."""
    try:
        file = msgspec.json.decode(read_text(path := labels), type=_File)
        rows = (
            msgspec.json.decode(read_text(path := outlines), type=list[_Outline])
            if outlines
            else file.annotations
        )
    except msgspec.DecodeError as error:
        raise OvowError(f"{path} holds no outlines: {error}") from None
    files, names = {i.id: i.file_name for i in file.images}, {c.id: c.name for c in file.categories}
    found: dict[str, list[Outlined]] = {}
    for row in rows:
        if isinstance(row.segmentation, list) and row.segmentation and row.category_id in names:
            polygons = [
                np.round(p[: len(p) // 2 * 2]).astype(np.int32).reshape(-1, 2) for p in row.segmentation
            ]
            name = Path(row.file_name or files.get(row.image_id, "")).name
            found.setdefault(name, []).append(Outlined(names[row.category_id], polygons))
    return found


def cut_out(
    frames: Sequence[LabelledFrame], outlines: Mapping[str, list[Outlined]]
) -> dict[int, list[np.ndarray]]:
    """The sprites of each kind. Animals are listed three times, as large obstacles often are animals."""
    sprites: dict[int, list[np.ndarray]] = {OBSTACLE: [], PERSON: [], VEHICLE: [], OTHER: []}
    for frame in frames:
        image = frame.read()
        for each in outlines.get(Path(frame.name).name, []):
            alpha = cv2.fillPoly(np.zeros(image.shape[:2], np.uint8), each.polygons, 255)
            x, y, width, height = cv2.boundingRect(alpha)
            sprite = np.dstack([image[y : y + height, x : x + width], alpha[y : y + height, x : x + width]])
            whole = each.kind != PERSON or height > 1.8 * width
            if (
                min(width, height) >= 14
                and sprite[..., 3].mean() > 75
                and whole
                and each.category not in FLAT
            ):
                scale = min(1, LARGEST / max(width, height))
                sprite = cv2.resize(sprite, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
                sprites[each.kind] += [sprite] * (3 if each.category in ANIMALS else 1)
    return sprites


def mottled(random: Generator, shape: Sequence[int], strength: float) -> np.ndarray:
    """(H, W, 1) gains around 1, with detail of several sizes."""
    layers = (random.normal(0, strength, (n, n)).astype(np.float32) for n in (3, 8, 24, 64))
    resized = [cv2.resize(layer, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC) for layer in layers]
    return 1 + np.sum(resized, 0)[..., None]


def one_of(random: Generator, items: Sequence[T]) -> T:
    return items[int(random.integers(len(items)))]


def colour(random: Generator) -> np.ndarray:
    """Of plastic, cardboard, wood, concrete or rubber."""
    usual = [(170, 130, 85), (200, 180, 140), (150, 150, 145), (30, 30, 32), (225, 225, 220)]
    chosen = (
        random.uniform(20, 230, 3) if random.random() < 0.35 else np.array(usual[random.integers(len(usual))])
    )
    return chosen * random.uniform(0.75, 1.1)


def drawn(random: Generator) -> np.ndarray:
    """A box, a plank or pallet, a cone, a stone or a tyre."""
    sprite = np.zeros((SIDE, SIDE, 4), np.float32)

    def face(points: object, rgb: np.ndarray) -> None:
        cv2.fillPoly(sprite, [(np.array(points) * (SIDE - 1)).astype(np.int32)], [*rgb.tolist(), 255])

    shape = random.choice([_box, _plank, _cone, _stone, _tyre], p=[0.3, 0.17, 0.25, 0.2, 0.08])  # type: ignore[arg-type]
    aspect, roughness = shape(random, face)
    sprite[..., :3] *= mottled(random, sprite.shape, roughness)
    return cv2.resize(sprite.clip(0, 255).astype(np.uint8), (round(SIDE * aspect), SIDE))


def _box(random: Generator, face: Face) -> tuple[float, float]:
    rgb, edge, top = colour(random), random.uniform(0.05, 0.95), random.uniform(0.05, 0.3)
    face([(0, top / 2), (edge, top), (edge, 1), (0, 1 - top / 2)], rgb * random.uniform(0.4, 1))
    face([(1, top / 2), (edge, top), (edge, 1), (1, 1 - top / 2)], rgb * random.uniform(0.4, 1))
    face([(0, top / 2), (edge, top), (1, top / 2), (1 - edge, 0)], rgb * random.uniform(0.9, 1.3))
    mark = rgb * 0.25 if random.random() < 0.6 else colour(random)
    for left in np.linspace(0.1, 0.75, random.integers(0, 5)):  # slots, or print
        face([(left, 0.45), (left + 0.15, 0.45), (left + 0.15, 0.75), (left, 0.75)], mark)
    return np.exp(random.uniform(-0.5, 1.7)), 0.04


def _plank(random: Generator, face: Face) -> tuple[float, float]:
    rgb, top, skew = colour(random), random.uniform(0.25, 0.6), random.uniform(0, 0.12)
    face([(0, top), (1, top), (1, 1), (0, 1)], rgb * random.uniform(0.45, 0.9))
    face([(0, top), (skew, 0), (1 - random.uniform(0, 0.12), 0), (1, top)], rgb * random.uniform(1, 1.4))
    for left in (0.1, 0.55)[: 2 * random.integers(2)]:
        face([(left, top + 0.12), (left + 0.35, top + 0.12), (left + 0.35, 0.92), (left, 0.92)], rgb * 0.2)
    face([(0, 0.92), (1, 0.92), (1, 1), (0, 1)], rgb * 0.3)
    return random.uniform(3, 9), 0.05


def _cone(random: Generator, face: Face) -> tuple[float, float]:
    rgb = np.array([240, random.choice([70, 100, 120, 200]), 40]) * random.uniform(0.6, 1)
    tip, foot = random.choice(
        [(0.06, 0.33), (0.06, 0.33), (0.12, 0.18), (0.33, 0.42)]
    )  # or a post, or a drum
    face(
        [(0, 0.95), (0.15, 0.88), (0.85, 0.88), (1, 0.95), (0.9, 1), (0.1, 1)],
        rgb * random.choice([0.15, 0.9]),
    )
    bands = [(start, start + random.uniform(0.08, 0.18)) for start in (0.15, 0.45)[: random.integers(3)]]
    for index, ends in enumerate([(0, 0.94), *bands]):
        side = [(np.interp(y, [0, 0.94], [tip, foot]), y) for y in ends]
        points = [(0.5 - x, y) for x, y in side] + [(0.5 + x, y) for x, y in side[::-1]]
        face(points, np.full(3, 215.0) if index else rgb)
    return random.uniform(0.35, 0.65), 0.05


def _stone(random: Generator, face: Face) -> tuple[float, float]:
    angles = np.sort(random.uniform(0, 2 * np.pi, 12))
    rim = np.stack([np.cos(angles), np.sin(angles).clip(max=0.6)], 1) * random.uniform(0.75, 1, (12, 1))
    rim = (rim - rim.min(0)) / np.ptp(rim, axis=0)
    rgb, peak = np.array([1, 0.93, 0.84]) ** random.uniform(0, 2) * random.uniform(70, 210), rim.mean(0)
    for first, second in zip(rim, np.roll(rim, 1, 0), strict=True):
        face([first, second, peak], rgb * (1.15 - 0.25 * (first[1] + second[1]) + random.normal(0, 0.08)))
    return random.uniform(0.9, 2), 0.09


def _tyre(random: Generator, face: Face) -> tuple[float, float]:
    angles, grey = np.linspace(0, 2 * np.pi, 24), np.full(3, random.uniform(15, 50))
    ring = np.stack([np.cos(angles), np.sin(angles)], 1)
    for level in np.linspace(0.75, 0.25, 8):
        face(ring * [0.5, 0.25] + [0.5, level], grey * (1.5 if level == 0.25 else 1))
    face(ring * [0.3, 0.14] + [0.5, 0.25], grey * random.choice([0.3, 3]))
    return random.uniform(1.8, 3), 0.06
