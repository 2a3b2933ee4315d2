"""COCO and LVIS annotation files."""

import re
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

import msgspec

from ovow_bags.errors import OvowError
from ovow_bags.files import read_text
from .labelled import Dataset, LabelledFrame, picture_file

_Pixels = Annotated[int, msgspec.Meta(gt=0)]


class _Image(msgspec.Struct, gc=False):
    id: int | str
    width: _Pixels
    height: _Pixels
    file_name: str = ""
    coco_url: str | None = None
    neg_category_ids: list[int] | None = None
    not_exhaustive_category_ids: list[int] = []


class _Annotation(msgspec.Struct, gc=False):
    image_id: int | str
    category_id: int
    bbox: tuple[float, float, float, float]
    area: float | None = None
    iscrowd: bool = False
    segmentation: msgspec.Raw = msgspec.Raw()
    attributes: Any = None

    @property
    def rotation(self) -> Any:
        """CVAT's, of a rectangle. The box of a polygon or a mask is around the shape as it lies."""
        if isinstance(self.attributes, dict) and not re.search(rb"\d", memoryview(self.segmentation)):
            return self.attributes.get("rotation")
        return None


class _Category(msgspec.Struct, gc=False):
    id: int
    name: str
    frequency: str = ""


class _File(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


def annotation_files(root: Path) -> list[Path]:
    """The files in a COCO root. A root that also holds LVIS's means COCO's."""
    for pattern in "instances_*.json", "lvis_*.json":
        if found := sorted([*root.glob(f"annotations/{pattern}"), *root.glob(pattern)]):
            return found
    return []


def read_root(root: Path, split: str) -> Dataset:
    found = annotation_files(root)
    words = {path: path.stem.lower().split("_") for path in found}
    chosen = [
        path for path in found if any(split in (word, word.rstrip("0123456789")) for word in words[path])
    ]
    if len(chosen) != 1:
        names = ", ".join(path.name for path in chosen or found)
        count = "several annotation files" if chosen else "no annotation file"
        raise OvowError(f"{root} has {count} for the split {split}: name one of {names}")
    return read_file(chosen[0])


def read_file(path: Path) -> Dataset:
    try:
        content = msgspec.json.decode(read_text(path, "a COCO annotation file"), type=_File, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise OvowError(f"{path} is no COCO annotation file: {error}") from None
    names = {category.id: category.name for category in content.categories}
    objects = defaultdict(list)
    for annotation in content.annotations:
        objects[annotation.image_id].append(annotation)
    ids = {image.id for image in content.images}
    if len(ids) < len(content.images):
        raise OvowError(f"{path} gives two images the same id")
    for what, strays in (
        ("image", objects.keys() - ids),
        ("category", {annotation.category_id for annotation in content.annotations} - names.keys()),
    ):
        if strays:
            raise OvowError(f"{path} has an annotation of {what} {strays.pop()!r}, which it does not list")

    folders, frames = _image_folders(path), []
    # In order of id, as the reference code breaks ties between equal scores so.
    for image in sorted(content.images, key=lambda image: (isinstance(image.id, str), image.id)):
        if picture := _find(image, folders):
            frames.append(_frame(image, picture, objects[image.id], names))
    if content.images and not frames:
        example = content.images[0].file_name or content.images[0].coco_url
        raise OvowError(
            f"none of {path.name}'s images, such as {example}, is in {' or '.join(map(str, folders))}"
        )
    frequency = {category.name: category.frequency for category in content.categories if category.frequency}
    description = f"{'LVIS' if frequency else 'COCO'} {path.name}"
    return Dataset(
        description, list(names.values()), frames, len(content.images) - len(frames), frequency, path
    )


def _image_folders(path: Path) -> list[Path]:
    """Where the images may be: annotations/instances_val2017.json means val2017 or images/val2017."""
    here, split = path.absolute().parent, path.stem.rpartition("_")[2]
    inside = split, f"images/{split}", "images", ""
    return [root / name for root in (here, here.parent) for name in inside if (root / name).is_dir()]


def _find(image: _Image, folders: list[Path]) -> Path | None:
    """LVIS names an image by its URL alone, which ends in COCO's folder and file."""
    url = "/".join(PurePosixPath(image.coco_url or "").parts[-2:])
    names = filter(None, [image.file_name.replace("\\", "/"), url])
    return next((folder / name for name in names for folder in folders if (folder / name).is_file()), None)


def _frame(image: _Image, picture: Path, objects: list[_Annotation], names: dict[int, str]) -> LabelledFrame:
    verified = None
    if image.neg_category_ids is not None:
        ids = {*image.neg_category_ids, *(row.category_id for row in objects)}
        verified = frozenset(names[id] for id in (ids & names.keys()) - {*image.not_exhaustive_category_ids})
    return LabelledFrame.of(
        image.file_name.replace("\\", "/") or picture.name,
        [(x, y, x + width, y + height) for x, y, width, height in (row.bbox for row in objects)],
        [names[row.category_id] for row in objects],
        [row.rotation for row in objects],
        width=image.width,
        height=image.height,
        crowd=[row.iscrowd for row in objects],
        area=[row.area or row.bbox[2] * row.bbox[3] for row in objects],
        verified=verified,
        **picture_file(picture),
    )
