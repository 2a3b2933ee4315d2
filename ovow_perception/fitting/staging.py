"""Training pictures for the ground head: labelled streets, with obstacles and look-alikes put on them."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from ..backbones.stretching import stretched
from ..ground.layout import BARRIER, OBSTACLE, OTHER, PERSON, ROAD, SIZE, VEHICLE, VERGE
from .exposure import photographed
from .sprites import Outlined, colour, drawn, mottled, one_of
from .streets import VOID

WIDTH, HEIGHT = SIZE
Sprites = Mapping[int, Sequence[np.ndarray]]


def staged(
    image: np.ndarray, kinds: np.ndarray, sprites: Sprites, random: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A picture at the network's size, and the kind of each of its pixels."""
    stage = Stage(*window(image, kinds, random), random)
    if (stage.kinds == ROAD).mean() > 0.02:
        for _ in range(random.integers(7)):
            stage.mark(sprites[OBSTACLE])
        if random.random() < 0.25:
            stage.barriers()
        feet = sorted((stage.foot() for _ in range(random.integers(9))), key=lambda foot: foot[1])
        for foot in feet:
            kind = random.choice([OBSTACLE, PERSON, VEHICLE], p=[0.8, 0.17, 0.03])
            made = not sprites[kind] or (kind == OBSTACLE and random.random() < 0.35)
            sprite = drawn(random) if made else one_of(random, sprites[kind])
            stage.stand(sprite, OBSTACLE if made else kind, foot, stage.small(foot, kind))
        if random.random() < 0.2:
            large = [sprite for sprite in sprites[OBSTACLE] if max(sprite.shape) > 100]
            sprite = one_of(random, large) if large and random.random() < 0.7 else drawn(random)
            stage.stand(sprite, OBSTACLE, stage.foot(near=True), random.uniform(50, 190))
    return photographed(stage.image, stage.kinds, stage.horizon, random), stage.kinds


def window(image: np.ndarray, kinds: np.ndarray, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Most of the frame, as the network's first view has it, or a part around the road's far end."""
    rows, columns = kinds.shape
    y, x = np.nonzero(kinds[::4, ::4] == ROAD)
    if (kinds == BARRIER).mean() > 0.003 and random.random() < 0.5:
        y, x = np.nonzero(kinds[::4, ::4] == BARRIER)
        width = min(columns, max(200, columns * random.uniform(0.15, 0.6)))
        height, one = min(rows, width * HEIGHT / WIDTH * random.uniform(0.9, 1.3)), random.integers(len(y))
        left, top = (
            4 * x[one] - width * random.uniform(0.2, 0.8),
            4 * y[one] - height * random.uniform(0.4, 0.9),
        )
    elif len(y) and random.random() < 0.5:
        width = min(columns, max(300, columns * random.uniform(0.22, 0.5)))
        height = min(rows, width * HEIGHT / WIDTH * random.uniform(0.9, 1.2))
        far = random.choice(np.flatnonzero(y <= np.quantile(y, 0.15 if random.random() < 0.8 else 1)))
        left, top = (
            4 * x[far] - width * random.uniform(0.2, 0.8),
            4 * y[far] - height * random.uniform(0.3, 0.7),
        )
    else:
        height = rows * random.uniform(0.8, 1)
        width = min(columns, height * random.uniform(1.4, 3.3))
        left, top = random.uniform(0, columns - width), random.uniform(0, rows - height)
    left, top = np.clip([left, top], 0, [columns - width, rows - height])
    part = np.s_[int(top) : int(top + height), int(left) : int(left + width)]
    side = np.s_[:, :: random.choice([1, -1])]
    return stretched(image[part], SIZE)[side], cv2.resize(
        kinds[part], SIZE, interpolation=cv2.INTER_NEAREST_EXACT
    )[side]


class Stage:
    def __init__(self, image: np.ndarray, kinds: np.ndarray, random: Generator) -> None:
        self.image, self.kinds, self.random = image.astype(np.float32), kinds.copy(), random
        self.road, self.ground = np.argwhere(kinds == ROAD), np.argwhere(kinds <= VERGE)
        self.horizon = (self.road[len(self.road) // 200, 0] if len(self.road) else 0) - 6

    def foot(self, near: bool = False) -> tuple[int, int]:
        """A point on the ground. Most of a road's length lies in its top rows."""
        points = self.road if self.random.random() < 0.75 else self.ground
        y, x = points[int(len(points) * self.random.random() ** (0.7 if near else 2.2))]
        return int(x), int(y)

    def small(self, foot: tuple[int, int], kind: int) -> float:
        """A likely size for what stands there. The camera is about as high as a person."""
        metre = max(foot[1] - self.horizon, 8) / 1.5
        if kind != OBSTACLE:
            return max(9, metre * self.random.uniform(0.6, 1.3))
        return float(np.clip(metre * np.exp(self.random.uniform(-1.9, 0.1)), self.random.uniform(5, 12), 70))

    def stand(self, sprite: np.ndarray, kind: int, foot: tuple[int, int], size: float) -> None:
        """`size` is the root of its box's area."""
        random, aspect = self.random, sprite.shape[1] / sprite.shape[0] * self.random.uniform(0.85, 1.35)
        width, height = max(3, round(size * aspect**0.5)), max(3, round(size / aspect**0.5))
        sprite = cv2.resize(sprite, (width, height), interpolation=cv2.INTER_AREA)[
            :, :: random.choice([1, -1])
        ]
        rgb, alpha = sprite[..., :3].astype(np.float32), sprite[..., 3].astype(np.float32) / 255
        around = (
            self.image[max(foot[1] - 4, 0) : foot[1] + 4, max(foot[0] - 8, 0) : foot[0] + 8].mean((0, 1)) + 1
        )
        rgb += (rgb.mean(2, keepdims=True) - rgb) * random.uniform(0, 0.5)
        rgb *= (around / 125) ** random.uniform(0.2, 0.8)
        rgb += (around - rgb) * random.uniform(0, 0.3)
        if random.random() < 0.7:
            reach = max(2, round(height * random.uniform(0.08, 0.3)))
            shade = self._layer(
                cv2.resize(alpha, (width, reach)),
                foot[0] + round(width * random.normal(0, 0.15)),
                foot[1] + reach // 3,
            )
            self.image *= (
                1 - (random.uniform(0.2, 0.7) * cv2.blur(shade, (3, 3)) * (self.kinds <= VERGE))[..., None]
            )
        self._cover(self._layer(rgb * alpha[..., None], *foot), self._layer(alpha, *foot), kind)

    def barriers(self) -> None:
        """A row of the waist-high blocks that fence off road works, in perspective."""
        random, layer = self.random, np.zeros((HEIGHT, WIDTH, 4), np.float32)
        ends = np.array(
            sorted([self.foot(), self.foot(near=random.random() < 0.6)], key=lambda foot: foot[1]), float
        )
        if random.random() < 0.5:  # along the road's edge
            edge = one_of(random, [min, max])
            ends[:, 0] = [edge(self.ground[self.ground[:, 0] == y, 1]) for y in ends[:, 1]]
            ends[1] += (ends[1] - ends[0]) * random.uniform(0, 1)
        ends[:, 1] = np.maximum(ends[:, 1] - self.horizon, 10)
        plan = (
            np.stack([ends[:, 0] - WIDTH / 2, np.full(2, 400)], 1) * 1.5 / ends[:, 1:]
        )  # metres across and ahead
        count = int(np.clip(np.linalg.norm(plan[0] - plan[1]) / random.uniform(1.5, 3), 1, 30))
        joints, tall = np.linspace(plan[0], plan[1], count + 1), random.uniform(0.55, 1.1)
        concrete, relief = np.array([1, 0.99, 0.93]) * random.uniform(70, 220), random.uniform(0.2, 1.2)
        plastic = np.array([225, random.uniform(50, 120), 45])
        paints = [[plastic], [plastic, concrete], *[[concrete]] * 4][random.integers(6)]
        light = (np.median(self.image[self.kinds == ROAD]) / 125) ** 0.5 if (self.kinds == ROAD).any() else 1

        def face(piece: np.ndarray, along: Sequence[float], up: Sequence[float], rgb: np.ndarray) -> None:
            corners = [
                (piece[0] + a * (piece[1] - piece[0]), up[u])
                for a, u in zip(np.repeat(along, 2), (0, 1, 1, 0), strict=True)
            ]
            points = [
                (WIDTH / 2 + 400 * x / z, self.horizon + 400 * (1.5 - tall * u) / z) for (x, z), u in corners
            ]
            cv2.fillPoly(
                layer, [(np.array(points) * 8).astype(np.int32)], [*(light * rgb).tolist(), 1], shift=3
            )

        if random.random() < 0.4:  # a site fence on top of them
            face(
                joints[[0, -1]],
                (0, 1),
                (0.9, random.uniform(2, 3.2)),
                colour(random) * random.uniform(0.4, 1),
            )
            self._cover(
                layer[..., :3] * mottled(random, layer.shape, 0.1) * self._grain(), layer[..., 3], OTHER
            )
            layer[:] = 0
        for index in range(count):
            piece, rgb = joints[index : index + 2], paints[index % len(paints)] * random.uniform(0.88, 1.08)
            face(piece, (0, 1), (-0.04, 0.98), rgb * 0.3)
            for up, gain in ((0, 0.12), 0.8), ((0.12, 0.38), 1.08), ((0.38, 0.93), 0.92), ((0.93, 1), 1.15):
                face(piece, (0.01, 0.99), up, rgb * gain**relief)
            for start in (0.2, 0.65)[: 2 * (random.random() < 0.7)]:  # drains
                face(piece, (start, start + 0.15), (0, 0.1), rgb * 0.15)
        self._cover(
            layer[..., :3] * mottled(random, layer.shape, 0.05) * self._grain(), layer[..., 3], BARRIER
        )

    def mark(self, shapes: Sequence[np.ndarray]) -> None:
        """Something flat that stays ground: a shadow, a stain, paint, a cover, a puddle or a lamp's glare."""
        random, (x, y) = self.random, self.foot(near=self.random.random() < 0.6)
        width = max(8, round((y - self.horizon) * random.uniform(0.3, 1.4)))
        height = max(
            2, round(width * np.clip((y - self.horizon) / 350, 0.08, 0.45) * random.uniform(0.7, 1.5))
        )
        alpha, what = np.zeros((64, 64), np.float32), random.integers(9)
        if what == 0 and shapes:
            alpha = (one_of(random, shapes)[..., 3] / 255).astype(np.float32)
            paint = self.image * random.uniform(0.3, 1.6)
        elif what <= 2:
            if what == 1:
                cv2.polylines(
                    alpha, [random.integers(0, 64, (6, 2), np.int32)], True, 1, int(random.integers(2, 12))
                )
            else:
                letter = chr(random.integers(48, 91))
                alpha += cv2.putText(np.zeros((64, 64), np.uint8), letter, (6, 58), 0, 2.4, 255, 8) / 255
            paint = (colour(random) + random.uniform(0, 120)) * mottled(random, self.image.shape, 0.05)
        elif what >= 7:
            head, neck, shaft = random.uniform(12, 30), random.uniform(15, 35), random.uniform(4, 11)
            half = np.array([(0, 0), (head, neck), (shaft, neck), (shaft, 63)])
            cv2.fillPoly(
                alpha, [(np.vstack([half, half[::-1] * [-1, 1]]) + np.array([32, 0])).astype(np.int32)], 1
            )
            alpha = np.rot90(alpha, random.choice([0, 0, 0, 2, 2, 1, 3])).copy()  # an arrow
            width = max(7, round(width * random.uniform(0.3, 0.8)))
            height, paint = (
                max(4, round(width * random.uniform(0.3, 1.3))),
                np.full(3, random.uniform(190, 300)),
            )
        elif what in (3, 6):
            cv2.circle(alpha, (32, 32), 31, 1, -1) if random.random() < 0.7 else alpha.fill(1)
            alpha[:: random.integers(4, 12)] *= 0.5
            cv2.circle(alpha, (32, 32), int(random.integers(12, 28)), 0.4, 4)
            paint = self.image * random.choice([0.3, 0.5, 0.7, 1.4])
        elif what == 4:
            alpha = (
                mottled(random, alpha.shape, 0.2)[..., 0] * np.outer(*[np.hanning(64)] * 2) > 0.3
            ).astype(np.float32)
            paint = cv2.blur(np.roll(self.image[::-1], 2 * self.horizon - HEIGHT, 0), (3, 7))
        else:
            alpha = (np.outer(*[np.hanning(64)] * 2) * mottled(random, alpha.shape, 0.15)[..., 0]).astype(
                np.float32
            )
            width, height, paint = (
                max(4, width // 2),
                max(4, round(width * random.uniform(0.3, 2))),
                colour(random) + 120,
            )
        cover = self._layer(
            cv2.resize(alpha, (width, height), interpolation=cv2.INTER_AREA), x, y + height // 2
        )
        cover = (cover.clip(0, 1) * (self.kinds <= VERGE) * random.uniform(0.5, 1))[..., None]
        self.image += (paint - self.image) * cover

    def _grain(self) -> np.ndarray:
        """Gains around 1 with the texture of the picture's own lower part, which no drawing has."""
        part = self.image[self.random.integers(HEIGHT // 2, HEIGHT - 20) :].mean(2) + 20
        grain = (part / cv2.GaussianBlur(part, (0, 0), 6)).clip(0.75, 1.25)
        return np.pad(grain, ((HEIGHT - len(grain), 0), (0, 0)), "symmetric")[..., None]

    def _layer(self, part: np.ndarray, x: int, y: int) -> np.ndarray:
        """As large as the picture, with the middle of the part's lower edge at this point."""
        shift = np.array([[1, 0, x - part.shape[1] // 2], [0, 1, y - part.shape[0] + 1]], np.float32)
        return cv2.warpAffine(part, shift, SIZE, flags=cv2.INTER_NEAREST)

    def _cover(self, premultiplied: np.ndarray, alpha: np.ndarray, kind: int) -> None:
        self.kinds[alpha > 0.5] = kind
        soft = self.random.uniform(0.3, 0.8)
        premultiplied, alpha = (cv2.GaussianBlur(a, (5, 5), soft) for a in (premultiplied, alpha))
        self.image = self.image * (1 - alpha[..., None]) + premultiplied


def photograph(
    image: np.ndarray, outlines: Sequence[Outlined], random: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A photograph's objects where they really stood. Nothing is said of the rest."""
    kinds = np.full(image.shape[:2], VOID, np.uint8)
    for each in outlines:
        cv2.fillPoly(kinds, each.polygons, each.kind)
    return window(image, kinds, random)
