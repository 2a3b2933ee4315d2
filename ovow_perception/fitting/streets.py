"""Streets with semantic labels, in the ground network's kinds."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ovow_bags.errors import OvowError, not_one_of
from ..data.masks import paired, read_mask
from ..frames.sources import read_image
from ..ground.layout import BARRIER, KINDS, OTHER, PERSON, ROAD, VEHICLE, VERGE

VOID = 255
CITYSCAPES = {
    ROAD: [(128, 64, 128), (250, 170, 160)],
    VERGE: [(244, 35, 232), (152, 251, 152), (81, 0, 81), (230, 150, 140)],
    VEHICLE: [*((0, 0, blue) for blue in (70, 90, 110, 142, 230)), (0, 60, 100), (0, 80, 100), (119, 11, 32)],
    PERSON: [(220, 20, 60), (255, 0, 0)],
    BARRIER: [(102, 102, 156)],
    OTHER: [
        *[(70, 70, 70), (190, 153, 153), (180, 165, 180), (150, 100, 100), (150, 120, 90)],
        *[(153, 153, 153), (250, 170, 30), (220, 220, 0), (107, 142, 35), (70, 130, 180)],
    ],
}  # fmt: skip
"""Low walls stand in for barriers, which it has no class for. Every other colour is void."""
CAMVID = "other,other,other,road,verge,other,other,other,vehicle,person,person,void"


class Street(NamedTuple):
    picture: Path
    mask: Path
    numbered: Sequence[int]
    """The kind of each number in a grey mask."""

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        """The picture, and the kind of each pixel."""
        image, mask = read_image(self.picture), read_mask(self.mask, CITYSCAPES[ROAD][0])
        if mask.shape[:2] != image.shape[:2]:
            raise OvowError(f"{self.mask} is not as large as {self.picture}")
        kinds = np.full(mask.shape[:2], VOID, np.uint8)
        if mask.ndim == 3:
            packed = mask @ np.array([1 << 16, 1 << 8, 1])
            for kind, colours in CITYSCAPES.items():
                kinds[np.isin(packed, np.array(colours) @ [1 << 16, 1 << 8, 1])] = kind
        elif not self.numbered:
            raise OvowError(
                f"{self.mask} holds numbers, and not Cityscapes' colours: name them with --mask-ids"
            )
        else:
            for number, kind in enumerate(self.numbered):
                kinds[mask == number] = kind
        if len(road := np.flatnonzero((kinds == ROAD).any(1))):
            # A wall that rises above the horizon is taller than the camera, and so no barrier.
            tall = (kinds[: max(0, road[0] - len(kinds) // 50)] == BARRIER).any(0)
            kinds[(kinds == BARRIER) & tall] = OTHER
        return image, kinds


def read_streets(root: Path, mask_ids: str = "") -> list[Street]:
    """`root` has `images` and `labels`. `mask_ids` names the kind of 0, 1, 2 and so on, or is "camvid"."""
    kinds = dict(zip((*KINDS, "void"), (*range(len(KINDS)), VOID), strict=True))
    names = mask_ids.lower().replace("camvid", CAMVID).replace(",", " ").split()
    for name in set(names) - kinds.keys():
        raise not_one_of("kind in --mask-ids:", name, list(kinds))
    if not ((root / "images").is_dir() and (root / "labels").is_dir()):
        raise OvowError(f"{root} needs the folders images and labels")
    numbered = [kinds[name] for name in names]
    if streets := [Street(picture, mask, numbered) for picture, mask in paired(root, "labels") if mask]:
        if not any((street.read()[1] == ROAD).any() for street in streets):
            raise OvowError(f"no mask in {root / 'labels'} shows road: check their colours, or --mask-ids")
        return streets
    raise OvowError(f"no picture in {root / 'images'} has a mask of its name in {root / 'labels'}")
